// The rows in each node of one tree.
//
// The rows are cut into shards that are partitioned apart, so that threads need not join their
// halves. The cut depends only on the number of rows, and so does the order of any sum over them.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "tree/histogram/binned_tree.hpp"

namespace medfast {

class NodeRows {
 public:
  // Puts these rows in the root. They must outlive the tree.
  void reset(std::span<const std::uint32_t> rows) {
    n_shards_ = std::clamp<std::size_t>(rows.size() / kShardRows, 1, kMaxShards);
    for (auto& list : lists_) list.resize(rows.size());
    ranges_.clear();
    for (std::size_t shard = 0; shard < n_shards_; ++shard) {
      ranges_.push_back({static_cast<std::uint32_t>(rows.size() * shard / n_shards_),
                         static_cast<std::uint32_t>(rows.size() * (shard + 1) / n_shards_)});
    }
    list_of_.assign(1, rows.data());
  }

  std::size_t n_shards() const { return n_shards_; }

  std::span<const std::uint32_t> of(std::size_t node, std::size_t shard) const {
    const Range range = ranges_[node * n_shards_ + shard];
    return {list_of_[node] + range.begin, range.end - range.begin};
  }

  std::size_t count(std::size_t node) const {
    std::size_t n_rows = 0;
    for (std::size_t shard = 0; shard < n_shards_; ++shard) n_rows += of(node, shard).size();
    return n_rows;
  }

  // Parts a node's rows between its children.
  void partition(const BinnedTable& table, const BinnedTree& tree, std::uint32_t node,
                 int n_threads, Job& job) {
    const std::size_t left = tree.nodes[node].first_child;
    const ColumnBins bins{table.bins(tree.nodes[node].column)};
    std::uint32_t* parted = lists_[list_of_[node] == lists_[0].data()].data();
    list_of_.resize(tree.nodes.size());
    list_of_[left] = list_of_[left + 1] = parted;
    ranges_.resize(tree.nodes.size() * n_shards_);
    job.parallel_for(n_shards_, n_threads, [&](std::size_t shard, int) {
      const auto [begin, end] = ranges_[node * n_shards_ + shard];
      const auto middle = static_cast<std::uint32_t>(
          begin + tree.partition(node, bins, of(node, shard), parted + begin));
      ranges_[left * n_shards_ + shard] = {begin, middle};
      ranges_[(left + 1) * n_shards_ + shard] = {middle, end};
    });
  }

 private:
  static constexpr std::size_t kShardRows = 6'000, kMaxShards = 128;
  struct Range {
    std::uint32_t begin, end;
  };

  std::size_t n_shards_ = 1;
  // A node's rows are in one list, and its children's in the same range of the other.
  std::array<Buffer<std::uint32_t>, 2> lists_;
  std::vector<const std::uint32_t*> list_of_;
  // Nodes x shards.
  std::vector<Range> ranges_;
};

}  // namespace medfast
