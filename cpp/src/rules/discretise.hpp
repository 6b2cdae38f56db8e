#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "tree/exact/split.hpp"

namespace medfast {

// Fayyad and Irani (1993): the best entropy cut, again on each side, for as long as a cut shortens
// the description of the labels. Returns the indices in `sorted` at which a new bin starts, in
// order.
template <class Count>
std::vector<std::size_t> entropy_bins(std::span<const RankedRow> sorted,
                                      const Impurity<Count>& entropy, SplitFinder<Count>& finder,
                                      Job& job);

}  // namespace medfast
