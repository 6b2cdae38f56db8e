// The greedy kernel density: one pass over the values, with a bounded number of kernels.
#include <algorithm>
#include <cmath>
#include <limits>

#include "bayes/moments.hpp"
#include "medfast/bayes.hpp"
#include "runtime/check.hpp"
#include "runtime/parallel.hpp"

namespace medfast {
namespace {

constexpr std::size_t kMaxKernels = 1000;
constexpr std::size_t kBlockRows = 512;
// Neighbouring columns are read together, and their updates do not wait for each other.
constexpr std::size_t kColumnsPerTask = 4;
// Measurements lie on a grid, so gaps are often equal. One counts as smaller only below this
// fraction of the other, or rounding would decide, and with it the column's units.
constexpr double kSmaller = 1 - 1e-5;

// `kernels` are in order of mean, and stay so.
void add_value(std::vector<Moments>& kernels, std::size_t n_kernels, double value, double weight) {
  const Moments point{weight, value, 0};
  if (kernels.empty()) return kernels.push_back(point);
  std::size_t position = kernels[0].mean < value;
  double least_gap = std::numeric_limits<double>::infinity();
  for (std::size_t index = 1; index < kernels.size(); ++index) {
    position += kernels[index].mean < value;
    least_gap = std::min(least_gap, kernels[index].mean - kernels[index - 1].mean);
  }
  const std::size_t below = position - (position > 0),
                    above = position - (position == kernels.size());
  const bool is_above = kernels[above].mean - value < kSmaller * (value - kernels[below].mean);
  Moments& nearest = kernels[below + is_above * (above - below)];
  const double distance = std::abs(value - nearest.mean);
  const bool is_full = kernels.size() == n_kernels;
  if (distance == 0 || (is_full && (distance < kSmaller * least_gap || n_kernels == 1)))
    return nearest.add(point);

  if (is_full) {
    std::size_t second = 1;
    while (kSmaller * (kernels[second].mean - kernels[second - 1].mean) > least_gap) ++second;
    kernels[second - 1].add(kernels[second]);
    kernels.erase(kernels.begin() + second);
    position -= second < position;
  }
  kernels.insert(kernels.begin() + position, point);
}

// Writes one column's classes x n_kernels x (weight, mean, width).
void write_column(std::span<std::vector<Moments>> classes, std::size_t n_kernels,
                  std::optional<double> min_bandwidth, double* out) {
  Moments all;
  for (const auto& kernels : classes) {
    for (const Moments& kernel : kernels) all.add(kernel);
  }
  const double spread = std::sqrt(all.variance());
  if (spread == 0) return;
  for (std::size_t label = 0; label < classes.size(); ++label) {
    if (classes[label].empty()) classes[label].push_back(all);
    double count = 0;
    for (const Moments& kernel : classes[label]) count += kernel.count;
    // Half of Silverman's rule, since the column's spread includes that between the classes.
    const double least_width = min_bandwidth.value_or(0.5 * spread * std::pow(count, -0.2));
    double* next = out + label * n_kernels * 3;
    for (const Moments& kernel : classes[label]) {
      *next++ = kernel.count / count;
      *next++ = kernel.mean;
      *next++ = std::max(std::sqrt(kernel.variance()), least_width);
    }
  }
}

}  // namespace

std::vector<double> fit_kernel_densities(MatrixView<const double> rows,
                                         std::span<const std::int32_t> labels,
                                         std::size_t n_classes,
                                         std::span<const std::int32_t> columns,
                                         std::size_t n_kernels, std::optional<double> min_bandwidth,
                                         const Execution& execution, const BayesBatch& batch) {
  require_labelled(rows, labels, n_classes);
  require(all_below(columns, rows.n_columns), "a kernel column is not in the rows");
  require(n_kernels >= 1 && n_kernels <= kMaxKernels, "n_kernels must be from 1 to 1000");
  require(min_bandwidth.value_or(1) >= 1e-300, "min_bandwidth must be above 0");
  const std::size_t column_size = n_classes * n_kernels * 3;
  std::vector<double> result(columns.size() * column_size);
  require_batch(batch, rows.n_rows, result.size());
  Job job(execution);
  const int n_threads = job.threads_for(4.0 * n_kernels * rows.n_rows * columns.size());
  job.parallel_blocks(columns.size(), kColumnsPerTask, n_threads, [&](auto begin, auto end, int) {
    std::vector<std::vector<Moments>> kernels((end - begin) * n_classes);
    const std::size_t first = begin * n_classes * n_kernels;
    for (std::size_t slot = 0; slot < kernels.size() * n_kernels; ++slot) {
      const Moments earlier = Moments::load(batch.summary, first + slot);
      if (earlier.count > 0) kernels[slot / n_kernels].push_back(earlier);
    }
    for (std::size_t row = 0; row < rows.n_rows; ++row) {
      if (row % kBlockRows == 0) job.checkpoint();
      const double weight = batch.weights.empty() ? 1 : batch.weights[row];
      for (std::size_t index = begin; index < end; ++index) {
        const double value = rows.row(row)[columns[index]];
        if (std::isnan(value)) continue;
        add_value(kernels[(index - begin) * n_classes + labels[row]], n_kernels, value, weight);
      }
    }
    for (std::size_t list = 0; list < kernels.size(); ++list) {
      for (std::size_t slot = first + list * n_kernels; const Moments& kernel : kernels[list]) {
        kernel.store(batch.summary, slot++);
      }
    }
    for (std::size_t index = begin; index < end; ++index) {
      write_column({&kernels[(index - begin) * n_classes], n_classes}, n_kernels, min_bandwidth,
                   &result[index * column_size]);
    }
    job.advance(static_cast<double>(end - begin) / columns.size());
  });
  return result;
}

}  // namespace medfast
