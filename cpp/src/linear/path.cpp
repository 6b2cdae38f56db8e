#include "linear/path.hpp"

#include <cmath>
#include <map>
#include <memory>

#include "linear/folds.hpp"
#include "linear/leave_one_out.hpp"
#include "linear/row_space.hpp"
#include "linear/solver.hpp"
#include "runtime/check.hpp"

namespace medfast::linear {
namespace {

constexpr int kDecade = 16;

std::unique_ptr<Objective> make_objective(const Problem& problem, Vector weights, Job& job) {
  const auto& other = problem.sample.other_objective;
  if (other) return other(problem, std::move(weights), job);
  return std::make_unique<ClassObjective>(problem, std::move(weights), job);
}

struct Fitter {
  Fitter(const Problem& problem, const Penalty& penalty, Vector weights, const Vector& start,
         Job& job)
      : objective(make_objective(problem, std::move(weights), job)),
        solver(*objective, penalty, start, job) {}

  std::unique_ptr<Objective> objective;
  Solver solver;
};

// Scores one alpha after another, and remembers the best.
class Trials {
 public:
  Trials(const Problem& problem, const Penalty& penalty, std::vector<std::int32_t> folds, Job& job)
      : problem_(problem), penalty_(penalty), folds_(std::move(folds)), job_(job) {
    const Sample& sample = problem.sample;
    fitters_.resize(folds_.empty() ? 1 : std::max(std::ranges::max(folds_), 0) + 1);
    for (size_t slot = 0; slot < sample.weights.size(); ++slot) {
      if (folds_.empty() || folds_[slot] >= 0) scored_weight_ += sample.weights[slot];
    }
  }

  // The summed loss of the left-out rows.
  double loss_at(double alpha) {
    if (const auto known = losses_.find(alpha); known != losses_.end()) return known->second;

    // A long table has work for all the threads within each fold.
    const bool is_long = problem_.sample.slots.n_blocks() >= 32;
    const double cost = 1.0 * problem_.sample.slots.size() * problem_.null_curvatures.size();
    job_.parallel_for(fitters_.size(), is_long ? 1 : job_.threads_for(10 * cost * fitters_.size()),
                      [&](size_t fold, int) { solver(fold).solve(alpha, tolerance()); });
    double loss = 0;
    for (const auto& fitter : fitters_) loss += fitter->solver.value().held_out_loss;
    if (folds_.empty()) loss = leave_one_out_loss(problem_, solver(0), job_);
    // Rounding must not decide between equals: the first, and so the stronger penalty, stays.
    if (best_.empty() || loss < best_loss_ * (1 - 1e-11)) {
      best_ = solver(0).coefficients();
      best_alpha_ = alpha;
      best_loss_ = loss;
    }
    // The path's length is not known, so each trial takes a tenth of what is left.
    job_.advance(0.1 * std::pow(0.9, losses_.size()));
    return losses_[alpha] = loss;
  }

  double best_alpha() const { return best_alpha_; }
  double best_loss() const { return best_loss_; }

  Solution best() && {
    Solution solution{std::move(best_), {}};
    solution.fit.alpha = best_alpha_;
    for (const auto& [alpha, loss] : losses_) {
      solution.fit.alphas.push_back(alpha);
      solution.fit.deviances.push_back(scored_weight_ > 0 ? 2 * loss / scored_weight_ : 0);
    }
    return solution;
  }

 private:
  // On a long table too, the fit must be within a small part of a standard error.
  double tolerance() const { return std::min(kPathTolerance, 1e-2 / problem_.sample.total_weight); }

  Solver& solver(size_t fold) {
    if (!fitters_[fold]) {
      Vector weights = problem_.sample.weights;
      for (size_t slot = 0; slot < folds_.size(); ++slot) {
        if (folds_[slot] == static_cast<std::int32_t>(fold)) weights[slot] = 0;
      }
      fitters_[fold] = std::make_unique<Fitter>(problem_, penalty_, std::move(weights),
                                                problem_.null_model(), job_);
    }
    return fitters_[fold]->solver;
  }

  const Problem& problem_;
  const Penalty& penalty_;
  const std::vector<std::int32_t> folds_;
  Job& job_;
  std::vector<std::unique_ptr<Fitter>> fitters_;
  std::map<double, double, std::greater<>> losses_;
  double scored_weight_ = 0, best_alpha_ = 0, best_loss_ = 0;
  Vector best_;
};

// The grid is origin * 10^(place / kDecade).
struct Grid {
  double origin;
  int lowest, highest, stride;
  // How far to go on without a gain. The lasso's deviance is ragged, and needs several strides.
  int patience;
  // What one patient weighs: losses are compared in these units.
  double unit;

