#pragma once

#include <cstddef>
#include <span>

namespace medfast::linear {

// Where a value lies among rising knots: `share` of the way from one knot to the next. Beyond the
// ends, and on a knot, the share is 0.
struct Place {
  std::size_t knot;
  double share;
};

// For low < high. Halves do not overflow, but they may underflow.
inline double share_of_way(double low, double high, double value) {
  const double span = high - low;
  return span < 1e300 ? (value - low) / span : (value / 2 - low / 2) / (high / 2 - low / 2);
}

inline Place locate(std::span<const double> knots, double value) {
  std::size_t knot = 0;
  // A binary search whose steps are not branches, since no branch could be predicted.
  for (std::size_t count = knots.size(); count > 1; count -= count / 2) {
    knot += knots[knot + count / 2] <= value ? count / 2 : 0;
  }
  if (knot + 1 == knots.size() || !(value > knots[knot])) return {knot, 0};
  return {knot, share_of_way(knots[knot], knots[knot + 1], value)};
}

}  // namespace medfast::linear
