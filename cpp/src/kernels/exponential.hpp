// Quick exponentials, for kernel sources only.
//
// Each is 2^whole * exp(rest), the second by a polynomial. Unlike xsimd's exp, they do not divide.
// Their steps wait for each other, so several vectors are taken through them side by side.
#pragma once

#include "kernels/simd.hpp"

namespace medfast::MEDFAST_ISA {

template <class T, std::size_t kCount, std::size_t kTerms>
MEDFAST_INLINE void horner(const T (&terms)[kTerms], const xsimd::batch<T> (&at)[kCount],
                           xsimd::batch<T> (&sums)[kCount]) {
  MEDFAST_UNROLL for (auto& sum : sums) sum = terms[0];
  MEDFAST_UNROLL for (std::size_t term = 1; term < kTerms; ++term) {
    MEDFAST_UNROLL for (std::size_t v = 0; v < kCount; ++v) {
      sums[v] = xsimd::fma(sums[v], at[v], xsimd::batch<T>(terms[term]));
    }
  }
}

// In place, for values from -708 to 709. With |rest| <= log(2) / 2 the series is exact to rounding.
template <std::size_t kCount>
MEDFAST_INLINE void exp_each(Doubles (&values)[kCount]) {
  constexpr double kTaylor[] = {
      1. / 479001600, 1. / 39916800, 1. / 3628800, 1. / 362880, 1. / 40320, 1. / 5040, 1. / 720,
      1. / 120,       1. / 24,       1. / 6,       1. / 2,      1.,         1.};
  // Adding this rounds to a whole number, and leaves that number's biased exponent in the low bits.
  const Doubles rounder(0x1.8p52 + 1023);
  Doubles rounded[kCount], rest[kCount];
  MEDFAST_UNROLL for (std::size_t v = 0; v < kCount; ++v) {
    rounded[v] = xsimd::fma(values[v], Doubles(0x1.71547652b82fep0), rounder);
    const Doubles whole = rounded[v] - rounder;
    rest[v] = xsimd::fnma(whole, Doubles(0x1.62e42feep-1), values[v]);
    rest[v] = xsimd::fnma(whole, Doubles(0x1.a39ef35793c76p-33), rest[v]);
  }
  horner(kTaylor, rest, values);
  MEDFAST_UNROLL for (std::size_t v = 0; v < kCount; ++v) {
    values[v] *= xsimd::bitwise_cast<double>(xsimd::bitwise_cast<std::uint64_t>(rounded[v]) << 52);
  }
}

// In place, for values from -87 to 88, with a relative error below 3e-7.
template <std::size_t kCount>
MEDFAST_INLINE void exp_each(Floats (&values)[kCount]) {
  constexpr float kPowerOfTwo[] = {1.3400432e-3f, 9.6760365e-3f, 5.5503272e-2f,
                                   2.4022107e-1f, 6.9314718e-1f, 1.0f};
  const Floats log2_e(1.44269504f), rounder(0x1.8p23f);
  Floats rounded[kCount], rest[kCount];
  MEDFAST_UNROLL for (std::size_t v = 0; v < kCount; ++v) {
    rounded[v] = xsimd::fma(values[v], log2_e, rounder);
    rest[v] = xsimd::fms(values[v], log2_e, rounded[v] - rounder);
  }
  horner(kPowerOfTwo, rest, values);
  MEDFAST_UNROLL for (std::size_t v = 0; v < kCount; ++v) {
    values[v] = xsimd::bitwise_cast<float>(xsimd::bitwise_cast<std::int32_t>(values[v]) +
                                           (xsimd::bitwise_cast<std::int32_t>(rounded[v]) << 23));
  }
}

template <class Vector>
MEDFAST_INLINE Vector exp_in_range(Vector value) {
  Vector values[] = {value};
  exp_each(values);
  return values[0];
}

// For x below 709, with 0 for x below -708.
MEDFAST_INLINE Doubles exp_or_zero(Doubles x) {
  return xsimd::select(x >= -708.0, exp_in_range(x), Doubles(0.0));
}

// Replaces whole vectors of values by exp(argument(value)), which must be in range.
template <std::size_t kCount = 4, class T, class Argument>
MEDFAST_INLINE void exp_all(T* values, std::size_t count, Argument argument) {
  using Vector = xsimd::batch<T>;
  for (; count >= kCount * Vector::size; count -= kCount * Vector::size) {
    Vector powers[kCount];
    MEDFAST_UNROLL for (std::size_t v = 0; v < kCount; ++v) {
      powers[v] = argument(Vector::load_unaligned(values + v * Vector::size));
    }
    exp_each(powers);
    MEDFAST_UNROLL for (const Vector& power : powers) {
      power.store_unaligned(values);
      values += Vector::size;
    }
  }
  if constexpr (kCount > 1) exp_all<1>(values, count, argument);
}

// For one vector of rows, whose classes' scores lie `stride` apart: finds the `top` score and sums
// power(score - top, address of the score), which may overwrite that score.
template <class T, class Power>
MEDFAST_INLINE xsimd::batch<T> softmax_denominator(T* scores, std::size_t n_classes,
                                                   std::size_t stride, xsimd::batch<T>& top,
                                                   Power power) {
  using Vector = xsimd::batch<T>;
  top = Vector::load_unaligned(scores);
  for (std::size_t label = 1; label < n_classes; ++label) {
    top = xsimd::max(top, Vector::load_unaligned(scores + label * stride));
  }
  Vector total(T(0));
  for (std::size_t label = 0; label < n_classes; ++label) {
    total += power(Vector::load_unaligned(scores + label * stride) - top, scores + label * stride);
  }
  return total;
}

}  // namespace medfast::MEDFAST_ISA
