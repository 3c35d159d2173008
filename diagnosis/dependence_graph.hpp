#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "api/bind/bind.hpp"
#include "api/bind/resolved_inputs.hpp"
#include "ir/array/transcript.hpp"
#include "vecfuse/diagnose.hpp"

namespace vecfuse::api {

using Call = ir::Transcript::Call;
using Use = ir::Transcript::Use;

/// One number of a value. A matrix counts row by row.
struct Element {
  ir::NodeId node;
  std::size_t position;
  std::optional<std::size_t> producer{};  ///< The call that computed it. None for an input or a literal.

  friend auto operator<=>(const Element&, const Element&) = default;
};

/// An evaluation in its author's terms: the calls that were written, and not the nodes inside a density.
class DependenceGraph {
 public:
  /// The evaluation outlives this.
  explicit DependenceGraph(const Evaluation& evaluation);

  const Evaluation& evaluation() const { return evaluation_; }
  /// With its dead code.
  const ir::Program& program() const { return program_; }
  const std::vector<Call>& calls() const { return calls_; }

  std::size_t length(ir::SizeId size) const;
  /// Its producer is never a call that only passes a value on.
  Element element(Use value, std::size_t position) const;
  Element output_element(std::size_t output, std::size_t position) const;
  Element parameter_element(std::size_t flat_position) const;
  /// The producers of all that an output is computed from, in order.
  std::vector<std::size_t> calls_behind(std::size_t output) const;
  /// Null unless the node is an input that comes from the data.
  const Array* array_of(ir::NodeId node) const;
  /// Null unless the elements of such vectors are groups with labels.
  const Grouping* grouping(ir::SizeId size) const;

  /// The elements of its arguments that a call reads for one position of its result.
  std::vector<Element> sources(const Call& call, std::size_t position) const;
  /// The inverse: the positions of a call's result that read an element.
  std::vector<std::size_t> readers(const Call& call, Element source) const;
  /// Whether the element is one of that value's.
  bool belongs_to(Element element, Use value) const;

 private:
  std::size_t points_to(ir::NodeId index, std::size_t row) const;
  std::vector<std::size_t> rows_pointing_to(ir::NodeId index, std::size_t position) const;

  const Evaluation& evaluation_;
  const std::vector<Call>& calls_;
  ir::Program program_;
  ResolvedInputs data_;
  SizeValues sizes_;
  std::vector<std::optional<std::size_t>> producers_;  ///< By Use::giver.
};

/// Whether each element of the result comes from the same element of each argument.
bool is_elementwise(const Call& call);

/// `name` for a scalar, and else `name[position]`.
std::string element_name(const Variable& variable, std::size_t position);
/// The same for a position in the flat parameter vector.
std::string parameter_name(const Model& model, std::size_t flat_position);

}  // namespace vecfuse::api
