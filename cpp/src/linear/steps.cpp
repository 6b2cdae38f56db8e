#include "linear/steps.hpp"

#include <cmath>

namespace medfast::linear {
namespace {

constexpr size_t kRememberedSteps = 10;
constexpr int kMostRounds = 100;
// Up to this many coefficients, a factorisation costs little more than a few sweeps.
constexpr size_t kSmallSupport = 100;

}  // namespace

double Position::penalty_at(const Vector& other) const {
  double total = 0;
  for (size_t j = 0; j < other.size(); ++j) {
    total += ridge[j] * other[j] * other[j] / 2 + lasso[j] * std::abs(other[j]);
  }
  return total;
}

SquareMatrix& NewtonSteps::replace_hessian() {
  factored_ridge_.clear();
  return hessian_;
}

void NewtonSteps::learn(const Vector& step, const Vector& change) {
  const size_t size = hessian_.size;
  Vector& expected = step_;
  expected.resize(size);
  for (size_t j = 0; j < size; ++j) expected[j] = dot(step, {hessian_[j], size});
  const double seen = dot(step, change), modelled = dot(step, expected);
  // Beyond these bounds the change is rounding error, or the step ran along a flat direction.
  if (!(modelled > 0 && seen > 0.05 * modelled && seen < 20 * modelled)) return;
  for (size_t j = 0; j < size; ++j) {
    add_scaled(change[j] / seen, change, {hessian_[j], size});
    add_scaled(-expected[j] / modelled, expected, {hessian_[j], size});
  }
  if (factored_ridge_.empty()) return;
  Vector whole_change = change;
  for (size_t j = 0; j < size; ++j) whole_change[j] += factored_ridge_[j] * step[j];
  const double curvature = dot(step, whole_change);
  updates_.push_back({step, std::move(whole_change), curvature});
}

// One factorisation serves until the penalty changes. The BFGS updates since are applied around it.
void NewtonSteps::take_ridge_step(const Position& at, Vector& target) {
  if (at.ridge != factored_ridge_) {
    cholesky_.factor(hessian_, at.ridge);
    factored_ridge_ = at.ridge;
    updates_.clear();
  }
  step_.resize(target.size());
  for (size_t j = 0; j < step_.size(); ++j) step_[j] = at.gradient[j] + at.ridge[j] * at.point[j];
  Vector weights(updates_.size());
  for (size_t u = updates_.size(); u-- > 0;) {
    weights[u] = dot(updates_[u].step, step_) / updates_[u].curvature;
    add_scaled(-weights[u], updates_[u].change, step_);
  }
  cholesky_.solve(step_);
  for (size_t u = 0; u < updates_.size(); ++u) {
    const auto& [step, change, curvature] = updates_[u];
    add_scaled(weights[u] - dot(change, step_) / curvature, step, step_);
  }
  add_scaled(-1, step_, target);
}

// While no sign changes, the model is quadratic in the coefficients that are not zero. Goes to its
// minimum, or as far as the first change of sign, and returns the share of the way.
double NewtonSteps::step_within_support(const Position& at, Vector& target) {
  step_.clear();
  for (const size_t j : support_) {
    const double penalty = at.ridge[j] * target[j] + std::copysign(at.lasso[j], target[j]);
    step_.push_back(-model_gradient_[j] - penalty);
  }
  cholesky_.solve(step_);
  const auto share_to_zero = [&](size_t place) {
    const size_t j = support_[place];
    return at.lasso[j] > 0 && target[j] * step_[place] < 0 ? -target[j] / step_[place] : 2;
  };
  double share = 1;
  for (size_t place = 0; place < support_.size(); ++place) {
    share = std::min(share, share_to_zero(place));
  }
  for (size_t place = 0; place < support_.size(); ++place) {
    const size_t j = support_[place];
    const double move = share_to_zero(place) <= share ? -target[j] : share * step_[place];
    target[j] += move;
    add_scaled(move, {hessian_[j], hessian_.stride}, model_gradient_);
  }
  return share;
}

// A coefficient that reaches zero on the way stays there. If a sweep could free it before the
// others had settled, the two would zigzag.
void NewtonSteps::settle_support(const Position& at, Vector& target) {
  const auto is_held = [&](size_t j) { return target[j] == 0 && at.lasso[j] > 0; };
  support_.clear();
  for (size_t j = 0; j < target.size(); ++j) {
    if (!is_held(j)) support_.push_back(j);
  }
  cholesky_.factor(hessian_, at.ridge, support_);
  while (step_within_support(at, target) < 1) {
    if (support_.size() > kSmallSupport) job_.checkpoint();
    for (size_t place = support_.size(); place-- > 0;) {
      if (is_held(support_[place])) cholesky_.remove(place);
    }
    std::erase_if(support_, is_held);
  }
}

// Coordinate descent finds which coefficients are zero, but crawls where columns are correlated.
// So its sweeps alternate with exact steps on the others.
void NewtonSteps::propose(const Position& at, bool is_smooth, double tolerance, Vector& target) {
  const size_t size = hessian_.size;
  target = at.point;
  if (is_smooth) return take_ridge_step(at, target);

  model_gradient_.assign(hessian_.stride, 0.0);
  std::ranges::copy(at.gradient, model_gradient_.begin());
  const PenalisedQuadratic model{size, hessian_.stride, hessian_[0], at.ridge.data(),
                                 at.lasso.data()};
  const auto sweep = [&] {
    return linear_kernels().sweep(model, target.data(), model_gradient_.data());
  };
  double gain = sweep(), total_gain = gain;
  const auto is_negligible = [&](double rest) {
    return rest <= 1e-4 * total_gain + tolerance / 100;
  };
  for (int round = 0; round < kMostRounds; ++round) {
    const auto n_nonzero = static_cast<size_t>(size - std::ranges::count(target, 0.0));
    if (n_nonzero > kSmallSupport) {
      job_.checkpoint();
      for (size_t sweeps = 0; sweeps < n_nonzero / 8; ++sweeps) {
        const double last = gain;
        total_gain += gain = sweep();
        // Gains that go on falling at this rate add up to gain / (1 - rate).
        if (gain == 0 || (gain < last && is_negligible(gain * last / (last - gain)))) return;
      }
    }
    settle_support(at, target);
    total_gain += gain = sweep();
    if (is_negligible(gain)) return;
  }
}

void LimitedMemorySteps::reset(Vector curvatures) {
  curvatures_ = std::move(curvatures);
  history_.clear();
}

void LimitedMemorySteps::learn(const Vector& step, const Vector& change) {
  const double curvature = dot(step, change);
  if (!(curvature > 0)) return;
  double spread = 0;
  for (size_t j = 0; j < step.size(); ++j) {
    if (step[j] != 0 && curvatures_[j] > 0) spread += change[j] * change[j] / curvatures_[j];
  }
  scale_ = spread / curvature;
  Pair pair;
  if (history_.size() == kRememberedSteps) {
    pair = std::move(history_.front());
    history_.pop_front();
  }
  pair.step = step;
  pair.change = change;
  history_.push_back(std::move(pair));
}

// Lists the coefficients that are not held at zero, with the penalised loss's least steep slope.
void LimitedMemorySteps::find_free(const Position& at) {
  free_.clear();
  slope_.clear();
  for (size_t j = 0; j < at.point.size(); ++j) {
    if (at.point[j] == 0 && std::abs(at.gradient[j]) <= at.lasso[j]) continue;
    const double side = at.point[j] != 0 ? at.point[j] : -at.gradient[j];
    free_.push_back(j);
    slope_.push_back(at.gradient[j] + at.ridge[j] * at.point[j] + std::copysign(at.lasso[j], side));
  }
}

void LimitedMemorySteps::propose(const Position& at, Vector& target) {
  find_free(at);
  const size_t size = free_.size();
  Vector direction = slope_;
  for (auto pair = history_.rbegin(); pair != history_.rend(); ++pair) {
    pair->free_step.resize(size);
    pair->free_change.resize(size);
    for (size_t place = 0; place < size; ++place) {
      const size_t j = free_[place];
      pair->free_step[place] = pair->step[j];
      pair->free_change[place] = pair->change[j] + at.ridge[j] * pair->step[j];
    }
    pair->curvature = dot(pair->free_step, pair->free_change);
    if (!(pair->curvature > 0)) continue;
    pair->weight = dot(pair->free_step, direction) / pair->curvature;
    add_scaled(-pair->weight, pair->free_change, direction);
  }
  for (size_t place = 0; place < size; ++place) {
    const double curvature = scale_ * curvatures_[free_[place]] + at.ridge[free_[place]];
    direction[place] = curvature > 0 ? direction[place] / curvature : 0;
  }
  for (const Pair& pair : history_) {
    if (!(pair.curvature > 0)) continue;
    const double correction = pair.weight - dot(pair.free_change, direction) / pair.curvature;
    add_scaled(correction, pair.free_step, direction);
  }

  target = at.point;
  for (size_t place = 0; place < size; ++place) {
    const size_t j = free_[place];
    const double moved = at.point[j] - direction[place];
    const double side = at.point[j] != 0 ? at.point[j] : -slope_[place];
    target[j] = at.lasso[j] > 0 && moved * side < 0 ? 0 : moved;
  }
}

}  // namespace medfast::linear
