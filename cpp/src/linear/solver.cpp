#include "linear/solver.hpp"

#include <cmath>
#include <numeric>
#include <utility>

namespace medfast::linear {
namespace {

constexpr size_t kMostSteps = 5000;
// A step must gain this share of what its slope promised. The usual 1e-4 would let it leap so far
// along a direction with no optimum that nothing is left there to notice.
constexpr double kSufficientShare = 0.25;
// Only rounding error could accept a step that has shrunk further, and so again for the next.
constexpr int kMostHalvings = 30;
// Up to this many columns, screening saves less than it costs.
constexpr size_t kFewColumns = 48;
// A column is worked on once its pull is expected to reach this share of alpha.
constexpr double kMargin = 0.95;
// A Hessian that costs fewer gradients than this is bought at once.
constexpr double kCheapHessian = 12;
// Below this share of the total weight, a gain that stops shrinking is rounding error.
constexpr double kNoise = 1e-15;

Columns all_columns(size_t count) {
  Columns columns(count);
  std::iota(columns.begin(), columns.end(), size_t{0});
  return columns;
}

// From scores x all columns to scores x these columns.
Vector restricted(const Vector& whole, const Columns& columns, size_t n_columns) {
  Vector part;
  part.reserve(whole.size() / n_columns * columns.size());
  for (size_t first = 0; first < whole.size(); first += n_columns) {
    for (const size_t column : columns) part.push_back(whole[first + column]);
  }
  return part;
}

double largest_size(const Vector& values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

// Where classes are separated, the loss runs out while each step still moves some scores by about
// 1. For a standardised column that marks one row in a million, that is a step of 1e-3.
bool is_drift(double gain_per_row, double step) {
  return step > 5e-4 && gain_per_row < std::min(1e-9, 1e-6 * step * step);
}

}  // namespace

Solver::Solver(Objective& objective, const Penalty& penalty, const Vector& start, Job& job)
    : objective_(objective),
      penalty_(penalty),
      n_scores_(objective.n_scores()),
      n_columns_(objective.n_columns()),
      is_smooth_(penalty.is_smooth()),
      whole_gradient_(start.size()),
      newton_(job) {
  for (const double factor : penalty.lasso) inverse_lasso_.push_back(factor > 0 ? 1 / factor : 0);
  Columns columns = all_columns(n_columns_);
  std::erase_if(columns, [&](size_t column) {
    bool is_idle = is_screened() && penalty_.lasso[column] > 0;
    for (size_t k = 0; k < n_scores_; ++k) is_idle &= start[k * n_columns_ + column] == 0;
    return is_idle;
  });
  value_ = objective_.evaluate(columns, restricted(start, columns, n_columns_), whole_gradient_);
  work_on(std::move(columns), start);
}

bool Solver::is_screened() const { return !is_smooth_ && n_columns_ > kFewColumns; }

void Solver::work_on(Columns columns, const Vector& coefficients) {
  columns_ = std::move(columns);
  at_.point = restricted(coefficients, columns_, n_columns_);
  at_.gradient = restricted(whole_gradient_, columns_, n_columns_);
  limited_memory_.reset(restricted(objective_.typical_curvatures(), columns_, n_columns_));
  has_hessian_ = false;
}

Vector Solver::coefficients() const {
  Vector whole(n_scores_ * n_columns_);
  for (size_t k = 0, place = 0; k < n_scores_; ++k) {
    for (const size_t column : columns_) whole[k * n_columns_ + column] = at_.point[place++];
  }
  return whole;
}

// For each column, the alpha below which it would leave zero.
Vector Solver::pulls() const {
  const Vector& gradient = is_screened() ? whole_gradient_ : at_.gradient;
  Vector pulls(n_columns_);
  for (size_t first = 0; first < gradient.size(); first += n_columns_) {
    for (size_t j = 0; j < n_columns_; ++j) {
      pulls[j] = std::max(pulls[j], std::abs(gradient[first + j]));
    }
  }
  for (size_t j = 0; j < n_columns_; ++j) {
    pulls[j] *= inverse_lasso_[j];
  }
  return pulls;
}

double Solver::entry_alpha() const { return std::ranges::max(pulls()); }

// Extrapolates each pull to this alpha, from the ends of the last two solves.
Vector Solver::expected_pulls(double alpha) {
  const Vector earlier = std::exchange(earlier_pulls_, pulls());
  const double earlier_alpha = std::exchange(earlier_alpha_, last_alpha_);
  Vector expected = earlier_pulls_;
  if (earlier_alpha == 0 || earlier_alpha == last_alpha_) return expected;
  const double reach = std::clamp((alpha - last_alpha_) / (last_alpha_ - earlier_alpha), -1.0, 1.0);
  for (size_t j = 0; j < n_columns_; ++j) expected[j] += reach * (expected[j] - earlier[j]);
  return expected;
}

// Adds the columns that pull hardest. Returns whether any that was left out should not be zero.
bool Solver::choose_columns(double alpha, bool keep_all) {
  const Vector pull = keep_all ? pulls() : expected_pulls(alpha);
  std::vector<char> is_chosen(n_columns_);
  size_t n_kept = 0;
  for (size_t place = 0; place < columns_.size(); ++place) {
    bool is_kept = keep_all || penalty_.lasso[columns_[place]] == 0;
    for (size_t k = 0; k < n_scores_; ++k) is_kept |= at_.point[k * columns_.size() + place] != 0;
    n_kept += is_chosen[columns_[place]] = is_kept;
  }
  Columns candidates;
  bool is_violated = false;
  for (size_t j = 0; j < n_columns_; ++j) {
    if (is_chosen[j] || pull[j] <= kMargin * alpha) continue;
    candidates.push_back(j);
    is_violated |= pull[j] > alpha * (1 + 1e-9);
  }
  if (keep_all && !is_violated) return false;

  const size_t n_added = std::min(candidates.size(), kFewColumns + n_kept / 2);
  std::ranges::nth_element(candidates, candidates.begin() + n_added, {},
                           [&](size_t j) { return std::pair(-pull[j], j); });
  for (size_t place = 0; place < n_added; ++place) is_chosen[candidates[place]] = true;
  Columns columns;
  for (size_t j = 0; j < n_columns_; ++j) {
    if (is_chosen[j]) columns.push_back(j);
  }
  if (columns != columns_) work_on(std::move(columns), coefficients());
  return is_violated;
}

void Solver::set_penalty(double alpha) {
  // Far above any curvature, and far from overflow.
  constexpr double kInfinite = 1e200;
  at_.ridge.clear();
  at_.lasso.clear();
  for (size_t k = 0; k < n_scores_; ++k) {
    for (const size_t column : columns_) {
      at_.ridge.push_back(std::min(alpha * penalty_.ridge[column], kInfinite));
      at_.lasso.push_back(std::min(alpha * penalty_.lasso[column], kInfinite));
    }
  }
}

Convergence Solver::solve(double alpha, double tolerance) {
  const size_t steps_before = n_steps_;
  solve_unchecked(alpha, tolerance);
  if (!is_screened()) return convergence_;
  if (n_steps_ > steps_before) objective_.evaluate(columns_, at_.point, whole_gradient_);
  return admit_violators(alpha, tolerance);
}

void Solver::solve_unchecked(double alpha, double tolerance) {
  if (is_screened()) choose_columns(alpha, false);
  set_penalty(alpha);
  convergence_ = minimise(tolerance * objective_.total_weight());
}

Convergence Solver::check(double alpha, double tolerance, std::span<const double> whole_gradient) {
  std::ranges::copy(whole_gradient, whole_gradient_.begin());
  return admit_violators(alpha, tolerance);
}

Convergence Solver::admit_violators(double alpha, double tolerance) {
  last_alpha_ = alpha;
  while (choose_columns(alpha, true)) {
    set_penalty(alpha);
    convergence_ = resumed(convergence_, minimise(tolerance * objective_.total_weight()));
    objective_.evaluate(columns_, at_.point, whole_gradient_);
  }
  return convergence_;
}

const SquareMatrix& Solver::exact_hessian() {
  if (!has_hessian_ || hessian_age_ > 0)
    objective_.hessian(columns_, at_.point, newton_.replace_hessian());
  has_hessian_ = true;
  hessian_age_ = 0;
  return newton_.hessian();
}

// What a Hessian and a few factorisations cost, in gradients.
double Solver::hessian_price() const {
  const double factorisation = std::pow(at_.point.size(), 3) / 3;
  return (objective_.hessian_cost(columns_.size()) + 3 * factorisation) /
         objective_.gradient_cost(columns_.size());
}

// Sets the target, and returns the fall in the penalised loss that its slope promises.
double Solver::propose(double tolerance) {
  if (has_hessian_) {
    newton_.propose(at_, is_smooth_, tolerance, target_);
  } else {
    limited_memory_.propose(at_, target_);
  }
  step_.resize(target_.size());
  double decrement = 0;
  for (size_t j = 0; j < target_.size(); ++j) {
    step_[j] = target_[j] - at_.point[j];
    decrement -= (at_.gradient[j] + at_.ridge[j] * at_.point[j]) * step_[j] +
                 at_.lasso[j] * (std::abs(target_[j]) - std::abs(at_.point[j]));
  }
  return decrement;
}

bool Solver::search_line(double decrement) {
  const double before = value_.loss + at_.penalty_at(at_.point);
  const double rounding = 1e-13 * std::abs(before) + kNoise * objective_.total_weight();
  trial_gradient_.resize(step_.size());
  // Where probabilities have rounded to 0 or 1, the curvature is gone and the step is absurd.
  const double reach = 1000 * (1 + largest_size(at_.point)) / largest_size(step_);
  if (reach < 1) {
    decrement *= reach;
    for (size_t j = 0; j < step_.size(); ++j) target_[j] = at_.point[j] + (step_[j] *= reach);
  }
  for (int halvings = 0; halvings < kMostHalvings; ++halvings, decrement /= 2) {
    const Objective::Value value = objective_.evaluate(columns_, target_, trial_gradient_);
    if (value.loss + at_.penalty_at(target_) <= before - kSufficientShare * decrement + rounding) {
      value_ = value;
      at_.point.swap(target_);
      at_.gradient.swap(trial_gradient_);
      Vector& change = trial_gradient_;
      for (size_t j = 0; j < change.size(); ++j) change[j] = at_.gradient[j] - change[j];
      has_hessian_ ? newton_.learn(step_, change) : limited_memory_.learn(step_, change);
      ++n_steps_, ++hessian_age_;
      return true;
    }
    for (size_t j = 0; j < step_.size(); ++j) target_[j] = at_.point[j] + (step_[j] /= 2);
  }
  return false;
}

Convergence Solver::minimise(double tolerance) {
  const bool can_use_newton = at_.point.size() <= kMostNewtonSize;
  const double price = hessian_price(), weight = objective_.total_weight();
  // Under a lasso each step may factor the Hessian, so fewer steps pay for a new one.
  const double step_cost = objective_.gradient_cost(columns_.size()) +
                           (is_smooth_ ? 0 : std::pow(at_.point.size(), 3) / 6);
  const double refresh_age = objective_.hessian_cost(columns_.size()) / step_cost / 2;
  size_t n_unpenalised = 0;
  for (size_t j = 0; j < at_.point.size(); ++j) n_unpenalised += at_.ridge[j] + at_.lasso[j] == 0;
  double last = INFINITY, least = INFINITY;
  size_t n_drifts = 0, n_stalls = 0;
  for (size_t step = 0; step < kMostSteps; ++step) {
    prefers_newton_ |= step > price;
    if (can_use_newton && !has_hessian_ && (prefers_newton_ || price < kCheapHessian))
      exact_hessian();
    double decrement = propose(tolerance);
    const bool is_slow = decrement > tolerance && decrement > last / 30;
    if (has_hessian_ && is_slow && (hessian_age_ >= std::max(refresh_age, 2.0) || n_stalls > 0)) {
      exact_hessian();
      decrement = propose(tolerance);
    }
    if (!has_hessian_ && decrement <= 0 && limited_memory_.has_memory()) {
      limited_memory_.forget();  // the orthant's walls turned the step uphill
      decrement = propose(tolerance);
    }

    n_drifts += is_drift(decrement / weight, largest_size(step_));
    n_stalls = decrement < kNoise * weight && decrement >= least ? n_stalls + 1 : 0;
    least = std::min(least, decrement);
    // L-BFGS sees only a part of what is left to gain, and before its first step very little.
    const double seen = limited_memory_.has_memory() ? 0.1 : 1e-6;
    const bool is_done = has_hessian_ ? decrement <= tolerance || n_stalls > 2
                                      : decrement <= seen * tolerance || n_stalls > 20;
    if (is_done || !search_line(decrement)) {
      // Intercepts alone cannot separate.
      if (n_drifts > 5 && n_unpenalised > n_scores_) return Convergence::separated;
      return is_done || decrement < kNoise * weight ? Convergence::converged
                                                    : Convergence::out_of_steps;
    }
    last = decrement;
  }
  return Convergence::out_of_steps;
}

}  // namespace medfast::linear
