// A second, 7-bit grid in front of the 16-bit one, for long Euclidean scans.
//
// Bytes multiply at twice the rate. A row is clamped to a box, which lengthens no distance, and
// rounded. Rounding moves a query by r_q and any training row by at most r_x, both measured, so by
// the triangle inequality
//
//   step * coarse distance <= fine distance + r_q + r_x
//
// and only the few rows within that are scored on the fine grid, one by one.
#pragma once

#include "kernels/sieve.hpp"
#include "neighbors/box_tree.hpp"

namespace medfast {

class Sieve {
 public:
  // Whether scans are likely to be long enough to repay building one.
  static bool suits(BoxTree::Cells cells, ScoreKind kind);

  // The tree must outlive it.
  Sieve(const BoxTree& tree, Job& job);

  std::size_t n_pairs() const { return n_pairs_; }

  // Writes a query's 2 n_pairs() coarse values, overwrites up to kSpareCells more, and returns r_q
  // + r_x.
  double coarsen(const std::int16_t* fine, std::int16_t* coarse) const;

  // The highest coarse score of a row whose fine score is within `limit`.
  std::int32_t limit_for(std::int32_t limit, double moved) const;

  // `count` rows of a leaf, from one of its blocks on.
  SieveLeaf part(std::size_t block, const std::int32_t* indices, std::size_t count) const {
    return {&blocks_[block * kBlockRows * 2 * n_pairs_], count, indices, cells_.data};
  }

 private:
  SieveMap map() const { return {low_.data(), high_.data(), cells_.n_columns, step_}; }
  void choose_box(const BoxTree& tree);

  MatrixView<const std::int16_t> cells_;
  std::size_t n_chunks_, n_pairs_;
  std::vector<std::int16_t> low_, high_;
  int step_ = 1;
  double rows_moved_ = 0;
  Buffer<std::int16_t> blocks_;  // numbered as the tree's are
};

}  // namespace medfast
