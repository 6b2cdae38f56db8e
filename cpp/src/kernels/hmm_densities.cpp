#include "kernels/hmm_densities.hpp"

#include <cmath>

#include "kernels/exponential.hpp"
#include "kernels/hmm_matrices.hpp"

namespace medfast::MEDFAST_ISA {
namespace {

bool are_counts(const double* values, size_t size, double largest) {
  // Adding 2^52 rounds to a whole number. Every comparison with NaN is false.
  const auto is_wrong = [=](Doubles count) {
    const Doubles rounded = count + 0x1p52 - 0x1p52;
    return xsimd::any((count < 0.0) | (count > largest) | (rounded < count) | (rounded > count));
  };
  size_t at = 0;
  for (; at + kLanes <= size; at += kLanes) {
    if (is_wrong(Doubles::load_unaligned(values + at))) return false;
  }
  for (; at < size; ++at) {
    if (is_wrong(values[at])) return false;
  }
  return true;
}

void count_densities(const HmmTable& model, const double* values, size_t n_steps, double* rows) {
  const auto [table, n_dimensions, stride] = model;
  for (size_t at = 0; at < stride; at += kLanes) {
    for (size_t step = 0; step < n_steps; ++step) {
      Doubles sum = load(table + 2 * n_dimensions * stride + at);
      for (size_t dimension = 0; dimension < n_dimensions; ++dimension) {
        const double count = values[step * n_dimensions + dimension];
        if (is_missing(count)) continue;
        const double* slope = table + 2 * dimension * stride + at;
        sum += xsimd::fma(Doubles(count), load(slope), load(slope + stride));
      }
      xsimd::select(sum < kHmmLogOfZero / 2, Doubles(-HUGE_VAL), sum)
          .store_aligned(rows + step * stride + at);
    }
  }
}

void add_counts(const HmmTable& model, const double* values, size_t n_steps,
                const double* posteriors, double* sums) {
  const size_t n_dimensions = model.n_dimensions, stride = model.stride;
  for (size_t at = 0; at < stride; at += kLanes) {
    for (size_t first = 0; first < n_dimensions; first += kGroup) {
      Doubles weights[kGroup] = {0.0, 0.0, 0.0, 0.0}, totals[kGroup] = {0.0, 0.0, 0.0, 0.0};
      for (size_t step = 0; step < n_steps; ++step) {
        const Doubles weight = load(posteriors + step * stride + at);
        MEDFAST_UNROLL for (size_t k = 0; k < kGroup; ++k) {
          const double count = values[step * n_dimensions + lesser(first + k, n_dimensions - 1)];
          if (is_missing(count)) continue;
          weights[k] += weight;
          totals[k] = xsimd::fma(weight, Doubles(count), totals[k]);
        }
      }
      MEDFAST_UNROLL for (size_t k = 0; k < kGroup; ++k) {
        if (first + k >= n_dimensions) break;
        add(sums + 2 * (first + k) * stride + at, weights[k]);
        add(sums + (2 * (first + k) + 1) * stride + at, totals[k]);
      }
    }
  }
}

// Replaces one vector of each component's terms by exp(term - top), and returns their sum. That is
// 0 if all are -infinity, and else at least 1.
MEDFAST_INLINE Doubles exponentiate(double* terms, size_t n_components, size_t size, Doubles& top) {
  return softmax_denominator(terms, n_components, size, top, [](Doubles gap, double* term) {
    const Doubles power = exp_or_zero(gap);
    power.store_aligned(term);
    return power;
  });
}

void mix(double* terms, size_t n_components, size_t size, double* rows) {
  for (size_t at = 0; at < size; at += kLanes) {
    Doubles top;
    const Doubles total = exponentiate(terms + at, n_components, size, top);
    (top + xsimd::log(xsimd::max(total, Doubles(1.0)))).store_aligned(rows + at);
  }
}

void apportion(double* terms, size_t n_components, size_t size, const double* posteriors) {
  for (size_t at = 0; at < size; at += kLanes) {
    Doubles top;
    const Doubles total = exponentiate(terms + at, n_components, size, top);
    const Doubles factor = load(posteriors + at) / xsimd::max(total, Doubles(1.0));
    for (double* term = terms + at; term < terms + n_components * size; term += size) {
      (load(term) * factor).store_aligned(term);
    }
  }
}

void add_rows(const double* rows, size_t stride, size_t n_steps, double* sum) {
  for (size_t at = 0; at < stride; at += kLanes) {
    Doubles total(0.0);
    for (size_t step = 0; step < n_steps; ++step) total += load(rows + step * stride + at);
    add(sum + at, total);
  }
}

// Nothing is fused, so that a seed gives the same start on every instruction set.
void squared_distances(const double* strips, size_t n_points, size_t n_columns,
                       const double* centre, double* distances) {
  constexpr size_t kVectors = kHmmStrip / kLanes;
  for (size_t first = 0; first < n_points; first += kHmmStrip) {
    Doubles sums[kVectors];
    MEDFAST_UNROLL for (Doubles& sum : sums) sum = 0.0;
    for (size_t column = 0; column < n_columns; ++column, strips += kHmmStrip) {
      MEDFAST_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        const Doubles gap = load(strips + v * kLanes) - centre[column];
        sums[v] += gap * gap;
      }
    }
    MEDFAST_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      sums[v].store_unaligned(distances + first + v * kLanes);
    }
  }
}

}  // namespace

constinit const HmmDensityKernels hmm_density_kernels = {
    are_counts, count_densities, add_counts, matrix_densities, add_matrix_moments,
    mix,        apportion,       add_rows,   squared_distances};

}  // namespace medfast::MEDFAST_ISA
