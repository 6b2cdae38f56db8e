#include "kernels/bayes.hpp"

#include "kernels/exponential.hpp"

namespace medfast::MEDFAST_ISA {
namespace {

constexpr std::size_t kLanes = Doubles::size;
// A value so far out that its square overflows must still leave scores that can be subtracted.
constexpr double kLeastScore = -1e300;

template <bool kWeighted>
void add_rows(const double* rows, const std::int32_t* labels, const double* weights,
              std::size_t n_rows, std::size_t n_columns, double* moments) {
  for (std::size_t row = 0; row < n_rows; ++row) {
    const double* values = rows + row * n_columns;
    double* origins = moments + labels[row] * 4 * n_columns;
    double *counts = origins + n_columns, *sums = counts + n_columns, *squares = sums + n_columns;
    const auto weighed = [weight = kWeighted ? weights[row] : 1](auto amount) {
      return kWeighted ? amount * weight : amount;
    };
    std::size_t at = 0;
    for (; at + kLanes <= n_columns; at += kLanes) {
      const auto load = [at](const double* from) { return Doubles::load_unaligned(from + at); };
      const Doubles value = load(values), first = load(origins);
      const Doubles origin = xsimd::select(first == first, first, value);
      const Doubles offset = xsimd::select(value == value, value - origin, Doubles(0.0));
      origin.store_unaligned(origins + at);
      (load(counts) + weighed(Doubles(value == value))).store_unaligned(counts + at);
      (load(sums) + weighed(offset)).store_unaligned(sums + at);
      (load(squares) + weighed(offset) * offset).store_unaligned(squares + at);
    }
    for (; at < n_columns; ++at) {
      if (values[at] != values[at]) continue;
      if (counts[at] == 0) origins[at] = values[at];
      counts[at] += weighed(1.0);
      const double offset = values[at] - origins[at];
      sums[at] += weighed(offset);
      squares[at] += weighed(offset) * offset;
    }
  }
}

void add_moments(const double* rows, const std::int32_t* labels, const double* weights,
                 std::size_t n_rows, std::size_t n_columns, double* moments) {
  (weights ? add_rows<true> : add_rows<false>)(rows, labels, weights, n_rows, n_columns, moments);
}

MEDFAST_INLINE Doubles log_density(Doubles value, const Bell& bell) {
  const Doubles distance = (value - bell.mean) * bell.sharpness;
  return xsimd::fnma(distance, distance, Doubles(bell.log_height));
}

MEDFAST_INLINE Doubles unless_missing(Doubles value, Doubles term) {
  return xsimd::select(value == value, term, Doubles(0.0));
}

void add_bells(const double* tile, std::size_t n_rows, const Bell* bells, std::size_t n_columns,
               double* scores) {
  constexpr std::size_t kVectors = 4;
  for (std::size_t row = 0; row < n_rows; row += kVectors * kLanes) {
    Doubles sums[kVectors];
    MEDFAST_UNROLL
    for (std::size_t v = 0; v < kVectors; ++v)
      sums[v] = Doubles::load_aligned(scores + row + v * kLanes);
    for (std::size_t column = 0; column < n_columns; ++column) {
      MEDFAST_UNROLL
      for (std::size_t v = 0; v < kVectors; ++v) {
        const auto value = Doubles::load_aligned(tile + column * kBayesTileRows + row + v * kLanes);
        sums[v] += unless_missing(value, log_density(value, bells[column]));
      }
    }
    MEDFAST_UNROLL
    for (std::size_t v = 0; v < kVectors; ++v) sums[v].store_aligned(scores + row + v * kLanes);
  }
}

// Takes kCount vectors of rows at a time, since an exponential's steps wait for each other.
template <std::size_t kCount>
void add_mixture(const double* column, std::size_t n_rows, const Bell* bells, std::size_t n_bells,
                 double* scores) {
  const auto each = [](auto visit) {
    MEDFAST_UNROLL for (std::size_t v = 0; v < kCount; ++v) visit(v);
  };
  std::size_t row = 0;
  for (; row + (kCount - 1) * kLanes < n_rows; row += kCount * kLanes) {
    const auto value = [&](std::size_t v) {
      return Doubles::load_aligned(column + row + v * kLanes);
    };
    Doubles known[kCount], top[kCount], sum[kCount], powers[kCount];
    each([&](auto v) {
      known[v] = unless_missing(value(v), value(v)), top[v] = kLeastScore, sum[v] = 0.0;
    });
    for (const Bell* bell = bells; bell < bells + n_bells; ++bell) {
      each([&](auto v) { top[v] = xsimd::max(top[v], log_density(known[v], *bell)); });
    }
    // Beside the top bell's 1, exp(-50) is nothing, and it keeps clear of subnormal numbers.
    for (const Bell* bell = bells; bell < bells + n_bells; ++bell) {
      each([&](auto v) {
        powers[v] = xsimd::max(log_density(known[v], *bell) - top[v], Doubles(-50.0));
      });
      exp_each(powers);
      each([&](auto v) { sum[v] += powers[v]; });
    }
    each([&](auto v) {
      double* score = scores + row + v * kLanes;
      const Doubles term = unless_missing(value(v), top[v] + xsimd::log(sum[v]));
      (Doubles::load_aligned(score) + term).store_aligned(score);
    });
  }
  if (kCount > 1 && row < n_rows)
    add_mixture<1>(column + row, n_rows - row, bells, n_bells, scores + row);
}

void add_priors(double* scores, const double* log_priors, std::size_t n_classes) {
  for (std::size_t label = 0; label < n_classes; ++label, scores += kBayesTileRows) {
    for (std::size_t row = 0; row < kBayesTileRows; row += kLanes) {
      const Doubles score = xsimd::max(Doubles::load_aligned(scores + row), Doubles(kLeastScore));
      (score + log_priors[label]).store_aligned(scores + row);
    }
  }
}

}  // namespace

constinit const BayesKernels bayes_kernels = {add_moments, add_bells, add_mixture<4>, add_priors};

}  // namespace medfast::MEDFAST_ISA
