#include "points/rounding.hpp"

#include <cmath>

namespace medfast::points {
namespace {

constexpr double kPricePerPoint = 0.25;
// As by Akaike's criterion: a column gets another line only if one does not do as well.
constexpr double kPriceOfFurtherCondition = 1;

class Quadratic {
 public:
  Quadratic(const CellFit& free, std::span<const Condition> conditions)
      : conditions_(conditions),
        size_(free.coefficients.size() - 1),
        hessian_(size_ * size_),
        pulls_(size_) {
    const linear::SquareMatrix& whole = free.hessian;
    for (size_t i = 0; i < size_; ++i) {
      for (size_t j = 0; j < size_; ++j) {
        const double entry = whole[std::min(i, j) + 1][std::max(i, j) + 1];
        hessian_[i * size_ + j] = entry - whole[0][i + 1] / whole[0][0] * whole[0][j + 1];
        pulls_[i] += hessian_[i * size_ + j] * free.coefficients[j + 1];
      }
    }
  }

  struct Optimum {
    double per_point, gain;
  };

  // The gain is over having no points.
  Optimum optimum(std::span<const int> points) const {
    double pull = 0, curvature = kRidge * cross_terms(conditions_, points);
    for (size_t i = 0; i < size_; ++i) {
      pull += points[i] * pulls_[i];
      for (size_t j = 0; j < size_; ++j)
        curvature += points[i] * points[j] * hessian_[i * size_ + j];
    }
    if (!(pull > 0 && curvature > 0)) return {0, 0};
    return {pull / curvature, pull / curvature * pull / 2};
  }

 private:
  std::span<const Condition> conditions_;
  size_t size_;
  Vector hessian_, pulls_;
};

}  // namespace

double price_of(std::span<const Condition> conditions, std::span<const int> points) {
  double price = 0;
  int largest = 1;
  for (size_t j = 0; j < points.size(); ++j) {
    if (points[j] == 0) continue;
    bool is_further = false;
    for (size_t i = 0; i < j; ++i) {
      is_further |= points[i] != 0 && conditions[i].column == conditions[j].column;
    }
    price += conditions[j].price + kPriceOfFurtherCondition * is_further;
    largest = std::max(largest, std::abs(points[j]));
  }
  return price + kPricePerPoint * (largest - 1);
}

Rounding round_to_points(const CellFit& free, std::span<const Condition> conditions,
                         int max_points) {
  const Quadratic quadratic(free, conditions);
  const auto slopes = std::span(free.coefficients).subspan(1);
  std::vector<int> best(slopes.size());
  double most = 0;
  const auto consider = [&](const std::vector<int>& points) {
    const double worth = quadratic.optimum(points).gain - price_of(conditions, points);
    if (!(worth > most * (1 + 1e-9))) return false;
    best = points, most = worth;
    return true;
  };

  // As the scale grows, one coefficient after another rounds to a further point.
  std::vector<int> points = best;
  for (size_t step = 0; step < slopes.size() * max_points; ++step) {
    size_t next = 0;
    double nearest = -1;
    for (size_t j = 0; j < slopes.size(); ++j) {
      const double nearness = std::abs(slopes[j]) / (std::abs(points[j]) + 0.5);
      if (std::abs(points[j]) < max_points && nearness > nearest) next = j, nearest = nearness;
    }
    points[next] += slopes[next] < 0 ? -1 : 1;
    consider(points);
  }
  for (bool has_moved = true; has_moved;) {
    has_moved = false;
    for (size_t j = 0; j < slopes.size(); ++j) {
      for (const int change : {-1, 1}) {
        points = best;
        points[j] += change;
        has_moved |= std::abs(points[j]) <= max_points && consider(points);
      }
    }
  }

  const double per_point = quadratic.optimum(best).per_point;
  double intercept = free.coefficients[0];
  for (size_t j = 0; j < slopes.size(); ++j) {
    intercept += free.hessian[0][j + 1] / free.hessian[0][0] * (slopes[j] - per_point * best[j]);
  }
  return {best, {intercept, per_point}};
}

}  // namespace medfast::points
