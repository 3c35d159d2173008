#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ir/program.hpp"
#include "vecfuse/data.hpp"

namespace vecfuse::api {

/// The groups that the indices into one size give by name.
struct Grouping {
  ir::SizeId size;
  const ir::Input* input;                ///< The first such index.
  std::vector<std::string_view> labels;  ///< Sorted.
};

/// The user's arrays as a program reads them. Files leave some things open that only the program settles: which column
/// a name means, whether `[3]` is a scalar, and whether text is a column of labels. Faults become defects.
class FittedData {
 public:
  enum class Inputs { FromData, Parameters };

  /// Both arguments outlive this.
  FittedData(const ir::Signature& signature, const Data& given, Inputs wanted = Inputs::FromData);

  /// The array for an input or a size name, or null.
  const Array* find(const std::string& name) const;
  const Data& given() const { return given_; }
  /// For one of the given arrays.
  bool uses(const Array& array) const { return used_.contains(&array); }
  const std::vector<Grouping>& groupings() const { return groupings_; }

 private:
  void match_columns(const std::vector<const ir::Input*>& inputs);
  void fit_rank(const std::string& name, bool is_scalar);
  void number_groups(const std::vector<const ir::Input*>& indices);
  void require_label_order(const ir::Input& input, const Grouping& grouping);
  /// Makes `name` stand for a new vector without elements, from the same place as before.
  Array& replace(const std::string& name);

  const Data& given_;
  std::map<std::string, const Array*> found_;
  std::set<const Array*> used_;
  std::deque<Array> made_;
  std::vector<Grouping> groupings_;
};

}  // namespace vecfuse::api
