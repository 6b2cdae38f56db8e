#include "kernels/linear.hpp"

#include "kernels/simd.hpp"

namespace medfast::MEDFAST_ISA {
namespace {

using std::size_t;

constexpr size_t kLanes = Doubles::size;

MEDFAST_INLINE Doubles load(const double* values) { return Doubles::load_unaligned(values); }

double dot(const double* left, const double* right, size_t length) {
  Doubles even(0.0), odd(0.0);
  size_t at = 0;
  for (; at + 2 * kLanes <= length; at += 2 * kLanes) {
    even = xsimd::fma(load(left + at), load(right + at), even);
    odd = xsimd::fma(load(left + at + kLanes), load(right + at + kLanes), odd);
  }
  if (at + kLanes <= length) {
    even = xsimd::fma(load(left + at), load(right + at), even);
    at += kLanes;
  }
  double total = xsimd::reduce_add(even + odd);
  for (; at < length; ++at) total += left[at] * right[at];
  return total;
}

MEDFAST_INLINE void add_scaled(double factor, const double* values, size_t length, double* out) {
  size_t at = 0;
  for (; at + kLanes <= length; at += kLanes) {
    xsimd::fma(Doubles(factor), load(values + at), load(out + at)).store_unaligned(out + at);
  }
  for (; at < length; ++at) out[at] += factor * values[at];
}

void multiply_each(const double* arrays, size_t count, size_t stride, const double* factors,
                   size_t length, double* out) {
  for (size_t index = 0; index < count; ++index, arrays += stride, out += stride) {
    for (size_t at = 0; at < length; at += kLanes) {
      (load(arrays + at) * load(factors + at)).store_unaligned(out + at);
    }
  }
}

void lane_dots(const double* left, const double* right, size_t count, size_t length, double* out) {
  for (size_t at = 0; at < length; at += kLanes) Doubles(0.0).store_unaligned(out + at);
  for (size_t index = 0; index < count; ++index, left += length, right += length) {
    for (size_t at = 0; at < length; at += kLanes) {
      xsimd::fma(load(left + at), load(right + at), load(out + at)).store_unaligned(out + at);
    }
  }
}

// The compiler vectorises these two.
void widen(const double* __restrict row, size_t n_columns, double* __restrict lows,
           double* __restrict highs) {
  for (size_t j = 0; j < n_columns; ++j) {
    lows[j] = row[j] < lows[j] ? row[j] : lows[j];
    highs[j] = row[j] > highs[j] ? row[j] : highs[j];
  }
}

void add_moments(const double* row, size_t n_columns, const double* centres, const double* scales,
                 double weight, double* __restrict sums) {
  for (size_t j = 0; j < n_columns; ++j) {
    const double z = (row[j] - centres[j]) * scales[j];
    sums[j] += weight * z;
    sums[n_columns + j] += weight * z * z;
  }
}

double sweep(const PenalisedQuadratic& quadratic, double* point, double* gradient) {
  const auto [size, stride, hessian, ridge, lasso] = quadratic;
  double gain = 0;
  for (size_t j = 0; j < size; ++j) {
    const double* row = hessian + j * stride;
    const double pull = row[j] * point[j] - gradient[j], curvature = row[j] + ridge[j];
    const double excess = pull > lasso[j]    ? pull - lasso[j]
                          : pull < -lasso[j] ? pull + lasso[j]
                                             : 0;
    if ((excess == 0 && point[j] == 0) || !(curvature > 0)) continue;
    const double moved = excess / curvature, move = moved - point[j];
    point[j] = moved;
    add_scaled(move, row, stride, gradient);
    gain += curvature * move * move;
  }
  return gain;
}

}  // namespace

constinit const LinearKernels linear_kernels = {dot,   add_scaled,  multiply_each, lane_dots,
                                                widen, add_moments, sweep};

}  // namespace medfast::MEDFAST_ISA
