#include "medfast/fisher.hpp"

#include <stdexcept>

#include "table.hpp"

namespace medfast {

TEST_CASE("Fisher's cuts part the classes, and deviations sum to zero in each") {
  Table train(301, 5, 2, 20);
  CHECK(std::abs(fisher_cuts(train.view(), train.labels, 2)[0] - 10) < 2);
  Matrix deviations(301, 5);
  const ClassCentres centres = centre_on_classes(train.view(), train.labels, 2, deviations.view());
  CHECK((centres.means[0] - centres.means[5]) * centres.spans[0] ==
        doctest::Approx(20).epsilon(0.02));
  double sum = 0;
  for (std::size_t row = 0; row < 301; row += 2) sum += deviations(row, 4);
  CHECK(std::abs(sum) < 1e-10);
}

TEST_CASE("a heavy row moves Fisher's cut and its class's centre") {
  const std::vector<double> values{0, 1, 2, 3}, weights{0.5, 0.5, 4.5, 0.5};
  const std::vector<std::int32_t> labels{0, 1, 0, 1};
  const MatrixView<const double> rows{values.data(), 4, 1};
  CHECK(fisher_cuts(rows, labels, 2)[0] == 0.5);
  CHECK(fisher_cuts(rows, labels, 2, {}, weights)[0] == 2.5);
  Matrix deviations(4, 1);
  const ClassCentres centres = centre_on_classes(rows, labels, 2, deviations.view(), {}, weights);
  CHECK(centres.means[0] * centres.spans[0] == doctest::Approx(1.8));
  CHECK_THROWS_AS(fisher_cuts(rows, labels, 2, {}, std::span(weights).first(3)),
                  std::invalid_argument);
}

}  // namespace medfast
