#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "ir/plan/backend.hpp"
#include "ir/specialise/data_specialiser.hpp"

namespace vecfuse::api {

/// Keeps the blocks that were made from changing inputs up to date. Binding records here how it made each, in order.
class Updates {
 public:
  /// The back end outlives this.
  explicit Updates(const ir::Backend& backend);

  /// The block is written anew when the source of this number is replaced.
  void add_source(std::shared_ptr<const ir::Block> block, std::size_t source) { follow(std::move(block), {source}); }
  /// If `from` is followed, so is `to`, which `convert` makes of it.
  void add_conversion(const ir::Block& from, std::shared_ptr<const ir::Block> to, std::function<void()> convert);
  /// Follows the results of `setup` that depend on a source, and computes them again as each later update will.
  void add_setup(const ir::Plan& setup, const ir::SizeValues& sizes, const ir::Inputs& inputs,
                 std::span<const std::shared_ptr<const ir::Block>> results);
  /// DataSpecialiser::arrange, following the copies that it makes of what is followed.
  ir::Inputs arrange(ir::DataSpecialiser& specialiser, const ir::Choices& choices, const ir::Plan& plan,
                     const ir::SizeValues& sizes, const ir::Inputs& inputs);

  /// Comes before the sources are written.
  void save();
  /// `is_replaced` is by source. If a host function fails, every block is again as it was saved.
  void run(const std::vector<bool>& is_replaced);

 private:
  using Sources = std::set<std::size_t>;

  struct Step {
    Sources sources;
    std::function<void()> run;
  };

  void follow(std::shared_ptr<const ir::Block> block, const Sources& sources);

  const ir::Backend& backend_;
  std::unique_ptr<ir::Backend> loops_;
  std::map<const ir::Block*, Sources> sources_of_;
  ir::Inputs followed_;  ///< Keeps those blocks alive.
  std::vector<Step> steps_;
  bool calls_host_ = false;
  std::vector<std::vector<std::byte>> saved_;  ///< By followed block. Nothing but a host function can fail.
};

}  // namespace vecfuse::api
