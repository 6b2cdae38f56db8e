// A tree whose tests are on bins, as it is grown, and its translation into the table's own units.
#pragma once

#include <algorithm>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "columns/bins.hpp"
#include "medfast/ensembles.hpp"

namespace medfast {

using BinSet = std::bitset<kMaxBins + 1>;

struct BinSplit {
  // -1 where no split was found.
  std::int32_t column = -1;
  // A numeric column's known values go left up to this bin. 0 for a categorical column.
  std::uint8_t last_left = 0;
  bool missing_go_left = false;
  double gain = 0;
  // A categorical column's bins that do not go where the missing values do.
  BinSet listed = {};

  bool found() const { return column >= 0; }

  // Sends the first n_left bins of `order` left, and the others right. Categories that the node
  // has not seen follow its missing values or, if it has none, its heavier side.
  void part_categories(std::span<const std::uint8_t> order, std::size_t n_left,
                       bool left_is_heavier);
};

// Puts bins in the order of their keys, one for each. Keys count to four digits, and ties keep
// their order.
void sort_bins(std::span<std::uint8_t> bins, const float* keys);

class BinnedTree {
 public:
  struct Node {
    std::int32_t column = -1, first_child = -1;
    std::uint32_t listed = 0;
    std::uint8_t last_left = 0;
    bool missing_go_left = false;
    double gain = 0;

    bool is_leaf() const { return column < 0; }
  };

  // The children of a node are neighbours, somewhere after it.
  std::vector<Node> nodes;
  // The learner fills these in, for every node.
  std::vector<double> values, weights;

  void reset() {
    nodes.assign(1, {});
    listed_.clear();
  }

  // Gives a leaf two children, and returns the first.
  std::uint32_t split(std::uint32_t leaf, const BinSplit& split) {
    const auto first = static_cast<std::int32_t>(nodes.size());
    nodes[leaf] = {split.column,
                   first,
                   static_cast<std::uint32_t>(listed_.size()),
                   split.last_left,
                   split.missing_go_left,
                   split.gain};
    if (split.last_left == 0) listed_.push_back(split.listed);
    nodes.emplace_back();
    nodes.emplace_back();
    return first;
  }

  // Adds each split's gain, in this unit, to its column's.
  void add_gains(double unit, std::span<double> column_gains) const {
    // A leaf gains nothing, so it may as well count for the first column.
    for (const Node& node : nodes) column_gains[std::max(node.column, 0)] += node.gain / unit;
  }

  // Of a categorical node.
  const BinSet& listed(const Node& node) const { return listed_[node.listed]; }
  std::size_t n_listed() const {
    std::size_t count = 0;
    for (const BinSet& bins : listed_) count += bins.count();
    return count;
  }

  // Copies a node's rows to `parted`: those that go left from the front, and the others from the
  // back. Returns how many go left. A Row is a row's number, or has it as `row`.
  template <class Row>
  std::size_t partition(std::uint32_t index, ColumnBins bins, std::span<const Row> rows,
                        Row* parted) const {
    const Node& node = nodes[index];
    if (node.last_left == 0) {
      const BinSet left = node.missing_go_left ? ~listed(node) : listed(node);
      return partition_by(rows, parted, [&](Row row) { return left[bins[number(row)]]; });
    }
    // Taking one off wraps the missing values round to the top.
    const std::uint8_t shift = !node.missing_go_left, last = node.last_left - shift;
    return partition_by(rows, parted, [=](Row row) {
      return static_cast<std::uint8_t>(bins[number(row)] - shift) <= last;
    });
  }

 private:
  static std::uint32_t number(std::uint32_t row) { return row; }
  static std::uint32_t number(const auto& entry) { return entry.row; }

  // Each row is written to both sides and one side moves on, since a branch would mispredict.
  template <class Row, class Test>
  static std::size_t partition_by(std::span<const Row> rows, Row* parted, Test goes_left) {
    // The right side's next place is n_left + n_unplaced - 1.
    std::size_t n_left = 0, n_unplaced = rows.size();
    const auto place = [&](Row row, bool left) {
      parted[n_left] = parted[n_left + --n_unplaced] = row;
      n_left += left;
    };
    // Reading a few rows ahead keeps the loads from waiting on the stores' addresses.
    const Row *next = rows.data(), *end = next + rows.size();
    for (; end - next >= 4; next += 4) {
      const Row a = next[0], b = next[1], c = next[2], d = next[3];
      const bool left_a = goes_left(a), left_b = goes_left(b);
      const bool left_c = goes_left(c), left_d = goes_left(d);
      place(a, left_a), place(b, left_b), place(c, left_c), place(d, left_d);
    }
    for (; next < end; ++next) place(*next, goes_left(*next));
    return n_left;
  }

  std::vector<BinSet> listed_;
};

// Throws unless the table and the limits make sense.
void check_training(const TrainingTable& table, const TreeLimits& limits);

// Adds trees to the end of an ensemble, making room for n_to_come more that are like them.
void append_trees(std::span<const BinnedTree> trees, std::size_t n_to_come,
                  const BinnedTable& table, TreeEnsemble& ensemble, Job& job);

}  // namespace medfast
