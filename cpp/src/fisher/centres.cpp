#include <algorithm>
#include <cmath>

#include "medfast/fisher.hpp"
#include "runtime/check.hpp"
#include "runtime/parallel.hpp"

namespace medfast {

ClassCentres centre_on_classes(MatrixView<const double> rows, std::span<const std::int32_t> labels,
                               std::size_t n_classes, MatrixView<double> deviations,
                               const Execution& execution, std::span<const double> weights) {
  require_labelled(rows, labels, n_classes);
  require_weights(weights, rows.n_rows);
  const std::size_t n_columns = rows.n_columns;
  require(deviations.n_rows == rows.n_rows && deviations.n_columns == n_columns,
          "the deviations must have the rows' shape");
  ClassCentres centres{std::vector<double>(n_columns), std::vector<double>(n_classes * n_columns)};
  std::vector<double>&spans = centres.spans, &means = centres.means;
  const MatrixView<double> centre_of{means.data(), n_classes, n_columns};
  const double* origin = rows.row(0);
  std::vector<double> sizes(n_classes);
  Job job(execution);
  const std::size_t block_rows = 1 + 16384 / n_columns;

  // One thread sums, in the rows' order; the pass is bound by memory anyway.
  job.parallel_blocks(rows.n_rows, block_rows, 1, [&](auto begin, auto end, int) {
    for (std::size_t row = begin; row < end; ++row) {
      const double weight = weights.empty() ? 1 : weights[row];
      sizes[labels[row]] += weight;
      double* sums = centre_of.row(labels[row]);
      for (std::size_t column = 0; column < n_columns; ++column) {
        const double gap = rows.row(row)[column] - origin[column];
        spans[column] = std::max(spans[column], std::abs(gap));
        sums[column] += weight * gap;
      }
    }
  });
  require(all_finite(means), "a column's values are too far apart: their sum overflows");
  std::ranges::replace(spans, 0.0, 1.0);
  std::ranges::replace(sizes, 0.0, 1.0);
  for (std::size_t at = 0; at < means.size(); ++at) {
    means[at] = means[at] / spans[at % n_columns] / sizes[at / n_columns];
  }

  const int n_threads = job.threads_for(2.0 * rows.size());
  job.parallel_blocks(rows.n_rows, block_rows, n_threads, [&](auto begin, auto end, int) {
    for (std::size_t row = begin; row < end; ++row) {
      const double *values = rows.row(row), *centre = centre_of.row(labels[row]);
      double* out = deviations.row(row);
      const double root = weights.empty() ? 1 : std::sqrt(weights[row]);
      for (std::size_t column = 0; column < n_columns; ++column) {
        out[column] = root * ((values[column] - origin[column]) / spans[column] - centre[column]);
      }
    }
  });
  return centres;
}

}  // namespace medfast
