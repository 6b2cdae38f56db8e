// TreeSHAP by quadrature.
//
// Let each column be known with chance t. A leaf is then reached with chance prod_j f_j(t), over
// the distinct columns of its path, where f_j = t s_j + (1 - t) w_j: s_j is 1 if the row meets the
// path's conditions on column j and else 0, and w_j is the product of those edges' shares. By
// Owen's formula, the leaf gives column j the Shapley value
//
//     value * integral over [0, 1] of g_j(t) prod_k f_k(t) dt,    g_j = (s_j - w_j) / f_j.
//
// With d columns on the path the integrand is a polynomial of degree d - 1, so d / 2 Gauss-Legendre
// points give it exactly. One walk serves all leaves. Going down, an edge multiplies the products
// by its f over that of the same column's earlier edge. Coming up, it has the sum of value x
// product over the leaves below, and credits its column with that times its g less the earlier g,
// which telescopes to the last edge's g for each leaf.
//
// That is O(nodes x d) a row, where the recursion over subset sizes is O(leaves x d^2). And a row
// enters only through two bits an edge, so 64 rows share the walk and its divisions.
#include "kernels/shap.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "medfast/tree_shap.hpp"
#include "runtime/buffer.hpp"
#include "runtime/parallel.hpp"
#include "tree/edges.hpp"
#include "tree/sizes.hpp"

namespace medfast {
namespace {

struct QuadraturePoint {
  double t, weight;
  // The weight times g, for a row with s = 0. It is the same for any w.
  double credit_off_path;
};
using Quadrature = std::vector<QuadraturePoint>;

// On [0, 1], by Newton's method on the Legendre polynomial.
Quadrature gauss_legendre(std::size_t n_points) {
  constexpr int kNewtonSteps = 8;
  const auto n = static_cast<double>(n_points);
  Quadrature points;
  for (std::size_t point = 0; point < n_points; ++point) {
    double x = std::cos(std::numbers::pi * (static_cast<double>(point) + 0.75) / (n + 0.5));
    double slope = 1;
    for (int step = 0; step < kNewtonSteps; ++step) {
      double lower = 1, value = x;
      for (double degree = 2; degree <= n; ++degree) {
        const double higher = ((2 * degree - 1) * x * value - (degree - 1) * lower) / degree;
        lower = value, value = higher;
      }
      slope = n * (x * value - lower) / (x * x - 1);
      x -= value / slope;
    }
    const double t = (1 + x) / 2, weight = 1 / ((1 - x * x) * slope * slope);
    points.push_back({t, weight, -weight / (1 - t)});
  }
  return points;
}

// One thread's set of rows, and their contributions so far.
class alignas(64) ShapWalk {
 public:
  ShapWalk(const TreeNodes& nodes, MatrixView<const double> values, std::size_t n_outputs)
      : nodes_(nodes), values_(values), n_outputs_(n_outputs) {}

  void take(MatrixView<const double> rows) {
    n_rows_ = rows.n_rows;
    columns_.resize(rows.n_columns * kSetRows);
    missing_.resize(rows.n_columns);
    descent_kernels().transpose(rows.data, n_rows_, rows.n_columns, columns_.data(), kSetRows,
                                missing_.data());
    credits_.resize(rows.n_columns * n_outputs_ * kSetRows);
    std::fill(credits_.begin(), credits_.end(), 0.0);
  }

  // The tree's values count towards the outputs from `first_output`.
  void add(const EdgeList& tree, const Quadrature& quadrature, std::size_t first_output,
           CancellationPoll& poll) {
    start(tree.depth, quadrature.size(), first_output);
    std::size_t open = 0;  // the depth down to which edges wait for the sums below them
    for (const Edge& edge : tree.edges) {
      for (; open >= edge.depth; --open) ascend(open);
      const EdgeStep& step = enter(edge, quadrature);
      if (nodes_.feature[edge.child] < 0) {
        visit_leaf(edge, step);
      } else {
        open = edge.depth;
        kernels_.descend(step, products(open - 1), products(open));
        std::fill_n(sums(open, 0), values_.n_columns * panel_, 0.0);
      }
      poll.spend(values_.n_columns * panel_);
    }
    for (; open > 0; --open) ascend(open);
  }

