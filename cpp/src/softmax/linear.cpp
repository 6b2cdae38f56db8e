#include "kernels/network_products.hpp"
#include "medfast/softmax.hpp"
#include "runtime/buffer.hpp"
#include "runtime/check.hpp"
#include "runtime/parallel.hpp"

namespace medfast {
namespace {

// Scores near zero can differ by less than exp() resolves, unless they are rounded as near 4.
double coarsened(double score) { return score + 4 - 4; }

}  // namespace

void linear_scores(MatrixView<const double> rows, MatrixView<const double> weights,
                   std::span<const double> biases, MatrixView<double> scores,
                   const Execution& execution) {
  const std::size_t n_classes = weights.n_rows, n_columns = rows.n_columns;
  require(weights.size() > 0 && weights.n_columns == n_columns && biases.size() == n_classes &&
              scores.n_rows == rows.n_rows && scores.n_columns == n_classes,
          "the weights do not fit the rows, the biases or the scores");
  const auto& kernels = network_product_kernels().doubles;
  const std::size_t width = round_up(n_classes, kernels.lanes);
  // A row of weights for each column, and then the biases.
  Buffer<double> padded((n_columns + 1) * width, 0);
  for (std::size_t label = 0; label < n_classes; ++label) {
    for (std::size_t column = 0; column < n_columns; ++column) {
      padded[column * width + label] = weights.row(label)[column];
    }
    padded[n_columns * width + label] = biases[label];
  }

  Job job(execution);
  const std::size_t block_rows = round_up(1 + 16384 / (n_columns + 4 * width), 12);
  const int n_threads = job.threads_for((n_columns / 4.0 + 2) * width * rows.n_rows);
  job.parallel_blocks(rows.n_rows, block_rows, n_threads, [&](auto begin, auto end, int) {
    Buffer<double> sums((end - begin) * width);
    kernels.multiply({end - begin,
                      width,
                      n_columns,
                      {rows.row(begin), n_columns},
                      {padded.data(), width},
                      {&padded[n_columns * width], 0},
                      {sums.data(), width}});
    if (!all_finite(sums)) {
      require_finite({rows.row(begin), rows.row(end)});
      throw std::invalid_argument(
          "a row's values are too large for the weights, or these are not finite");
    }
    for (std::size_t row = begin; row < end; ++row) {
      const double* own = &sums[(row - begin) * width];
      std::transform(own, own + n_classes, scores.row(row), coarsened);
    }
  });
}

}  // namespace medfast
