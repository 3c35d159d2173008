#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "api/bind.hpp"
#include "api/fitted_data.hpp"
#include "ir/transcript.hpp"
#include "vecfuse/diagnose.hpp"

namespace vecfuse::api {

using Call = ir::Transcript::Call;

/// One number of a value. A matrix counts row by row.
struct Element {
  ir::NodeId node;
  std::size_t position;

  friend auto operator<=>(const Element&, const Element&) = default;
};

/// An evaluation in its author's terms: the calls that were written, and not the nodes inside a density.
class Scene {
 public:
  /// The evaluation outlives this.
  explicit Scene(const Evaluation& evaluation);

  const Evaluation& evaluation() const { return evaluation_; }
  /// With its dead code.
  const ir::Program& program() const { return program_; }
  const std::vector<Call>& calls() const { return calls_; }

  std::size_t length(ir::SizeId size) const;
  /// The first call that gives the node, if that comes before the call `before`. None for an input or a literal.
  std::optional<std::size_t> producer(ir::NodeId node, std::size_t before) const;
  /// Null unless the node is an input that comes from the data.
  const Array* array_of(ir::NodeId node) const;
  /// Null unless the elements of such vectors are groups with labels.
  const Grouping* grouping(ir::SizeId size) const;

  /// The elements of its arguments that a call reads for one position of its result.
  std::vector<Element> sources(const Call& call, std::size_t position) const;

 private:
  const Evaluation& evaluation_;
  const std::vector<Call>& calls_;
  ir::Program program_;
  FittedData data_;
  SizeValues sizes_;
  std::vector<std::size_t> producers_;  ///< By node. The number of calls stands for none.
};

/// Whether each element of the result comes from the same element of each argument.
bool is_elementwise(const Call& call);

/// `name` for a scalar, and else `name[position]`.
std::string element_name(const Variable& variable, std::size_t position);
/// The same for a position in the flat parameter vector.
std::string parameter_name(const Model& model, std::size_t flat_position);

}  // namespace vecfuse::api
