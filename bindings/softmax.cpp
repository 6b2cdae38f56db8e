#include "medfast/softmax.hpp"

#include "binding.hpp"

namespace medfast::bindings {
namespace {

Array<double> probabilities(const Array<double>& scores, std::optional<int> n_threads) {
  Array<double> shares({matrix(scores).n_rows, matrix(scores).n_columns});
  run_native(n_threads, [&, out = mutable_matrix(shares)](const Execution& execution) {
    softmax(matrix(scores), out, execution);
  });
  return shares;
}

const Binding binding([](py::module_& module) {
  module.def("softmax", probabilities, "scores"_a, "n_threads"_a = 1);
});

}  // namespace
}  // namespace medfast::bindings
