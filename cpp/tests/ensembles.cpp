#include "medfast/ensembles.hpp"

#include <array>

#include "table.hpp"

namespace medfast {
namespace {

// Two groups of columns, with missing values and categories.
struct MixedTable : Table {
  explicit MixedTable(std::size_t n_rows) : Table(n_rows, 19, 3, 4) {
    is_categorical[18] = true;
    for (std::size_t row = 0; row < n_rows; ++row) {
      (*this)(row, 18) = row % 11 == 0 ? NAN : static_cast<double>(row % 9);
      if (row % 13 == 0) (*this)(row, 1) = NAN;
    }
  }
  TrainingTable training() { return {view(), labels, 3, is_categorical}; }

  Matrix sums(const TreeEnsemble& trees, std::size_t width) {
    Matrix totals(n_rows, 3);
    sum_leaves(trees.nodes(), trees.roots, {trees.values.data(), trees.feature.size(), width},
               view(), totals.view());
    return totals;
  }

  std::array<bool, 19> is_categorical = {};
};

}  // namespace

TEST_CASE("a forest of full trees on all rows gives each row its own class") {
  MixedTable table(1001);
  for (const auto criterion : {SplitCriterion::gini, SplitCriterion::entropy}) {
    const Forest forest = fit_forest(
        table.training(), {.n_trees = 3, .limits = {.max_features = 5}, .criterion = criterion});
    Matrix sums = table.sums(forest, 3);
    for (std::size_t row = 0; row < table.n_rows; ++row) REQUIRE(sums(row, table.labels[row]) == 3);
  }
}

TEST_CASE("a forest is the same on any number of threads, and right out of bag") {
  MixedTable table(1001);
  const ForestOptions options{.n_trees = 21,
                              .limits = {.min_samples_leaf = 2, .max_features = 3},
                              .n_draws = 1001,
                              .out_of_bag = true};
  const Forest forest = fit_forest(table.training(), options, {1, {}});
  CHECK(fit_forest(table.training(), options, {3, {}}).values == forest.values);
  Matrix sums(table.n_rows, 3);
  sums.values = forest.out_of_bag_sums;
  CHECK(table.accuracy(sums) > 0.97);
}

TEST_CASE("boosting is the same on any number of threads, and its leaves are large enough") {
  for (const std::size_t n_rows : {1001, 30'001}) {
    MixedTable table(n_rows);
    const BoostingOptions options{.n_rounds = 3, .subsample = 0.9, .patience = 5};
    const Boosting model = fit_boosting(table.training(), options, {1, {}});
    CHECK(fit_boosting(table.training(), options, {3, {}}).values == model.values);
    CHECK(std::ranges::min(model.node_weights) >= 20);
    CHECK(model.training_losses.back() < 0.7 * model.training_losses.front());
    Matrix sums = table.sums(model, 1);
    CHECK(table.accuracy(sums) > 0.99);
  }
}

}  // namespace medfast
