// Included by every kernel source, and by nothing else.
//
// A kernel is compiled once per instruction set, with MEDFAST_ISA naming its namespace. The linker
// keeps one copy of each inline function, and if that were the AVX-512 copy it would crash older
// processors. So kernels use no STL, OpenMP, exceptions or namespace-scope vector constants, and
// .ci/check-kernel-symbols fails if one of them shares a symbol.
#pragma once

// xsimd's wide operations fall back on narrower ones, so it too gets a namespace per set.
#define MEDFAST_PASTE(a, b) a##b
#define MEDFAST_JOIN(a, b) MEDFAST_PASTE(a, b)
#define xsimd MEDFAST_JOIN(medfast_xsimd_, MEDFAST_ISA)

#include <cstddef>
#include <cstdint>
#include <xsimd/xsimd.hpp>

#if defined(_MSC_VER)
#define MEDFAST_INLINE __forceinline
#define MEDFAST_UNROLL
#else
#define MEDFAST_INLINE inline __attribute__((always_inline))
#define MEDFAST_UNROLL _Pragma("GCC unroll 32")
#endif

namespace medfast::MEDFAST_ISA {

using Doubles = xsimd::batch<double>;
using Floats = xsimd::batch<float>;

template <class T>
MEDFAST_INLINE xsimd::batch<T> load(const T* values) {
  return xsimd::batch<T>::load_unaligned(values);
}

// Register tiles are sized by this.
constexpr int kRegisters = XSIMD_WITH_AVX512F || XSIMD_WITH_NEON64 ? 32 : 16;

}  // namespace medfast::MEDFAST_ISA