  void write(MatrixView<double> contributions) const {
    for (std::size_t row = 0; row < n_rows_; ++row) {
      for (std::size_t cell = 0; cell < contributions.n_columns; ++cell)
        contributions.row(row)[cell] = credits_[cell * kSetRows + row];
    }
  }

 private:
  // An edge of the present path. Depth 0 stands for "no earlier edge", with s = w = 1.
  struct Level {
    EdgeStep step;
    std::int32_t column;
    double w;
  };
  // At one point, for a row with s = 1: 1 / f, and the weight times g.
  struct OnPath {
    double inverse, credit;
  };

  void start(std::size_t depth, std::size_t n_points, std::size_t first_output) {
    first_output_ = first_output;
    panel_ = n_points * kSetRows;
    levels_.resize(depth + 1);
    points_.resize((depth + 1) * n_points);
    on_path_.resize((depth + 1) * n_points);
    products_.resize((depth + 1) * panel_);
    sums_.resize((depth + 1) * values_.n_columns * panel_);
    levels_[0].step.following = UINT64_MAX;
    levels_[0].w = 1;
    std::fill_n(on_path_.begin(), n_points, OnPath{1, 0});
    std::fill_n(products(0), panel_, 1.0);
    std::fill_n(sums(0, 0), values_.n_columns * panel_, 0.0);
  }

  const EdgeStep& enter(const Edge& edge, const Quadrature& quadrature) {
    const std::size_t n_points = quadrature.size();
    const Level& earlier = levels_[edge.earlier];
    const double w = earlier.w * edge.share;
    EdgePoint* points = &points_[edge.depth * n_points];
    for (std::size_t point = 0; point < n_points; ++point) {
      const auto [t, weight, credit_off_path] = quadrature[point];
      const OnPath before = on_path_[edge.earlier * n_points + point];
      const double unknown = (1 - t) * w, inverse = 1 / (t + unknown);
      const double credit = weight * (1 - w) * inverse;
      on_path_[edge.depth * n_points + point] = {inverse, credit};
      points[point] = {(t + unknown) * before.inverse, unknown * before.inverse,
                       credit - before.credit, credit_off_path - before.credit};
    }
    const std::uint64_t arriving = earlier.step.following, following = arriving & rows_along(edge);
    levels_[edge.depth] = {{points, n_points, n_rows_, following, arriving, edge.share},
                           nodes_.feature[edge.parent],
                           w};
    return levels_[edge.depth].step;
  }

  // The rows that the parent would send to the child.
  std::uint64_t rows_along(const Edge& edge) const {
    const std::int32_t node = edge.parent, column = nodes_.feature[node];
    const double* values = &columns_[column * kSetRows];
    if (const double cut = nodes_.threshold[node]; !std::isnan(cut)) {
      const std::int32_t first = nodes_.first_child[node];
      std::uint64_t right = kernels_.rows_above(values, cut);
      if (nodes_.default_child[node] != first) right |= missing_[column];
      return edge.child == first ? ~right : right;
    }
    // The default child takes whatever has no branch to another.
    const bool is_default = edge.child == nodes_.default_child[node];
    std::uint64_t listed = 0;
    for (auto at = nodes_.branch_start[node]; at < nodes_.branch_start[node + 1]; ++at) {
      if ((nodes_.branch_child[at] == edge.child) != is_default)
        listed |= kernels_.rows_equal(values, nodes_.branch_category[at]);
    }
    return is_default ? ~listed : listed;
  }

