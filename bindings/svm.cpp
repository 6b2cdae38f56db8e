#include "medfast/svm.hpp"

#include "binding.hpp"

namespace medfast::bindings {
namespace {

// Python names a member of an enumeration by its index.
template <class Enum>
Enum member(unsigned index, Enum last) {
  if (index > static_cast<unsigned>(last)) throw py::value_error("no such kernel or output");
  return static_cast<Enum>(index);
}

using KernelTuple = std::tuple<unsigned, double, double, unsigned>;

SvmKernel to_kernel(const KernelTuple& kernel) {
  const auto [kind, gamma, coef0, degree] = kernel;
  return {member(kind, SvmKernel::Kind::rbf), gamma, coef0, degree};
}

using ModelTuple = std::tuple<KernelTuple, Array<double>, Array<std::int32_t>, Array<double>,
                              Array<double>, Array<double>>;

SvmModel to_model(const ModelTuple& model) {
  const auto& [kernel, vectors, n_support, coefficients, intercepts, sigmoids] = model;
  return {to_kernel(kernel),    matrix(vectors),  view(n_support),
          matrix(coefficients), view(intercepts), view(sigmoids)};
}

py::dict fit(const Array<double>& rows, const Array<std::int32_t>& labels, std::size_t n_classes,
             const Array<double>& costs, const Array<double>& class_weights,
             const KernelTuple& kernel, double tolerance, std::optional<std::size_t> max_iterations,
             double cache_bytes, bool shrinking, bool probability,
             const std::optional<SwarmOptions>& swarm, std::size_t block_size,
             std::optional<int> n_threads) {
  const SvmOptions options{
      to_kernel(kernel), swarm ? SvmOptions::Solver::swarm : SvmOptions::Solver::smo,
      tolerance,         max_iterations,
      cache_bytes,       shrinking,
      probability,       swarm.value_or(SwarmOptions{}),
      block_size,        view(class_weights)};
  const SvmFit fit = run_native(n_threads, [&](const Execution& execution) {
    return svm_fit(matrix(rows), view(labels), n_classes, view(costs), options, execution);
  });
  return py::dict("support"_a = to_array(fit.support), "n_support"_a = to_array(fit.n_support),
                  "coefficients"_a = to_array(fit.coefficients),
                  "intercepts"_a = to_array(fit.intercepts), "sigmoids"_a = to_array(fit.sigmoids),
                  "n_iterations"_a = to_array(fit.n_iterations), "dual"_a = fit.dual_objective,
                  "primal"_a = fit.primal_objective, "converged"_a = fit.converged);
}

Array<double> predict(const ModelTuple& arrays, const Array<double>& rows, unsigned output_index,
                      std::optional<int> n_threads) {
  const SvmModel model = to_model(arrays);
  const SvmOutput output = member(output_index, SvmOutput::probabilities);
  Array<double> result({matrix(rows).n_rows, output == SvmOutput::decisions
                                                 ? model.intercepts.size()
                                                 : model.n_support.size()});
  const auto out = mutable_matrix(result);
  run_native(n_threads, [&](const Execution& execution) {
    svm_predict(model, matrix(rows), output, out, execution);
  });
  return result;
}

Array<double> directions(const ModelTuple& arrays) {
  const SvmModel model = to_model(arrays);
  return to_array(
      run_native(1, [&](const Execution& execution) { return svm_directions(model, execution); }));
}

const Binding binding([](py::module_& module) {
  module.def("svm_fit", fit, "rows"_a, "labels"_a, "n_classes"_a, "costs"_a, "class_weights"_a,
             "kernel"_a, "tolerance"_a, "max_iterations"_a, "cache_bytes"_a, "shrinking"_a,
             "probability"_a, "swarm"_a, "block_size"_a, "n_threads"_a);
  module.def(
      "svm_scale_gamma",
      [](const Array<double>& rows, const Array<double>& counts) {
        return svm_scale_gamma(matrix(rows), view(counts));
      },
      "rows"_a, "counts"_a);
  module.def("svm_predict", predict, "model"_a, "rows"_a, "output"_a, "n_threads"_a);
  module.def("svm_directions", directions, "model"_a);
});

}  // namespace
}  // namespace medfast::bindings
