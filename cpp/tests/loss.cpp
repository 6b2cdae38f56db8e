#include <cmath>

#include "loss/log_loss.hpp"
#include "table.hpp"

namespace medfast {

TEST_CASE("the log loss and its derivatives are those of the textbook") {
  constexpr std::size_t kRows = 37;
  for (const int n_classes : {2, 5}) {
    for (const bool is_weighted : {false, true}) {
      const LogLoss loss(n_classes);
      Table scores(loss.n_scores(), kRows), rows(kRows, 1, n_classes);
      std::vector<double> weights(kRows, 1);
      for (std::size_t row = 0; is_weighted && row < kRows; ++row) weights[row] = row % 4 * 0.7;
      const ScoredRows scored{kRows, rows.labels.data(), is_weighted ? weights.data() : nullptr,
                              scores.values.data(), kRows};
      Matrix gradients(loss.n_scores(), kRows), hessians(loss.n_scores(), kRows);
      loss.derivatives(scored, gradients.values.data(), hessians.values.data());

      double total = 0;
      for (std::size_t row = 0; row < kRows; ++row) {
        const int first = n_classes == 2;
        double sum = first;
        for (std::size_t k = 0; k < loss.n_scores(); ++k) sum += std::exp(scores(k, row));
        const int own = rows.labels[row] - first;
        total += weights[row] * (std::log(sum) - (own < 0 ? 0 : scores(own, row)));
        for (int k = 0; k < n_classes - first; ++k) {
          const double p = std::exp(scores(k, row)) / sum;
          CHECK(gradients(k, row) == doctest::Approx(weights[row] * (p - (k == own))));
          CHECK(hessians(k, row) == doctest::Approx(weights[row] * p * (1 - p)));
        }
      }
      CHECK(loss.total(scored) == doctest::Approx(total));
    }
  }
}

TEST_CASE("the log loss of huge scores is finite") {
  const std::vector<double> scores = {1e6, -1e6, 0};
  const std::vector<std::int32_t> labels = {0, 0};
  CHECK(LogLoss(2).total({2, labels.data(), nullptr, scores.data()}) == 1e6);
  const std::int32_t label = 1;
  CHECK(LogLoss(3).total({1, &label, nullptr, scores.data(), 1}) == 2e6);
}

}  // namespace medfast