  void visit_leaf(const Edge& edge, const EdgeStep& step) {
    for (std::size_t output = 0; output < values_.n_columns; ++output) {
      const double value = values_.row(edge.child)[output];
      if (value == 0) continue;  // as most are in a forest's pure leaves
      kernels_.visit_leaf(step, value, products(edge.depth - 1), sums(edge.depth - 1, output),
                          credits(edge.depth, output));
    }
  }

  void ascend(std::size_t depth) {
    for (std::size_t output = 0; output < values_.n_columns; ++output) {
      kernels_.ascend(levels_[depth].step, sums(depth, output), sums(depth - 1, output),
                      credits(depth, output));
    }
  }

  double* products(std::size_t depth) { return products_.data() + depth * panel_; }
  double* sums(std::size_t depth, std::size_t output) {
    return sums_.data() + (depth * values_.n_columns + output) * panel_;
  }
  double* credits(std::size_t depth, std::size_t output) {
    return &credits_[(levels_[depth].column * n_outputs_ + first_output_ + output) * kSetRows];
  }

  const ShapKernels& kernels_ = shap_kernels();
  TreeNodes nodes_;
  MatrixView<const double> values_;
  std::size_t n_outputs_, n_rows_ = 0, first_output_ = 0, panel_ = 0;
  Buffer<double> columns_, credits_, products_, sums_;
  std::vector<std::uint64_t> missing_;
  std::vector<Level> levels_;
  std::vector<EdgePoint> points_;
  std::vector<OnPath> on_path_;
};

std::size_t points_for(const EdgeList& tree) { return (tree.most_columns + 1) / 2; }

}  // namespace

void tree_shap(const TreeNodes& nodes, std::span<const std::int32_t> roots,
               MatrixView<const double> values, std::span<const double> node_weights,
               MatrixView<const double> rows, std::span<double> expected,
               MatrixView<double> contributions, const Execution& execution) {
  const std::size_t width = values.n_columns, n_outputs = expected.size();
  check_sizes(nodes, roots, values, n_outputs);
  require(node_weights.size() == nodes.feature.size() && contributions.n_rows == rows.n_rows &&
              contributions.n_columns == rows.n_columns * n_outputs,
          kDamaged);
  Job job(execution);

  std::vector<EdgeList> trees;
  std::map<std::size_t, Quadrature> quadratures;
  std::vector<bool> is_reached(nodes.feature.size());
  std::ranges::fill(expected, 0.0);
  double operations = 0;
  for (const std::int32_t root : roots) {
    const std::size_t first_output = trees.size() * width % n_outputs;
    const EdgeList& tree = trees.emplace_back(
        list_edges(nodes, root, values, node_weights, rows.n_columns, is_reached));
    for (std::size_t output = 0; output < width; ++output)
      expected[first_output + output] += tree.mean[output];
    const std::size_t n_points = points_for(tree);
    if (!quadratures.contains(n_points)) quadratures[n_points] = gauss_legendre(n_points);
    operations += static_cast<double>(tree.edges.size() * n_points * width * rows.n_rows);
    job.checkpoint();
  }

  const int n_threads = job.threads_for(4 * operations);
  std::vector<ShapWalk> walks(n_threads, ShapWalk(nodes, values, n_outputs));
  job.parallel_blocks(rows.n_rows, kSetRows, n_threads, [&](auto begin, auto end, int thread) {
    ShapWalk& walk = walks[thread];
    CancellationPoll poll(job);
    walk.take({rows.row(begin), end - begin, rows.n_columns});
    for (std::size_t tree = 0; tree < trees.size(); ++tree)
      walk.add(trees[tree], quadratures.at(points_for(trees[tree])), tree * width % n_outputs,
               poll);
    walk.write({contributions.row(begin), end - begin, contributions.n_columns});
    job.advance(static_cast<double>(end - begin) / static_cast<double>(rows.n_rows));
  });
}

}  // namespace medfast
