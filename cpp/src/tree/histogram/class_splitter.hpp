// The splits of a forest's tree, by Gini impurity or entropy.
//
// A node looks at a few random columns, so it has no use for its parent's histograms, and most
// nodes have far fewer rows than a column has bins. So a histogram marks the bins that it fills,
// and only those are read and cleared: a node costs in proportion to its rows and to the classes
// among them. Weights are scaled to whole numbers, whose sums are exact.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "kernels/class_histogram.hpp"
#include "runtime/random.hpp"
#include "tree/histogram/binned_tree.hpp"

namespace medfast {

// Holds one thread's scratch space.
class alignas(64) ClassSplitter {
 public:
  struct Leaf {
    std::uint32_t index, begin, end, depth;
    BinSplit split = {};
  };

  // `by_rows` is empty, or a copy of the bins that is laid out by rows.
  ClassSplitter(const BinnedTable& table, MatrixView<const std::uint8_t> by_rows,
                std::span<const std::int32_t> labels, std::size_t n_classes,
                const ForestOptions& options, Job& job);

  // Grows a tree on the rows whose weight is not zero.
  void grow(std::span<const double> weights, Random& random, BinnedTree& tree);

  // For grow_tree.
  Leaf root();
  std::array<Leaf, 2> children(const Leaf& parent, std::uint32_t first_child, bool search);

 private:
  void draw_rows(std::span<const double> weights);
  ColumnBins bins_for(const Leaf& leaf, std::size_t column) const;
  void find_split(Leaf& leaf);
  bool try_column(const ClassNode& node, std::uint32_t column, std::int32_t* histogram,
                  float& best_score, Leaf& leaf);
  void order_categories(const ClassNode& node, const std::int32_t* histogram,
                        std::span<std::uint8_t> bins);
  double gain(std::uint32_t index);

  // Per class, the weight in a node and in the left half of its best split.
  std::int32_t* totals_of(std::size_t index) { return &tallies_[2 * index * n_classes_]; }
  std::int32_t* left_of(std::size_t index) { return totals_of(index) + n_classes_; }

  const BinnedTable& table_;
  MatrixView<const std::uint8_t> by_rows_;
  std::span<const std::int32_t> labels_;
  std::size_t n_classes_;
  const ForestOptions& options_;
  const ClassHistogramKernels& kernels_ = class_histogram_kernels();
  CancellationPoll poll_;
  int label_bits_;

  Random* random_ = nullptr;
  BinnedTree* tree_ = nullptr;
  // What a weight of 1 has become, and the whole tree's weight in those units.
  double scale_ = 1, tree_weight_ = 0;
  std::uint32_t n_drawn_ = 0;
  // Nodes at even depths have their rows in the first list, and part them into the second.
  std::array<Buffer<DrawnRow>, 2> rows_;
  std::vector<std::uint32_t> columns_, planes_;
  Buffer<std::int32_t> tallies_, present_totals_, histograms_, running_;
};

}  // namespace medfast
