#include "kernels/loss.hpp"

#include "kernels/exponential.hpp"

namespace medfast::MEDFAST_ISA {
namespace {

constexpr std::size_t kLanes = Doubles::size;

// One vector of rows. The last of a run may be short, and its missing rows then weigh nothing.
template <bool kIsWhole>
struct Lanes {
  const ScoredRows& rows;
  std::size_t first;

  template <class T>
  MEDFAST_INLINE Doubles load(const T* values) const {
    if constexpr (kIsWhole) return Doubles::load_unaligned(values + first);
    double padded[kLanes] = {};
    for (std::size_t row = first; row < rows.n_rows; ++row) padded[row - first] = values[row];
    return Doubles::load_unaligned(padded);
  }

  MEDFAST_INLINE void store(Doubles vector, double* values) const {
    if constexpr (kIsWhole) return vector.store_unaligned(values + first);
    double padded[kLanes];
    vector.store_unaligned(padded);
    for (std::size_t row = first; row < rows.n_rows; ++row) values[row] = padded[row - first];
  }

  MEDFAST_INLINE Doubles weights() const {
    if (rows.weights) return load(rows.weights);
    if constexpr (kIsWhole) return Doubles(1.0);
    double present[kLanes] = {};
    for (std::size_t row = first; row < rows.n_rows; ++row) present[row - first] = 1;
    return Doubles::load_unaligned(present);
  }

  MEDFAST_INLINE Doubles labels() const { return load(rows.labels); }
  MEDFAST_INLINE Doubles scores(std::size_t k = 0) const {
    return load(rows.scores + k * rows.stride);
  }

  MEDFAST_INLINE Doubles top_score(std::size_t n_classes) const {
    Doubles top = scores();
    for (std::size_t k = 1; k < n_classes; ++k) top = xsimd::max(top, scores(k));
    return top;
  }
};

template <class Step>
MEDFAST_INLINE void for_each_vector(const ScoredRows rows, Step step) {
  std::size_t first = 0;
  for (; first + kLanes <= rows.n_rows; first += kLanes) step(Lanes<true>{rows, first});
  if (first < rows.n_rows) step(Lanes<false>{rows, first});
}

// For x <= 0. The floor keeps it, and its products with weights, clear of slow subnormal numbers.
MEDFAST_INLINE Doubles small_exp(Doubles x) { return exp_in_range(xsimd::max(x, Doubles(-300.0))); }

// For x >= 1. It is 2^whole * m with m near 1, and log(m) = 2 atanh((m - 1) / (m + 1)).
MEDFAST_INLINE Doubles log_from_one(Doubles x) {
  constexpr double kSeries[] = {2. / 19, 2. / 17, 2. / 15, 2. / 13, 2. / 11,
                                2. / 9,  2. / 7,  2. / 5,  2. / 3,  2.};
  using Bits = xsimd::batch<std::uint64_t>;
  const Bits root_half(0x3fe6a09e667f3bcd), bits = xsimd::bitwise_cast<std::uint64_t>(x);
  const Bits exponent = (bits - root_half) >> 52;
  const Doubles m = xsimd::bitwise_cast<double>(bits - (exponent << 52));
  const Doubles whole = xsimd::bitwise_cast<double>(exponent | Bits(0x4330000000000000)) - 0x1p52;
  const Doubles ratio = (m - 1.0) / (m + 1.0), squares[] = {ratio * ratio};
  Doubles series[1];
  horner(kSeries, squares, series);
  return xsimd::fma(whole, Doubles(0x1.62e42fefa39efp-1), ratio * series[0]);
}

// Both probabilities come from the odds of the less likely class, so neither is 1 minus the other.
struct Logistic {
  template <class Rows>
  MEDFAST_INLINE explicit Logistic(const Rows& lanes)
      : weight(lanes.weights()),
        sign(xsimd::select(lanes.labels() == 0.0, Doubles(1.0), Doubles(-1.0))),
        error(sign * lanes.scores()),
        odds(small_exp(-xsimd::abs(error))),
        larger(1.0 / (1.0 + odds)) {}

  // The last term is what rounding took from 1 + odds.
  MEDFAST_INLINE Doubles loss() const {
    const Doubles sum = 1.0 + odds;
    return xsimd::max(error, Doubles(0.0)) + (log_from_one(sum) + (odds - (sum - 1.0)));
  }
  MEDFAST_INLINE Doubles gradient() const {
    return sign * weight * xsimd::select(error > 0.0, larger, odds * larger);
  }
  MEDFAST_INLINE Doubles hessian() const { return weight * larger * (odds * larger); }

