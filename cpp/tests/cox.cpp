#include "medfast/cox.hpp"

#include <cmath>
#include <numeric>

#include "loss/cox_loss.hpp"
#include "table.hpp"

namespace medfast {
namespace {

// Tied times, and rows of all three kinds.
struct Cohort : Table {
  explicit Cohort(std::size_t n_rows) : Table(n_rows, 3, 3, 0.5) {
    Random random(1);
    for (std::size_t row = 0; row < n_rows; ++row) {
      times.push_back(
          std::ceil(-9 * std::log(random.uniform(0.01, 1)) / std::exp((*this)(row, 0))));
      uncensored.push_back(1 / (1 + times.back() / 9));
    }
  }

  FollowUp follow_up() const { return {times, labels, uncensored}; }

  std::vector<double> scores(std::span<const double> slopes) {
    std::vector<double> found(n_rows);
    for (std::size_t row = 0; row < n_rows; ++row) {
      found[row] = std::inner_product(slopes.begin(), slopes.end(), &(*this)(row, 0), 0.0);
    }
    return found;
  }

  // Each event in turn, with the tied ones before it partly gone.
  double plain_loss(std::span<const double> slopes) {
    const auto score = scores(slopes);
    double loss = 0;
    for (std::size_t row = 0; row < n_rows; ++row) {
      if (labels[row] != kEvent) continue;
      double at_risk = 0, tied = 0, n_tied = 0, n_before = 0;
      for (std::size_t other = 0; other < n_rows; ++other) {
        const double lingering =
            (labels[other] == kCompeting) * uncensored[row] / uncensored[other];
        at_risk += (times[other] >= times[row] ? 1 : lingering) * std::exp(score[other]);
        if (labels[other] == kEvent && times[other] == times[row]) {
          tied += std::exp(score[other]), ++n_tied, n_before += other < row;
        }
      }
      loss += std::log(at_risk - tied * n_before / n_tied) - score[row];
    }
    return loss;
  }

  std::vector<double> times, uncensored;
};

}  // namespace

TEST_CASE("the Cox loss and its curvature are those of the plain sum") {
  Cohort cohort(101);
  const std::vector<double> slopes{0.5, -0.2, 0.1};
  CoxLoss loss(cohort.follow_up(), order_by_time(cohort.follow_up()));
  const double value = loss.evaluate(cohort.scores(slopes).data());
  CHECK(value == doctest::Approx(cohort.plain_loss(slopes)));

  const auto column = cohort.scores(std::vector{1.0, 0.0, 0.0});
  std::vector<double> expected(cohort.n_rows), means(loss.mean_weights().size()), scratch;
  loss.expected_events(expected.data());
  loss.risk_set_means(column.data(), means.data(), scratch);
  double curvature = 0;
  for (std::size_t i = 0; i < column.size(); ++i) curvature += expected[i] * column[i] * column[i];
  for (std::size_t k = 0; k < means.size(); ++k) {
    curvature -= loss.mean_weights()[k] * means[k] * means[k];
  }
  const double below = cohort.plain_loss(std::vector{0.499, -0.2, 0.1});
  const double above = cohort.plain_loss(std::vector{0.501, -0.2, 0.1});
  CHECK(curvature == doctest::Approx((below + above - 2 * value) / 1e-6));
}

TEST_CASE("a Cox fit is the minimum of the plain loss, and its penalty can be chosen") {
  Cohort cohort(803);
  const double none[] = {0};
  const CoxFit fit = fit_cox(cohort.view(), cohort.follow_up(), {}, {.search = {.alphas = none}});
  const double least = cohort.plain_loss(fit.model.curves.slopes);
  for (std::size_t column = 0; column < cohort.n_columns; ++column) {
    for (const double step : {-1e-4, 1e-4}) {
      auto moved = fit.model.curves.slopes;
      moved[column] += step;
      CHECK(cohort.plain_loss(moved) > least);
    }
  }
  CHECK(std::ranges::is_sorted(fit.baseline.log_cumulative_hazards));
  const CoxFit chosen = fit_cox(cohort.view(), cohort.follow_up());
  CHECK(chosen.model.alpha > 0);
  CHECK(chosen.model.curves.slopes[0] < fit.model.curves.slopes[0]);
}

}  // namespace medfast
