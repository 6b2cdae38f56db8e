// The split of a node that lowers a second-order estimate of the loss most, from its histograms
// (Chen and Guestrin, 2016). Monotone constraints are kept as in scikit-learn: a split on such a
// column bounds all steps below one child by the mean of the children's steps, and all below the
// other from the opposite side.
#pragma once

#include <limits>
#include <span>

#include "tree/histogram/binned_tree.hpp"
#include "tree/histogram/column_groups.hpp"
#include "tree/histogram/packed_gradients.hpp"

namespace medfast {

struct StepBounds {
  double lowest = -std::numeric_limits<double>::infinity();
  double highest = std::numeric_limits<double>::infinity();
};

struct NewtonNode {
  PackedSums total = 0;
  std::size_t n_rows = 0;
  StepBounds bounds = {};
  // Per column, whether the node may use it. Empty if it may use all.
  std::span<const std::uint8_t> allowed = {};
};

struct NewtonSplit : BinSplit {
  PackedSums left = 0;
};

class NewtonSearch {
 public:
  // `unit_weight` is the weight of a typical row.
  NewtonSearch(const BinnedTable& table, const PackedGradients& gradients,
               const BoostingOptions& options, double unit_weight);

  // Call it once the gradients are packed.
  void start_tree();

  // Whether two children could both have enough rows and Hessian.
  bool may_split(const NewtonNode& node) const;

  // Replaces `best` where one of the group's columns gains more, or as much and comes first.
  void improve(const NewtonNode& node, const ColumnGroup& group, const PackedSums* histogram,
               NewtonSplit& best) const;
  static void keep_better(const NewtonSplit& other, NewtonSplit& best);

  double step(const Sums& sums, StepBounds bounds) const;

 private:
  double gain(const NewtonNode& node, PackedSums left) const;
  bool has_wrapped(const NewtonNode& node) const {
    return node.n_rows >> search_.packing.count_bits != 0;
  }
  bool left_is_larger(const NewtonNode& node, PackedSums left) const;
  NewtonSplit numeric_split(const NewtonNode& node, std::uint32_t column, const PackedSums* cells,
                            int last_bin) const;
  void try_categories(const NewtonNode& node, std::uint32_t column, const PackedSums* cells,
                      NewtonSplit& best) const;

  const BinnedTable& table_;
  const PackedGradients& gradients_;
  const BoostingOptions& options_;
  const GradientHistogramKernels& kernels_ = gradient_histogram_kernels();
  double unit_weight_, min_hessian_ = 0, enough_hessian_ = 0;
  CutSearch search_ = {};
};

}  // namespace medfast
