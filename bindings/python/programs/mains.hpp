#pragma once

// What the module calls the programs' main functions.
extern "C" {
int vecfuse_main(int argc, char** argv);
int fusebench_main(int argc, char** argv);
}
