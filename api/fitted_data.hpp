#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "io/provenance.hpp"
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
/// a name means, whether `[3]` is a scalar, whether text is a column of labels, and which row of a table is which
/// group's. Faults become defects.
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
  bool choose_among_namesakes(const ir::Input& index, const std::vector<const ir::Input*>& inputs);
  void number_groups(const std::vector<const ir::Input*>& indices);
  io::Keys possible_keys(const Array& array, const Grouping& grouping,
                         const std::vector<const ir::Input*>& inputs) const;
  void order_group_tables(const Grouping& grouping, const std::vector<const ir::Input*>& inputs);
  /// Makes `name` stand for a new vector without elements, from the same place as before.
  Array& replace(const std::string& name);

  const Data& given_;
  std::map<std::string, const Array*> found_;
  std::set<const Array*> used_;
  std::deque<Array> made_;
  std::vector<Grouping> groupings_;
};

}  // namespace vecfuse::api
