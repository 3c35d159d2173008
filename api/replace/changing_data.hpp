#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "api/bind/input_writer.hpp"
#include "api/replace/updates.hpp"
#include "vecfuse/model.hpp"

namespace vecfuse::api {

/// A model's inputs that Options::changing names, in the user's order of rows. It checks new values before it writes
/// any, and allocates only for labels, for arrays from files and for an error.
class ChangingData {
 public:
  /// `interface`, `backend`, `sizes` and `groupings` outlive this. `inputs` are those from copy_inputs.
  ChangingData(const array::Interface& interface, const ir::Signature& signature, const ir::InputSet& changing,
               const ir::Backend& backend, const SizeValues& sizes, std::span<const Grouping> groupings,
               const Inputs& inputs);

  /// Null if nothing may change.
  Updates* updates() { return updates_.get(); }

  void replace(const Data& data);
  void replace(std::span<const Replacement> replacements);

  Data copy() const;

 private:
  struct Slot {
    const array::Declaration* input;
    /// The inputs that are views of it, of which one is whole.
    std::vector<std::pair<InputWriter, std::shared_ptr<const ir::Block>>> views{};
    std::vector<std::size_t> shape{};
    std::size_t count = 1;
    std::int64_t extent = 0;
    bool takes_positions = true;            ///< Plain numbers need no look at any labels.
    std::vector<ir::BoundIndex> entries{};  ///< The new ones of an index, once they are checked.
    std::span<const double> values{};       ///< The new ones.

    Array shaped(std::vector<double> numbers) const;
  };

  /// Null if it may not change.
  Slot* find(std::string_view name);
  [[noreturn]] void refuse_name(std::string_view name, const Array* array) const;

  /// Notes the values for `write_staged`. Gives how many are good before the first bad entry of an index.
  std::size_t stage(Slot& slot, std::span<const double> values);
  void write_staged();
  /// The way of `bind`, with its rules for labels and its messages.
  void resolve_and_write(const Data& data);

  const array::Interface& interface_;
  const SizeValues& sizes_;
  std::span<const Grouping> groupings_;
  std::vector<Slot> slots_;      ///< Sorted by name.
  std::vector<bool> is_staged_;  ///< By slot.
  std::unique_ptr<Updates> updates_;
};

}  // namespace vecfuse::api
