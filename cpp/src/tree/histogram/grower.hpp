// The order in which a tree's leaves are split.
//
// A splitter knows the rows and what is summed over them. Its `Leaf` has an `index` in the tree and
// the best `split` that was found for it, and it offers
//
//   Leaf root();
//   std::array<Leaf, 2> children(const Leaf& parent, std::uint32_t first_child, bool search);
//
// where `children` parts the parent's rows and, if asked, searches both halves for their splits.
#pragma once

#include <algorithm>
#include <vector>

#include "tree/histogram/binned_tree.hpp"

namespace medfast {

// With a limit on leaves the one that gains most goes first. Without one the order cannot matter,
// and depth first keeps the rows in cache.
template <class Splitter>
void grow_tree(Splitter& splitter, std::size_t max_leaves, BinnedTree& tree) {
  using Leaf = typename Splitter::Leaf;
  const bool best_first = max_leaves != TreeLimits::kNone;
  const auto goes_later = [](const Leaf& a, const Leaf& b) {
    return a.split.gain != b.split.gain ? a.split.gain < b.split.gain : a.index > b.index;
  };
  std::vector<Leaf> open;
  open.reserve(64);
  const auto offer = [&](const Leaf& leaf) {
    if (!leaf.split.found()) return;
    open.push_back(leaf);
    if (best_first) std::ranges::push_heap(open, goes_later);
  };

  tree.reset();
  offer(splitter.root());
  for (std::size_t n_leaves = 2; n_leaves <= max_leaves && !open.empty(); ++n_leaves) {
    if (best_first) std::ranges::pop_heap(open, goes_later);
    const Leaf parent = open.back();
    open.pop_back();
    const std::uint32_t first_child = tree.split(parent.index, parent.split);
    for (const Leaf& child : splitter.children(parent, first_child, n_leaves < max_leaves)) {
      offer(child);
    }
  }
}

}  // namespace medfast
