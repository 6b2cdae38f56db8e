#include "medfast/categories.hpp"

#include "binding.hpp"

namespace medfast::bindings {
namespace {

std::vector<Array<double>> find(const Array<double>& rows, const Array<std::int32_t>& columns,
                                std::optional<int> n_threads) {
  const auto found = run_native(n_threads, [&](const Execution& execution) {
    return find_categories(matrix(rows), view(columns), execution);
  });
  std::vector<Array<double>> arrays;
  for (const auto& values : found) arrays.push_back(to_array(values));
  return arrays;
}

// Gives back `rows` itself if no value changes.
Array<double> code(const Array<double>& rows, const Array<std::int32_t>& columns,
                   const std::vector<Array<double>>& categories, std::optional<int> n_threads) {
  std::vector<std::span<const double>> views;
  for (const auto& values : categories) views.push_back(view(values));
  const bool is_unchanged = run_native(n_threads, [&](const Execution& execution) {
    return are_coded(matrix(rows), view(columns), views, execution);
  });
  if (is_unchanged) return rows;
  Array<double> coded({matrix(rows).n_rows, matrix(rows).n_columns});
  run_native(n_threads, [&, out = mutable_matrix(coded)](const Execution& execution) {
    code_categories(matrix(rows), view(columns), views, out, execution);
  });
  return coded;
}

const Binding binding([](py::module_& module) {
  module.def("categories_find", find, "rows"_a, "columns"_a, "n_threads"_a);
  module.def("categories_code", code, "rows"_a, "columns"_a, "categories"_a, "n_threads"_a);
});

}  // namespace
}  // namespace medfast::bindings
