#include "kernels/svm.hpp"

#include "kernels/exponential.hpp"

namespace medfast::MEDFAST_ISA {
namespace {

constexpr std::size_t kLanes = Doubles::size;
constexpr std::size_t kPanelVectors = kSvmPanel / kLanes;
constexpr double kHuge = 1.7e308;

template <bool kDistance, std::size_t kCentres, std::size_t kVectors, std::size_t kWidth>
MEDFAST_INLINE void pairwise_tile(const PairwiseSums& task, std::size_t first) {
  const double* const* centres = task.centres + first;
  for (std::size_t lane = 0; lane < kWidth; lane += kVectors * kLanes) {
    const auto address = [out = task.out + first * kWidth + lane](std::size_t index) {
      return out + index / kVectors * kWidth + index % kVectors * kLanes;
    };
    Doubles sums[kCentres * kVectors];
    MEDFAST_UNROLL
    for (std::size_t index = 0; index < kCentres * kVectors; ++index) {
      sums[index] = task.first_column > 0
                        ? Doubles::load_aligned(address(index))
                        : Doubles::load_unaligned(task.by_lane + lane + index % kVectors * kLanes) +
                              task.by_centre[first + index / kVectors];
    }
    for (std::size_t column = task.first_column; column < task.end_column; ++column) {
      Doubles rows[kVectors];
      MEDFAST_UNROLL
      for (std::size_t part = 0; part < kVectors; ++part) {
        rows[part] = Doubles::load_aligned(task.panel + column * kSvmPanel + lane + part * kLanes);
      }
      MEDFAST_UNROLL
      for (std::size_t index = 0; index < kCentres * kVectors; ++index) {
        const Doubles row = rows[index % kVectors], value(centres[index / kVectors][column]);
        sums[index] = kDistance ? xsimd::fnma(row - value, row - value, sums[index])
                                : xsimd::fma(row, value, sums[index]);
      }
    }
    MEDFAST_UNROLL
    for (std::size_t index = 0; index < kCentres * kVectors; ++index) {
      sums[index].store_aligned(address(index));
    }
  }
}

// The centres that are left over get ever smaller tiles.
template <bool kDistance, std::size_t kCentres, std::size_t kVectors, std::size_t kWidth>
void pairwise_tiles(const PairwiseSums& given, std::size_t first = 0) {
  const PairwiseSums task = given;  // a copy, which the stores cannot alias
  for (; first + kCentres <= task.n_centres; first += kCentres) {
    pairwise_tile<kDistance, kCentres, kVectors, kWidth>(task, first);
  }
  if constexpr (kCentres > 1) {
    if (first == task.n_centres) return;
    pairwise_tiles<kDistance, (kCentres == 6 ? 4 : kCentres / 2), kVectors, kWidth>(given, first);
  }
}

template <bool kDistance>
void pairwise(const PairwiseSums& task) {
  task.width == kSvmPanel ? pairwise_tiles<kDistance, kDistance ? 4 : 6, 2, kSvmPanel>(task)
                          : pairwise_tiles<kDistance, 10, 1, kLanes>(task);
}

double squared_length(const double* row, std::size_t n_columns) {
  // Two sums that take turns, since each addition waits for the last.
  Doubles sums(0.0), others(0.0);
  std::size_t column = 0;
  for (; column + kLanes <= n_columns; column += kLanes) {
    const Doubles values = Doubles::load_unaligned(row + column), next = others + values * values;
    others = sums;
    sums = next;
  }
  double sum = xsimd::reduce_add(sums + others);
  for (; column < n_columns; ++column) sum += row[column] * row[column];
  return sum;
}

void panel_offsets(const double* panel, std::size_t n_columns, double* out) {
  Doubles sums[kPanelVectors];
  MEDFAST_UNROLL for (Doubles& sum : sums) sum = 0.0;
  for (std::size_t column = 0; column < n_columns; ++column) {
    MEDFAST_UNROLL for (std::size_t part = 0; part < kPanelVectors; ++part) {
      const Doubles values = Doubles::load_aligned(panel + column * kSvmPanel + part * kLanes);
      sums[part] += values * values;
    }
  }
  MEDFAST_UNROLL for (std::size_t part = 0; part < kPanelVectors; ++part) {
    (sums[part] * -0.5).store_unaligned(out + part * kLanes);
  }
}

// 2^(factor value). The argument is a product anyway, so unlike exp_each it needs no exact
// reduction, which saves a third of the multiplications.
template <std::size_t kCount>
MEDFAST_INLINE void powers_of_two(double* values, std::size_t count, double factor) {
  // Interpolates 2^x at the Chebyshev points of [-1/2, 1/2], with a relative error below 4e-16.
  constexpr double kTerms[] = {7.072585949269224e-09,
                               1.0208690299958306e-07,
                               1.321544258792169e-06,
                               1.5252657260200837e-05,
                               0.0001540353044173605,
                               0.0013333558230164974,
                               0.009618129107606888,
                               0.05550410866444772,
                               0.24022650695910097,
                               0.69314718055995,
                               1.0};
  // Values stop at 1e-259, so that no product with one is subnormal, which is slow.
  const Doubles least = xsimd::max(Doubles(-860 / factor), Doubles(-kHuge)), rounder(0x1.8p52);
  for (; count >= kCount * kLanes; count -= kCount * kLanes) {
    Doubles rounded[kCount], rest[kCount], powers[kCount];
    MEDFAST_UNROLL for (std::size_t v = 0; v < kCount; ++v) {
      const Doubles value = xsimd::max(Doubles::load_aligned(values + v * kLanes), least);
      rounded[v] = xsimd::fma(value, Doubles(factor), rounder);
      rest[v] = xsimd::fms(value, Doubles(factor), rounded[v] - rounder);
    }
    horner(kTerms, rest, powers);
    MEDFAST_UNROLL for (std::size_t v = 0; v < kCount; ++v, values += kLanes) {
      xsimd::bitwise_cast<double>(xsimd::bitwise_cast<std::uint64_t>(powers[v]) +
                                  (xsimd::bitwise_cast<std::uint64_t>(rounded[v]) << 52))
          .store_aligned(values);
    }
  }
  if constexpr (kCount > 1) powers_of_two<1>(values, count, factor);
}

void gaussian(double* values, std::size_t count, double factor) {
  constexpr double kLog2E = 0x1.71547652b82fep0;
  powers_of_two<6>(values, count, factor < kHuge / kLog2E ? factor * kLog2E : kHuge);
}

// Several vectors at once, which share the branches on the degree.
template <std::size_t kCount = 6>
void power(double* values, std::size_t count, double gamma, double coef0, unsigned degree) {
  for (; count >= kCount * kLanes; count -= kCount * kLanes, values += kCount * kLanes) {
    Doubles bases[kCount], results[kCount];
    MEDFAST_UNROLL for (std::size_t v = 0; v < kCount; ++v) {
      bases[v] = Doubles::load_aligned(values + v * kLanes) * gamma + coef0;
      results[v] = degree % 2 ? bases[v] : Doubles(1.0);
    }
    for (unsigned left = degree / 2; left > 0; left /= 2) {
      MEDFAST_UNROLL for (Doubles& base : bases) base *= base;
      if (left % 2 == 0) continue;
      MEDFAST_UNROLL for (std::size_t v = 0; v < kCount; ++v) results[v] *= bases[v];
    }
    MEDFAST_UNROLL for (std::size_t v = 0; v < kCount; ++v) {
      results[v].store_aligned(values + v * kLanes);
    }
  }
  if constexpr (kCount > 1) power<1>(values, count, gamma, coef0, degree);
}

MEDFAST_INLINE void add_rows(const double* panel, const double* weights, std::size_t count,
                             Doubles (&sums)[kPanelVectors]) {
  for (std::size_t row = 0; row < count; ++row) {
    const Doubles weight(weights[row]);
    MEDFAST_UNROLL
    for (std::size_t part = 0; part < kPanelVectors; ++part) {
      sums[part] = xsimd::fma(Doubles::load_aligned(panel + row * kSvmPanel + part * kLanes),
                              weight, sums[part]);
    }
  }
}

void add_weighted(const double* values, const double* weights, std::size_t n_centres,
                  std::size_t width, double* sums) {
  if (width < kSvmPanel) {
    Doubles total = Doubles::load_unaligned(sums);
    for (std::size_t centre = 0; centre < n_centres; ++centre) {
      total = xsimd::fma(Doubles::load_aligned(values + centre * kLanes), Doubles(weights[centre]),
                         total);
    }
    return total.store_unaligned(sums);
  }
  Doubles totals[kPanelVectors];
  MEDFAST_UNROLL
  for (std::size_t part = 0; part < kPanelVectors; ++part) {
    totals[part] = Doubles::load_unaligned(sums + part * kLanes);
  }
  add_rows(values, weights, n_centres, totals);
  MEDFAST_UNROLL
  for (std::size_t part = 0; part < kPanelVectors; ++part) {
    totals[part].store_unaligned(sums + part * kLanes);
  }
}

void quadratic(const double* panel, const double* matrix, std::size_t stride, const double* linear,
               std::size_t size, double* out) {
  Doubles totals[kPanelVectors];
  for (auto& total : totals) total = Doubles(0.0);
  for (std::size_t row = 0; row < size; ++row) {
    Doubles sums[kPanelVectors];
    for (auto& sum : sums) sum = Doubles(-linear[row]);
    add_rows(panel, matrix + row * stride, row, sums);
    const Doubles half_diagonal(matrix[row * stride + row] / 2);
    MEDFAST_UNROLL
    for (std::size_t part = 0; part < kPanelVectors; ++part) {
      const Doubles x = Doubles::load_aligned(panel + row * kSvmPanel + part * kLanes);
      totals[part] = xsimd::fma(x, xsimd::fma(x, half_diagonal, sums[part]), totals[part]);
    }
  }
  for (std::size_t part = 0; part < kPanelVectors; ++part) {
    totals[part].store_unaligned(out + part * kLanes);
  }
}

// The first index of the largest value, among vectors that are seen in order.
class Leader {
 public:
  MEDFAST_INLINE void see(const Doubles& values) {
    index_ = xsimd::select(values > best_, next_, index_);
    best_ = xsimd::max(best_, values);
    next_ += static_cast<double>(kLanes);
  }
  MEDFAST_INLINE double value() const { return xsimd::reduce_max(best_); }
  MEDFAST_INLINE std::size_t index() const {
    alignas(64) constexpr double kOffsets[] = {0, 1, 2, 3, 4, 5, 6, 7};
    const Doubles indices = index_ + Doubles::load_aligned(kOffsets);
    return static_cast<std::size_t>(static_cast<std::int64_t>(
        xsimd::reduce_min(xsimd::select(best_ == value(), indices, Doubles(kHuge)))));
  }

