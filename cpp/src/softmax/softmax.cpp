#include "medfast/softmax.hpp"

#include "kernels/softmax.hpp"
#include "runtime/buffer.hpp"
#include "runtime/check.hpp"
#include "runtime/parallel.hpp"

namespace medfast {

void softmax(MatrixView<const double> scores, MatrixView<double> probabilities,
             const Execution& execution) {
  constexpr std::size_t kTileRows = 16;
  const std::size_t n_classes = scores.n_columns;
  require(n_classes > 0 && probabilities.n_columns == n_classes &&
              probabilities.n_rows == scores.n_rows,
          "the scores and the probabilities must both be rows x classes");
  Job job(execution);
  const std::size_t block_rows = round_up(1 + 8192 / n_classes, kTileRows);
  const int n_threads = job.threads_for(8.0 * scores.size());
  job.parallel_blocks(scores.n_rows, block_rows, n_threads, [&](auto begin, auto end, int) {
    Buffer<double> tile(n_classes * kTileRows, 0);
    for (std::size_t first = begin; first < end; first += kTileRows) {
      const std::size_t n_rows = std::min(kTileRows, end - first);
      const auto each = [&](auto copy) {
        for (std::size_t label = 0; label < n_classes; ++label) {
          for (std::size_t row = 0; row < n_rows; ++row) {
            copy(tile[label * kTileRows + row], (first + row) * n_classes + label);
          }
        }
      };
      each([&](double& entry, std::size_t at) { entry = scores.data[at]; });
      softmax_kernels().softmax(tile.data(), n_classes, kTileRows, n_rows, false);
      each([&](double entry, std::size_t at) { probabilities.data[at] = entry; });
    }
  });
}

}  // namespace medfast
