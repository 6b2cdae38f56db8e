#include "hmm/column_moments.hpp"

#include <cmath>

#include "hmm/check.hpp"

namespace medfast::hmm {

ColumnMoments::ColumnMoments(MatrixView<const double> values, Job& job) {
  const std::size_t n_columns = values.n_columns;
  std::vector<double> origins(n_columns), counts(n_columns), sums(n_columns), squares(n_columns);
  CancellationPoll poll(job);
  for (std::size_t step = 0; step < values.n_rows; ++step) {
    poll.spend(4 * n_columns);
    for (std::size_t column = 0; column < n_columns; ++column) {
      const double value = values.row(step)[column];
      if (std::isnan(value)) continue;
      if (counts[column]++ == 0) origins[column] = value;
      sums[column] += value - origins[column];
      squares[column] += (value - origins[column]) * (value - origins[column]);
    }
  }
  means = origins;
  variances.assign(n_columns, 1);
  for (std::size_t column = 0; column < n_columns; ++column) {
    if (counts[column] == 0) continue;
    const double gap = sums[column] / counts[column];
    means[column] += gap;
    variances[column] = std::max(squares[column] / counts[column] - gap * gap, 0.0);
  }
}

std::vector<double> ColumnMoments::floors() const {
  constexpr double kFraction = 1e-12;
  std::vector<double> least;
  for (const double variance : variances) {
    least.push_back(std::max(kFraction * (variance > 0 ? variance : 1), kLeastVariance));
  }
  return least;
}

std::vector<double> ColumnMoments::covariances(MatrixView<const double> values, Job& job) const {
  const std::size_t n_columns = values.n_columns;
  std::vector<double> matrix(n_columns * n_columns), gaps(n_columns);
  CancellationPoll poll(job);
  for (std::size_t step = 0; step < values.n_rows; ++step) {
    poll.spend(matrix.size());
    for (std::size_t row = 0; row < n_columns; ++row) {
      const double value = values.row(step)[row];
      const double gap = gaps[row] = std::isnan(value) ? 0 : value - means[row];
      for (std::size_t column = 0; column < row; ++column) {
        matrix[row * n_columns + column] += gap * gaps[column];
      }
    }
  }
  for (std::size_t row = 0; row < n_columns; ++row) {
    matrix[row * n_columns + row] = variances[row];
    for (std::size_t column = 0; column < row; ++column) {
      double& entry = matrix[row * n_columns + column];
      matrix[column * n_columns + row] = entry /= static_cast<double>(values.n_rows);
    }
  }
  return matrix;
}

}  // namespace medfast::hmm
