#include "medfast/tree.hpp"

#include <array>

#include "table.hpp"

namespace medfast {

TEST_CASE("an unpruned tree sends each training row to a pure leaf of its class") {
  Table train(3001, 5, 3, 1);
  for (std::size_t row = 0; row < train.n_rows; ++row) train(row, 4) = static_cast<double>(row % 7);
  train(5, 0) = train(6, 4) = NAN;
  const std::array is_categorical{false, false, false, false, true};
  for (const auto criterion :
       {SplitCriterion::gini, SplitCriterion::entropy, SplitCriterion::gain_ratio}) {
    TreeOptions options;
    options.criterion = criterion;
    const Tree tree = fit_tree(train.view(), train.labels, 3, is_categorical, options);
    std::vector<std::int32_t> leaves(train.n_rows);
    find_leaves(tree.nodes(), train.view(), leaves);
    Matrix counts(train.n_rows, 3);
    for (std::size_t row = 0; row < train.n_rows; ++row)
      std::copy_n(&tree.class_counts[3 * leaves[row]], 3, &counts(row, 0));
    CHECK(train.accuracy(counts) == 1);

    options.confidence = 0.25;
    CHECK(fit_tree(train.view(), train.labels, 3, is_categorical, options).feature.size() <
          tree.feature.size());
  }
}

TEST_CASE("a tree's whole weights are repeated rows, and its leaves keep to their limit") {
  Table train(400, 4, 3, 2);
  std::vector<double> weights, values;
  std::vector<std::int32_t> labels;
  for (std::size_t row = 0; row < train.n_rows; ++row) {
    weights.push_back(1.0 + row % 3);
    for (std::size_t copy = 0; copy <= row % 3; ++copy) {
      values.insert(values.end(), train.view().row(row), train.view().row(row + 1));
      labels.push_back(train.labels[row]);
    }
  }
  const std::array<bool, 4> is_categorical{};
  for (const auto criterion : {SplitCriterion::gini, SplitCriterion::entropy}) {
    TreeOptions options;
    options.criterion = criterion;
    options.max_features = 2;
    options.max_leaves = 6;
    const Tree repeated =
        fit_tree({values.data(), labels.size(), 4}, labels, 3, is_categorical, options);
    options.weights = weights;
    const Tree weighted = fit_tree(train.view(), train.labels, 3, is_categorical, options);
    CHECK(weighted.feature == repeated.feature);
    CHECK(std::ranges::equal(weighted.class_weights, repeated.class_counts));
    CHECK(std::ranges::count(weighted.feature, -1) == 6);
  }
}

}  // namespace medfast
