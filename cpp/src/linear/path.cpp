#include "linear/path.hpp"

#include <cmath>
#include <map>
#include <numbers>

#include "linear/folds.hpp"
#include "linear/row_space.hpp"
#include "linear/trials.hpp"
#include "runtime/check.hpp"

namespace medfast::linear {
namespace {

constexpr int kDecade = 16;

// The grid is origin * 10^(place / kDecade).
struct Grid {
  double origin;
  int lowest, highest, stride;
  // How far to go on without a gain.
  int patience;
  // What one patient weighs, and a gain in the loss that is not worth going on for.
  double unit, slight;
  // The weight of log(alpha / origin)^2 in the choice.
  double prior = 0;

  double alpha(int place) const { return origin * std::pow(10.0, 1.0 * place / kDecade); }
  int place(double alpha) const {
    return static_cast<int>(std::lround(kDecade * std::log10(alpha / origin)));
  }
};

// Tries each alpha once, and remembers the best.
class Search {
 public:
  Search(Trials& trials, Job& job) : trials_(trials), job_(job) {}

  // The left-out loss plus a surcharge.
  double cost_at(double alpha, double surcharge = 0) {
    if (const auto known = losses_.find(alpha); known != losses_.end()) {
      return known->second + surcharge;
    }
    // The path's length is not known, so each trial takes a tenth of what is left.
    job_.advance(0.09 * std::pow(0.9, losses_.size()));
    const double cost = (losses_[alpha] = trials_.loss_at(alpha)) + surcharge;
    // Rounding must not decide between equals: the first stays.
    if (losses_.size() == 1 || cost < least_ - 1e-11 * std::abs(least_)) {
      best_.coefficients = trials_.coefficients();
      best_.fit.alpha = alpha;
      least_ = cost;
    }
    return cost;
  }

  void cover(const Grid& grid) {
    // Upwards is the cheaper way, and if it gains much, the other cannot win.
    const double at_origin = cost_at(grid, 0);
    walk(grid, grid.stride);
    if (least_ > at_origin - grid.unit || grid.prior == 0) walk(grid, -grid.stride);
    for (int stride = grid.stride / 2; stride > 0; stride /= 2) {
      const int centre = grid.place(best_.fit.alpha);
      for (const int next : {centre + stride, centre - stride}) {
        const bool is_open = grid.place(best_.fit.alpha) == centre;
        if (is_open && next >= grid.lowest && next <= grid.highest) cost_at(grid, next);
      }
    }
  }

  Solution best() && {
    const double weight = trials_.scored_weight();
    for (const auto& [alpha, loss] : losses_) {
      best_.fit.alphas.push_back(alpha);
      best_.fit.deviances.push_back(weight > 0 ? 2 * loss / weight : 0);
    }
    return std::move(best_);
  }

 private:
  double cost_at(const Grid& grid, int place) {
    const double distance = std::numbers::ln10 * place / kDecade;
    return cost_at(grid.alpha(place), grid.prior * distance * distance);
  }

  void walk(const Grid& grid, int stride) {
    double least = cost_at(grid, 0);
    int last_gain = 0;
    for (int place = stride; place >= grid.lowest && place <= grid.highest; place += stride) {
      const double cost = cost_at(grid, place);
      if (cost < least - grid.slight) last_gain = place;
      least = std::min(least, cost);
      const int distance = std::abs(place - last_gain);
      const bool is_far_worse = cost > least + 10 * grid.unit && distance >= kDecade / 2;
      if (is_far_worse || distance >= grid.patience) return;
    }
  }

