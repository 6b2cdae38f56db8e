#include "medfast/neighbors.hpp"

#include "table.hpp"

namespace medfast {
namespace {

enum class Kind { normal, discrete, crowded };

void check_against_sorting(std::size_t n_rows, std::size_t n_columns, std::size_t k, double p,
                           Kind kind) {
  Table train(n_rows, n_columns, 3, 1),
      queries(kind == Kind::crowded ? 61 : 13, n_columns, 3, 1, 1);
  for (double& value : train.values) value = kind == Kind::discrete ? std::round(value) : value;
  if (kind == Kind::crowded) {
    for (Table* table : {&train, &queries}) {
      for (std::size_t row = 0; row < table->n_rows; ++row) (*table)(row, 0) += 1e5 * (row % 2);
    }
  }
  queries(0, 0) = train(1, 0) = 1e6;
  Matrix distances(queries.n_rows, k);
  std::vector<std::int64_t> indices(queries.n_rows * k);
  NeighborIndex(train.view(), p)
      .find(queries.view(), distances.view(), {indices.data(), queries.n_rows, k});

  std::vector<std::int64_t> expected;
  for (std::size_t query = 0; query < queries.n_rows; ++query) {
    std::vector<std::pair<double, std::int64_t>> ranking;
    for (std::size_t row = 0; row < n_rows; ++row) {
      double sum = 0;
      for (std::size_t column = 0; column < n_columns; ++column) {
        const double gap = std::abs(train(row, column) - queries(query, column));
        sum = std::isinf(p) ? std::max(sum, gap) : sum + (p == 2 ? gap * gap : std::pow(gap, p));
      }
      ranking.emplace_back(sum, row);
    }
    std::ranges::partial_sort(ranking, ranking.begin() + k);
    for (std::size_t rank = 0; rank < k; ++rank) expected.push_back(ranking[rank].second);
  }
  CHECK(indices == expected);
}

}  // namespace

TEST_CASE("neighbours are those that sorting finds") {
  for (const Kind kind : {Kind::normal, Kind::discrete, Kind::crowded}) {
    for (const double p : {0.5, 1.0, 2.0, 3.0, 20.0, HUGE_VAL}) {
      CAPTURE(p);
      check_against_sorting(3, 1, 3, p, kind);
      check_against_sorting(2001, 3, 21, p, kind);
      check_against_sorting(601, 19, 5, p, kind);
    }
    check_against_sorting(701, 2, 600, 2, kind);
  }
  check_against_sorting(8201, 21, 5, 2, Kind::discrete);
  check_against_sorting(8201, 131, 5, 2, Kind::normal);
}

TEST_CASE("the index refuses NaN, and a k above the rows") {
  Table train(500, 2);
  Matrix distances(500, 501);
  std::vector<std::int64_t> indices(500 * 501);
  CHECK_THROWS_AS(NeighborIndex(train.view(), 2)
                      .find(train.view(), distances.view(), {indices.data(), 500, 501}),
                  std::invalid_argument);
  train(499, 1) = NAN;
  CHECK_THROWS_AS(NeighborIndex(train.view(), 2), std::invalid_argument);
}

}  // namespace medfast
