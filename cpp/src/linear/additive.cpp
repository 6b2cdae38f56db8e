// An additive model whose smoothness is learnt, column by column.
//
// Each component (terms.hpp) has a normal prior, which is a ridge penalty. Its variance is set
// where the data's marginal likelihood is highest, by MacKay's update: the coefficients' sum of
// squares over their degrees of freedom. From one small table that estimate alone is wild, so each
// is drawn towards a common variance of its kind, and that towards a fixed guess. A column with no
// sign of a bend thus keeps to its line, and one with a strong bend does not loosen the others.
//
// The likelihood takes rows as independent. Where patients repeat, each counts once while the
// variances are learnt, and the deviance of left-out patients then scales them all. It also does so
// for the fixed guesses, in a model too large for a Hessian. With ample patients that search gains
// nothing, and every row counts as 1 / m of a patient, for the typical number of visits m.
#include <array>
#include <cmath>
#include <numeric>

#include "linear/path.hpp"
#include "linear/solver.hpp"
#include "linear/terms.hpp"
#include "runtime/check.hpp"

namespace medfast {
namespace linear {
namespace {

// By kind: an odds ratio of about 1.4 per standard deviation, and bends of half that size.
constexpr std::array<double, 2> kGuesses = {0.1, 0.03};
// The degrees of freedom that a guess, or a common variance, counts for.
constexpr double kPriorFreedom = 2;
constexpr size_t kMostLearnedSize = 1200;
// The gain to leave, as a share of the total weight.
constexpr double kTolerance = 1e-10;
// A design is up to ten times its table. Beyond 64 MB, making it anew costs little more than
// reading it back from memory.
constexpr size_t kAlwaysKept = size_t{1} << 23;

class Variances {
 public:
  Variances(std::vector<Component> components, size_t n_scores)
      : components_(std::move(components)), n_scores_(n_scores), guesses_(kGuesses) {
    // With a score for each class, a log-odds is the difference of two.
    for (double& guess : guesses_) guess /= n_scores > 1 ? 2 : 1;
    common_ = guesses_;
    for (const Component& component : components_) own_.push_back(guesses_[component.kind]);
  }

  Penalty penalty() const {
    Vector ridge = {0};
    for (size_t c = 0; c < components_.size(); ++c) {
      ridge.insert(ridge.end(), components_[c].size, 1 / own_[c]);
    }
    return {ridge, Vector(ridge.size())};
  }

  // Updates them for the quadratic that has this Hessian at the solver's position.
  void update(const SquareMatrix& hessian, const Position& at, Cholesky& cholesky) {
    const Vector by_column = penalty().ridge;
    const size_t size = hessian.size, n_columns = by_column.size();
    Vector ridge(size), mode(size), posterior(size);
    for (size_t j = 0; j < size; ++j) {
      ridge[j] = by_column[j % n_columns];
      mode[j] = dot(at.point, {hessian[j], size}) - at.gradient[j];
    }
    cholesky.factor(hessian, ridge);
    cholesky.solve(mode);
    cholesky.invert_lower(inverse_);
    for (size_t i = 0; i < size; ++i) {
      for (size_t j = 0; j <= i; ++j) posterior[j] += inverse_[i][j] * inverse_[i][j];
    }

    Vector squares(own_.size()), freedoms(own_.size());
    for (size_t k = 0; k < n_scores_; ++k) {
      for (size_t c = 0, j = k * n_columns + 1; c < own_.size(); ++c) {
        for (const size_t end = j + components_[c].size; j < end; ++j) {
          squares[c] += mode[j] * mode[j];
          freedoms[c] += std::max(1 - ridge[j] * posterior[j], 0.0);
        }
      }
    }
    pool(squares, freedoms);
  }

 private:
  void pool(const Vector& squares, const Vector& freedoms) {
    std::array<double, 2> all_squares = {}, all_freedoms = {};
    for (size_t c = 0; c < own_.size(); ++c) {
      const auto kind = components_[c].kind;
      all_squares[kind] += squares[c] * common_[kind] / own_[c];
      all_freedoms[kind] += freedoms[c];
    }
    const auto towards = [](double prior, double squares, double freedom) {
      return (squares + kPriorFreedom * prior) / (freedom + kPriorFreedom);
    };
    for (size_t kind = 0; kind < common_.size(); ++kind) {
      common_[kind] = towards(guesses_[kind], all_squares[kind], all_freedoms[kind]);
    }
    for (size_t c = 0; c < own_.size(); ++c) {
      own_[c] = towards(common_[components_[c].kind], squares[c], freedoms[c]);
    }
  }

