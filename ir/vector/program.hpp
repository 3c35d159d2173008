#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "ir/math/op.hpp"
#include "vecfuse/size.hpp"

namespace vecfuse::ir {

using NodeId = std::uint32_t;

/// Equal sizes have equal ids. A scalar has an id of its own, whose Size is 1.
using SizeId = std::uint32_t;
inline constexpr SizeId kScalar = 0;

/// Every pass copies the table, and a size may list many names, so copies share the sizes themselves.
class SizeTable {
 public:
  SizeId intern(const Size& size);
  const Size& operator[](SizeId id) const { return *sizes_[id]; }
  std::size_t count() const { return sizes_.size(); }

 private:
  struct Order {
    bool operator()(const Size* a, const Size* b) const;
  };

  std::vector<std::shared_ptr<const Size>> sizes_{std::make_shared<const Size>(1)};
  std::map<const Size*, SizeId, Order> ids_;
};

/// Up to here a double counts exactly.
inline constexpr std::int64_t kLargestSize = std::int64_t{1} << 53;

using SizeValues = std::map<std::string, std::int64_t>;
/// Throws Error if it is too large for any vector.
std::int64_t evaluate(const Size& size, const SizeValues& values);

/// Whether the size is at least 0 for all data.
bool never_negative(const Size& size);
bool mentions(const Size& size, const std::string& name);

/// How closely a node must be computed as it was written. Each level includes those before it.
enum class Exactness : std::uint8_t {
  Free,
  Edges,     ///< Its operands must fall on the right side of its own ties, and of the edges of its domain.
  Sign,      ///< Whether it is negative, zero or positive decides an answer.
  Rounding,  ///< Its last bit does, so each operation is rounded as written.
  Library,   ///< It may meet a function that other code computed, so its functions are the C library's.
};

/// What is known of a value without data. See facts.hpp.
struct Facts {
  enum class Sign : std::int8_t { NonPositive = -1, Unknown, NonNegative };
  /// The outermost functions behind it, such as `exp`: none, only those of scalars and data, or some in a call's loops.
  enum class Functions : std::uint8_t { None, Scalar, Vector };

  Sign sign = Sign::Unknown;
  Functions functions = Functions::None;
  bool may_be_product = false;
};

struct Node {
  Op op = Op::Constant;
  bool varies = false;  ///< Depends on something that changes from call to call.
  Exactness exactness = Exactness::Free;
  SizeId size = kScalar;
  std::array<NodeId, 3> args{};
  std::uint32_t line = 0;
  std::uint64_t payload = 0;  ///< Read it through the accessors below.

  std::span<const NodeId> operands() const { return {args.data(), info(op).arity}; }
  bool is_scalar() const { return size == kScalar; }
  bool calls_for_each_row() const { return category(op) == Category::Library && !is_scalar(); }

  double constant() const { return std::bit_cast<double>(payload); }  ///< Constant
  std::size_t input() const { return payload; }                       ///< Input
  SizeId counted() const { return static_cast<SizeId>(payload); }     ///< Count
  SizeId offset() const { return static_cast<SizeId>(payload); }      ///< Slice
  std::size_t routine() const { return payload; }                     ///< External
  std::size_t result() const { return payload; }                      ///< Result
  bool guarded() const { return payload != 0; }                       ///< MatVec, VecMat: multiply as GuardedMul.
};

/// The positions `offset + i * stride + ...` in a flat array, for each choice of `i` and so on. The last runs fastest.
struct View {
  struct Axis {
    Size length;
    Size stride;
  };

  Size offset{};
  std::vector<Axis> axes{};
};

/// How bind makes an input of the user's data.
struct Origin {
  enum class Kind : std::uint8_t {
    Declared,   ///< A view of a declared array.
    Positions,  ///< The positions of a view, as numbers.
    Computed,   ///< The last node of `work`, which reads only earlier inputs.
  };

  Kind kind;
  std::size_t declaration = 0;
  View view{};
  std::vector<Node> work{};
  /// If this is not empty, the numbers are a user's positions along an axis of size `range`, and it names the place.
  std::string subscript{};
  Size range{};
};

struct Input {
  enum class Role : std::uint8_t {
    Data,
    Index,
    Matrix,
    Derived,  ///< Computed from data at bind.
    Param,
    Seed,      ///< Part of the direction of forward mode, or the cotangent of reverse mode.
    Argument,  ///< Of a routine's body.
  };

  std::string name;
  Role role = Role::Data;
  SizeId size = kScalar;                   ///< For a matrix, its rows.
  SizeId extent = kScalar;                 ///< What an index points into; a matrix's columns.
  SizeId offset = kScalar;                 ///< Where a parameter or seed starts in its flat vector.
  std::shared_ptr<const Origin> origin{};  ///< For data, an index or a matrix that lowering has declared.

  bool varies() const { return role == Role::Param || role == Role::Seed || role == Role::Argument; }
};

struct Routine;

/// What a program takes. Passes only ever append to it, so its ids hold through the whole compilation.
struct Signature {
  std::string source;
  SizeTable sizes;
  std::vector<std::string> size_names;
  std::vector<Input> inputs;
  std::map<std::size_t, Facts> derived_facts;  ///< By derived input: those of the work that it stands for.
  Size dimension;                              ///< Of the flat parameter vector.
  std::vector<std::shared_ptr<const Routine>> routines;
  bool is_body = false;  ///< Of a routine, which gives it the memory of its inputs in each call.

  /// Gives its position. A parameter goes at the end of the flat vector.
  std::size_t declare(Input input);
};

struct Output {
  std::string name;
  NodeId node;
};

/// SSA nodes in a flat array, each after its operands. Nothing recurses over it, so depth is no danger.
struct Program : Signature {
  std::vector<Node> nodes;
  std::vector<Output> outputs;

  const Node& operator[](NodeId id) const { return nodes[id]; }
  NodeId node_count() const { return static_cast<NodeId>(nodes.size()); }
  /// For a reference into `nodes`.
  NodeId id_of(const Node& node) const { return static_cast<NodeId>(&node - nodes.data()); }
  /// The declaration behind an Input node.
  const Input& input_of(NodeId id) const { return inputs[nodes[id].input()]; }
};

/// Whether the node holds numbers, as an index and a matrix do not.
bool is_real(const Program& program, NodeId id);
/// Such as `m.vf:3: `. It may be empty.
std::string place_of(const Signature& signature, const Node& node);

/// Drops the nodes that no output needs.
Program without_dead_code(Program program);

/// Positions in Signature::inputs.
using InputSet = std::set<std::size_t>;
InputSet inputs_read(const Program& program);

/// How many operands and outputs refer to each node.
std::vector<std::uint32_t> use_counts(const Program& program);

/// Throws std::logic_error if the program is malformed, which is always a fault of the pass that made it.
void verify(const Program& program, std::string_view pass = "lowering");

/// For printing a body below its routine.
std::string indented(std::string_view lines);
std::string to_string(const Program& program, NodeId id);
std::string to_string(const Program& program);

}  // namespace vecfuse::ir
