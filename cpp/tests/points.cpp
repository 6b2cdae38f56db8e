#include "medfast/points.hpp"

#include <cmath>

#include "points/cutoffs.hpp"
#include "table.hpp"

namespace medfast {

TEST_CASE("a slice offers its roundest number") {
  CHECK(points::roundest_between(57, 63).value == 60);
  CHECK(points::roundest_between(60, 66).value == 65);
  CHECK(points::roundest_between(0, 1).value == 1);
  CHECK(points::roundest_between(-3, 8).value == 0);
  CHECK(points::roundest_between(7.31, 7.38).value == 7.35);
  CHECK(points::roundest_between(-0.34, -0.26).value == -0.3);
  CHECK(points::roundest_between(1, std::nextafter(1, 2)).value == std::nextafter(1, 2));
}

TEST_CASE("a risk score finds the points that made the data") {
  constexpr std::size_t kRows = 20'011;
  Matrix rows(kRows, 5);
  Random random(1);
  std::vector<std::int32_t> labels, truth;
  for (std::size_t row = 0; row < kRows; ++row) {
    rows(row, 0) = std::round(random.uniform(30, 90));
    rows(row, 1) = random.below(3);
    rows(row, 2) = row % 7 == 0 ? NAN : random.normal();
    rows(row, 3) = random.normal();
    rows(row, 4) = 1;
    truth.push_back(2 * (rows(row, 0) >= 65) + (rows(row, 1) == 1) + 3 * !(rows(row, 2) >= 0));
    labels.push_back(random.uniform() < 1 / (1 + std::exp(2 - 0.7 * truth.back())));
  }
  const std::vector<std::int32_t> n_levels = {0, 3, 0, 0, 0};
  const auto [curves, per_point] = fit_points(rows.view(), n_levels, {labels}, {.max_items = 3});
  CHECK(per_point == doctest::Approx(0.7).epsilon(0.03));

  Matrix scores(kRows, 1);
  additive_scores(
      rows.view(),
      {curves.intercepts, {}, curves.starts, curves.knots, curves.values, curves.missing},
      scores.view());
  std::size_t n_exact = 0;
  for (std::size_t row = 0; row < kRows; ++row) {
    n_exact += scores(row, 0) == curves.intercepts[0] + per_point * truth[row];
  }
  CHECK(n_exact == kRows);

  rows(5, 1) = 3;
  CHECK_THROWS_AS(fit_points(rows.view(), n_levels, {labels}), std::invalid_argument);
}

}  // namespace medfast
