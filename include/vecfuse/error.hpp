#pragma once

#include <stdexcept>
#include <string>

namespace vecfuse {

/// The one exception that the library throws for something its user can put right. `what()` names the cause.
class Error : public std::runtime_error {
 public:
  enum class Kind {
    Program,      ///< The program's text or construction is wrong, or it is too large.
    Data,         ///< The data or the parameter values do not fit the program.
    Usage,        ///< A call's arguments are wrong.
    Unavailable,  ///< The strategy cannot run in this build or on this machine.
    Device,       ///< A device or its driver failed.
    Host,         ///< A function that the host has registered failed in this call.
  };

  Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  Kind kind() const noexcept { return kind_; }

 private:
  Kind kind_;
};

}  // namespace vecfuse
