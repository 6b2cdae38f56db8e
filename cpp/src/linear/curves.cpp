#include "linear/curves.hpp"

#include <cmath>

#include "linear/algebra.hpp"
#include "medfast/linear.hpp"
#include "runtime/check.hpp"

namespace medfast {
namespace linear {
namespace {

// Scores near zero can differ by less than exp() resolves, unless they are rounded as near 4.
double coarsened(double score) { return score + 4 - 4; }

void check(const CurvesView& curves, size_t n_columns) {
  const auto [intercepts, slopes, starts, knots, values, missing] = curves;
  const size_t n_scores = intercepts.size();
  const auto is_per_column = [&](auto part) {
    return part.empty() || part.size() == n_scores * n_columns;
  };
  require(n_scores > 0 && n_columns > 0 && is_per_column(slopes) && is_per_column(missing) &&
              values.size() == knots.size() * n_scores,
          "the model's arrays do not fit the rows or each other");
  require(starts.empty() || (starts.size() == n_columns + 1 && std::ranges::is_sorted(starts) &&
                             all_below(starts, knots.size() + 1)),
          "the curves' starts do not fit their knots");
}

// Works out the scores of blocks of rows, each row's `width` apart.
class Scorer {
 public:
  Scorer(const CurvesView& curves, size_t n_columns)
      : curves_(curves),
        n_columns_(n_columns),
        n_scores_(curves.intercepts.size()),
        width_(n_scores_ == 1 ? 1 : round_up(n_scores_, products().lanes)),
        padded_((curves.slopes.empty() ? 1 : n_columns + 1) * width_, 0) {
    for (size_t k = 0; k < n_scores_; ++k) {
      padded_[k] = curves.intercepts[k];
      for (size_t j = 0; !curves.slopes.empty() && j < n_columns; ++j) {
        padded_[(j + 1) * width_ + k] = curves.slopes[k * n_columns + j];
      }
    }
  }

  size_t width() const { return width_; }

  void score(std::span<const double> values, double* sums) const {
    const size_t n_rows = values.size() / n_columns_;
    if (curves_.slopes.empty()) {
      for (size_t row = 0; row < n_rows; ++row) {
        std::copy_n(padded_.data(), width_, sums + row * width_);
      }
    } else if (curves_.missing.empty()) {
      multiply(values.data(), n_rows, sums);
    } else {
      Buffer<double> filled(values.size());
      std::ranges::transform(values, filled.begin(),
                             [](double x) { return std::isnan(x) ? 0 : x; });
      multiply(filled.data(), n_rows, sums);
    }
    if (curves_.starts.empty() && curves_.missing.empty()) return;
    if (curves_.missing.empty()) require_finite(values);
    for (size_t j = 0; j < n_columns_; ++j) {
      for (size_t row = 0; row < n_rows; ++row) {
        add_curve(j, values[row * n_columns_ + j], sums + row * width_);
      }
    }
  }

 private:
  // One score has its vectors along the columns, and several have them along the scores.
  void multiply(const double* rows, size_t n_rows, double* sums) const {
    const Product<double> product{n_rows,
                                  width_,
                                  n_columns_,
                                  {rows, n_columns_},
                                  {&padded_[width_], width_},
                                  {padded_.data(), 0},
                                  {sums, width_}};
    (n_scores_ == 1 ? products().multiply_transposed : products().multiply)(product);
  }

  void add_curve(size_t column, double value, double* sums) const {
    if (std::isnan(value)) {
      for (size_t k = 0; k < n_scores_; ++k) sums[k] += curves_.missing[column * n_scores_ + k];
      return;
    }
    if (curves_.starts.empty() || curves_.starts[column] == curves_.starts[column + 1]) return;
    const size_t first = curves_.starts[column], count = curves_.starts[column + 1] - first;
    const auto [knot, share] = locate(curves_.knots.subspan(first, count), value);
    const double* below = &curves_.values[(first + knot) * n_scores_];
    const double* above = share > 0 ? below + n_scores_ : below;
    for (size_t k = 0; k < n_scores_; ++k) sums[k] += below[k] + share * (above[k] - below[k]);
  }

  const CurvesView& curves_;
  const size_t n_columns_, n_scores_, width_;
  // The intercepts, and then a row of slopes for each column.
  Buffer<double> padded_;
};

}  // namespace
}  // namespace linear

void additive_scores(MatrixView<const double> rows, const CurvesView& curves,
                     MatrixView<double> scores, const Execution& execution) {
  linear::check(curves, rows.n_columns);
  require(scores.n_rows == rows.n_rows && scores.n_columns == curves.intercepts.size(),
          "the scores must be rows x scores");
  const linear::Scorer scorer(curves, rows.n_columns);
  const std::size_t width = scorer.width();
  Job job(execution);
  const std::size_t block_rows = round_up(1 + 16384 / (rows.n_columns + 4 * width), 12);
  const double per_column = width / 4.0 + (curves.starts.empty() ? 0.25 : 10);
  const int n_threads = job.threads_for((rows.n_columns * per_column + 2 * width) * rows.n_rows);
  job.parallel_blocks(rows.n_rows, block_rows, n_threads, [&](auto begin, auto end, int) {
    Buffer<double> sums((end - begin) * width);
    const std::span<const double> values(rows.row(begin), rows.row(end));
    scorer.score(values, sums.data());
    if (!all_finite(sums)) {
      if (curves.missing.empty()) require_finite(values);
      throw std::invalid_argument(
          "a row's values are too large for the weights, or these are not finite");
    }
    for (std::size_t row = begin; row < end; ++row) {
      const double* own = &sums[(row - begin) * width];
      std::transform(own, own + scores.n_columns, scores.row(row), linear::coarsened);
    }
  });
}

}  // namespace medfast
