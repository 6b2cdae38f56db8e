// Fits a machine for each pair of classes and, for probabilities, one more for each of its folds.
#include <cmath>
#include <numeric>

#include "runtime/check.hpp"
#include "svm/distinct_rows.hpp"
#include "svm/probability.hpp"

namespace medfast {
namespace svm {
namespace {

constexpr std::size_t kFolds = 5;
// In place of a fold's number: the machine that is fitted on all rows.
constexpr std::size_t kAllRows = kFolds;
constexpr std::size_t kMaxClasses = 1000;
constexpr std::size_t kWideRow = 100;

struct Pair {
  std::size_t first, second;
  std::span<const DistinctRow> positives, negatives;
  Solution solution = {};
  // For the positives and then the negatives. The decisions are there to calibrate on.
  std::vector<double> betas = {}, decisions = {};

  std::size_t size() const { return positives.size() + negatives.size(); }
  // A class of one row cannot be left out, so such a pair is calibrated on its training rows.
  bool has_folds() const { return positives.size() > 1 && negatives.size() > 1; }

  std::vector<Variable> variables() const {
    std::vector<Variable> all;
    all.reserve(size());
    for (const DistinctRow& row : positives) all.emplace_back(row.values, 1, row.cost);
    for (const DistinctRow& row : negatives) all.emplace_back(row.values, -1, row.cost);
    return all;
  }
};

void check(MatrixView<const double> rows, std::span<const std::int32_t> labels,
           std::size_t n_classes, std::span<const double> costs, const SvmOptions& options,
           const KernelSpace& space) {
  require(n_classes >= 2 && n_classes <= kMaxClasses, "an SVM needs from 2 to 1,000 classes");
  require_labelled(rows, labels, n_classes);
  require(costs.size() == rows.n_rows, "there must be one cost per row");
  require_weights(options.class_weights, n_classes);
  require(options.tolerance > 0 && options.cache_bytes > 0,
          "the tolerance and the cache size must be positive");
  double total_cost = 0, largest_value = 1;
  for (std::size_t row = 0; row < rows.n_rows; ++row) {
    require(costs[row] >= 0, "costs must not be negative");
    total_cost += costs[row];
    largest_value = std::max(largest_value, space.bound(rows.row(row)));
  }
  // This bounds every gradient, whose square is taken.
  require(std::max(total_cost, 1.0) * largest_value < 1e150,
          "C or the kernel's values are too large to compute with: scale the columns, or lower C");
}

// Solves the dual of one machine.
using Solve = std::function<Solution(std::span<Variable>)>;

void fit_all_rows(Pair& pair, bool calibrates, const Solve& solve) {
  std::vector<Variable> variables = pair.variables();
  pair.solution = solve(variables);
  for (const Variable& variable : variables) pair.betas.push_back(variable.beta);
  if (!calibrates || pair.has_folds()) return;
  for (std::size_t index = 0; index < variables.size(); ++index) {
    const Variable& variable = variables[index];
    pair.decisions[index] = variable.label - variable.gradient + pair.solution.intercept;
  }
}

// A fold is every fifth row, which stratifies it, as the rows come shuffled class by class.
void fit_fold(Pair& pair, std::size_t fold, const KernelSpace& space, const Solve& solve) {
  std::vector<Variable> training, held_out;
  for (std::size_t index = 0; const Variable& variable : pair.variables()) {
    (index++ % kFolds == fold ? held_out : training).push_back(variable);
  }
  const Snapshot before(pointers_to(training));
  const double intercept = solve(training).intercept;
  before.update(pointers_to(held_out), space);
  for (std::size_t index = 0; index < held_out.size(); ++index) {
    const Variable& variable = held_out[index];
    pair.decisions[index * kFolds + fold] = variable.label - variable.gradient + intercept;
  }
}

// On wide rows a kernel value is dearer to compute than to look up, and all of them are needed,
// by several machines. Returns the bytes that this takes from the cache.
double share_kernel_values(MatrixView<const double> table, const DistinctRows& distinct,
                           std::size_t n_classes, KernelSpace& space, const SvmOptions& options) {
  if (table.n_columns < kWideRow) return 0;
  std::vector<const double*> rows;
  for (std::size_t label = 0; label < n_classes; ++label) {
    for (const DistinctRow& row : distinct.of(label)) rows.push_back(row.values);
  }
  const double bytes = 1.0 * rows.size() * round_up(rows.size(), kSvmPanel) * sizeof(double);
  const std::size_t n_uses = options.probability ? kFolds - 1 : 1;
  if (rows.size() > n_uses * space.rows_worth_filling() || bytes > options.cache_bytes / 2)
    return 0;
  space.remember(table, rows);
  return bytes;
}

void fit_pairs(std::span<Pair> pairs, const KernelSpace& space, const SvmOptions& options) {
  struct Task {
    Pair* pair;
    std::size_t fold;
    double n_values;
  };
  std::vector<Task> tasks;
  double n_values = 0;
  for (Pair& pair : pairs) {
    if (options.probability) pair.decisions.resize(pair.size());
    const bool with_folds = options.probability && pair.has_folds();
    for (std::size_t fold = with_folds ? 0 : kAllRows; fold <= kAllRows; ++fold) {
      const double n_rows = pair.size() * (fold == kAllRows ? 1 : 1 - 1.0 / kFolds);
      tasks.push_back({&pair, fold, n_rows * n_rows});
      n_values += n_rows * n_rows;
    }
  }
  std::ranges::stable_sort(tasks, std::greater{}, &Task::n_values);

  // Machines run side by side where their caches fit together. Larger ones run one after another,
  // and each spreads its kernel values over the threads.
  Job& job = space.job();
  const int n_threads = job.threads_for(n_values * space.cost());
  double n_cached = tasks.front().n_values;
  if (options.solver == SvmOptions::Solver::swarm && options.block_size > 0) {
    n_cached = std::min(n_cached, std::pow(options.block_size, 2));
  }
  const double n_caches = std::min<double>(n_threads, tasks.size());
  const bool side_by_side = n_caches * n_cached * sizeof(double) <= options.cache_bytes;
  const auto solver = options.solver == SvmOptions::Solver::smo ? solve_by_smo : solve_by_swarm;
  std::vector<Gram> grams(n_threads);
  job.parallel_for(tasks.size(), side_by_side ? n_threads : 1, [&](std::size_t index, int thread) {
    const Task& task = tasks[index];
    const Solve solve = [&](std::span<Variable> variables) {
      return solver(variables, space, grams[thread], options, task.n_values / n_values);
    };
    task.fold == kAllRows ? fit_all_rows(*task.pair, options.probability, solve)
                          : fit_fold(*task.pair, task.fold, space, solve);
  });
}

Sigmoid calibrate(const Pair& pair, std::span<const double> class_weights) {
  const std::vector<Variable> variables = pair.variables();
  std::vector<double> weights;
  for (const Variable& variable : variables) {
    const std::size_t label = variable.label > 0 ? pair.first : pair.second;
    weights.push_back(variable.cost() / (class_weights.empty() ? 1 : class_weights[label]));
  }
  return fit_sigmoid(variables, weights, pair.decisions);
}

// Calls visit(row, set of coefficients, beta) for each support vector of each pair. The beta of a
// distinct row is dealt out to its copies, so that each keeps within its own cost.
template <class Visit>
void for_support(std::span<const Pair> pairs, std::span<const double> costs, Visit visit) {
  for (const Pair& pair : pairs) {
    const double* beta = pair.betas.data();
    for (const auto& [rows, set] :
         {std::pair(pair.positives, pair.second - 1), std::pair(pair.negatives, pair.first)}) {
      for (const DistinctRow& distinct : rows) {
        double left = std::abs(*beta);
        for (auto row = distinct.copies.begin(); left > 0 && row != distinct.copies.end(); ++row) {
          const double part = std::min(left, costs[*row]);
          visit(*row, set, std::copysign(part, *beta));
          left -= part;
        }
        ++beta;
      }
    }
  }
}

void collect_support(std::span<const Pair> pairs, std::span<const std::int32_t> labels,
                     std::size_t n_classes, std::span<const double> costs, SvmFit& fit) {
  std::vector<bool> supports(labels.size());
  for_support(pairs, costs, [&](std::int32_t row, std::size_t, double) { supports[row] = true; });
  fit.n_support.resize(n_classes);
  for (std::size_t row = 0; row < labels.size(); ++row) fit.n_support[labels[row]] += supports[row];

  std::vector<std::size_t> next(n_classes), positions(labels.size());
  std::exclusive_scan(fit.n_support.begin(), fit.n_support.end(), next.begin(), std::size_t{0});
  fit.support.resize(next.back() + fit.n_support.back());
  for (std::size_t row = 0; row < labels.size(); ++row) {
    if (!supports[row]) continue;
    positions[row] = next[labels[row]]++;
    fit.support[positions[row]] = static_cast<std::int32_t>(row);
  }
  fit.coefficients.resize((n_classes - 1) * fit.support.size());
  for_support(pairs, costs, [&](std::int32_t row, std::size_t set, double beta) {
    fit.coefficients[set * fit.support.size() + positions[row]] = beta;
  });
}

}  // namespace
}  // namespace svm

SvmFit svm_fit(MatrixView<const double> rows, std::span<const std::int32_t> labels,
               std::size_t n_classes, std::span<const double> costs, const SvmOptions& options,
               const Execution& execution) {
  using namespace svm;
  Job job(execution);
  KernelSpace space(options.kernel, rows.n_columns, job);
  require(all_finite(rows.values(), execution), "rows must be finite");
  check(rows, labels, n_classes, costs, options, space);
  const DistinctRows distinct(rows, labels, n_classes, costs, job);
  std::vector<Pair> pairs;
  for (std::size_t first = 0; first < n_classes; ++first) {
    require(!distinct.of(first).empty(), "every class needs a row with a positive weight");
    for (std::size_t second = first + 1; second < n_classes; ++second) {
      pairs.push_back({first, second, distinct.of(first), distinct.of(second)});
    }
  }
  SvmOptions for_pairs = options;
  for_pairs.cache_bytes -= share_kernel_values(rows, distinct, n_classes, space, options);
  fit_pairs(pairs, space, for_pairs);

  SvmFit fit;
  collect_support(pairs, labels, n_classes, costs, fit);
  for (const Pair& pair : pairs) {
    fit.intercepts.push_back(pair.solution.intercept);
    fit.n_iterations.push_back(static_cast<std::int64_t>(pair.solution.n_iterations));
    fit.dual_objective += pair.solution.objectives.dual;
    fit.primal_objective += pair.solution.objectives.primal;
    fit.converged &= pair.solution.converged;
  }
  if (options.probability) {
    fit.sigmoids.resize(2 * pairs.size());
    const int n_threads = job.threads_for(400.0 * rows.n_rows * (n_classes - 1));
    job.parallel_for(pairs.size(), n_threads, [&](std::size_t index, int) {
      const Sigmoid sigmoid = calibrate(pairs[index], options.class_weights);
      fit.sigmoids[2 * index] = sigmoid.slope;
      fit.sigmoids[2 * index + 1] = sigmoid.offset;
    });
  }
  return fit;
}

}  // namespace medfast
