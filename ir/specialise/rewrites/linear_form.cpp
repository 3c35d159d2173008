#include "ir/specialise/rewrites/linear_form.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ir/vector/dependences.hpp"
#include "ir/vector/fold.hpp"

namespace vecfuse::ir {
namespace {

constexpr std::size_t kMostTerms = 256;

/// Whether the node's form may follow from that of operand `k`.
bool passes_form(const Node& node, std::size_t k) {
  if (!node.varies || node.is_scalar()) return false;
  switch (node.op) {
    case Op::Add:
    case Op::AddTerm:
    case Op::Sub:
    case Op::Mul:
    case Op::Concat: return true;
    case Op::Neg:
    case Op::Div:
    case Op::Broadcast:
    case Op::Gather:
    case Op::Slice:
    case Op::Cumsum: return k == 0;
    case Op::Select: return k > 0;
    default: return false;
  }
}

bool is_unit(Value value) { return std::abs(constant_of(value).value_or(0)) == 1; }

LinearForm negated(LinearForm form) {
  for (Term& term : form.terms) term.sign = -term.sign;
  return form;
}

/// By Knuth's two-sum.
void add_coefficient(Term& to, const Term& term) {
  const Value addend = to.sign * term.sign * term.coefficient;
  const Value total = to.coefficient + addend;
  const Value added = total - to.coefficient;
  Value lost = (to.coefficient - (total - added)) + (addend - added);
  if (constant_of(to.remainder) != 0) lost = lost + to.remainder;
  if (constant_of(term.remainder) != 0) lost = lost + to.sign * term.sign * term.remainder;
  to.coefficient = total;
  to.remainder = to.matrix ? 0 : lost;
}

/// Terms with the same column become one.
MaybeForm added(LinearForm a, const LinearForm& b) {
  a.is_regrouped |= b.is_regrouped;
  a.is_expanded |= b.is_expanded;
  for (const Term& term : b.terms) {
    const auto same_column = std::ranges::find_if(a.terms, [&](const Term& other) {
      return identical(term.column, other.column) && identical(term.matrix.value_or(0), other.matrix.value_or(0));
    });
    if (same_column == a.terms.end()) {
      a.terms.push_back(term);
    } else {
      add_coefficient(*same_column, term);
      a.is_regrouped = true;
    }
  }
  return a.terms.size() <= kMostTerms ? MaybeForm(std::move(a)) : std::nullopt;
}

/// `expands` if a factor that varies multiplies a sum.
MaybeForm product(const LinearForm& a, const LinearForm& b, bool expands) {
  if (a.terms.size() * b.terms.size() > kMostTerms) return std::nullopt;
  LinearForm result{.is_regrouped = a.is_regrouped || b.is_regrouped,
                    .is_expanded = a.is_expanded || b.is_expanded || expands};
  for (const Term& x : a.terms) {
    for (const Term& y : b.terms) {
      if ((x.matrix && size_of(y.coefficient) != kScalar) || (y.matrix && size_of(x.coefficient) != kScalar))
        return std::nullopt;
      const bool is_exact =
          (is_unit(x.coefficient) || is_unit(y.coefficient)) && (is_unit(x.column) || is_unit(y.column));
      const Term term{x.coefficient * y.coefficient, x.column * y.column, x.matrix ? x.matrix : y.matrix,
                      x.sign * y.sign};
      result = *added(std::move(result), {{term}, !is_exact});
    }
  }
  return result;
}

/// The form in the rows where the condition is `keeps`, and 0 in the others, even if it is NaN there.
LinearForm masked(LinearForm form, Value condition, bool keeps) {
  const auto mask = [&](Value value) { return keeps ? select(condition, value, 0) : select(condition, 0, value); };
  std::erase_if(form.terms, [](const Term& term) { return constant_of(term.coefficient) == 0; });
  for (Term& term : form.terms) {
    term.column = mask(term.column);
    term.remainder = 0;
    if (term.differs_by_row()) term.coefficient = mask(term.coefficient);
  }
  return form;
}

}  // namespace

const MaybeForm& LinearForms::of(Value value) {
  const NodeId root = graph_.id(value);
  const auto is_new = [this](const Node& node, std::size_t k) {
    return passes_form(node, k) && !forms_.contains(node.args[k]);
  };
  for (const NodeId id : nodes_behind(graph_.program(), {&root, 1}, is_new)) {
    if (forms_.contains(id)) continue;
    const Node node = graph_.program()[id];
    MaybeForm form = node.varies && !node.is_scalar() ? expand(node) : std::nullopt;
    if (form && form->terms.size() == 1 && identical(form->terms.front().coefficient, graph_.value(id)))
      form = LinearForm{{{graph_.value(id)}}};  // Just as the program computes it.
    forms_.emplace(id, form ? std::move(form) : opaque(graph_.value(id)));
  }
  return forms_.at(root);
}

MaybeForm LinearForms::opaque(Value value) {
  const Node node = graph_.node(value);
  if (!node.varies && !node.is_scalar()) return LinearForm{{{1, value}}};
  return node.is_scalar() || rows_.is_row_local(value) ? MaybeForm({{{value}}}) : std::nullopt;
}

MaybeForm LinearForms::expand(const Node& node) {
  for (std::size_t k = 0; k < info(node.op).arity; ++k) {
    if (passes_form(node, k) && !forms_.at(node.args[k])) return std::nullopt;
  }
  const auto value = [&](std::size_t k) { return graph_.value(node.args[k]); };
  const auto form = [&](std::size_t k) -> const LinearForm& { return *forms_.at(node.args[k]); };
  switch (node.op) {
    case Op::Broadcast: return form(0);
    case Op::Neg: return negated(form(0));
    case Op::Add:
    case Op::AddTerm: return added(form(0), form(1));
    case Op::Sub: return added(form(0), negated(form(1)));
    case Op::Mul: {
      const auto expands = [&](std::size_t k) { return graph_.node(value(k)).varies && form(1 - k).terms.size() > 1; };
      return product(form(0), form(1), expands(0) || expands(1));
    }
    case Op::Log: return logarithm(graph_.node(value(0)));
    case Op::Div: return quotient(form(0), value(1));
    case Op::Select:
      if (graph_.node(value(0)).varies || size_of(value(0)) == kScalar) return std::nullopt;
      return added(masked(form(1), value(0), true), masked(form(2), value(0), false));
    case Op::MatVec: return LinearForm{{{value(0), 1, value(1)}}};
    case Op::Gather:
    case Op::Slice: return picked(form(0), node);
    case Op::Cumsum: return running_sum(form(0), node);
    case Op::Concat: {
      const MaybeForm first = padded(form(0), node, 0);
      const MaybeForm second = padded(form(1), node, 1);
      return first && second ? added(*first, *second) : std::nullopt;
    }
    default: return std::nullopt;
  }
}

MaybeForm LinearForms::quotient(LinearForm form, Value divisor) {
  const bool is_scalar = size_of(divisor) == kScalar;
  if (!is_scalar && graph_.node(divisor).varies) return std::nullopt;
  for (Term& term : form.terms) {
    Value& dividend = is_scalar ? term.coefficient : term.column;
    dividend = dividend / divisor;
    term.remainder = 0;
  }
  form.is_expanded |= graph_.node(divisor).varies && form.terms.size() > 1;
  form.is_regrouped = true;
  return form;
}

/// Of a scale such as `sigma * w` or `sigma / w`. The scalar takes a typical `w`, so that the two terms do not cancel.
MaybeForm LinearForms::logarithm(const Node& argument) {
  Value scalar = graph_.value(argument.args[0]);
  Value column = graph_.value(argument.args[1]);
  if (argument.op == Op::Mul && size_of(column) == kScalar) std::swap(scalar, column);
  if ((argument.op != Op::Mul && argument.op != Op::Div) || size_of(scalar) != kScalar || graph_.node(column).varies ||
      !std::ranges::all_of(data_.numbers(column), [](double x) { return x > 0x1p-100 && x < 0x1p100; }))
    return std::nullopt;
  const Value typical = exp(ir::apply(Op::Sum, log(column)) / count(column));
  const Term deviations{.coefficient = 1, .column = log(column / typical), .sign = argument.op == Op::Mul ? 1.0 : -1.0};
  return LinearForm{{{log(ir::apply(argument.op, scalar, typical))}, deviations}, true};
}

/// Each lag of a long filter would copy its matrix before the form turned out to be too wide.
bool LinearForms::may_copy(const LinearForm& form) {
  constexpr std::size_t kMostColumnsCopied = 128;
  std::size_t columns = columns_copied_;
  for (const Term& term : form.terms) {
    if (size_of(term.coefficient) != kScalar) columns += term.matrix ? data_.length(size_of(term.coefficient)) : 1;
  }
  if (columns <= kMostColumnsCopied) columns_copied_ = columns;
  return columns <= kMostColumnsCopied;
}

/// The rows that a slice or a gather takes.
MaybeForm LinearForms::picked(LinearForm form, const Node& node) {
  const bool is_gather = node.op == Op::Gather;
  const Value index = is_gather ? graph_.value(node.args[1]) : Value();
  Selection selection{.size = node.size};
  if (std::ranges::any_of(form.terms, [](const Term& term) { return term.matrix || term.differs_by_row(); })) {
    const std::size_t rows = data_.length(node.size);
    // What is computed for each group does better to stay there.
    if (is_gather && 2 * data_.length(data_.declaration(index).extent) <= rows) return std::nullopt;
    if (!may_copy(form)) return std::nullopt;
    require_memory_to_rewrite(rows * sizeof(Row));
    selection.rows.resize(rows);
    if (is_gather) {
      std::copy_n(data_.block(index).data<BoundIndex>(), rows, selection.rows.begin());
    } else {
      std::iota(selection.rows.begin(), selection.rows.end(), data_.length(node.offset()));
    }
  }
  for (Term& term : form.terms) {
    term.remainder = 0;
    if (term.matrix) term.matrix = rows_.restricted(*term.matrix, selection);
    if (term.differs_by_row()) term.coefficient = rows_.restricted(term.coefficient, selection);
    if (size_of(term.column) != kScalar) term.column = make(graph_, node, term.column, index);
  }
  return form;
}

MaybeForm LinearForms::running_sum(LinearForm form, const Node& node) {
  if (std::ranges::any_of(form.terms, &Term::differs_by_row) || !may_copy(form)) return std::nullopt;
  for (Term& term : form.terms) {
    const Value column = broadcast(graph_, term.column, node.size);
    if (!term.matrix) {
      term.column = cumsum(column);
      continue;
    }
    const Input matrix = data_.declaration(*term.matrix);
    const double* entries = data_.block(*term.matrix).data();
    const std::span<const double> factors = data_.numbers(column);
    const auto columns = static_cast<std::int64_t>(data_.length(matrix.extent));
    double total = 0;
    term.column = 1;
    term.matrix = data_.add_matrix("running sums of " + matrix.name, node.size, matrix.extent, [&](auto row, auto k) {
      return total = (row == 0 ? 0 : total) + factors[row] * entries[matrix_offset(row, k, columns)];
    });
  }
  form.is_regrouped = true;
  return form;
}

/// One part of a concatenation, with zeros for the other.
MaybeForm LinearForms::padded(LinearForm form, const Node& node, std::size_t part) {
  for (Term& term : form.terms) {
    if (term.matrix || term.differs_by_row()) return std::nullopt;
    const auto piece = [&](std::size_t k) {
      return broadcast(graph_, k == part ? term.column : 0, graph_.program()[node.args[k]].size);
    };
    term.column = make(graph_, node, piece(0), piece(1));
  }
  return form;
}

}  // namespace vecfuse::ir
