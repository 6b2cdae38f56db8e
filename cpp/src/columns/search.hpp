#pragma once

#include <cstddef>
#include <span>

namespace medfast {

// How many of the sorted values are below `value`. Unlike std::lower_bound it has no branch that
// depends on the value, which on a table's rows would be mispredicted half the time.
inline std::size_t count_below(std::span<const double> sorted, double value) {
  if (sorted.empty()) return 0;
  std::size_t first = 0;
  for (std::size_t size = sorted.size(); size > 1; size -= size / 2) {
    first += (sorted[first + size / 2 - 1] < value) * (size / 2);
  }
  return first + (sorted[first] < value);
}

}  // namespace medfast
