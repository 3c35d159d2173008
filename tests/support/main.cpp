#define CATCH_CONFIG_RUNNER
#include <cstdlib>

#include "tests/support/catch.hpp"

int main(int argc, char** argv) {
  setenv("VECFUSE_VERIFY_EACH", "1", 0);  // The programs that tests start inherit it.
  return Catch::Session().run(argc, argv);
}
