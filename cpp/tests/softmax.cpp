#include "medfast/softmax.hpp"

#include "table.hpp"

namespace medfast {

TEST_CASE("the softmax of scores has their differences as its log odds") {
  Table scores(37, 5);
  for (double& score : scores.values) score += 1000;
  Matrix shares = scores;
  softmax(shares.view(), shares.view());
  for (std::size_t row = 0; row < 37; ++row) {
    double total = 0;
    for (std::size_t label = 0; label < 5; ++label) total += shares(row, label);
    CHECK(std::log(shares(row, 4) / shares(row, 0)) ==
          doctest::Approx(scores(row, 4) - scores(row, 0)));
    CHECK(total == doctest::Approx(1));
  }
}

}  // namespace medfast
