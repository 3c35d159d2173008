// Built once for each vector width, VECFUSE_VECTOR_BITS, with the instruction set that goes with it.

#include <xsimd/xsimd.hpp>

#include "interp/kernels.hpp"
#include "interp/loops.hpp"

namespace vecfuse::interp {
namespace {

/// An xsimd batch as the V of ir::evaluate.
struct Batch {
  using Doubles = xsimd::batch<double>;
  using Bits = xsimd::batch<std::uint64_t>;
  static constexpr bool kInlinesElementary = true;
  static constexpr int kLanes = Doubles::size;

  struct Mask {
    Doubles::batch_bool_type lanes;
    friend Mask operator&&(Mask a, Mask b) { return {a.lanes & b.lanes}; }
  };

  explicit Batch(double x = 0) : lanes(x) {}
  Batch(Doubles x) : lanes(x) {}
  static Batch load(const double* from) { return Doubles::load_unaligned(from); }
  void store(double* to) const { lanes.store_unaligned(to); }
  Doubles lanes;

  // xsimd's own negation is 0 - x on some instruction sets, which loses the sign of a zero.
  friend Batch operator-(Batch a) { return a.lanes ^ Doubles(-0.0); }
  friend Batch operator+(Batch a, Batch b) { return a.lanes + b.lanes; }
  friend Batch operator-(Batch a, Batch b) { return a.lanes - b.lanes; }
  friend Batch operator*(Batch a, Batch b) { return a.lanes * b.lanes; }
  friend Batch operator/(Batch a, Batch b) { return a.lanes / b.lanes; }
  friend Mask operator<(Batch a, Batch b) { return {a.lanes < b.lanes}; }
  friend Mask operator<=(Batch a, Batch b) { return {a.lanes <= b.lanes}; }
  friend Mask operator>(Batch a, Batch b) { return b < a; }
  friend Mask operator==(Batch a, Batch b) { return {a.lanes == b.lanes}; }
  // xsimd's != is false for a NaN on some instruction sets.
  friend Mask operator!=(Batch a, Batch b) { return {~(a.lanes == b.lanes)}; }
  friend Batch select(Mask mask, Batch a, Batch b) { return xsimd::select(mask.lanes, a.lanes, b.lanes); }
  friend Batch abs(Batch a) { return xsimd::abs(a.lanes); }
  friend Batch sqrt(Batch a) { return xsimd::sqrt(a.lanes); }
#ifdef __AVX512F__  // Older versions of xsimd multiply and add there.
  friend Batch mul_add(Batch a, Batch b, Batch c) { return Doubles(_mm512_fmadd_pd(a.lanes, b.lanes, c.lanes)); }
#else
  friend Batch mul_add(Batch a, Batch b, Batch c) { return xsimd::fma(a.lanes, b.lanes, c.lanes); }
#endif
  friend Batch mul_sub(Batch a, Batch b, Batch c) { return mul_add(a, b, -c); }
  friend Batch neg_mul_add(Batch a, Batch b, Batch c) { return mul_add(-a, b, c); }

  /// Between registers of one size. xsimd's cast has changed its signature between versions.
  template <class To, class From>
  static To cast(From from) {
    return To(__builtin_bit_cast(typename To::register_type, from.data));
  }
  Bits bits() const { return cast<Bits>(lanes); }
  friend Batch add_bits(Batch a, Batch b) { return cast<Doubles>(a.bits() + b.bits()); }
  friend Batch subtract_bits(Batch a, Batch b) { return cast<Doubles>(a.bits() - b.bits()); }
  friend Batch shift_bits_left(Batch a, int count) { return cast<Doubles>(a.bits() << count); }
  friend Batch shift_bits_right(Batch a, int count) { return cast<Doubles>(a.bits() >> count); }

  friend Batch call(ir::ScalarFunction function, Batch a, Batch b, Batch c) {
    std::array<double, kLanes> first;
    std::array<double, kLanes> second;
    std::array<double, kLanes> third;
    a.store(first.data());
    b.store(second.data());
    c.store(third.data());
    for (int i = 0; i < kLanes; ++i) first[i] = function(first[i], second[i], third[i]);
    return load(first.data());
  }
};

constexpr KernelTable kKernels = Loops<Batch>::table();

}  // namespace

template <>
const KernelTable& simd_kernels<VECFUSE_VECTOR_BITS>() {
  return kKernels;
}

}  // namespace vecfuse::interp
