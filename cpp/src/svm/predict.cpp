#include <cmath>

#include "runtime/check.hpp"
#include "runtime/zeros.hpp"
#include "svm/probability.hpp"

namespace medfast {
namespace svm {
namespace {

void check(const SvmModel& model) {
  const std::size_t n_classes = model.n_support.size(), n_vectors = model.support_vectors.n_rows;
  std::size_t n_counted = 0;
  for (const std::int32_t count : model.n_support) {
    require(count >= 0, "a count of support vectors is negative");
    n_counted += count;
  }
  require(n_classes >= 2 && n_counted == n_vectors && model.coefficients.n_rows == n_classes - 1 &&
              model.coefficients.n_columns == n_vectors &&
              model.intercepts.size() == n_classes * (n_classes - 1) / 2,
          "the support vectors, their counts, the coefficients and the intercepts do not match");
}

// The index of the pair that a class's set of coefficients belongs to.
std::size_t pair_of(std::size_t label, std::size_t set, std::size_t n_classes) {
  const std::size_t first = std::min(label, set), second = set < label ? label : set + 1;
  return first * (2 * n_classes - first - 1) / 2 + (second - first - 1);
}

std::vector<const double*> row_pointers(MatrixView<const double> matrix) {
  std::vector<const double*> rows(matrix.n_rows);
  for (std::size_t row = 0; row < matrix.n_rows; ++row) rows[row] = matrix.row(row);
  return rows;
}

std::vector<double> directions(const SvmModel& model, Job& job) {
  const std::size_t n_classes = model.n_support.size(), n_columns = model.support_vectors.n_columns;
  auto sums = zeros<std::vector<double>>(model.intercepts.size() * n_columns, job);
  CancellationPoll poll(job);
  for (std::size_t label = 0, vector = 0; label < n_classes; ++label) {
    for (const std::size_t end = vector + model.n_support[label]; vector < end; ++vector) {
      poll.spend(n_classes * n_columns);
      const double* row = model.support_vectors.row(vector);
      for (std::size_t set = 0; set + 1 < n_classes; ++set) {
        const double beta = model.coefficients.row(set)[vector];
        double* sum = sums.data() + pair_of(label, set, n_classes) * n_columns;
        for (std::size_t column = 0; column < n_columns; ++column)
          sum[column] += beta * row[column];
      }
    }
  }
  return sums;
}

// The decision values of every pair. A linear machine is folded into its normal vector.
class Machines {
 public:
  Machines(const SvmModel& model, Job& job)
      : model_(model),
        space_(model.kernel, model.support_vectors.n_columns, job),
        linear_(model.kernel.kind == SvmKernel::Kind::linear),
        directions_(linear_ ? directions(model, job) : std::vector<double>()),
        centres_(row_pointers(linear_ ? MatrixView<const double>{directions_.data(),
                                                                 model.intercepts.size(),
                                                                 space_.n_columns()}
                                      : model.support_vectors)) {
    if (linear_) return;
    for (std::size_t first = 0; const std::size_t count : model.n_support) {
      classes_.push_back(space_.centres(Rows(centres_).subspan(first, count)));
      first += count;
    }
  }

  double cost_per_row() const {
    return centres_.size() * (space_.cost() + model_.n_support.size());
  }

