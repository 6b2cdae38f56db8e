// A (1+1) evolution strategy with Rechenberg's one-fifth rule.
//
// A child differs from its parent in one coefficient, and each coefficient has its own step size.
// A generation then costs one column, not the whole table, and the search still makes headway among
// thousands of columns, where a mutation of all of them at once almost never helps.
#include <algorithm>
#include <cmath>

#include "kernels/weights.hpp"
#include "medfast/weights.hpp"
#include "runtime/buffer.hpp"
#include "runtime/check.hpp"
#include "runtime/parallel.hpp"
#include "runtime/random.hpp"

namespace medfast {
namespace {

// A step size holds steady when one mutation in five succeeds: 1.5 * 0.9036^4 = 1.
constexpr double kWiden = 1.5, kNarrow = 0.9036;

// `columns` holds one padded column to a row, the last being the intercept's ones.
std::vector<double> evolve(MatrixView<const double> columns, const Buffer<double>& targets,
                           std::size_t n_sweeps, Random random, Job& job) {
  const std::size_t n_genes = columns.n_rows, size = columns.n_columns;
  // Both more rows and more columns call for finer steps.
  std::vector<double> genes(n_genes), step_sizes(n_genes, 3 / std::sqrt(size + 10.0 * n_genes));
  step_sizes.back() = 1;
  Buffer<double> logits(size, 0), child_logits(size);
  const auto log_loss = [&, moved_log_loss = weight_kernels().moved_log_loss](std::size_t gene,
                                                                              double step) {
    return moved_log_loss(logits.data(), step, columns.row(gene), targets.data(), size,
                          child_logits.data());
  };
  double loss = log_loss(0, 0);
  for (std::size_t sweep = 0; sweep < n_sweeps; ++sweep) {
    for (std::size_t gene = n_genes; gene-- > 0;) {
      if (gene % 16 == 0) job.checkpoint();
      const double step = step_sizes[gene] * random.normal(), child_loss = log_loss(gene, step);
      const double added_penalty = gene + 1 < n_genes ? step * (genes[gene] + step / 2) : 0;
      const bool is_better = child_loss + added_penalty < loss;
      step_sizes[gene] *= is_better ? kWiden : kNarrow;
      if (!is_better) continue;
      genes[gene] += step;
      loss = child_loss;
      logits.swap(child_logits);
    }
  }
  genes.pop_back();
  return genes;
}

}  // namespace

std::vector<double> evolve_logistic(MatrixView<const double> rows,
                                    std::span<const std::int32_t> labels, std::size_t n_classes,
                                    std::size_t n_sweeps, std::uint64_t seed,
                                    const Execution& execution) {
  require_labelled(rows, labels, n_classes);
  require(n_classes >= 2 && n_classes <= rows.n_rows,
          "there must be at least two classes, and no more classes than rows");
  require(all_finite(rows.values()), "rows must be finite");

  // Padding is 0 in every column, so it adds only a constant to the loss.
  const std::size_t size = round_up(rows.n_rows, kLogisticPadding);
  Buffer<double> columns((rows.n_columns + 1) * size, 0);
  for (std::size_t row = 0; row < rows.n_rows; ++row) {
    for (std::size_t column = 0; column <= rows.n_columns; ++column) {
      columns[column * size + row] = column < rows.n_columns ? rows.row(row)[column] : 1;
    }
  }

  const std::size_t n_models = n_classes == 2 ? 1 : n_classes;
  std::vector<double> coefficients(n_models * rows.n_columns);
  Job job(execution);
  const int n_threads = job.threads_for(10.0 * columns.size() * n_sweeps * n_models);
  job.parallel_for(n_models, n_threads, [&](std::size_t model, int) {
    const auto label = static_cast<std::int32_t>(n_classes - n_models + model);
    Buffer<double> targets(size, 0);
    for (std::size_t row = 0; row < rows.n_rows; ++row) targets[row] = labels[row] == label;
    std::ranges::copy(evolve({columns.data(), rows.n_columns + 1, size}, targets, n_sweeps,
                             Random(seed, model), job),
                      coefficients.begin() + model * rows.n_columns);
    job.advance(1.0 / n_models);
  });
  return coefficients;
}

}  // namespace medfast
