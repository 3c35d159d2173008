#include "api/bind/group_order.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "vecfuse/error.hpp"

namespace vecfuse::api {
namespace {

using Call = ir::Transcript::Call;
using Use = ir::Transcript::Use;
using ir::Op;

/// Goes by the calls as they were written, so that the answer does not depend on what folding makes of them.
class OrderCheck {
 public:
  OrderCheck(const ir::Written& written, const Grouping& grouping)
      : written_(written), program_(written.program), grouping_(grouping) {}

  void run() {
    for (const ir::Input& input : program_.inputs) {
      for (const ir::SizeId size : {input.size, input.extent})
        if (size != grouping_.size && involves_groups(size))
          fail(0, fmt::format("the size {} in the declaration of '{}'", program_.sizes[size].to_string(), input.name));
    }
    for (const Call& call : written_.transcript.calls) layouts_.push_back(check(call));
    for (std::size_t k = 0; k < program_.outputs.size(); ++k) {
      if (layouts_[written_.transcript.outputs[k].giver] != kPlain)
        fail(0, fmt::format("the output '{}', which is made by concat,", program_.outputs[k].name));
    }
  }

 private:
  /// Equal for vectors that are joined from like parts, of which one has an element for each group. Such vectors may
  /// meet each other and be reduced, as in `logsumexp(concat(0, a))`.
  using Layout = std::size_t;
  static constexpr Layout kPlain = 0;

  bool involves_groups(ir::SizeId size) const {
    if (size == grouping_.size) return true;
    const auto& terms = program_.sizes[size].terms();
    return std::ranges::find(terms, grouping_.name, &Size::Term::first) != terms.end();
  }

  bool has_groups(Use value) const {
    return involves_groups(program_[value.node].size) || layouts_[value.giver] != kPlain;
  }

  Layout check(const Call& call) {
    const ir::SizeId size = program_[call.result].size;
    const bool reads_groups = std::ranges::any_of(call.arguments, [&](Use value) { return has_groups(value); });
    if (call.reads_like == Op::Slice && (reads_groups || involves_groups(size) || involves_groups(call.offset)))
      fail(call.line, size == ir::kScalar ? "taking an element by its position" : "a slice");
    if (call.reads_like == Op::Cumsum && reads_groups) fail(call.line, "cumsum");
    if (call.reads_like == Op::Concat) {
      if (size == grouping_.size) {
        if (call.arguments.size() > 1) fail(call.line, "concat");
        return kPlain;
      }
      if (!reads_groups) return kPlain;
      Parts parts;
      for (const Use part : call.arguments) parts.emplace_back(program_[part.node].size, layouts_[part.giver]);
      return known_.try_emplace(std::move(parts), known_.size() + 1).first->second;
    }
    std::optional<Layout> common;
    for (const Use value : call.arguments) {
      if (program_[value.node].is_scalar()) continue;
      if (common.value_or(layouts_[value.giver]) != layouts_[value.giver])
        fail(call.line, "lining up the result of concat with other values");
      common = layouts_[value.giver];
    }
    return size == ir::kScalar ? kPlain : common.value_or(kPlain);
  }

  [[noreturn]] void fail(std::uint32_t line, const std::string& what) const {
    std::string place = line == 0 ? program_.source : fmt::format("{}:{}", program_.source, line);
    if (!place.empty()) place += ": ";
    throw Error(Error::Kind::Data,
                fmt::format("{}{} depends on the order of the labels of {}, which nothing states; {}", place, what,
                            grouping_.name, how_to_state(grouping_)));
  }

  using Parts = std::vector<std::pair<ir::SizeId, Layout>>;

  const ir::Written& written_;
  const ir::Program& program_;
  const Grouping& grouping_;
  std::vector<Layout> layouts_{kPlain};  ///< By Use::giver.
  std::map<Parts, Layout> known_;
};

}  // namespace

void require_stated_order(const ir::Written& written, const Grouping& grouping) {
  if (!grouping.is_stated && !grouping.labels.empty()) OrderCheck(written, grouping).run();
}

}  // namespace vecfuse::api
