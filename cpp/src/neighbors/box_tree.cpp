#include "neighbors/box_tree.hpp"

#include <algorithm>
#include <array>

#include "runtime/random.hpp"

namespace medfast {
namespace {

constexpr std::size_t kSampleRows = 31;
// Halving the largest range until all are at most 1/11 of the whole gives about 16 of them.
constexpr std::size_t kFanOut = 11;

// std::partition without its unpredictable branch.
template <class Predicate>
std::uint32_t partition(std::span<std::int32_t> values, Predicate goes_first) {
  std::uint32_t n_first = 0;
  for (std::int32_t& slot : values) {
    const std::int32_t value = slot;
    slot = values[n_first];
    values[n_first] = value;
    n_first += goes_first(value);
  }
  return n_first;
}

}  // namespace

BoxTree::BoxTree(RowSubset rows, const Grid& grid, Job& job)
    : width_(2 * grid.n_pairs()),
      // Few columns reward fine pruning; many reward long scans.
      leaf_rows_(std::clamp<std::size_t>(16 * width_, 128, kScanRows)),
      order_(rows.n_rows),
      cells_(rows.n_rows * width_ + kSpareCells) {
  const int n_threads = job.threads_for(4.0 * rows.size() + 64.0 * rows.n_rows);
  const Cells cells = this->cells();
  job.parallel_blocks(rows.n_rows, 1 + 8192 / width_, n_threads, [&](auto begin, auto end, int) {
    for (auto row = begin; row < end; ++row) {
      grid.snap(rows.row(row), &cells_[row * width_]);
      order_[row] = static_cast<std::int32_t>(row);
    }
  });

  nodes_.push_back({0, static_cast<std::uint32_t>(rows.n_rows)});
  std::uint32_t n_blocks = 0;
  std::vector<std::size_t> level_starts;
  for (std::size_t level = 0; level < nodes_.size();) {
    level_starts.push_back(level);
    std::vector<std::vector<Node>> families(nodes_.size() - level);
    job.parallel_blocks(families.size(), 1 + families.size() / 64, n_threads,
                        [&](auto i, auto end, int) {
                          for (; i < end; ++i)
                            families[i] = children_of(nodes_[level + i], cells, job);
                        });
    for (const auto& children : families) {
      Node& parent = nodes_[level++];
      parent.first_child = static_cast<std::uint32_t>(nodes_.size());
      parent.n_children = static_cast<std::uint32_t>(children.size());
      parent.block = n_blocks;
      n_blocks += static_cast<std::uint32_t>(parent.n_blocks());
      nodes_.insert(nodes_.end(), children.begin(), children.end());
    }
  }

  blocks_.resize(n_blocks * block_size());
  biases_.resize(n_blocks * kBlockRows);
  if (nodes_.size() == 1) pack_leaf(nodes_[0], grid.kind());
  // From the bottom up, since a box is made from those below it.
  for (; level_starts.size() > 1; level_starts.pop_back()) {
    const std::size_t first = level_starts.end()[-2];
    job.parallel_for(level_starts.back() - first, n_threads, [&](std::size_t i, int) {
      const Node& parent = nodes_[first + i];
      for (std::size_t child = 0; child < parent.n_children; ++child) {
        Node& node = nodes_[parent.first_child + child];
        if (node.n_children == 0) pack_leaf(node, grid.kind());
        enclose(parent, child);
      }
    });
  }
}

std::vector<BoxTree::Node> BoxTree::children_of(const Node& parent, Cells cells, Job& job) {
  if (!needs_split(parent)) return {};
  // Nodes just above the leaves are the most visited, so it is they that should be full.
  std::size_t goal = leaf_rows_;
  while (goal * kFanOut < parent.n_rows()) goal *= kFanOut;
  std::vector<Node> children{parent};
  while (children.size() < kBlockRows) {
    Node& largest = *std::ranges::max_element(
        children, {}, [](const Node& node) { return node.one_cell ? 0 : node.n_rows(); });
    if (largest.one_cell || largest.n_rows() <= goal) break;
    const auto [first, second] = split(largest, cells);
    largest = first;
    if (second.n_rows() > 0) children.push_back(second);
    job.checkpoint();
  }
  return children;
}

// Cuts the column that varies most in a sample, near its median, and never between equal cells.
std::pair<BoxTree::Node, BoxTree::Node> BoxTree::split(const Node& node, Cells cells) {
  const std::span<std::int32_t> indices(&order_[node.begin], node.n_rows());
  Random random(node.begin, node.end);
  std::array<const std::int16_t*, kSampleRows> sample;
  for (auto& row : sample) row = cells.row(indices[random.below(indices.size())]);
  std::vector<std::int32_t> spread(width_);
  for (std::size_t i = 1; i < kSampleRows; ++i) {
    for (std::size_t at = 0; at < width_; ++at) {
      spread[at] += std::abs(sample[i][at] - sample[i - 1][at]);
    }
  }
  const std::size_t column = std::ranges::max_element(spread) - spread.begin();

  Node first{node.begin, node.begin};
  if (spread[column] == 0) {
    first.one_cell = true;
    first.end += partition(indices, [&](std::int32_t row) {
      return std::equal(sample[0], sample[0] + width_, cells.row(row));
    });
  } else {
    std::array<std::int16_t, kSampleRows> values;
    for (std::size_t i = 0; i < kSampleRows; ++i) values[i] = sample[i][column];
    int cut = 0, least_imbalance = INT32_MAX;
    for (const std::int16_t value : values) {
      std::int16_t n_below = 0;
      for (const std::int16_t other : values) n_below += other < value;
      const int imbalance = std::abs(2 * n_below - static_cast<int>(kSampleRows));
      cut = imbalance < least_imbalance ? value : cut;
      least_imbalance = std::min(imbalance, least_imbalance);
    }
    first.end += partition(indices, [=](std::int32_t row) { return cells.row(row)[column] < cut; });
  }
  return {first, Node{first.end, node.end}};
}

void BoxTree::pack_leaf(const Node& leaf, ScoreKind kind) {
  const auto bias = neighbor_kernels().bias;
  for_each_position(leaf, [&](std::size_t position, const std::int16_t* row) {
    put_in_blocks({row, width_}, position, blocks_.data());
    biases_[position] = bias(kind, row, width_);
  });
}

std::vector<std::int32_t> BoxTree::rows_within(const Grid& grid, const std::int16_t* centre,
                                               std::int32_t limit) const {
  const NeighborKernels& kernels = neighbor_kernels();
  const std::int32_t bias = kernels.bias(grid.kind(), centre, width_), only = 0;
  const GridQueries query{grid.kind(), grid.p(), grid.n_pairs(), centre, &bias, &limit};
  alignas(64) std::int32_t scores[kBlockRows];
  std::vector<std::int32_t> found;
  for (std::vector<std::size_t> open{0}; !open.empty();) {
    const Node& next = nodes_[open.back()];
    open.pop_back();
    if (next.n_children > 0) {
      kernels.bound(query, &only, 1, block(next.block), scores);
      for (std::size_t child = 0; child < next.n_children; ++child) {
        if (scores[child] <= limit) open.push_back(next.first_child + child);
      }
      continue;
    }
    for (std::size_t at = 0; at < next.n_rows(); ++at) {
      const std::size_t in = next.block + at / kBlockRows;
      if (at % kBlockRows == 0) kernels.scan(query, &only, 1, block(in), biases(in), 1, scores);
      if (scores[at % kBlockRows] <= limit) found.push_back(indices(next)[at]);
    }
  }
  return found;
}

std::pair<std::int16_t, std::int16_t> BoxTree::range(std::size_t column) const {
  const std::int16_t* lower = block(nodes_[0].block) + column / 2 * 2 * kBlockRows + column % 2;
  std::int16_t low = INT16_MAX, high = INT16_MIN;
  for (std::size_t child = 0; child < kBlockRows; ++child) {
    low = std::min(low, lower[2 * child]);
    high = std::max(high, lower[2 * child + block_size()]);
  }
  return {low, high};
}

// A child's box is that of its blocks, whether those hold rows or its own children's corners.
void BoxTree::enclose(const Node& parent, std::size_t child) {
  const Node& node = nodes_[parent.first_child + child];
  std::int16_t* corners = &blocks_[parent.block * block_size()];
  std::int16_t* lower = corners + 2 * child;
  neighbor_kernels().enclose(block(node.block), node.n_blocks(), width_ / 2, lower,
                             lower + block_size());
  if (child + 1 < parent.n_children) return;
  // The last child fills the spare positions.
  for (std::int16_t* pair = corners; pair < corners + 2 * block_size(); pair += 2 * kBlockRows) {
    for (std::size_t spare = child + 1; spare < kBlockRows; ++spare) {
      std::copy_n(pair + 2 * child, 2, pair + 2 * spare);
    }
  }
}

}  // namespace medfast
