#include "medfast/tree.hpp"

#include "binding.hpp"
#include "medfast/tree_shap.hpp"

namespace medfast::bindings {
namespace {

using Indices = Array<std::int32_t>;
// In the order of TreeNodes.
using NodeArrays = std::tuple<Indices, Array<double>, Indices, Indices, Indices, Indices, Indices>;

TreeNodes node_view(const NodeArrays& arrays) {
  return std::apply([](const auto&... array) { return TreeNodes{view(array)...}; }, arrays);
}

auto fit(const Array<double>& rows, const Indices& labels, std::size_t n_classes,
         const Array<bool>& is_categorical, const Array<double>& weights, int criterion,
         std::size_t max_depth, std::size_t min_samples_split, std::size_t min_samples_leaf,
         double min_gain, std::optional<double> confidence, double min_weight_fraction_leaf,
         std::size_t max_features, std::uint64_t seed, std::size_t max_leaves,
         double min_impurity_decrease, double ccp_alpha, std::optional<int> n_threads) {
  const TreeOptions options{static_cast<SplitCriterion>(criterion),
                            max_depth,
                            min_samples_split,
                            min_samples_leaf,
                            min_gain,
                            confidence,
                            view(weights),
                            min_weight_fraction_leaf,
                            max_features,
                            seed,
                            max_leaves,
                            min_impurity_decrease,
                            ccp_alpha};
  const Tree tree = run_native(n_threads, [&](const Execution& execution) {
    return fit_tree(matrix(rows), view(labels), n_classes, view(is_categorical), options,
                    execution);
  });
  const NodeArrays nodes{to_array(tree.feature),      to_array(tree.threshold),
                         to_array(tree.first_child),  to_array(tree.default_child),
                         to_array(tree.branch_start), to_array(tree.branch_category),
                         to_array(tree.branch_child)};
  return std::tuple(nodes, to_array(tree.class_counts), to_array(tree.class_weights),
                    Array<bool>(to_array(tree.default_used)), to_array(tree.column_gains));
}

Indices leaves(const NodeArrays& nodes, const Array<double>& rows, std::optional<int> n_threads) {
  Indices found(matrix(rows).n_rows);
  run_native(n_threads, [&, out = mutable_view(found)](const Execution& execution) {
    find_leaves(node_view(nodes), matrix(rows), out, execution);
  });
  return found;
}

Array<double> sums(const NodeArrays& nodes, const Indices& roots, const Array<double>& values,
                   const Array<double>& rows, std::size_t n_outputs, std::optional<int> n_threads) {
  Array<double> totals({matrix(rows).n_rows, n_outputs});
  run_native(n_threads, [&, out = mutable_matrix(totals)](const Execution& execution) {
    sum_leaves(node_view(nodes), view(roots), matrix(values), matrix(rows), out, execution);
  });
  return totals;
}

auto shap(const NodeArrays& nodes, const Indices& roots, const Array<double>& values,
          const Array<double>& node_weights, const Array<double>& rows, std::size_t n_outputs,
          std::optional<int> n_threads) {
  const auto table = matrix(rows);
  Array<double> expected(n_outputs), contributions({table.n_rows, table.n_columns, n_outputs});
  const MatrixView<double> by_row{contributions.mutable_data(), table.n_rows,
                                  table.n_columns * n_outputs};
  run_native(n_threads, [&, base = mutable_view(expected)](const Execution& execution) {
    tree_shap(node_view(nodes), view(roots), matrix(values), view(node_weights), table, base,
              by_row, execution);
  });
  return std::tuple(expected, contributions);
}

const Binding binding([](py::module_& module) {
  module.def("tree_fit", fit, "rows"_a, "labels"_a, "n_classes"_a, "is_categorical"_a, "weights"_a,
             "criterion"_a, "max_depth"_a, "min_samples_split"_a, "min_samples_leaf"_a,
             "min_gain"_a, "confidence"_a, "min_weight_fraction_leaf"_a, "max_features"_a, "seed"_a,
             "max_leaves"_a, "min_impurity_decrease"_a, "ccp_alpha"_a, "n_threads"_a);
  module.def("tree_leaves", leaves, "nodes"_a, "rows"_a, "n_threads"_a);
  module.def("tree_sums", sums, "nodes"_a, "roots"_a, "values"_a, "rows"_a, "n_outputs"_a,
             "n_threads"_a);
  module.def("tree_shap", shap, "nodes"_a, "roots"_a, "values"_a, "node_weights"_a, "rows"_a,
             "n_outputs"_a, "n_threads"_a);
});

}  // namespace
}  // namespace medfast::bindings
