#include "svm/probability.hpp"

#include <numeric>

namespace medfast::svm {
namespace {

// A machine with no skill can come out below chance on the folds, and a negative slope would then
// turn its ranking round. This one keeps the ranking and gives nearly the class proportions.
constexpr double kLeastSlope = 1e-3;
// Keeps the coupling's system positive definite.
constexpr double kLeastProbability = 1e-7;

// Solves matrix x = values in place by Cholesky's method, reading the lower triangle.
void solve_positive_definite(double* matrix, std::span<double> values) {
  const std::size_t size = values.size();
  for (std::size_t i = 0; i < size; ++i) {
    double* row = matrix + i * size;
    for (std::size_t j = 0; j <= i; ++j) {
      const double* above = matrix + j * size;
      const double rest = row[j] - std::inner_product(row, row + j, above, 0.0);
      row[j] = j < i ? rest / above[j] : std::sqrt(rest);
    }
    values[i] = (values[i] - std::inner_product(row, row + i, values.begin(), 0.0)) / row[i];
  }
  for (std::size_t i = size; i-- > 0;) {
    values[i] /= matrix[i * size + i];
    for (std::size_t j = 0; j < i; ++j) values[j] -= matrix[i * size + j] * values[i];
  }
}

}  // namespace

Sigmoid fit_sigmoid(std::span<const Variable> variables, std::span<const double> weights,
                    std::span<const double> decisions) {
  const std::size_t n_rows = variables.size();
  const double n_positive = std::ranges::count(variables, 1.0, &Variable::label);
  // Targets short of 0 and 1 keep the slope finite where the classes are apart.
  const double targets[] = {1 / (n_rows - n_positive + 2), (n_positive + 1) / (n_positive + 2)};
  double total = 0, mean_target = 0, mean_decision = 0;
  for (const double weight : weights) total += weight;
  for (std::size_t row = 0; row < n_rows; ++row) {
    mean_target += weights[row] / total * targets[variables[row].label > 0];
    mean_decision += weights[row] / total * decisions[row];
  }

  struct Point {
    Sigmoid sigmoid;
    double loss = 0, gradient[2] = {}, hessian[4] = {1e-12, 0, 0, 1e-12};
  };
  const auto evaluate = [&](const Sigmoid& sigmoid) {
    Point point{sigmoid};
    for (std::size_t row = 0; row < n_rows; ++row) {
      const double weight = weights[row] / total, x = decisions[row] - mean_decision;
      const double target = targets[variables[row].label > 0], z = sigmoid.log_odds(x);
      const double tail = std::exp(-std::abs(z)), p = (z > 0 ? 1 : tail) / (1 + tail);
      const double error = weight * (p - target), spread = weight * p * (1 - p);
      point.loss += weight * (std::max(z, 0.0) + std::log1p(tail) - target * z);
      point.gradient[0] += error * x;
      point.gradient[1] += error;
      point.hessian[0] += spread * x * x;
      point.hessian[2] += spread * x;
      point.hessian[3] += spread;
    }
    return point;
  };

  // Newton's method, with each step halved until it lowers the loss.
  const Sigmoid flat{0, std::log(mean_target / (1 - mean_target))};
  Point best = evaluate(flat);
  for (int iteration = 0; iteration < 100; ++iteration) {
    solve_positive_definite(best.hessian, best.gradient);
    const auto step = [&](double length) {
      return evaluate({best.sigmoid.slope - length * best.gradient[0],
                       best.sigmoid.offset - length * best.gradient[1]});
    };
    Point next = step(1);
    for (double length = 0.5; !(next.loss <= best.loss) && length > 1e-6; length /= 2) {
      next = step(length);
    }
    const double gain = best.loss - next.loss;
    if (gain >= 0) best = next;
    if (!(gain > 1e-10 * best.loss)) break;
  }
  const Sigmoid centred = best.sigmoid.slope > 0 ? best.sigmoid : Sigmoid{kLeastSlope, flat.offset};
  return {centred.slope, centred.log_odds(-mean_decision)};
}

void couple_pairs(std::span<const double> log_odds, std::span<double> probabilities,
                  std::vector<double>& scratch) {
  const std::size_t n_classes = probabilities.size();
  if (n_classes == 2) {
    probabilities[0] = logistic(log_odds[0]);
    probabilities[1] = logistic(-log_odds[0]);
    return;
  }
  // Minimises the sum of (r_ji p_i - r_ij p_j)^2 = p.(Q p) where p sums to 1. The answer is
  // proportional to the solution of (Q + 1) p = 1, and adding the ones makes that regular.
  scratch.assign(n_classes * n_classes, 1);
  const double* pair = log_odds.data();
  for (std::size_t i = 0; i < n_classes; ++i) {
    for (std::size_t j = i + 1; j < n_classes; ++j) {
      const double first = std::clamp(logistic(*pair++), kLeastProbability, 1 - kLeastProbability);
      scratch[i * n_classes + i] += (1 - first) * (1 - first);
      scratch[j * n_classes + j] += first * first;
      scratch[j * n_classes + i] -= first * (1 - first);
    }
  }
  std::ranges::fill(probabilities, 1);
  solve_positive_definite(scratch.data(), probabilities);
  double total = 0;
  for (double& probability : probabilities) total += probability = std::max(probability, 0.0);
  for (double& probability : probabilities) probability /= total;
}

}  // namespace medfast::svm
