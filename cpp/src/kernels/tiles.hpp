// Covering a range with register tiles, for kernel sources only.
#pragma once

#include "kernels/simd.hpp"

namespace medfast::MEDFAST_ISA {

template <int kValue>
struct Count {
  static constexpr int value = kValue;
};

// Covers [first, end) by calls of tile(Count<n>, position), each for n steps: n is kMost while
// that fits, then ever smaller.
template <int kMost, class Tile>
MEDFAST_INLINE void cover(std::size_t first, std::size_t end, std::size_t step, Tile tile) {
  for (; first + kMost * step <= end; first += kMost * step) tile(Count<kMost>{}, first);
  if constexpr (kMost > 1) cover<kMost == 6 ? 4 : kMost / 2>(first, end, step, tile);
}

}  // namespace medfast::MEDFAST_ISA
