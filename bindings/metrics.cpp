#include "medfast/metrics.hpp"

#include "binding.hpp"

namespace medfast::bindings {
namespace {

using Codes = Array<std::int32_t>;
using Weights = Array<std::uint8_t>;

Codes folds(const Codes& labels, const Codes& groups, int n_folds, std::uint64_t seed) {
  return to_array(run_native(1, [&](const Execution& execution) {
    return assign_folds(view(labels), view(groups), n_folds, seed, execution);
  }));
}

Weights resamples(std::size_t n_patients, std::size_t n_resamples, std::uint64_t seed,
                  std::optional<int> n_threads) {
  Weights weights({n_patients, n_resamples});
  const auto out = mutable_matrix(weights);
  run_native(n_threads, [&](const Execution& execution) { draw_resamples(out, seed, execution); });
  return weights;
}

Array<double> sums(const Array<double>& values, const Weights& weights,
                   std::optional<int> n_threads) {
  Array<double> result({matrix(values).n_rows, matrix(weights).n_columns});
  const auto out = mutable_matrix(result);
  run_native(n_threads, [&](const Execution& execution) {
    resampled_sums(matrix(values), matrix(weights), out, execution);
  });
  return result;
}

Array<double> auc(const Array<double>& scores, const Codes& labels, const Codes& folds,
                  const Codes& patients, const Weights& weights, std::optional<int> n_threads) {
  Array<double> result({matrix(scores).n_columns, matrix(weights).n_columns});
  const auto out = mutable_matrix(result);
  run_native(n_threads, [&](const Execution& execution) {
    resampled_auc(matrix(scores), view(labels), view(folds), view(patients), matrix(weights), out,
                  execution);
  });
  return result;
}

py::tuple pairs(const Array<double>& scores, const Array<double>& times,
                const Array<std::uint8_t>& is_event, const Array<double>& weights,
                const Codes& folds) {
  const auto counts = run_native(1, [&](const Execution& execution) {
    return count_pairs(view(scores), view(times), view(is_event), view(weights), view(folds),
                       execution);
  });
  return py::make_tuple(to_array(counts.concordant), to_array(counts.comparable));
}

const Binding binding([](py::module_& module) {
  module.def("metrics_pairs", pairs, "scores"_a, "times"_a, "is_event"_a, "weights"_a, "folds"_a);
  module.def("metrics_folds", folds, "labels"_a, "groups"_a, "n_folds"_a, "seed"_a);
  module.def("metrics_resamples", resamples, "n_patients"_a, "n_resamples"_a, "seed"_a,
             "n_threads"_a);
  module.def("metrics_sums", sums, "values"_a, "weights"_a, "n_threads"_a);
  module.def("metrics_auc", auc, "scores"_a, "labels"_a, "folds"_a, "patients"_a, "weights"_a,
             "n_threads"_a);
});

}  // namespace
}  // namespace medfast::bindings
