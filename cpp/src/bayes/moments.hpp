#pragma once

#include <array>
#include <cmath>

#include "medfast/bayes.hpp"
#include "runtime/check.hpp"

namespace medfast {

// The count, mean and sum of squared deviations of some values.
struct Moments {
  double count = 0, mean = 0, scatter = 0;

  // Entry `index` of a batch's summary, if it has one.
  static Moments load(std::span<const double> summary, std::size_t index) {
    if (summary.empty()) return {};
    return {summary[3 * index], summary[3 * index + 1], summary[3 * index + 2]};
  }
  void store(std::span<double> summary, std::size_t index) const {
    if (!summary.empty()) std::ranges::copy(std::array{count, mean, scatter}, &summary[3 * index]);
  }

  // Chan, Golub and LeVeque's update, which keeps the mean of equal values exact.
  void add(const Moments& other) {
    if (other.count == 0) return;
    const double gap = other.mean - mean, weight = other.count / (count + other.count);
    scatter += other.scatter + gap * count * gap * weight;
    mean += gap * weight;
    count += other.count;
  }

  // Zero where the values differ by no more than rounding errors.
  double variance() const {
    require(std::isfinite(scatter), "a column's values are too far apart: its variance overflows");
    return count > 0 && std::sqrt(scatter / count) > 1e-15 * std::abs(mean) ? scatter / count : 0;
  }
};

inline void require_batch(const BayesBatch& batch, std::size_t n_rows, std::size_t summary_size) {
  require_weights(batch.weights, n_rows);
  require(batch.summary.empty() || batch.summary.size() == summary_size,
          "the summary of the earlier batches does not fit the model");
}

}  // namespace medfast