  const std::vector<Component> components_;
  const size_t n_scores_;
  std::array<double, 2> guesses_, common_;
  Vector own_;
  SquareMatrix inverse_;
};

// For each slot, its patient's number of rows.
Vector count_visits(const Sample& sample) {
  Vector visits(sample.slots.size(), 1), by_patient(sample.patients.empty() ? 0 : sample.n_rows);
  for (const std::int32_t patient : sample.patients) {
    if (patient >= 0) ++by_patient[patient];
  }
  for (size_t slot = 0; slot < sample.patients.size(); ++slot) {
    if (sample.patients[slot] >= 0) visits[slot] = by_patient[sample.patients[slot]];
  }
  return visits;
}

// Leaves the solver near the optimum for the penalty, which it must be reading.
void learn_penalty(Variances& variances, Solver& solver, Penalty& penalty, int n_rounds, Job& job) {
  constexpr int kUpdates = 6;
  Cholesky cholesky(job);
  solver.exact_hessian();
  for (int round = 0; round < n_rounds; ++round) {
    solver.solve(1, 1e-5);
    const SquareMatrix& hessian = solver.exact_hessian();
    for (int update = 0; update < kUpdates / n_rounds; ++update) {
      variances.update(hessian, solver.position(), cholesky);
    }
    penalty = variances.penalty();
    job.advance(0.02);
  }
}

Solution fit(const Problem& problem, Variances variances, Job& job) {
  const Sample& sample = problem.sample;
  Penalty penalty = variances.penalty();
  const size_t size = problem.null_curvatures.size();
  if (size > kMostLearnedSize) return fit_path(problem, penalty, {}, job, kTolerance);

  const Vector visits = count_visits(sample);
  const double mean_visits = dot(visits, sample.weights) / sample.total_weight;
  // A few repeated rows, such as chance duplicates, do not mislead the likelihood.
  const double n_visits = mean_visits > 1.2 ? mean_visits : 1;
  // With many patients for each coefficient, the penalty hardly moves the fit or its Hessian.
  const bool is_ample = sample.total_weight / n_visits > 30.0 * size;
  const bool needs_search = n_visits > 1 && !is_ample;
  Vector weights = sample.weights;
  for (size_t slot = 0; slot < weights.size(); ++slot) {
    weights[slot] /= needs_search ? visits[slot] : n_visits;
  }
  ClassObjective objective(problem, std::move(weights), job);
  Solver solver(objective, penalty, problem.null_model(), job);
  learn_penalty(variances, solver, penalty, is_ample ? 1 : 2, job);
  if (needs_search) return fit_path(problem, penalty, {}, job, kTolerance);

  Solution solution;
  solution.fit.alpha = n_visits;
  solution.fit.convergence = solver.solve(1, kTolerance);
  solution.fit.n_steps = solver.n_steps();
  solution.coefficients = solver.coefficients();
  centre_classes(penalty, solution);
  return solution;
}

}  // namespace
}  // namespace linear

PenalisedFit fit_additive(MatrixView<const double> rows, std::span<const std::int32_t> n_levels,
                          const Outcomes& outcomes, const Execution& execution) {
  using namespace linear;
  require(n_levels.size() == rows.n_columns && all_below(n_levels, rows.n_rows + 1024),
          "each column must have a number of levels, from 0 to about the number of rows");
  Job job(execution);
  const Sample sample(rows.n_rows, outcomes);
  const std::vector<Term> terms = make_terms(rows, n_levels, sample, job);
  size_t n_columns = 1;
  for (const Term& term : terms) n_columns += term.n_columns();
  const auto fill = [&](size_t block, double* out, size_t stride) {
    fill_terms(rows, sample.slots, terms, block, out, stride);
  };
  const Design design(sample.slots, n_columns, fill, job, std::max(kAlwaysKept, 4 * rows.size()));
  Solution solution =
      fit(Problem(design, sample, job), Variances(components_of(terms), sample.n_scores()), job);
  solution.fit.curves = tabulate(terms, solution.coefficients, sample.n_scores());
  return std::move(solution.fit);
}

}  // namespace medfast
