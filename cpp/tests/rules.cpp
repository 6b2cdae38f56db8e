#include "medfast/decision_table.hpp"
#include "medfast/soft_set.hpp"
#include "table.hpp"

namespace medfast {

TEST_CASE("a soft set's quartiles hold half of their own class and none of a distant one") {
  Table train(402, 3, 2, 20);
  const SoftSet set = fit_soft_set(train.view(), train.labels, 2);
  CHECK(set.low[0] == doctest::Approx(20 - 0.674).epsilon(0.02));
  CHECK(set.memberships[0] == doctest::Approx(0.5).epsilon(0.02));
  CHECK(set.memberships[1] < 0.01);
}

TEST_CASE("a decision table takes the columns that part the classes") {
  Table train(301, 5, 3, 20);
  const DecisionTable table =
      fit_decision_table(train.view(), train.labels, 3, std::vector<std::int32_t>(5));
  CHECK(table.leave_one_out_accuracy == 1);
  CHECK(std::ranges::max(table.columns) < 3);
}

TEST_CASE("a row of weight 2 is two rows, in a soft set and in a decision table") {
  Table train(151, 3, 2, 2), doubled = train;
  std::vector<double> weights(train.n_rows, 1);
  for (std::size_t row = 0; row < train.n_rows; row += 3, ++doubled.n_rows) {
    weights[row] = 2;
    doubled.values.insert(doubled.values.end(), &train(row, 0), &train(row, 0) + 3);
    doubled.labels.push_back(train.labels[row]);
  }
  const SoftSet weighted = fit_soft_set(train.view(), train.labels, 2, {}, weights);
  CHECK(weighted.memberships == fit_soft_set(doubled.view(), doubled.labels, 2).memberships);

  const std::vector<std::int32_t> numeric(3);
  const auto table = fit_decision_table(train.view(), train.labels, 2, numeric, 5, {}, weights);
  const auto repeated = fit_decision_table(doubled.view(), doubled.labels, 2, numeric);
  CHECK(table.cuts == repeated.cuts);
  CHECK(std::ranges::equal(table.class_weights, repeated.class_counts));
}

TEST_CASE("a row finds its choice values and its entry, also with a missing value") {
  const double rows[] = {1, 2, 3, NAN}, low[] = {1}, high[] = {2}, met[] = {5}, failed[] = {7};
  std::vector<double> choices(4);
  choice_values({low, 1, 1}, {high, 1, 1}, {met, 1, 1}, {failed, 1, 1}, {rows, 4, 1},
                {choices.data(), 4, 1});
  CHECK(choices == std::vector<double>{5, 5, 7, 0});

  const double cuts[] = {1.5, 2.5};
  const std::span<const double> cuts_by_column[] = {cuts};
  const std::int32_t columns[] = {0}, keys[] = {-1, 0, 2};
  std::vector<std::int32_t> entries(4);
  find_entries(columns, cuts_by_column, {keys, 3, 1}, {rows, 4, 1}, entries);
  CHECK(entries == std::vector{1, -1, 2, 0});
}

}  // namespace medfast
