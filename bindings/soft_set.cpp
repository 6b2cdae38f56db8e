#include "medfast/soft_set.hpp"

#include "binding.hpp"

namespace medfast::bindings {
namespace {

auto fit(const Array<double>& rows, const Array<std::int32_t>& labels, std::size_t n_classes,
         const Array<double>& weights, std::optional<int> n_threads) {
  const SoftSet set = run_native(n_threads, [&](const Execution& execution) {
    return fit_soft_set(matrix(rows), view(labels), n_classes, execution, view(weights));
  });
  return std::tuple(to_array(set.low), to_array(set.high), to_array(set.memberships));
}

ChoiceTable build(const Array<double>& low, const Array<double>& high, const Array<double>& if_met,
                  const Array<double>& if_failed, std::optional<int> n_threads) {
  return run_native(n_threads, [&](const Execution& execution) {
    return ChoiceTable(matrix(low), matrix(high), matrix(if_met), matrix(if_failed), execution);
  });
}

Array<double> look_up(const ChoiceTable& table, const Array<double>& rows,
                      std::optional<int> n_threads) {
  Array<double> values({matrix(rows).n_rows, table.n_classes()});
  run_native(n_threads, [&, out = mutable_matrix(values)](const Execution& execution) {
    table.look_up(matrix(rows), out, execution);
  });
  return values;
}

const Binding binding([](py::module_& module) {
  module.def("soft_set_fit", fit, "rows"_a, "labels"_a, "n_classes"_a, "weights"_a, "n_threads"_a);
  py::class_<ChoiceTable>(module, "ChoiceTable")
      .def(py::init(&build), "low"_a, "high"_a, "if_met"_a, "if_failed"_a, "n_threads"_a)
      .def("look_up", look_up, "rows"_a, "n_threads"_a);
});

}  // namespace
}  // namespace medfast::bindings
