#include "medfast/softmax.hpp"

#include "table.hpp"

namespace medfast {

TEST_CASE("the softmax of linear scores has their differences as its log odds") {
  Table rows(37, 7), weights(5, 7, 3, 1, 1);
  const std::vector<double> biases = {1000, 1001, 1002, 1003, 1004};
  Matrix shares(37, 5);
  linear_scores(rows.view(), weights.view(), biases, shares.view());
  softmax(shares.view(), shares.view());
  for (std::size_t row = 0; row < 37; ++row) {
    double log_odds = 4, total = 0;
    for (std::size_t column = 0; column < 7; ++column) {
      log_odds += rows(row, column) * (weights(4, column) - weights(0, column));
    }
    for (std::size_t label = 0; label < 5; ++label) total += shares(row, label);
    CHECK(std::log(shares(row, 4) / shares(row, 0)) == doctest::Approx(log_odds));
    CHECK(total == doctest::Approx(1));
  }
}

}  // namespace medfast
