#include "medfast/swarm.hpp"

#include "binding.hpp"

namespace medfast::bindings {
namespace {

SwarmOptions make_options(std::size_t n_particles, std::size_t max_iterations,
                          std::pair<double, double> inertia, double cognitive, double social,
                          std::optional<double> tolerance, std::size_t patience,
                          std::uint64_t seed) {
  return {n_particles, max_iterations, inertia.first, inertia.second, cognitive,
          social,      tolerance,      patience,      seed,           {},
          {}};
}

// For the objective to keep or change. Made in pieces, between which Ctrl-C gets through.
Array<double> copy_of(MatrixView<const double> positions) {
  constexpr std::size_t kPiece = 1 << 20;
  Array<double> copy({positions.n_rows, positions.n_columns});
  for (std::size_t at = 0; at < positions.size(); at += kPiece) {
    if (at > 0 && PyErr_CheckSignals() != 0) throw py::error_already_set();
    std::copy_n(positions.data + at, std::min(kPiece, positions.size() - at),
                copy.mutable_data() + at);
  }
  return copy;
}

py::tuple minimize(const py::function& objective, const Array<double>& lower,
                   const Array<double>& upper, SwarmOptions options,
                   const std::optional<Array<double>>& start,
                   const std::optional<py::function>& callback) {
  if (start) options.start = view(*start);
  if (callback) {
    options.callback = [&](const SwarmResult& best) {
      py::gil_scoped_acquire gil;
      return (*callback)(to_array(best.position), best.value, best.n_iterations).cast<bool>();
    };
  }
  const SwarmObjective evaluate = [&](MatrixView<const double> positions,
                                      std::span<double> values) {
    py::gil_scoped_acquire gil;
    const Array<double> answer = objective(copy_of(positions));
    if (view(answer).size() != values.size()) {
      throw py::value_error("fun must return one number for each particle");
    }
    std::ranges::copy(view(answer), values.begin());
  };
  const SwarmResult best = run_native(1, [&](const Execution& execution) {
    return minimize_pso(evaluate, view(lower), view(upper), options, execution);
  });
  return py::make_tuple(to_array(best.position), best.value, best.n_iterations,
                        static_cast<int>(best.stop));
}

const Binding binding([](py::module_& module) {
  py::class_<SwarmOptions>(module, "SwarmOptions")
      .def(py::init(&make_options), "n_particles"_a, "max_iterations"_a, "inertia"_a, "cognitive"_a,
           "social"_a, "tolerance"_a, "patience"_a, "seed"_a);
  module.def("swarm_minimize", minimize, "objective"_a, "lower"_a, "upper"_a, "options"_a,
             "start"_a, "callback"_a);
});

}  // namespace
}  // namespace medfast::bindings
