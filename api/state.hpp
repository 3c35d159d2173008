#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "api/bind.hpp"
#include "ir/backend.hpp"
#include "ir/lower.hpp"
#include "vecfuse/model.hpp"

// What stands behind the public handles Compiled and Model.
namespace vecfuse::api {

/// An entry point is one mode of one output. They are numbered densely, for tables.
inline constexpr std::size_t kModeCount = static_cast<std::size_t>(Mode::Hvp) + 1;
inline std::size_t entry_number(Mode mode, std::size_t output) {
  return output * kModeCount + static_cast<std::size_t>(mode);
}

/// Something for each entry point, made on first use and then shared by threads.
template <class T>
class PerEntry {
 public:
  explicit PerEntry(std::size_t outputs) : items_(outputs * kModeCount) {}

  template <class Make>
  const T& get(Mode mode, std::size_t output, Make make) const {
    const std::scoped_lock lock(mutex_);
    std::unique_ptr<T>& item = items_[entry_number(mode, output)];
    if (!item) item = make();
    return *item;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<T>> items_;
};

struct Entry {
  ir::Lowered plans;
  std::unique_ptr<ir::Code> code;
};

class CompiledState {
 public:
  CompiledState(const ir::Program& source, const Options& options);

  Strategy strategy() const { return strategy_; }
  /// The source program, with its work on data alone replaced by the results of `setup`.
  const ir::Program& program() const { return program_; }
  const ir::Plan& setup() const { return setup_; }
  /// Throws Error for an output that does not exist, or that the mode does not apply to.
  const Entry& entry(Mode mode, std::size_t output) const;

 private:
  Strategy strategy_;
  std::unique_ptr<ir::Backend> backend_;
  ir::Program program_;
  ir::Plan setup_;
  PerEntry<Entry> entries_;
};

class ModelState {
 public:
  ModelState(std::shared_ptr<const CompiledState> compiled, const Data& data);

  const CompiledState& compiled() const { return *compiled_; }
  const SizeValues& size_values() const { return size_values_; }
  std::unique_ptr<ir::Runner> make_runner(Mode mode, std::size_t output) const;

  std::size_t dimension = 0;
  std::vector<Variable> parameters;
  std::vector<Variable> outputs;
  std::vector<std::pair<std::string, std::size_t>> sizes;

 private:
  ir::Binding bind(const ir::Plan& plan, Inputs inputs) const;
  /// `inputs`, extended to those of `user` by the results of `setup`.
  Inputs run_setup(const ir::Plan& setup, const ir::Signature& user, Inputs inputs) const;

  std::shared_ptr<const CompiledState> compiled_;
  SizeValues size_values_;
  Inputs inputs_;
  PerEntry<ir::Binding> bindings_;
};

}  // namespace vecfuse::api
