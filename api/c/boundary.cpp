#include "api/c/boundary.hpp"

#include <cstdlib>
#include <cstring>
#include <new>
#include <ranges>

#include "io/text/cell.hpp"
#include "io/text/errors.hpp"
#include "os/memory.hpp"

namespace vecfuse::api {
namespace {

vecfuse_status status_of(Error::Kind kind) {
  switch (kind) {
    case Error::Kind::Program: return VECFUSE_ERROR_PROGRAM;
    case Error::Kind::Data: return VECFUSE_ERROR_DATA;
    case Error::Kind::Usage: return VECFUSE_ERROR_USAGE;
    case Error::Kind::Unavailable: return VECFUSE_ERROR_UNAVAILABLE;
    case Error::Kind::Host: return VECFUSE_ERROR_HOST;
    case Error::Kind::Device: return VECFUSE_ERROR_DEVICE;
  }
  return VECFUSE_ERROR_INTERNAL;
}

/// The message when there is no memory for a copy of one.
char out_of_memory[] = "out of memory";  // NOLINT(modernize-avoid-c-arrays)

}  // namespace

vecfuse_status report_exception(char** message) noexcept {
  const auto report = [message](vecfuse_status status, const char* text) {
    if (message != nullptr) {
      char* copy = strdup(text);
      *message = copy != nullptr ? copy : out_of_memory;
    }
    return status;
  };
  try {
    throw;
  } catch (const Error& error) {
    return report(status_of(error.kind()), error.what());
  } catch (const std::bad_alloc& error) {
    return report(VECFUSE_ERROR_MEMORY, os::names_its_cause(error) ? error.what() : out_of_memory);
  } catch (const std::exception& error) {
    return report(VECFUSE_ERROR_INTERNAL, error.what());
  } catch (...) {
    return report(VECFUSE_ERROR_INTERNAL, "an exception of an unknown type");
  }
}

Mode mode_of(vecfuse_mode mode) {
  switch (mode) {
    case VECFUSE_MODE_VALUE: return Mode::Value;
    case VECFUSE_MODE_GRADIENT: return Mode::Gradient;
    case VECFUSE_MODE_JVP: return Mode::Jvp;
    case VECFUSE_MODE_VJP: return Mode::Vjp;
    case VECFUSE_MODE_HVP: return Mode::Hvp;
    default: throw usage_error("there is no mode {}", mode);
  }
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(text, separator))
    parts.emplace_back(io::trim(std::string_view(part.begin(), part.end())));
  return parts;
}

void fail_null(const char* name) { throw usage_error("'{}' is NULL", name); }

}  // namespace vecfuse::api

void vecfuse_message_free(char* message) {
  if (message != vecfuse::api::out_of_memory) std::free(message);
}
