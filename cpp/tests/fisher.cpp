#include "medfast/fisher.hpp"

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

}  // namespace medfast
