#include "medfast/fisher.hpp"

#include "binding.hpp"

namespace medfast::bindings {
namespace {

auto centre(const Array<double>& rows, const Array<std::int32_t>& labels, std::size_t n_classes,
            const Array<double>& weights, std::optional<int> n_threads) {
  Array<double> deviations({matrix(rows).n_rows, matrix(rows).n_columns});
  const ClassCentres centres =
      run_native(n_threads, [&, out = mutable_matrix(deviations)](const Execution& execution) {
        return centre_on_classes(matrix(rows), view(labels), n_classes, out, execution,
                                 view(weights));
      });
  return std::tuple(to_array(centres.spans), to_array(centres.means), deviations);
}

auto cuts(const Array<double>& rows, const Array<std::int32_t>& labels, std::size_t n_classes,
          const Array<double>& weights, std::optional<int> n_threads) {
  return run_native(n_threads, [&](const Execution& execution) {
    return fisher_cuts(matrix(rows), view(labels), n_classes, execution, view(weights));
  });
}

const Binding binding([](py::module_& module) {
  module.def("fisher_centre", centre, "rows"_a, "labels"_a, "n_classes"_a, "weights"_a,
             "n_threads"_a);
  module.def("fisher_cuts", cuts, "rows"_a, "labels"_a, "n_classes"_a, "weights"_a, "n_threads"_a);
});

}  // namespace
}  // namespace medfast::bindings
