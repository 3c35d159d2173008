#pragma once

#include <map>
#include <string>
#include <string_view>

#include "io/labels/provenance.hpp"

namespace vecfuse::io {

/// People keep dumps, so every format so far must stay readable. tests/diagnosis/dumps has one of each.
inline constexpr int kDumpFormat = 2;

/// A dump's own file: all that is not its program, data or point.
struct Manifest {
  /// Where an input was in the user's files.
  struct Origin {
    std::string file;
    Provenance provenance;
  };

  std::string reason;
  std::string machine;
  std::string source;  ///< What messages call the program.
  std::string strategy;
  int max_vector_bits = 0;
  std::string device;
  std::string precision;
  bool gradient = false;
  bool jvp = false;
  bool hvp = false;
  int threads = 1;
  int format = kDumpFormat;
  std::map<std::string, Origin> origins{};
};

std::string to_json(const Manifest& manifest);

/// Throws Error if it is damaged, or of a later format.
Manifest parse_manifest(std::string_view text, const std::string& origin);

}  // namespace vecfuse::io
