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

double logistic_loss(const ScoredRows& rows) {
  Doubles total(0.0);
  for_each_vector(rows, [&](const auto& lanes) {
    const Doubles score = lanes.scores();
    const Doubles error = xsimd::select(lanes.labels() == 0.0, score, -score);
    const Doubles loss =
        xsimd::max(error, Doubles(0.0)) + xsimd::log1p(small_exp(-xsimd::abs(score)));
    total = xsimd::fma(lanes.weights(), loss, total);
  });
  return xsimd::reduce_add(total);
}

// Both probabilities come from the odds of the less likely class, so neither is 1 minus the other.
void logistic_derivatives(const ScoredRows& rows, double* gradients, double* hessians) {
  for_each_vector(rows, [&](const auto& lanes) {
    const Doubles score = lanes.scores(), weight = lanes.weights();
    const Doubles odds = small_exp(-xsimd::abs(score));
    const Doubles larger = 1.0 / (1.0 + odds), smaller = odds * larger;
    const auto is_negative = lanes.labels() == 0.0;
    const Doubles miss = xsimd::select(is_negative ^ (score < 0.0), larger, smaller);
    lanes.store(xsimd::select(is_negative, weight, -weight) * miss, gradients);
    lanes.store(weight * larger * smaller, hessians);
  });
}

double softmax_loss(const ScoredRows& rows, std::size_t n_classes) {
  Doubles total(0.0);
  for_each_vector(rows, [&](const auto& lanes) {
    const Doubles top = lanes.top_score(n_classes), label = lanes.labels();
    Doubles sum(0.0), own(0.0);
    for (std::size_t k = 0; k < n_classes; ++k) {
      const Doubles gap = lanes.scores(k) - top;
      sum += small_exp(gap);
      own = xsimd::select(label == static_cast<double>(k), gap, own);
    }
    total = xsimd::fma(lanes.weights(), xsimd::log(sum) - own, total);
  });
  return xsimd::reduce_add(total);
}

void softmax_derivatives(const ScoredRows& rows, std::size_t n_classes, double* gradients,
                         double* hessians) {
  for_each_vector(rows, [&](const auto& lanes) {
    const Doubles top = lanes.top_score(n_classes), label = lanes.labels();
    Doubles sum(0.0);
    for (std::size_t k = 0; k < n_classes; ++k) {
      const Doubles power = small_exp(lanes.scores(k) - top);
      lanes.store(power, gradients + k * rows.stride);
      sum += power;
    }
    const Doubles scale = 1.0 / sum, weight = lanes.weights();
    for (std::size_t k = 0; k < n_classes; ++k) {
      const Doubles probability = lanes.load(gradients + k * rows.stride) * scale;
      const Doubles rest = xsimd::max(1.0 - probability, Doubles(0.0));
      lanes.store(weight * xsimd::select(label == static_cast<double>(k), -rest, probability),
                  gradients + k * rows.stride);
      lanes.store(weight * probability * rest, hessians + k * rows.stride);
    }
  });
}

}  // namespace

constinit const LossKernels loss_kernels = {logistic_loss, logistic_derivatives, softmax_loss,
                                            softmax_derivatives};

}  // namespace medfast::MEDFAST_ISA
