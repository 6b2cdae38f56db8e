#include <cstdlib>

#include "binding.hpp"

// For threadpoolctl, which finds and calls a library by its C symbols.
extern "C" PYBIND11_EXPORT int medfast_default_threads() { return medfast::default_threads(); }
extern "C" PYBIND11_EXPORT void medfast_limit_default_threads(int limit) {
  medfast::limit_default_threads(limit);
}

namespace medfast::bindings {

py::object progress_callback() {
  return py::module_::import("medfast.runtime").attr("_callback").attr("get")();
}

PYBIND11_MODULE(_core, module) {
  // A wrong name fails the import. Without one, the choice waits for the first use.
  if (std::getenv("MEDFAST_ISA")) instruction_set();
  module.def("instruction_set", instruction_set);
  module.def("default_threads", default_threads);
  module.def(
      "all_finite",
      [](const Array<double>& array, std::optional<int> n_threads) {
        return run_native(n_threads,
                          [values = view(array)](auto& run) { return all_finite(values, run); });
      },
      "values"_a, "n_threads"_a = 1);
  for (const auto bind : Binding::all()) bind(module);
}

}  // namespace medfast::bindings
