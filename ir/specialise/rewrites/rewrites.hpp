#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/plan/backend.hpp"

// Rewrites that use one data set to leave a call less to do.
//
// They work on the vector program before differentiation, so they serve every front end and every mode. What they
// compute goes into new inputs and new size names, and never into the code, which data sets of one kind thus share.
// Each assumes that its result is finite. Where it is not, the call is done again by the original program.
namespace vecfuse::ir {

/// A program with one data set.
struct BoundProgram {
  Program program;
  SizeValues sizes;
  Inputs inputs;
  std::vector<std::string> notes{};  ///< What the rewrites did, for `explain`.
};

/// For a program of one output whose work on data alone has been hoisted. Gives nothing if too little would be gained.
/// The result keeps the original's inputs and sizes under their ids, and relies on no value of those that are
/// `changing`. `interpreter` runs the further work on data.
std::optional<BoundProgram> rewrite_with_data(const BoundProgram& original, const InputSet& changing,
                                              const Backend& interpreter);

/// Whether code for one serves the other.
bool same_program(const Program& a, const Program& b);

}  // namespace vecfuse::ir
