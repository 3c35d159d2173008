#pragma once

#include <deque>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "api/bind/grouping.hpp"
#include "api/bind/levels.hpp"
#include "ir/array/interface.hpp"
#include "vecfuse/data.hpp"

namespace vecfuse::api {

/// The user's arrays as a program reads them. Files leave some things open that only the program settles: which column
/// a name means, whether `[3]` is a scalar, whether text is a column of labels, and which row of a table is which
/// group's. A fault in the groups throws Error, and others become defects. The arguments outlive this.
class ResolvedInputs {
 public:
  ResolvedInputs(const array::Interface& interface, const Data& data);
  /// Values for some inputs, such as the parameters, of a model whose data had these groups.
  ResolvedInputs(const array::Interface& interface, std::vector<const array::Declaration*> inputs, const Data& values,
                 std::span<const Grouping> groupings);
  ResolvedInputs(const ResolvedInputs&) = delete;
  ResolvedInputs& operator=(const ResolvedInputs&) = delete;

  /// The array for an input or a size name, or null. Labels have become positions, and levels their number.
  const Array* find(const std::string& name) const;
  const Data& given() const { return given_; }
  /// For one of the given arrays.
  bool uses(const Array& array) const;
  const std::vector<Grouping>& groupings() const { return groupings_; }

 private:
  void match_names();
  void match_columns();
  void fit_rank(const std::string& name, bool is_scalar);
  bool choose_among_namesakes(const array::Declaration& index);
  /// By size, for those that may have groups.
  std::map<ir::SizeId, SizeSources> collect_sources() const;
  void add_tables(std::map<ir::SizeId, SizeSources>& by_size) const;
  std::vector<const io::Key*> possible_keys(const Array& array, std::size_t axis, ir::SizeId size) const;
  void require_no_summaries(const std::map<ir::SizeId, SizeSources>& by_size,
                            std::span<const Grouping> groupings) const;
  void require_aligned_tables() const;
  void number_groups(SizeSources& sources);
  void number_indices(const SizeSources& sources, const Grouping* grouping);
  void order_tables(const SizeSources& sources, const Grouping* grouping);
  /// Makes `name` stand for a new vector without elements, from the same place as before.
  Array& replace(const std::string& name);

  const array::Interface& interface_;
  const Data& given_;
  std::vector<const array::Declaration*> inputs_;
  std::map<std::string, const Array*> found_;
  std::set<const Array*> used_;
  std::set<const io::Key*> used_keys_;
  std::deque<Array> made_;
  std::vector<Grouping> groupings_;
};

}  // namespace vecfuse::api
