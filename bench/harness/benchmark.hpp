#pragma once

#include <cstddef>
#include <functional>
#include <new>
#include <span>
#include <string>
#include <vector>

#include "vecfuse/model.hpp"

// A benchmark is one function, the buffers that it is called on, and the rows that compete to compute it. Checking,
// timing and reporting know only what is here, and nothing of chains, models or strategies.
namespace vecfuse::bench {

/// Starts each buffer on a cache line, so that timings do not depend on where the heap put it.
template <class T>
struct CacheLineAllocator {
  using value_type = T;
  static constexpr std::align_val_t kAlignment{64};

  CacheLineAllocator() = default;
  template <class U>
  explicit CacheLineAllocator(const CacheLineAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(::operator new(count * sizeof(T), kAlignment)); }
  void deallocate(T* memory, std::size_t /*count*/) { ::operator delete(memory, kAlignment); }
  friend bool operator==(CacheLineAllocator, CacheLineAllocator) = default;
};

using Buffer = std::vector<double, CacheLineAllocator<double>>;

/// The arguments of one call. Each has the function's dimension.
struct CallArguments {
  std::span<const double> x;
  std::span<const double> direction;
  std::span<double> out;  ///< For the gradient or the Hessian-vector product.
};

struct Result {
  double value = 0;  ///< In every mode but hvp.
  double slope = 0;  ///< In jvp.
};

using Function = std::function<Result(const CallArguments&)>;

/// The buffers that all rows share.
class Inputs {
 public:
  Inputs() = default;
  Inputs(std::vector<Buffer> points, Buffer direction)
      : points_(std::move(points)), direction_(std::move(direction)), out_(direction_.size()) {}

  std::size_t pool() const { return points_.size(); }
  CallArguments at(std::size_t point) { return {points_[point], direction_, out_}; }

  /// Rotates through the points. The rotation goes on from row to row, so none finds its first point in the cache.
  CallArguments next() {
    if (++current_ == points_.size()) current_ = 0;
    return at(current_);
  }

 private:
  std::vector<Buffer> points_;
  Buffer direction_;
  Buffer out_;
  std::size_t current_ = 0;
};

/// What is known of a row before it runs.
struct RowInfo {
  std::string name;
  Mode mode = Mode::Value;
  std::string variant;  ///< Implementations of one name, mode and thread count are variants of a row, and the fastest
                        ///< is reported.
  double compile_ms = 0;
  double compile_cpu_ms = 0;
  bool paid_start_up = false;  ///< `compile_ms` includes the start-up of a compiler, once a process.
  std::size_t scratch_bytes = 0;
  bool has_results = true;  ///< False for a row that only moves memory.
  std::string device{};     ///< For people. Empty for a row that runs on the host.
  Precision precision = Precision::F64;
  int threads = 1;
};

struct Implementation {
  RowInfo info;
  Function function;
  std::function<DeviceTime()> device_time{};  ///< Over all calls so far. Only for a row on a device.
};

struct Expected {
  double value = 0;
  double tolerance = 0;
};

/// What the rows must give at one point. Parts that no row's mode needs may be left out.
struct Reference {
  Expected value;
  std::vector<Expected> gradient;
  Expected slope;             ///< gradient · direction
  Expected slope_difference;  ///< The same from a finite difference of the value.
  std::vector<Expected> hvp;
  std::vector<Expected> hvp_difference;  ///< The same from a finite difference of the gradient.
};

struct Title {
  std::string family;    ///< A row's name is FAMILY/MODE/NAME/SETTINGS.
  std::string settings;  ///< Such as `n:919/ops:7`.
  std::string heading;   ///< For people.
  std::string unit;      ///< What the work is counted in, such as `cell`.
  std::size_t units = 1;
  std::string series{};  ///< For people. The benchmarks of one series differ only in `n`.
  std::size_t n = 0;
};

struct Benchmark {
  Title title;
  Inputs inputs;
  std::vector<Implementation> implementations;  ///< Those of a mode are together.
  std::vector<std::string> notes;               ///< One line for each strategy that was left out.
  std::string reference_name;
  std::function<Reference(const CallArguments&, Precision)> reference;  ///< With the tolerances of that precision.
};

/// Benchmarks are made one at a time, since each may fill the memory.
using BenchmarkList = std::vector<std::function<Benchmark()>>;

}  // namespace vecfuse::bench
