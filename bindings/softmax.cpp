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

Array<double> linear(const Array<double>& rows, const Array<double>& weights,
                     const Array<double>& biases) {
  Array<double> scores({matrix(rows).n_rows, matrix(weights).n_rows});
  run_native({}, [&, out = mutable_matrix(scores)](const Execution& execution) {
    linear_scores(matrix(rows), matrix(weights), view(biases), out, execution);
  });
  return scores;
}

const Binding binding([](py::module_& module) {
  module.def("softmax", probabilities, "scores"_a, "n_threads"_a = 1);
  module.def("linear_scores", linear, "rows"_a, "weights"_a, "biases"_a);
});

}  // namespace
}  // namespace medfast::bindings