 private:
  Doubles best_{-kHuge}, index_{0.0}, next_{0.0};
};

SmoViolation take_step(const SmoArrays& given, double step, const double* riser_row,
                       const double* faller_row) {
  const SmoArrays arrays = given;  // a copy, which the stores below cannot alias
  Leader highest;
  Doubles lowest(kHuge);
  for (std::size_t index = 0; index < arrays.size; index += kLanes) {
    const Doubles change =
        Doubles::load_aligned(riser_row + index) - Doubles::load_aligned(faller_row + index);
    const Doubles gradient =
        xsimd::fnma(Doubles(step), change, Doubles::load_aligned(arrays.gradient + index));
    gradient.store_aligned(arrays.gradient + index);
    highest.see(gradient - Doubles::load_aligned(arrays.rise_barrier + index));
    lowest = xsimd::min(lowest, gradient + Doubles::load_aligned(arrays.fall_barrier + index));
  }
  return {highest.index(), highest.value(), xsimd::reduce_min(lowest)};
}

std::size_t best_faller(const SmoArrays& arrays, std::size_t riser, const double* riser_row,
                        double least_curvature) {
  const Doubles riser_gradient(arrays.gradient[riser]), riser_diagonal(arrays.diagonal[riser]);
  Leader gains;
  for (std::size_t index = 0; index < arrays.size; index += kLanes) {
    const Doubles slope = riser_gradient - Doubles::load_aligned(arrays.gradient + index) -
                          Doubles::load_aligned(arrays.fall_barrier + index);
    const Doubles curvature =
        xsimd::fnma(Doubles(2.0), Doubles::load_aligned(riser_row + index),
                    riser_diagonal + Doubles::load_aligned(arrays.diagonal + index));
    gains.see(slope * xsimd::abs(slope) / xsimd::max(curvature, Doubles(least_curvature)));
  }
  return gains.index();
}

}  // namespace

constinit const SvmKernels svm_kernels = {
    kLanes,  pairwise<false>, pairwise<true>, squared_length, panel_offsets, gaussian,
    power<>, add_weighted,    take_step,      best_faller,    quadratic};

}  // namespace medfast::MEDFAST_ISA
