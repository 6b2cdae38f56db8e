// The emission loops of kernels/hmm.cpp, which alone includes this file.
#pragma once

#include "kernels/exponential.hpp"
#include "kernels/hmm.hpp"

namespace medfast::MEDFAST_ISA {
namespace {

using std::size_t;
constexpr size_t kLanes = Doubles::size;

// A row is one tile of kTile vectors or, for the widest tile, any number of them. A stride that the
// compiler knows removes the loops over a narrow row.
template <size_t kTile>
constexpr size_t known(size_t stride) {
  return kTile < 4 ? kTile * kLanes : stride;
}

template <size_t kTile>
struct EmissionLoops {
  static constexpr size_t kWidth = kTile * kLanes;

  static MEDFAST_INLINE double row_max(const double* row, size_t stride) {
    Doubles peak = load(row);
    for (size_t at = kLanes; at < stride; at += kLanes) peak = xsimd::max(peak, load(row + at));
    return xsimd::reduce_max(peak);
  }

  static void look_up(const double* table, size_t stride, const std::int64_t* symbols,
                      size_t n_steps, double* rows) {
    stride = known<kTile>(stride);
    for (size_t step = 0; step < n_steps; ++step, rows += stride) {
      const double* source = table + static_cast<size_t>(symbols[step] + 1) * stride;
      for (size_t at = 0; at < stride; at += kLanes) load(source + at).store_aligned(rows + at);
    }
  }

  static void count_symbols(const double* posteriors, size_t stride, const std::int64_t* symbols,
                            size_t n_steps, double* counts) {
    stride = known<kTile>(stride);
    for (size_t step = 0; step < n_steps; ++step, posteriors += stride) {
      double* count = counts + static_cast<size_t>(symbols[step] + 1) * stride;
      for (size_t at = 0; at < stride; at += kLanes) {
        (load(count + at) + load(posteriors + at)).store_aligned(count + at);
      }
    }
  }

  static void log_densities(const HmmTable& model, const double* values, size_t n_steps,
                            double* rows) {
    const size_t stride = known<kTile>(model.stride), n_dimensions = model.n_dimensions;
    const double* const table = model.table;
    for (size_t step = 0; step < n_steps; ++step, values += n_dimensions, rows += stride) {
      for (size_t tile = 0; tile < stride; tile += kWidth) {
        Doubles sums[kTile];
        for (size_t v = 0; v < kTile; ++v) {
          sums[v] = load(table + 3 * n_dimensions * stride + tile + v * kLanes);
        }
        for (size_t dimension = 0; dimension < n_dimensions; ++dimension) {
          const double value = values[dimension];
          if (value != value) continue;
          MEDFAST_UNROLL
          for (size_t v = 0; v < kTile; ++v) {
            const double* mean = table + 3 * dimension * stride + tile + v * kLanes;
            const Doubles gap = value - load(mean);
            sums[v] += xsimd::fma(gap * gap, load(mean + stride), load(mean + 2 * stride));
          }
        }
        for (size_t v = 0; v < kTile; ++v) sums[v].store_aligned(rows + tile + v * kLanes);
      }
    }
  }

  static double exponentiate(double* rows, size_t stride, size_t n_steps) {
    stride = known<kTile>(stride);
    double shift = 0;
    double* const end = rows + n_steps * stride;
    for (double* row = rows; row < end; row += stride) {
      const double peak = row_max(row, stride);
      shift += peak;
      for (size_t at = 0; at < stride; at += kLanes)
        (load(row + at) - peak).store_aligned(row + at);
    }
    for (; rows < end; rows += kLanes) exp_or_zero(load(rows)).store_aligned(rows);
    return shift;
  }

  static void add_moments(const HmmTable& model, const double* values, size_t n_steps,
                          const double* posteriors, double* moments) {
    const size_t stride = known<kTile>(model.stride), n_dimensions = model.n_dimensions;
    for (size_t dimension = 0; dimension < n_dimensions; ++dimension) {
      for (size_t at = 0; at < stride; at += kLanes) {
        const Doubles mean = load(model.table + 3 * dimension * stride + at);
        Doubles sums[3] = {0.0, 0.0, 0.0};
        for (size_t step = 0; step < n_steps; ++step) {
          const double value = values[step * n_dimensions + dimension];
          if (value != value) continue;
          const Doubles gap = value - mean, weight = load(posteriors + step * stride + at);
          const Doubles weighted = weight * gap;
          sums[0] += weight;
          sums[1] += weighted;
          sums[2] = xsimd::fma(weighted, gap, sums[2]);
        }
        for (size_t power = 0; power < 3; ++power) {
          double* moment = moments + (3 * dimension + power) * stride + at;
          (load(moment) + sums[power]).store_aligned(moment);
        }
      }
    }
  }
};

}  // namespace
}  // namespace medfast::MEDFAST_ISA
