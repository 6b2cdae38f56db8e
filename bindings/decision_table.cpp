#include "medfast/decision_table.hpp"

#include "binding.hpp"

namespace medfast::bindings {
namespace {

using Indices = Array<std::int32_t>;

auto fit(const Array<double>& rows, const Indices& labels, std::size_t n_classes,
         const Indices& n_categories, const Array<double>& weights, std::size_t patience,
         std::optional<int> n_threads) {
  const DecisionTable table = run_native(n_threads, [&](const Execution& execution) {
    return fit_decision_table(matrix(rows), view(labels), n_classes, view(n_categories), patience,
                              execution, view(weights));
  });
  std::vector<Array<double>> cuts;
  for (const auto& values : table.cuts) cuts.push_back(to_array(values));
  return std::tuple(to_array(table.columns), cuts, to_array(table.keys),
                    to_array(table.class_counts), to_array(table.class_weights),
                    table.leave_one_out_accuracy);
}

Indices entries(const Indices& columns, const std::vector<Array<double>>& cuts, const Indices& keys,
                const Array<double>& rows, std::optional<int> n_threads) {
  std::vector<std::span<const double>> views;
  for (const auto& values : cuts) views.push_back(view(values));
  Indices found(matrix(rows).n_rows);
  run_native(n_threads, [&, out = mutable_view(found)](const Execution& execution) {
    find_entries(view(columns), views, matrix(keys), matrix(rows), out, execution);
  });
  return found;
}

const Binding binding([](py::module_& module) {
  module.def("decision_table_fit", fit, "rows"_a, "labels"_a, "n_classes"_a, "n_categories"_a,
             "weights"_a, "patience"_a, "n_threads"_a);
  module.def("decision_table_entries", entries, "columns"_a, "cuts"_a, "keys"_a, "rows"_a,
             "n_threads"_a);
});

}  // namespace
}  // namespace medfast::bindings