  Doubles weight, sign, error, odds, larger;
};

double logistic_loss(const ScoredRows& rows) {
  Doubles total(0.0);
  for_each_vector(rows, [&](const auto& lanes) {
    const Logistic logistic(lanes);
    total = xsimd::fma(logistic.weight, logistic.loss(), total);
  });
  return xsimd::reduce_add(total);
}

void logistic_derivatives(const ScoredRows& rows, double* gradients, double* hessians) {
  for_each_vector(rows, [&](const auto& lanes) {
    const Logistic logistic(lanes);
    lanes.store(logistic.gradient(), gradients);
    lanes.store(logistic.hessian(), hessians);
  });
}

void logistic_losses(const ScoredRows& rows, double* losses, double* gradients) {
  for_each_vector(rows, [&](const auto& lanes) {
    const Logistic logistic(lanes);
    lanes.store(logistic.loss(), losses);
    lanes.store(logistic.gradient(), gradients);
  });
}

// The sums of exp(score - top score) over the label's class and over the others. Kept apart, they
// give 1 - p without cancellation.
struct Softmax {
  // Writes each exponential to `powers`, unless that is null.
  template <class Rows>
  MEDFAST_INLINE Softmax(const Rows& lanes, std::size_t n_classes, double* powers)
      : label(lanes.labels()), weight(lanes.weights()) {
    const Doubles top = lanes.top_score(n_classes);
    for (std::size_t k = 0; k < n_classes; ++k) {
      const Doubles gap = lanes.scores(k) - top, power = small_exp(gap);
      if (powers) lanes.store(power, powers + k * lanes.rows.stride);
      const auto is_own = label == static_cast<double>(k);
      own_gap = xsimd::select(is_own, gap, own_gap);
      own = xsimd::select(is_own, power, own);
      others += xsimd::select(is_own, Doubles(0.0), power);
    }
  }

  MEDFAST_INLINE Doubles loss() const {
    const Doubles sum = own + others;
    return log_from_one(sum) + (others - (sum - own)) - own_gap;
  }

  // Turns the powers into gradients. The Hessians may be null.
  template <class Rows>
  MEDFAST_INLINE void differentiate(const Rows& lanes, std::size_t n_classes, double* gradients,
                                    double* hessians) const {
    const Doubles sum = own + others, scale = 1.0 / sum, weighted = weight * scale;
    for (std::size_t k = 0; k < n_classes; ++k) {
      const std::size_t at = k * lanes.rows.stride;
      const Doubles power = lanes.load(gradients + at);
      const auto is_own = label == static_cast<double>(k);
      lanes.store(weighted * xsimd::select(is_own, -others, power), gradients + at);
      if (!hessians) continue;
      const Doubles rest = xsimd::select(is_own, others, sum - power);
      lanes.store(weighted * power * (rest * scale), hessians + at);
    }
  }

  Doubles label, weight, own_gap{0.0}, own{0.0}, others{0.0};
};

double softmax_loss(const ScoredRows& rows, std::size_t n_classes) {
  Doubles total(0.0);
  for_each_vector(rows, [&](const auto& lanes) {
    const Softmax softmax(lanes, n_classes, nullptr);
    total = xsimd::fma(softmax.weight, softmax.loss(), total);
  });
  return xsimd::reduce_add(total);
}

void softmax_derivatives(const ScoredRows& rows, std::size_t n_classes, double* gradients,
                         double* hessians) {
  for_each_vector(rows, [&](const auto& lanes) {
    Softmax(lanes, n_classes, gradients).differentiate(lanes, n_classes, gradients, hessians);
  });
}

void softmax_losses(const ScoredRows& rows, std::size_t n_classes, double* losses,
                    double* gradients) {
  for_each_vector(rows, [&](const auto& lanes) {
    const Softmax softmax(lanes, n_classes, gradients);
    softmax.differentiate(lanes, n_classes, gradients, nullptr);
    lanes.store(softmax.loss(), losses);
  });
}

}  // namespace

constinit const LossKernels loss_kernels = {logistic_loss, logistic_derivatives, logistic_losses,
                                            softmax_loss,  softmax_derivatives,  softmax_losses};

}  // namespace medfast::MEDFAST_ISA
