#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "api/ranks/ranks.hpp"
#include "io/text/errors.hpp"
#include "ir/plan/split.hpp"

namespace vecfuse::api {
namespace {

constexpr double kAbsent = -1;
constexpr int kCommonVectorBits = 128;
constexpr std::size_t kCommonCacheBytes = std::size_t{32} << 20;

/// Every rank's numbers, by rank. All give as many.
std::vector<std::vector<double>> all_gather(const Ranks& ranks, const std::vector<double>& own) {
  std::vector<double> table(own.size() * ranks.count);
  std::ranges::copy(own, table.data() + own.size() * ranks.rank);
  if (!table.empty()) ranks.all_reduce(table);
  std::vector<std::vector<double>> by_rank(ranks.count);
  for (std::size_t rank = 0; rank < by_rank.size(); ++rank) {
    by_rank[rank].assign(table.data() + own.size() * rank, table.data() + own.size() * (rank + 1));
  }
  return by_rank;
}

/// The text that one rank has, on all.
std::string broadcast(const Ranks& ranks, std::size_t from, const std::string& own) {
  const bool is_sender = std::cmp_equal(from, ranks.rank);
  std::vector<double> letters(static_cast<std::size_t>(all_gather(ranks, {static_cast<double>(own.size())})[from][0]));
  if (is_sender) std::ranges::transform(own, letters.begin(), [](unsigned char letter) { return letter; });
  ranks.all_reduce(letters);
  std::string text;
  for (const double letter : letters) text += static_cast<char>(static_cast<unsigned char>(letter));
  return text;
}

/// A whole number that a double holds exactly. It is FNV-1a, which is the same on every machine.
class Digest {
 public:
  Digest& add(std::string_view bytes) {
    for (const char byte : bytes) state_ = (state_ ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
    state_ = (state_ ^ bytes.size()) * 0x100000001b3;
    return *this;
  }
  double number() const { return static_cast<double>((state_ ^ state_ >> 52) & ((std::uint64_t{1} << 52) - 1)); }

 private:
  std::uint64_t state_ = 0xcbf29ce484222325;
};

struct Disagreement {
  std::size_t item;
  std::size_t first_rank;
  std::size_t other_rank;
};

std::optional<Disagreement> find_disagreement(const std::vector<std::vector<double>>& by_rank) {
  for (std::size_t item = 0; item < by_rank.front().size(); ++item) {
    std::optional<std::size_t> first;
    for (std::size_t rank = 0; rank < by_rank.size(); ++rank) {
      if (by_rank[rank][item] == kAbsent) continue;
      if (first && by_rank[rank][item] != by_rank[*first][item]) return Disagreement{item, *first, rank};
      first = first.value_or(rank);
    }
  }
  return std::nullopt;
}

/// In the order of the names; kAbsent for the split one.
std::vector<double> shared_sizes(const array::Interface& interface, const SizeValues& values,
                                 const std::string& split) {
  std::vector<double> numbers(interface.size_names.size());
  std::ranges::transform(interface.size_names, numbers.begin(), [&](const std::string& name) {
    return name != split && values.contains(name) ? static_cast<double>(values.at(name)) : kAbsent;
  });
  return numbers;
}

/// Throws on all ranks the failure of the first that has one. `message` is empty on a rank that has none.
void share_failure(const Ranks& ranks, const std::string& message = {}, Error::Kind kind = {}) {
  const auto outcomes = all_gather(ranks, {static_cast<double>(message.size()), static_cast<double>(kind)});
  const auto failed = std::ranges::find_if(outcomes, [](const std::vector<double>& outcome) { return outcome[0] > 0; });
  if (failed == outcomes.end()) return;
  const std::ptrdiff_t rank = failed - outcomes.begin();
  throw Error(static_cast<Error::Kind>(static_cast<int>(failed->back())),
              fmt::format("rank {}: {}", rank, broadcast(ranks, rank, message)));
}

void require_same_code(const Ranks& ranks, const array::Interface& interface, const ir::Program& program,
                       Strategy strategy, const Options& options) {
  Digest digest;
  digest.add(ir::to_string(program)).add(to_string(strategy)).add(options.split).add(version());
  digest.add(options.jacobian ? "with Jacobians" : "without");
  for (const ir::Input& input : program.inputs) {
    if (!input.origin) continue;
    digest.add(input.origin->view.offset.to_string());
    for (const auto& [length, stride] : input.origin->view.axes) digest.add(length.to_string()).add(stride.to_string());
    for (const ir::Node& node : input.origin->work)
      digest.add(ir::info(node.op).name).add(std::to_string(node.payload));
  }
  for (const std::string& name : program.size_names) digest.add(name);
  for (const array::Declaration& input : interface.inputs) digest.add(input.name).add(std::to_string(input.from));
  if (const auto found = find_disagreement(all_gather(ranks, {digest.number()}))) {
    throw usage_error("ranks {} and {} differ in their program, strategy, split size or version", found->first_rank,
                      found->other_rank);
  }
}

/// The ranks are known to have the same strategy.
void require_same_arithmetic(const Ranks& ranks, Strategy strategy, const Options& options) {
  std::vector<ArithmeticTrait> traits;
  Peers::run(ranks, [&](Peers&) { traits = arithmetic_traits(strategy, options); });
  std::vector<double> digests(traits.size());
  std::ranges::transform(traits, digests.begin(), [](const auto& trait) { return Digest().add(trait.value).number(); });
  const auto found = find_disagreement(all_gather(ranks, digests));
  if (!found) return;
  const auto [item, first, other] = *found;
  const std::string of_first = broadcast(ranks, first, traits[item].value);
  const std::string of_other = broadcast(ranks, other, traits[item].value);
  throw usage_error("rank {} has {} but rank {} has {}, so their results would differ: {}", first, of_first, other,
                    of_other, traits[item].remedy);
}

}  // namespace

void require_alike(const Ranks& ranks, const array::Interface& interface, const ir::Program& program, Strategy strategy,
                   const Options& options) {
  if (ranks.rank < 0 || ranks.rank >= ranks.count)
    throw usage_error("there is no rank {} among {}", ranks.rank, ranks.count);
  if (ranks.count == 1) return;
  if (!ranks.all_reduce) throw usage_error("several ranks need an all_reduce");
  require_same_code(ranks, interface, program, strategy, options);
  if (options.split.empty())
    throw usage_error("to bind on several ranks, Options::split must name the size that they split");
  require_same_arithmetic(ranks, strategy, options);
}

std::optional<os::ForkGuard> fork_guard_for_lock(const Ranks& ranks) {
  if (ranks.count > 1) return std::nullopt;
  return std::optional<os::ForkGuard>(std::in_place);
}

void Peers::run(const Ranks& ranks, const std::function<void(Peers&)>& work) {
  Peers peers(ranks);
  if (peers.is_alone()) return work(peers);
  try {
    work(peers);
  } catch (const std::exception& failure) {
    if (!peers.guard_) throw;  // It came from an exchange, so all ranks have it.
    peers.guard_.reset();
    if (const auto* error = dynamic_cast<const Error*>(&failure)) share_failure(ranks, error->what(), error->kind());
    const bool is_memory = dynamic_cast<const std::bad_alloc*>(&failure) != nullptr;
    share_failure(ranks, is_memory ? "out of memory" : fmt::format("internal error: {}", failure.what()),
                  Error::Kind::Unavailable);
  }
  peers.guard_.reset();
  share_failure(ranks);
}

void Peers::exchange(const std::function<void()>& communicate) {
  guard_.reset();
  if (!is_alone()) share_failure(ranks_);
  communicate();
  guard_.emplace();
}

bool Peers::on_any(bool holds) {
  double count = holds ? 1 : 0;
  if (!is_alone()) exchange([&] { ranks_.all_reduce({&count, 1}); });
  return count > 0;
}

void Peers::agree_on_labels(const array::Interface& interface, const std::string& split,
                            std::vector<Grouping>& groupings) {
  if (is_alone()) return;
  std::vector<std::string> texts(interface.sizes.count());
  std::vector<double> digests(texts.size(), kAbsent);
  for (const Grouping& grouping : groupings) {
    if (grouping.name == split) continue;
    std::string& text = texts[grouping.size] = grouping.is_stated ? "s" : "u";
    for (const std::string& label : grouping.labels) text += label + '\0';
    digests[grouping.size] = Digest().add(text).number();
  }
  exchange([&] {
    const auto by_rank = all_gather(ranks_, digests);
    if (const auto found = find_disagreement(by_rank)) {
      const auto [size, first, other] = *found;
      throw data_error("size '{}' has other labels on rank {} than on rank {}: state the same levels on all",
                       interface.sizes[size].to_string(), other, first);
    }
    for (ir::SizeId size = 0; size < texts.size(); ++size) {
      const auto has_labels = [&](const std::vector<double>& of_rank) { return of_rank[size] != kAbsent; };
      const auto holder = std::ranges::find_if(by_rank, has_labels);
      if (holder == by_rank.end() || std::ranges::all_of(by_rank, has_labels)) continue;
      const std::string text = broadcast(ranks_, holder - by_rank.begin(), texts[size]);
      if (!texts[size].empty()) continue;
      Grouping& grouping =
          groupings.emplace_back(Grouping{size, interface.sizes[size].to_string(), {}, text[0] == 's'});
      for (std::size_t at = 1; at < text.size(); at += grouping.labels.back().size() + 1)
        grouping.labels.emplace_back(&text[at]);
    }
  });
}

SizeValues Peers::sizes_of_others(const array::Interface& interface, const std::string& split,
                                  const ResolvedInputs& data) {
  if (is_alone()) return {};
  SizeValues own;
  try {
    own = resolve_sizes(interface, data);
  } catch (const std::exception&) {
    own.clear();  // The caller's own try reports it.
  }
  std::vector<std::vector<double>> by_rank;
  exchange([&] { by_rank = all_gather(ranks_, shared_sizes(interface, own, split)); });
  SizeValues known;
  for (const std::vector<double>& numbers : by_rank) {
    for (std::size_t k = 0; k < numbers.size(); ++k) {
      if (numbers[k] != kAbsent) known.try_emplace(interface.size_names[k], static_cast<std::int64_t>(numbers[k]));
    }
  }
  return known;
}

void Peers::agree_on_sizes(const array::Interface& interface, const std::string& split, SizeValues& sizes) {
  if (split.empty()) return;
  auto total = static_cast<double>(sizes.at(split));
  exchange([&] {
    if (is_alone()) return;
    const auto by_rank = all_gather(ranks_, shared_sizes(interface, sizes, split));
    if (const auto found = find_disagreement(by_rank)) {
      const auto [item, first, other] = *found;
      throw data_error("size '{}' is {} on rank {} but {} on rank {}: only {} may differ", interface.size_names[item],
                       by_rank[first][item], first, by_rank[other][item], other, split);
    }
    ranks_.all_reduce({&total, 1});
  });
  sizes[ir::on_all_ranks(split)] = static_cast<std::int64_t>(total);
}

void Peers::agree_on_data(const ir::Signature& signature, const std::string& split, const Inputs& inputs) {
  if (is_alone()) return;
  std::vector<double> digests(inputs.size(), kAbsent);
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    if (!inputs[k] || ir::mentions(signature.sizes[signature.inputs[k].size], split)) continue;
    digests[k] = Digest().add({inputs[k]->data<char>(), inputs[k]->bytes()}).number();
  }
  exchange([&] {
    const auto found = find_disagreement(all_gather(ranks_, digests));
    if (!found) return;
    const auto [item, first, other] = *found;
    throw data_error("input '{}' differs between ranks {} and {}: only those of size {} may",
                     signature.inputs[item].name, first, other, split);
  });
}

int Peers::setup_vector_bits() const { return is_alone() ? 0 : kCommonVectorBits; }

ir::HostTraits Peers::in_common(ir::HostTraits host) const {
  if (!is_alone()) host.cache_bytes = kCommonCacheBytes;
  return host;
}

}  // namespace vecfuse::api
