#include "medfast/linear.hpp"

#include <cmath>

#include "linear/algebra.hpp"
#include "table.hpp"

namespace medfast {
namespace {

// Each row's probabilities less its class's indicator, for the classes that have a score.
Matrix residuals_of(const PenalisedFit& fit, Table& table) {
  const std::size_t n_scores = fit.curves.intercepts.size();
  Matrix scores(table.n_rows, n_scores);
  additive_scores(table.view(), fit.view(), scores.view());
  const int first = n_scores == 1;
  for (std::size_t row = 0; row < table.n_rows; ++row) {
    double sum = first;
    for (std::size_t k = 0; k < n_scores; ++k) sum += scores(row, k) = std::exp(scores(row, k));
    for (std::size_t k = 0; k < n_scores; ++k) {
      scores(row, k) = scores(row, k) / sum - (table.labels[row] == static_cast<int>(k) + first);
    }
  }
  return scores;
}

}  // namespace

TEST_CASE("Cholesky's factor solves, and its inverse whitens") {
  constexpr std::size_t kSize = 141;
  Table rows(200, kSize);
  linear::SquareMatrix matrix, inverse;
  matrix.reset(kSize);
  for (std::size_t row = 0; row < 200; ++row) {
    for (std::size_t i = 0; i < kSize; ++i) {
      for (std::size_t j = 0; j < kSize; ++j) matrix[i][j] += rows(row, i) * rows(row, j);
    }
  }
  Job job({});
  linear::Cholesky cholesky(job);
  cholesky.factor(matrix, linear::Vector(kSize));
  cholesky.invert_lower(inverse);
  linear::Vector solution(matrix[137], matrix[137] + kSize), whitened(kSize);
  cholesky.solve(solution);
  for (std::size_t i = 0; i < kSize; ++i) {
    CHECK(solution[i] == doctest::Approx(i == 137));
    whitened[i] = linear::dot({inverse[i], kSize}, {matrix[5], kSize});
  }
  CHECK(linear::dot(whitened, whitened) == doctest::Approx(matrix[5][5]));
}

TEST_CASE("a logistic fit at the chosen penalty meets the conditions of an optimum") {
  const int shapes[][3] = {{803, 7, 2}, {101, 7, 3}, {37, 151, 2}, {151, 71, 31}};
  for (const auto& [n_rows, n_columns, n_classes] : shapes) {
    for (const double l1_ratio : {0.0, 1.0}) {
      Table table(n_rows, n_columns, n_classes, 2);
      std::vector<std::int32_t> patients(n_rows);
      for (int row = 0; row < n_rows; ++row) patients[row] = row * 7 % (n_rows / 3);
      const std::vector<double> alphas = {8, 1, 3};
      const PenalisedFit fit = fit_logistic(
          table.view(), {table.labels, static_cast<std::size_t>(n_classes), {}, {}, patients},
          {{alphas}, l1_ratio, false});
      CHECK(fit.alphas[std::ranges::min_element(fit.deviances) - fit.deviances.begin()] ==
            fit.alpha);
      Matrix residuals = residuals_of(fit, table);
      double breach = 0;
      for (std::size_t place = 0; place < fit.curves.slopes.size(); ++place) {
        const double slope = fit.curves.slopes[place], lasso = fit.alpha * l1_ratio;
        double gradient = (fit.alpha - lasso) * slope;
        for (int row = 0; row < n_rows; ++row) {
          gradient += residuals(row, place / n_columns) * table(row, place % n_columns);
        }
        breach = std::max(breach, slope == 0 ? std::abs(gradient) - lasso
                                             : std::abs(gradient + std::copysign(lasso, slope)));
      }
      CHECK(breach < 1e-6);
    }
  }
}

TEST_CASE("an additive fit finds a bend, a category and a missing value") {
  Table table(1001, 3, 2, 0);
  for (std::size_t row = 0; row < table.n_rows; ++row) {
    table(row, 1) = row % 3;
    if (row % 11 == 0) table(row, 2) = NAN;
    table.labels[row] = std::abs(table(row, 0)) > 1 || row % 3 == 1 || row % 11 == 0;
  }
  const std::vector<std::int32_t> n_levels = {0, 3, 0};
  const PenalisedFit fit = fit_additive(table.view(), n_levels, {table.labels});
  const Matrix residuals = residuals_of(fit, table);
  CHECK(std::ranges::count_if(residuals.values, [](double r) { return std::abs(r) > 0.5; }) < 30);
}

TEST_CASE("Platt's slope and offsets fit the smoothed targets") {
  // Each class has 149 rows, so its target is 150 / 151. The slight ridge takes off a little.
  Table scores(298, 2, 2, 0);
  for (std::size_t row = 0; row < 298; ++row) {
    for (int k = 0; k < 2; ++k) scores(row, k) = 10.0 * (scores.labels[row] == k);
  }
  const std::vector<double> fitted = fit_platt(scores.view(), scores.labels);
  CHECK(10 * fitted[0] == doctest::Approx(std::log(150)).epsilon(1e-4));
  CHECK(fitted[1] == doctest::Approx(fitted[2]));
}

}  // namespace medfast
