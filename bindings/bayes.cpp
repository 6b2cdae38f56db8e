#include "medfast/bayes.hpp"

#include "binding.hpp"

namespace medfast::bindings {
namespace {

using Indices = Array<std::int32_t>;

// Each fit adds its rows to `summary`, in place.
auto gaussians(const Array<double>& rows, const Indices& labels, std::size_t n_classes,
               const Array<double>& weights, Array<double> summary, std::optional<int> n_threads) {
  const std::vector shape{n_classes, matrix(rows).n_columns};
  Array<double> means(shape), variances(shape);
  const auto means_out = mutable_matrix(means), variances_out = mutable_matrix(variances);
  const BayesBatch batch{view(weights), mutable_view(summary)};
  run_native(n_threads, [&](const Execution& execution) {
    fit_gaussians(matrix(rows), view(labels), means_out, variances_out, execution, batch);
  });
  return std::pair(means, variances);
}

Array<double> categories(const Array<double>& rows, const Indices& labels, std::size_t n_classes,
                         const Indices& columns, const Indices& n_categories, double alpha,
                         const Array<double>& weights, Array<double> summary,
                         std::optional<int> n_threads) {
  const BayesBatch batch{view(weights), mutable_view(summary)};
  return to_array(run_native(n_threads, [&](const Execution& execution) {
    return fit_category_log_probabilities(matrix(rows), view(labels), n_classes, view(columns),
                                          view(n_categories), alpha, execution, batch);
  }));
}

Array<double> kernels(const Array<double>& rows, const Indices& labels, std::size_t n_classes,
                      const Indices& columns, std::size_t n_kernels,
                      std::optional<double> min_bandwidth, const Array<double>& weights,
                      Array<double> summary, std::optional<int> n_threads) {
  const BayesBatch batch{view(weights), mutable_view(summary)};
  return to_array(run_native(n_threads, [&](const Execution& execution) {
    return fit_kernel_densities(matrix(rows), view(labels), n_classes, view(columns), n_kernels,
                                min_bandwidth, execution, batch);
  }));
}

// In the order of NaiveBayesModel.
using ModelArrays = std::tuple<Array<double>, Array<double>, Array<double>, Indices, Indices,
                               Array<double>, Indices, Array<double>>;

NaiveBayesModel model_view(const ModelArrays& arrays) {
  const auto& [priors, means, variances, columns, sizes, table, kernel_columns, kernels] = arrays;
  return {view(priors), matrix(means), matrix(variances),    view(columns),
          view(sizes),  view(table),   view(kernel_columns), view(kernels)};
}

Indices classes(const ModelArrays& arrays, const Array<double>& rows,
                std::optional<int> n_threads) {
  Indices result(matrix(rows).n_rows);
  run_native(n_threads, [&, out = mutable_view(result)](const Execution& execution) {
    naive_bayes_classes(model_view(arrays), matrix(rows), out, execution);
  });
  return result;
}

Array<double> posteriors(const ModelArrays& arrays, const Array<double>& rows, bool as_logarithms,
                         std::optional<int> n_threads) {
  const NaiveBayesModel model = model_view(arrays);
  Array<double> result({matrix(rows).n_rows, model.priors.size()});
  run_native(n_threads, [&, out = mutable_matrix(result)](const Execution& execution) {
    naive_bayes_posteriors(model, matrix(rows), as_logarithms, out, execution);
  });
  return result;
}

const Binding binding([](py::module_& module) {
  module.def("bayes_fit_gaussians", gaussians, "rows"_a, "labels"_a, "n_classes"_a, "weights"_a,
             "summary"_a.noconvert(), "n_threads"_a);
  module.def("bayes_fit_categories", categories, "rows"_a, "labels"_a, "n_classes"_a, "columns"_a,
             "n_categories"_a, "alpha"_a, "weights"_a, "summary"_a.noconvert(), "n_threads"_a);
  module.def("bayes_fit_kernels", kernels, "rows"_a, "labels"_a, "n_classes"_a, "columns"_a,
             "n_kernels"_a, "min_bandwidth"_a, "weights"_a, "summary"_a.noconvert(), "n_threads"_a);
  module.def("bayes_classes", classes, "model"_a, "rows"_a, "n_threads"_a);
  module.def("bayes_posteriors", posteriors, "model"_a, "rows"_a, "as_logarithms"_a, "n_threads"_a);
});

}  // namespace
}  // namespace medfast::bindings