  // decisions[row * n_pairs + pair].
  std::vector<double> decide(Rows rows) const {
    const RowBlock block(rows, space_.n_columns(), true);
    const std::size_t n_classes = model_.n_support.size(), n_pairs = model_.intercepts.size();
    std::vector<double> decisions(rows.size() * n_pairs);
    if (linear_)
      space_.write_values(block, {centres_, {}}, {decisions.data(), rows.size(), n_pairs});
    for (std::size_t row = 0; row < rows.size(); ++row) {
      double* own = &decisions[row * n_pairs];
      std::transform(own, own + n_pairs, model_.intercepts.begin(), own, std::plus{});
    }
    Buffer<double> sums;
    const double* coefficients = model_.coefficients.data;
    for (std::size_t label = 0; label < classes_.size(); ++label) {
      sums.assign((n_classes - 1) * kBlockRows, 0);
      space_.add_expansions(block, classes_[label], coefficients, centres_.size(), sums);
      coefficients += model_.n_support[label];
      for (std::size_t set = 0; set + 1 < n_classes; ++set) {
        const std::size_t pair = pair_of(label, set, n_classes);
        for (std::size_t row = 0; row < rows.size(); ++row) {
          decisions[row * n_pairs + pair] += sums[set * kBlockRows + row];
        }
      }
    }
    return decisions;
  }

 private:
  const SvmModel& model_;
  const KernelSpace space_;
  const bool linear_;
  const std::vector<double> directions_;
  const std::vector<const double*> centres_;
  // The support vectors of each class; none if the machines are linear.
  std::vector<Centres> classes_;
};

void count_votes(std::span<const double> decisions, std::span<double> votes,
                 std::vector<double>& margins) {
  const std::size_t n_classes = votes.size();
  std::ranges::fill(votes, 0);
  margins.assign(n_classes, 0);
  const double* decision = decisions.data();
  for (std::size_t first = 0; first < n_classes; ++first) {
    for (std::size_t second = first + 1; second < n_classes; ++second, ++decision) {
      ++votes[*decision < 0 ? second : first];
      margins[first] += *decision;
      margins[second] -= *decision;
    }
    votes[first] += margins[first] / (3 * (std::abs(margins[first]) + 1));
  }
}

}  // namespace
}  // namespace svm

std::vector<double> svm_directions(const SvmModel& model, const Execution& execution) {
  svm::check(model);
  Job job(execution);
  return svm::directions(model, job);
}

void svm_predict(const SvmModel& model, MatrixView<const double> rows, SvmOutput output,
                 MatrixView<double> result, const Execution& execution) {
  using namespace svm;
  check(model);
  const std::size_t n_pairs = model.intercepts.size();
  require(rows.n_columns == model.support_vectors.n_columns,
          "the rows and the support vectors differ in their number of columns");
  require(
      result.n_rows == rows.n_rows &&
          result.n_columns == (output == SvmOutput::decisions ? n_pairs : model.n_support.size()),
      "the result has the wrong shape");
  require(output != SvmOutput::probabilities ||
              (model.sigmoids.size() == 2 * n_pairs && all_finite(model.sigmoids)),
          "the model was fitted without probabilities");

  Job job(execution);
  const Machines machines(model, job);
  const int n_threads = job.threads_for(rows.n_rows * machines.cost_per_row() / 4);
  job.parallel_blocks(
      rows.n_rows, kBlockRows, n_threads, [&](std::size_t begin, std::size_t end, int) {
        std::vector<double> decisions =
            machines.decide(row_pointers({rows.row(begin), end - begin, rows.n_columns}));
        require(all_finite(decisions), "a row's values are too large for the kernel");
        std::vector<double> scratch;
        for (std::size_t index = 0; index < end - begin; ++index) {
          const std::span pairs(&decisions[index * n_pairs], n_pairs);
          const std::span out(result.row(begin + index), result.n_columns);
          if (output == SvmOutput::decisions) {
            std::ranges::copy(pairs, out.begin());
          } else if (output == SvmOutput::votes) {
            count_votes(pairs, out, scratch);
          } else {
            for (std::size_t pair = 0; pair < n_pairs; ++pair) {
              const Sigmoid sigmoid{model.sigmoids[2 * pair], model.sigmoids[2 * pair + 1]};
              pairs[pair] = sigmoid.log_odds(pairs[pair]);
            }
            if (out.size() > 100) job.checkpoint();
            couple_pairs(pairs, out, scratch);
          }
        }
        job.advance(static_cast<double>(end - begin) / rows.n_rows);
      });
}

}  // namespace medfast
