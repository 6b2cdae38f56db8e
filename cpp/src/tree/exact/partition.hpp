// Stable partitions of a node's sorted list. `spare` has room for the list.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "columns/sorted_column.hpp"

namespace medfast {

// `next_place` holds where each branch starts in the list, and is used up.
inline void partition_by_branch(std::span<RankedRow> sorted, const std::uint32_t* branch_of,
                                std::uint32_t* next_place, RankedRow* spare) {
  for (const RankedRow entry : sorted) spare[next_place[branch_of[entry.row]]++] = entry;
  std::copy_n(spare, sorted.size(), sorted.begin());
}

inline void partition_in_two(std::span<RankedRow> sorted, const std::uint8_t* goes_right,
                             RankedRow* spare) {
  // Each entry is written to both sides and one side moves on, since a branch would mispredict.
  RankedRow *left = sorted.data(), *right = spare;
  const auto place = [&](RankedRow entry, std::size_t side) {
    *left = *right = entry;
    left += 1 - side;
    right += side;
  };
  // Reading a few entries ahead keeps the loads from waiting on the stores' addresses.
  const RankedRow *next = sorted.data(), *end = next + sorted.size();
  for (; end - next >= 4; next += 4) {
    const RankedRow a = next[0], b = next[1], c = next[2], d = next[3];
    const std::size_t side_a = goes_right[a.row], side_b = goes_right[b.row];
    const std::size_t side_c = goes_right[c.row], side_d = goes_right[d.row];
    place(a, side_a), place(b, side_b), place(c, side_c), place(d, side_d);
  }
  for (; next < end; ++next) place(*next, goes_right[next->row]);
  std::copy(spare, right, left);
}

}  // namespace medfast
