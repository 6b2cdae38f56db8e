// The training rows' cells, sorted into a tree of bounding boxes.
//
// A node has up to 16 children, made by median splits as in a k-d tree, so one pass of the vector
// unit bounds the distance to them all. Where boxes rule nothing out, as with many independent
// columns, the leaves still serve as the tiles of a brute-force scan.
#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

#include "neighbors/grid.hpp"
#include "runtime/buffer.hpp"
#include "runtime/parallel.hpp"
#include "runtime/prefetch.hpp"

namespace medfast {

// Copies a row's pairs to its position among blocks of such rows.
inline void put_in_blocks(std::span<const std::int16_t> row, std::size_t position,
                          std::int16_t* blocks) {
  std::int16_t* lane =
      blocks + position / kBlockRows * kBlockRows * row.size() + position % kBlockRows * 2;
  for (std::size_t at = 0; at < row.size(); at += 2)
    std::memcpy(lane + at * kBlockRows, &row[at], 4);
}

class BoxTree {
 public:
  struct Node {
    std::uint32_t begin, end;  // its rows are order[begin..end)
    std::uint32_t first_child = 0, n_children = 0;
    // The first block of a leaf's rows, or of an inner node's children's boxes.
    std::uint32_t block = 0;
    bool one_cell = false;  // no split can part its rows

    std::size_t n_rows() const { return end - begin; }
    std::size_t n_blocks() const {
      return n_children ? 2 : round_up(n_rows(), kBlockRows) / kBlockRows;
    }
  };

  BoxTree(RowSubset rows, const Grid& grid, Job& job);

  using Cells = MatrixView<const std::int16_t>;

  // The rows' cells in their own order.
  Cells cells() const { return {cells_.data(), order_.size(), width_}; }
  // A column's lowest and highest cell. The root must have children.
  std::pair<std::int16_t, std::int16_t> range(std::size_t column) const;

  // Calls use(position in the blocks, cells) for the rows of a leaf. Its last row fills the last
  // block's spare positions, where it changes no box and no minimum.
  template <class Use>
  void for_each_position(const Node& leaf, Use use) const {
    for (std::size_t at = 0; at < leaf.n_blocks() * kBlockRows; ++at) {
      const auto row = [&](std::size_t position) {
        return cells().row(indices(leaf)[std::min(position, leaf.n_rows() - 1)]);
      };
      const std::int16_t* ahead = row(at + 8);
      for (std::size_t cell = 0; cell < std::min<std::size_t>(width_, 256); cell += 32)
        prefetch(ahead + cell);
      use(leaf.block * kBlockRows + at, row(at));
    }
  }

  // The rows whose score from these cells is within the limit.
  std::vector<std::int32_t> rows_within(const Grid& grid, const std::int16_t* centre,
                                        std::int32_t limit) const;

  std::size_t n_nodes() const { return nodes_.size(); }
  std::size_t n_blocks() const { return biases_.size() / kBlockRows; }
  const Node& node(std::size_t index) const { return nodes_[index]; }
  const std::int32_t* indices(const Node& node) const { return &order_[node.begin]; }
  const std::int16_t* block(std::size_t index) const { return &blocks_[index * block_size()]; }
  const std::int32_t* biases(std::size_t block) const { return &biases_[block * kBlockRows]; }

 private:
  std::size_t block_size() const { return kBlockRows * width_; }
  bool needs_split(const Node& node) const { return node.n_rows() > leaf_rows_ && !node.one_cell; }
  std::vector<Node> children_of(const Node& parent, Cells cells, Job& job);
  std::pair<Node, Node> split(const Node& node, Cells cells);
  void pack_leaf(const Node& leaf, ScoreKind kind);
  void enclose(const Node& parent, std::size_t child);

  std::size_t width_;  // cells in a row
  std::size_t leaf_rows_;
  std::vector<Node> nodes_;  // the root first, and parents before their children
  Buffer<std::int32_t> order_;
  Buffer<std::int16_t> cells_, blocks_;
  Buffer<std::int32_t> biases_;
};

}  // namespace medfast
