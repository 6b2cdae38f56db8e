// Weights whose sums are exact.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

namespace medfast {

// The weights, rounded to about 16 digits of their total, so that any sum or difference of them is
// exact: what is left of a class after its last row is then 0, and ties do not depend on the order.
// Whole numbers stay as they are. A total below 1 or above 2^50 is first brought into that range.
inline std::vector<double> exactly_summable(std::span<const double> weights) {
  if (weights.empty()) return {};
  const int exponent = std::ilogb(std::accumulate(weights.begin(), weights.end(), 0.0));
  const double grid = std::ldexp(1.0, std::clamp(exponent, 0, 49) - 51);
  std::vector<double> rounded;
  rounded.reserve(weights.size());
  for (const double weight : weights) {
    rounded.push_back(grid * std::max(std::rint(std::ldexp(weight, 51 - exponent)), 1.0));
  }
  return rounded;
}

}  // namespace medfast
