// Platt scaling for any number of classes: one slope for all the scores, and an offset for each.
#include <cmath>
#include <numeric>

#include "kernels/softmax.hpp"
#include "linear/solver.hpp"
#include "loss/log_loss.hpp"
#include "runtime/check.hpp"

namespace medfast {
namespace linear {
namespace {

// Fixes the offsets' free constant, and the slope of constant scores.
constexpr double kRidge = 1e-2;

// The cross-entropy with Platt's targets, which stop short of 1 and so keep the slope finite on
// separable scores. A row of a class of n has 1 - 1 / (n + 2) for its own class, and the rest goes
// to the others by their sizes. The loss needs only two sums of the targets, `wanted_`.
class PlattObjective final : public Objective {
 public:
  PlattObjective(MatrixView<const double> scores, std::span<const std::int32_t> labels,
                 const Vector& weights, const Vector& counts, Job& job)
      : scores_(scores),
        weights_(weights),
        total_(std::accumulate(counts.begin(), counts.end(), 0.0)),
        job_(job),
        wanted_(n_columns()),
        curvatures_(n_columns()) {
    const size_t n_classes = scores.n_columns;
    for (size_t row = 0; row < scores.n_rows; ++row) {
      const size_t label = labels[row];
      const double rest = 1 / (counts[label] + 2);
      const double per_row = rest / (total_ - counts[label] + (n_classes - 1) / 2.0);
      for (size_t k = 0; k < n_classes; ++k) {
        const double target = weights[row] * (k == label ? 1 - rest : per_row * (counts[k] + 0.5));
        wanted_[0] += target * scores.row(row)[k];
        wanted_[k + 1] += target;
        curvatures_[0] += weights[row] * scores.row(row)[k] * scores.row(row)[k] / n_classes;
      }
    }
    std::copy(wanted_.begin() + 1, wanted_.end(), curvatures_.begin() + 1);
  }

  size_t n_columns() const override { return scores_.n_columns + 1; }
  size_t n_scores() const override { return 1; }
  double total_weight() const override { return total_; }
  double gradient_cost(size_t n_columns) const override {
    return 100.0 * scores_.n_rows * n_columns;
  }
  double hessian_cost(size_t n_columns) const override {
    return gradient_cost(n_columns) + 1.0 * scores_.n_rows * n_columns * n_columns;
  }
  const Vector& typical_curvatures() const override { return curvatures_; }

  Value evaluate(const Columns&, const Vector& point, Vector& gradient) override {
    const size_t size = n_columns();
    const double* sums = sum_tiles(point, size + 1, [&](const Tile& tile, double* totals) {
      tile.means.add_gradient(tile.weights, 1, totals);
      totals[size] += tile.log_sums;
    });
    for (size_t j = 0; j < size; ++j) gradient[j] = sums[j] - wanted_[j];
    return {sums[size] - dot(wanted_, point), 0};
  }

  // The covariance, under each row's probabilities, of the score and the classes' indicators.
  void hessian(const Columns&, const Vector& point, SquareMatrix& out) override {
    const size_t size = n_columns(), area = size * size;
    const double* sums = sum_tiles(point, area + 2 * size, [&](const Tile& tile, double* totals) {
      Buffer<double> scratch;
      tile.means.add_gram(tile.weights, totals, scratch);
      tile.means.add_gradient(tile.weights, 1, totals + area);
      scratch.resize(kRows);
      for (size_t k = 0; k + 1 < size; ++k) {
        const double *score = tile.scores + k * kRows, *share = tile.means.values + (k + 1) * kRows;
        linear_kernels().multiply_each(score, 1, 0, share, kRows, scratch.data());
        totals[area + size + k + 1] += dot(scratch, {tile.weights, kRows});
        linear_kernels().multiply_each(scratch.data(), 1, 0, score, kRows, scratch.data());
        totals[area + size] += dot(scratch, {tile.weights, kRows});
      }
    });
    out.reset(size);
    for (size_t i = 0; i < size; ++i) {
      for (size_t j = i; j < size; ++j) {
        const double moment = i == 0 ? sums[area + size + j] : i == j ? sums[area + j] : 0;
        out[i][j] = out[j][i] = moment - sums[i * size + j];
      }
    }
  }

 private:
  static constexpr size_t kRows = 256;

  struct Tile {
    // Classes x kRows, and the rows' weights. The padding is zero.
    const double *scores, *weights;
    // For each row its expected score, and then its probabilities.
    Block means;
    // The sum over rows of the logarithm of the softmax's denominator.
    double log_sums;
  };

  template <class Add>
  const double* sum_tiles(const Vector& point, size_t size, Add add) {
    const size_t n_classes = scores_.n_columns;
    const LogLoss loss(n_classes);
    const auto add_tile = [&](size_t index, int, double* totals) {
      const size_t n_rows = std::min(kRows, scores_.n_rows - index * kRows);
      Buffer<double> scores(n_classes * kRows, 0), means(n_columns() * kRows, 0), weights(kRows, 0);
      double *shares = &means[kRows], log_sums = 0;
      std::copy_n(&weights_[index * kRows], n_rows, weights.begin());
      // Each row's scores are taken from its first, whose own is then 0.
      for (size_t i = 0; i < n_rows; ++i) {
        const double* row = scores_.row(index * kRows + i);
        const double first = point[0] * row[0] + point[1];
        for (size_t k = 0; k < n_classes; ++k) {
          scores[k * kRows + i] = row[k];
          shares[k * kRows + i] = point[0] * row[k] + point[k + 1] - first;
        }
        log_sums += weights[i] * first;
      }
      const std::int32_t first_class[kRows] = {};
      log_sums += loss.total(
          {n_rows, first_class, weights.data(), shares + (n_classes == 2) * kRows, kRows});
      softmax_kernels().softmax(shares, n_classes, kRows, kRows, false);
      linear_kernels().lane_dots(shares, scores.data(), n_classes, kRows, means.data());
      add(Tile{scores.data(), weights.data(), {means.data(), n_columns(), kRows, kRows}, log_sums},
          totals);
    };
    const int n_threads = job_.threads_for(gradient_cost(n_columns()) / 8);
    return sum_blocks_((scores_.n_rows + kRows - 1) / kRows, size, n_threads, job_, add_tile);
  }

  MatrixView<const double> scores_;
  const Vector& weights_;
  const double total_;
  Job& job_;
  Vector wanted_, curvatures_;
  BlockSums sum_blocks_;
};

}  // namespace
}  // namespace linear

std::vector<double> fit_platt(MatrixView<const double> scores, std::span<const std::int32_t> labels,
                              std::span<const double> given_weights, const Execution& execution) {
  using namespace linear;
  require_labelled(scores, labels, scores.n_columns);
  require(scores.n_columns >= 2, "there must be a score for each of at least two classes");
  require_finite(scores.values());
  Vector weights(given_weights.begin(), given_weights.end());
  if (weights.empty()) weights.assign(scores.n_rows, 1);
  require(weights.size() == scores.n_rows && all_finite(weights) && std::ranges::min(weights) >= 0,
          "there must be one finite weight per row, and none negative");
  Vector counts(scores.n_columns), start = {0};
  for (size_t row = 0; row < scores.n_rows; ++row) counts[labels[row]] += weights[row];
  for (const double count : counts) start.push_back(std::log(count + 0.5));

  Job job(execution);
  PlattObjective objective(scores, labels, weights, counts, job);
  const Penalty penalty{Vector(start.size(), 1), Vector(start.size())};
  Solver solver(objective, penalty, start, job);
  solver.solve(kRidge, 1e-14);
  return solver.coefficients();
}

}  // namespace medfast