  Trials& trials_;
  Job& job_;
  std::map<double, double, std::greater<>> losses_;
  double least_ = 0;
  Solution best_;
};

// The least alpha at which the lasso keeps every coefficient at zero.
double entry_alpha(const Problem& problem, const Penalty& penalty, Job& job) {
  Fitter null(problem, penalty, problem.sample.weights, problem.null_model(), job);
  null.solver.solve(1e100, kPathTolerance);
  return null.solver.entry_alpha() * (1 + 1e-6);
}

Grid make_grid(const Problem& problem, const Penalty& penalty, bool has_folds, Job& job) {
  const Sample& sample = problem.sample;
  const double unit = dot(sample.weights, sample.patient_weights) / sample.total_weight;
  const double slight = std::max(1e-3 * unit, 1e-6 * sample.total_weight);
  // Unlike units put the columns' penalties so far apart that the loss may lie flat in between.
  const int spread = static_cast<int>(kDecade * std::log10(penalty.unit_ratio));
  double variance = 0;
  for (size_t j = 0; j < penalty.ridge.size(); ++j) {
    if (penalty.ridge[j] > 0) variance += problem.mean_squares[j] / penalty.ridge[j];
  }
  // Here the ridge alone leaves less than a tenth of a degree of freedom.
  const double ridge_top = 10 * sample.total_weight * variance;

  if (penalty.is_smooth()) {
    Grid grid{unit * (variance > 0 ? variance : 1),
              -5 * kDecade - 2 * spread,
              0,
              kDecade / 2,
              kDecade + 2 * spread,
              unit,
              slight,
              spread == 0 ? unit / 2 : 0};
    grid.highest = variance > 0 ? grid.place(ridge_top) : 0;
    return grid;
  }
  double top = entry_alpha(problem, penalty, job);
  if (!(top > 0)) top = unit;
  if (variance > 0) top = std::min(top, ridge_top);
  // One patient's left-out loss jumps as columns come and go, so it needs shorter strides.
  Grid grid{top, 0, 0, has_folds ? 4 : 2, kDecade + 2 * spread, unit, slight};
  const int decades = problem.design.n_columns() > sample.total_weight / unit ? 3 : 5;
  const double bottom = variance > 0 ? std::min(top, unit * variance) : top;
  grid.lowest = grid.place(bottom) - decades * kDecade - 2 * spread;
  return grid;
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
  Search search(trials, job);
  Vector alphas(given.begin(), given.end());
  std::ranges::sort(alphas, std::greater<>());
  for (const double alpha : alphas) search.cost_at(alpha);
  if (alphas.empty()) search.cover(make_grid(problem, penalty, !folds.empty(), job));
  return std::move(search).best();
}

void finish(const Problem& problem, const Penalty& penalty, Solution& solution, double tolerance,
            Job& job) {
  const double alpha = solution.fit.alpha;
  Fitter fitter(problem, penalty, problem.sample.weights, solution.coefficients, job);
  Solver& solver = fitter.solver;
  if (!penalty.is_smooth() && solution.fit.alphas.empty() && alpha > 0) {
    // A short path keeps the working set small, and is quicker than one leap.
    const double top = std::min(solver.entry_alpha(), 1e6 * alpha);
    for (double above = top / 3; above > 2 * alpha; above /= 3) solver.solve(above, 1e-4);
  }
  // A lasso adds no curvature, so the same gain in the loss leaves its coefficients further off.
  if (!penalty.is_smooth()) tolerance /= 1e4;
  solution.fit.convergence = resumed(solution.fit.convergence, solver.solve(alpha, tolerance));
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
                  Job& job, double tolerance) {
  require_finite(search.alphas);
  const double least = search.alphas.empty() ? 1 : std::ranges::min(search.alphas);
  require(least >= 0, "alpha must not be negative");
  std::vector<std::int32_t> folds;
  if (search.alphas.size() != 1) folds = choose_folds(problem, penalty, search, job);
  Solution solution;
  if (least > 0 && RowSpace::is_worthwhile(problem.design, penalty)) {
    const RowSpace space(problem.design, penalty, job);
    const Problem reduced(space.design(), problem.sample, job);
    solution = choose_alpha(reduced, space.penalty(), search.alphas, folds, job);
    finish(reduced, space.penalty(), solution, tolerance, job);
    solution.coefficients = space.expand(solution.coefficients);
  } else {
    solution = choose_alpha(problem, penalty, search.alphas, folds, job);
  }
  finish(problem, penalty, solution, tolerance, job);
  centre_classes(penalty, solution);
  return solution;
}

}  // namespace medfast::linear
