#include "medfast/neighbors.hpp"

#include <numeric>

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
      check_against_sorting(2001, 2, 21, p, kind);
      check_against_sorting(2001, 3, 21, p, kind);
      check_against_sorting(601, 19, 5, p, kind);
    }
    check_against_sorting(701, 1, 600, 2, kind);
    check_against_sorting(701, 3, 600, 2, kind);
  }
  check_against_sorting(8201, 21, 5, 2, Kind::discrete);
  check_against_sorting(8201, 131, 5, 2, Kind::normal);
}

TEST_CASE("cosine and Gower's distances are those of their definitions") {
  constexpr std::size_t kRows = 531, kQueries = 7, kColumns = 5;
  Table train(kRows, kColumns, 3, 1), queries(kQueries, kColumns, 3, 1, 1);
  const auto check_all_rows = [&](const NeighborIndex& index, auto distance_of) {
    Matrix distances(kQueries, kRows);
    std::vector<std::int64_t> indices(kQueries * kRows);
    index.find(queries.view(), distances.view(), {indices.data(), kQueries, kRows});
    double worst = 0;
    for (std::size_t at = 0; at < indices.size(); ++at)
      worst =
          std::max(worst, std::abs(distances.values[at] - distance_of(at / kRows, indices[at])));
    CHECK(worst < 1e-14);
    CHECK(std::ranges::is_sorted(std::span(distances.values).last(kRows)));
  };
  check_all_rows(NeighborIndex(train.view(), CosineDistance{}), [&](auto query, auto row) {
    double dot = 0, query_squares = 0, row_squares = 0;
    for (std::size_t column = 0; column < kColumns; ++column) {
      dot += queries(query, column) * train(row, column);
      query_squares += queries(query, column) * queries(query, column);
      row_squares += train(row, column) * train(row, column);
    }
    return 1 - dot / std::sqrt(query_squares * row_squares);
  });

  // Codes, and then numbers from -1 to 1 of which some are missing.
  for (Table* table : {&train, &queries}) {
    for (double& value : table->values) value = value > 2 ? NAN : std::clamp(value, -1.0, 1.0);
    for (std::size_t row = 0; row < table->n_rows; ++row) (*table)(row, 0) = row % 3;
  }
  const bool is_categorical[kColumns] = {true};
  const NeighborIndex gower(train.view(), GowerDistance{is_categorical});
  check_all_rows(gower, [&](auto query, auto row) {
    double sum = queries(query, 0) != train(row, 0), count = 1;
    for (std::size_t column = 1; column < kColumns; ++column) {
      const double gap = std::abs(queries(query, column) - train(row, column));
      if (!std::isnan(gap)) sum += gap / 2, ++count;
    }
    return sum / count;
  });
}

TEST_CASE("rows vote until they count for k") {
  const double rows[] = {0, 1, 2, 3}, counts[] = {0.5, 0.25, 9, 1};
  const std::int32_t labels[] = {0, 1, 2, 0};
  const std::size_t ks[] = {2};
  std::vector<double> probabilities(3);
  NeighborIndex({rows, 4, 1}, 2)
      .vote({rows, 1, 1}, ks, {.labels = labels, .n_classes = 3, .counts = counts}, probabilities);
  CHECK(probabilities == std::vector{0.25, 0.125, 0.625});
}

TEST_CASE("a query among light rows is searched again") {
  Matrix train(41, 1);
  std::iota(train.values.begin(), train.values.end(), 0.0);
  std::vector<std::int32_t> labels(41, 1);
  std::vector<double> counts(41, 1), probabilities(4);
  std::fill_n(labels.begin(), 24, 0);
  std::fill_n(counts.begin(), 24, 1.0 / 32);
  const double queries[] = {40, 0};
  const std::size_t ks[] = {1};
  NeighborIndex(train.view(), 2)
      .vote({queries, 2, 1}, ks, {.labels = labels, .n_classes = 2, .counts = counts},
            probabilities);
  CHECK(probabilities == std::vector{0.0, 1.0, 0.75, 0.25});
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
