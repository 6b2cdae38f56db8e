#include "medfast/ensembles.hpp"

#include "binding.hpp"

namespace medfast::bindings {
namespace {

using Indices = Array<std::int32_t>;
// Rows, labels, the number of classes, is_categorical and weights.
using TableArrays = std::tuple<Array<double>, Indices, std::size_t, Array<bool>, Array<double>>;
// In the order of TreeLimits.
using Limits = std::array<std::optional<std::size_t>, 5>;

TrainingTable table_view(const TableArrays& table) {
  const auto& [rows, labels, n_classes, is_categorical, weights] = table;
  return {matrix(rows), view(labels), n_classes, view(is_categorical), view(weights)};
}

TreeLimits tree_limits(const Limits& limits) {
  return std::apply([](auto... limit) { return TreeLimits{limit.value_or(TreeLimits::kNone)...}; },
                    limits);
}

// A forest can be larger than its table, so it is not copied.
template <class T>
Array<T> moved(std::vector<T>& values) {
  auto owned = std::make_unique<std::vector<T>>(std::move(values));
  const std::span<const T> all = *owned;
  return Array<T>(static_cast<py::ssize_t>(all.size()), all.data(), owner_of(std::move(owned)));
}

auto arrays_of(TreeEnsemble& trees) {
  const std::tuple nodes{moved(trees.feature),      moved(trees.threshold),
                         moved(trees.first_child),  moved(trees.default_child),
                         moved(trees.branch_start), moved(trees.branch_category),
                         moved(trees.branch_child)};
  return std::tuple(nodes, moved(trees.roots), moved(trees.values), moved(trees.node_weights),
                    moved(trees.column_gains));
}

auto forest(const TableArrays& arrays, const Limits& limits, std::size_t n_trees, bool is_entropy,
            std::size_t min_samples_split, double min_weight_fraction_leaf,
            double min_impurity_decrease, std::size_t n_draws, bool balance_classes,
            bool out_of_bag, std::uint64_t seed, std::optional<int> n_threads) {
  const TrainingTable table = table_view(arrays);
  const ForestOptions options{
      .n_trees = n_trees,
      .limits = tree_limits(limits),
      .criterion = is_entropy ? SplitCriterion::entropy : SplitCriterion::gini,
      .min_samples_split = min_samples_split,
      .min_weight_fraction_leaf = min_weight_fraction_leaf,
      .min_impurity_decrease = min_impurity_decrease,
      .n_draws = n_draws,
      .balance_classes = balance_classes,
      .out_of_bag = out_of_bag,
      .seed = seed};
  Forest model = run_native(
      n_threads, [&](const Execution& execution) { return fit_forest(table, options, execution); });
  return std::tuple(arrays_of(model), moved(model.out_of_bag_sums));
}

auto boosting(const TableArrays& arrays, const Limits& limits, std::size_t n_rounds,
              double learning_rate, double l2_regularization, double subsample,
              const Indices& monotone, const Array<bool>& interactions, std::size_t patience,
              double tolerance, const Array<bool>& is_validation, std::uint64_t seed,
              std::optional<int> n_threads) {
  const TrainingTable table = table_view(arrays);
  const BoostingOptions options{.n_rounds = n_rounds,
                                .limits = tree_limits(limits),
                                .learning_rate = learning_rate,
                                .l2_regularization = l2_regularization,
                                .subsample = subsample,
                                .monotone = view(monotone),
                                .interactions = matrix(interactions),
                                .patience = patience,
                                .tolerance = tolerance,
                                .is_validation = view(is_validation),
                                .seed = seed};
  Boosting model = run_native(n_threads, [&](const Execution& execution) {
    return fit_boosting(table, options, execution);
  });
  return std::tuple(arrays_of(model), moved(model.intercepts), moved(model.training_losses),
                    moved(model.validation_losses));
}

const Binding binding([](py::module_& module) {
  module.def("forest_fit", forest, "table"_a, "limits"_a, "n_trees"_a, "is_entropy"_a,
             "min_samples_split"_a, "min_weight_fraction_leaf"_a, "min_impurity_decrease"_a,
             "n_draws"_a, "balance_classes"_a, "out_of_bag"_a, "seed"_a, "n_threads"_a);
  module.def("boosting_fit", boosting, "table"_a, "limits"_a, "n_rounds"_a, "learning_rate"_a,
             "l2_regularization"_a, "subsample"_a, "monotone"_a, "interactions"_a, "patience"_a,
             "tolerance"_a, "is_validation"_a, "seed"_a, "n_threads"_a);
});

}  // namespace
}  // namespace medfast::bindings
