#pragma once

#include <cmath>

#include "runtime/check.hpp"

namespace medfast {

// The count, mean and sum of squared deviations of some values.
struct Moments {
  double count = 0, mean = 0, scatter = 0;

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

}  // namespace medfast
