#include "medfast/transform.hpp"

#include <tuple>

#include "binding.hpp"

namespace medfast::bindings {
namespace {

using Codes = Array<std::int32_t>;
using Floats = Array<double>;
using ScalingArrays = std::tuple<Codes, Floats, Floats, Floats, Floats, Floats>;

Floats transform(const Floats& values, const std::optional<Array<std::int64_t>>& rows,
                 const Codes& sources, const std::optional<ScalingArrays>& arrays) {
  std::optional<Scaling> scaling;
  if (arrays) scaling = std::apply([](auto&... array) { return Scaling{view(array)...}; }, *arrays);
  const auto table = matrix(values);
  const auto chosen = rows ? std::optional(view(*rows)) : std::nullopt;
  Floats inputs({chosen ? chosen->size() : table.n_rows, view(sources).size()});
  const auto out = mutable_matrix(inputs);
  run_native(std::nullopt, [&](const Execution& execution) {
    transform_rows(table, chosen, view(sources), scaling, out, execution);
  });
  return inputs;
}

const Binding binding([](py::module_& module) {
  module.def("transform_rows", transform, "values"_a, "rows"_a, "sources"_a, "scaling"_a);
});

}  // namespace
}  // namespace medfast::bindings