  double alpha(int place) const { return origin * std::pow(10.0, 1.0 * place / kDecade); }
};

Grid make_grid(const Problem& problem, const Penalty& penalty, Job& job) {
  const Sample& sample = problem.sample;
  const double unit = dot(sample.weights, sample.patient_weights) / sample.total_weight;
  if (!penalty.is_smooth()) {
    Fitter null(problem, penalty, sample.weights, problem.null_model(), job);
    null.solver.solve(1e100, kPathTolerance);
    const double entry = null.solver.entry_alpha() * (1 + 1e-6);
    // Under an elastic net that is mostly ridge, the path has further to go.
    const double ridge = std::ranges::max(penalty.ridge) / std::ranges::max(penalty.lasso);
    const int depth = static_cast<int>(kDecade * (5 + std::min(std::log10(1 + ridge), 10.0)));
    return {entry > 0 ? entry : unit, -depth, 0, 2, kDecade, unit};
  }
  double variance = 0;
  for (size_t j = 0; j < penalty.ridge.size(); ++j) {
    if (!penalty.is_free(j)) variance += problem.mean_squares[j] / penalty.ridge[j];
  }
  // At the top, the model has less than a tenth of a degree of freedom.
  const int highest = static_cast<int>(kDecade * std::log10(10 * sample.total_weight / unit) + 0.3);
  return {unit * (variance > 0 ? variance : 1), -5 * kDecade, highest, kDecade / 2, kDecade, unit};
}

void walk(const Grid& grid, int stride, Trials& trials) {
  const bool is_ragged = std::abs(stride) < kDecade / 2;
  double least = trials.loss_at(grid.alpha(0));
  int last_gain = 0;
  for (int place = stride; place >= grid.lowest && place <= grid.highest; place += stride) {
    const double loss = trials.loss_at(grid.alpha(place));
    if (loss < least - 1e-3 * grid.unit) last_gain = place;
    least = std::min(least, loss);
    const int distance = std::abs(place - last_gain);
    const bool is_far_worse = loss > least + 10 * grid.unit && (!is_ragged || distance >= 6);
    if (is_far_worse || distance >= grid.patience) return;
  }
}

void search_grid(const Grid& grid, Trials& trials) {
  // Upwards is the cheaper way, and if it gains much, the other cannot win.
  const double at_origin = trials.loss_at(grid.alpha(0));
  walk(grid, grid.stride, trials);
  if (trials.best_loss() > at_origin - grid.unit) walk(grid, -grid.stride, trials);
  for (int stride = grid.stride / 2; stride > 0; stride /= 2) {
    const double centre = trials.best_alpha();
    const auto place = static_cast<int>(std::lround(kDecade * std::log10(centre / grid.origin)));
    for (const int next : {place + stride, place - stride}) {
      const bool is_open = trials.best_alpha() == centre;
      if (is_open && next >= grid.lowest && next <= grid.highest) trials.loss_at(grid.alpha(next));
    }
  }
}

// The chosen alpha, and a start for the final fit.
Solution choose_alpha(const Problem& problem, const Penalty& penalty, std::span<const double> given,
                      const std::vector<std::int32_t>& folds, Job& job) {
  if (given.size() == 1) {
    Solution solution{problem.null_model(), {}};
    solution.fit.alpha = given[0];
    return solution;
  }
  Trials trials(problem, penalty, folds, job);
  Vector alphas(given.begin(), given.end());
  std::ranges::sort(alphas, std::greater<>());
  for (const double alpha : alphas) trials.loss_at(alpha);
  if (alphas.empty()) search_grid(make_grid(problem, penalty, job), trials);
  return std::move(trials).best();
}

void finish(const Problem& problem, const Penalty& penalty, Solution& solution, Job& job) {
  const double alpha = solution.fit.alpha;
  Fitter fitter(problem, penalty, problem.sample.weights, solution.coefficients, job);
  Solver& solver = fitter.solver;
  if (!penalty.is_smooth() && solution.fit.alphas.empty() && alpha > 0) {
    // A short path keeps the working set small, and is quicker than one leap.
    const double top = std::min(solver.entry_alpha(), 1e6 * alpha);
    for (double above = top / 3; above > 2 * alpha; above /= 3) solver.solve(above, 1e-4);
  }
  solution.fit.convergence = solver.solve(alpha, kFinalTolerance);
  solution.fit.n_steps += solver.n_steps();
  solution.coefficients = solver.coefficients();
}

}  // namespace

void centre_classes(const Penalty& penalty, Solution& solution) {
  const size_t n_columns = penalty.ridge.size(),
               n_scores = solution.coefficients.size() / n_columns;
  for (size_t j = 0; n_scores > 1 && j < n_columns; ++j) {
    if (solution.fit.alpha * penalty.lasso[j] > 0) continue;
    double mean = 0;
    for (size_t k = 0; k < n_scores; ++k)
      mean += solution.coefficients[k * n_columns + j] / n_scores;
    for (size_t k = 0; k < n_scores; ++k) solution.coefficients[k * n_columns + j] -= mean;
  }
}

Solution fit_path(const Problem& problem, const Penalty& penalty, const PenaltySearch& search,
                  Job& job) {
  require_finite(search.alphas);
  const double least = search.alphas.empty() ? 1 : std::ranges::min(search.alphas);
  require(least >= 0, "alpha must not be negative");
  std::vector<std::int32_t> folds;
  if (search.alphas.size() != 1) folds = choose_folds(problem, search, job);
  Solution solution;
  if (least > 0 && RowSpace::is_worthwhile(problem.design, penalty)) {
    const RowSpace space(problem.design, penalty, job);
    const Problem reduced(space.design(), problem.sample, job);
    solution = choose_alpha(reduced, space.penalty(), search.alphas, folds, job);
    finish(reduced, space.penalty(), solution, job);
    solution.coefficients = space.expand(solution.coefficients);
  } else {
    solution = choose_alpha(problem, penalty, search.alphas, folds, job);
  }
  finish(problem, penalty, solution, job);
  centre_classes(penalty, solution);
  return solution;
}

}  // namespace medfast::linear
