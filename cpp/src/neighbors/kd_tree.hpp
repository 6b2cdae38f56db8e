// A k-d tree in float64, for one or two columns whose rows crowd the grid.
//
// The grid has some 16,000 cells to a column. With so few columns the rows of a long or skewed
// table outnumber them, and a query would have to measure every row of several cells. Finer grids
// (see search.hpp) would index nearly all rows again at each call. Where the cells do tell the rows
// apart, the grid is up to twice as quick as this tree.
#pragma once

#include <array>

#include "neighbors/copies.hpp"
#include "neighbors/minkowski.hpp"
#include "runtime/buffer.hpp"

namespace medfast {

struct KdTree {
  static constexpr std::size_t kColumns = 2, kLeafRows = 24;
  // A lone column is paired with zeros, which change no distance.
  using Point = std::array<double, kColumns>;

  struct Node {
    std::uint32_t begin, end;
    std::uint32_t parent = 0;
    std::uint32_t first_child = 0;  // of two; 0 in a leaf
    Point low = {}, high = {};
  };

  KdTree(RowSubset rows, Job& job);

  std::vector<Node> nodes;  // parents before their children
  // The rows in the order of the leaves, and their indices.
  Buffer<Point> points;
  Buffer<std::int32_t> indices;

 private:
  std::uint32_t split(const Node& node);
  void enclose(Node& node) const;
};

class KdTreeFinder final : public Finder {
 public:
  static bool suits(MatrixView<const double> rows, double p);

  KdTreeFinder(MatrixView<const double> rows, double p, Job& job)
      : n_columns_(rows.n_columns),
        metric_(p),
        copies_(rows, job),
        tree_(copies_.originals(), job) {}

  void search(MatrixView<const double> queries, std::size_t k, Job& job,
              const UseNeighbors& use) const override;
  double distance(const Neighbor& neighbor) const override { return metric_.distance(neighbor); }

 private:
  struct Query {
    KdTree::Point point;
    NearestRows nearest;
    double reach;  // no neighbour is farther away
    CancellationPoll poll;
    const KdTree::Node* last_leaf;
  };

  double least_distance(const KdTree::Node& node, const Query& query) const;
  void visit(const KdTree::Node& node, Query& query) const;
  void find(Query& query) const;

  std::size_t n_columns_;
  Minkowski metric_;
  Copies copies_;
  KdTree tree_;
};

}  // namespace medfast
