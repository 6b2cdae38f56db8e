#include "medfast/network.hpp"

#include <pybind11/native_enum.h>

#include "binding.hpp"

namespace medfast::bindings {
namespace {

using Sizes = std::vector<std::size_t>;
using Arrays = std::vector<Array<double>>;
// The rest of a NetworkDesign, in its order.
using Neurons = std::tuple<Activation, NetworkLoss, Array<std::int32_t>, Array<double>,
                           Array<double>, Array<double>>;

NetworkDesign make_design(const Sizes& hidden_sizes, std::size_t n_classes,
                          const Neurons& neurons) {
  const auto& [activation, loss, n_knots, knots, centers, scales] = neurons;
  return {hidden_sizes,  n_classes,   activation,    loss,
          view(n_knots), view(knots), view(centers), view(scales)};
}

Array<double> hand_over(std::vector<double>& values) {
  auto owned = std::make_unique<std::vector<double>>(std::move(values));
  const std::span<double> kept(*owned);
  return Array<double>(std::ssize(kept), kept.data(), owner_of(std::move(owned)));
}

py::tuple train(const Array<double>& rows, const Array<std::int32_t>& labels,
                const Sizes& hidden_sizes, std::size_t n_classes, const Neurons& neurons,
                NetworkTraining training, const Array<double>& class_weights,
                const Array<double>& row_weights, const Array<double>& start,
                const std::optional<Array<double>>& solver_state, std::optional<int> n_threads) {
  const NetworkDesign design = make_design(hidden_sizes, n_classes, neurons);
  training.class_weights = view(class_weights);
  training.row_weights = view(row_weights);
  training.start = view(start);
  if (solver_state) training.solver_state = view(*solver_state);
  const auto table = matrix(rows);
  TrainedNetworks trained = run_native(n_threads, [&](const Execution& execution) {
    return train_networks(table, view(labels), design, training, execution);
  });
  py::list weights, biases, histories;
  for (auto& layer : trained.layers) {
    weights.append(hand_over(layer.weights));
    biases.append(to_array(layer.biases));
  }
  for (const auto& history : trained.histories) {
    histories.append(py::make_tuple(history.losses, history.validation_losses, history.converged));
  }
  return py::make_tuple(weights, biases, histories, to_array(trained.solver_state));
}

auto gradient(const Array<double>& rows, const Array<std::int32_t>& labels,
              const Sizes& hidden_sizes, std::size_t n_classes, const Neurons& neurons,
              const Array<double>& class_weights, const Array<double>& row_weights,
              const Array<double>& parameters, std::optional<int> n_threads) {
  const NetworkDesign design = make_design(hidden_sizes, n_classes, neurons);
  NetworkTraining training;
  training.class_weights = view(class_weights);
  training.row_weights = view(row_weights);
  training.start = view(parameters);
  const auto table = matrix(rows);
  Array<double> result(parameters.size());
  const double loss =
      run_native(n_threads, [&, out = mutable_view(result)](const Execution& execution) {
        return network_gradient(table, view(labels), design, training, out, execution);
      });
  return std::pair(loss, result);
}

Array<double> outputs(const Array<double>& rows, const Sizes& hidden_sizes, std::size_t n_classes,
                      const Neurons& neurons, const Arrays& weights, const Arrays& biases,
                      std::optional<int> n_threads) {
  const NetworkDesign design = make_design(hidden_sizes, n_classes, neurons);
  if (weights.size() != biases.size()) throw py::value_error("a layer needs weights and biases");
  std::vector<NetworkLayer<std::span<const double>>> layers;
  for (std::size_t index = 0; index < weights.size(); ++index) {
    layers.push_back({view(weights[index]), view(biases[index])});
  }
  const auto table = matrix(rows);
  Array<double> result({table.n_rows, n_classes});
  const auto out = mutable_matrix(result);
  run_native(n_threads, [&](const Execution& execution) {
    network_outputs(table, design, layers, out, execution);
  });
  return result;
}

const Binding binding([](py::module_& module) {
  py::native_enum<Activation>(module, "NetworkActivation", "enum.Enum")
      .value("logistic", Activation::logistic)
      .value("tanh", Activation::tanh)
      .value("relu", Activation::relu)
      .value("rough", Activation::rough)
      .finalize();
  py::native_enum<NetworkLoss>(module, "NetworkLoss", "enum.Enum")
      .value("cross_entropy", NetworkLoss::cross_entropy)
      .value("binary_cross_entropy", NetworkLoss::binary_cross_entropy)
      .value("squared_error", NetworkLoss::squared_error)
      .finalize();
  py::native_enum<NetworkSolver>(module, "NetworkSolver", "enum.Enum")
      .value("sgd", NetworkSolver::sgd)
      .value("adam", NetworkSolver::adam)
      .finalize();
  py::class_<NetworkTraining>(module, "NetworkTraining")
      .def(py::init<>())
      .def_readwrite("n_nets", &NetworkTraining::n_nets)
      .def_readwrite("n_complement_nets", &NetworkTraining::n_complement_nets)
      .def_readwrite("solver", &NetworkTraining::solver)
      .def_readwrite("batch_size", &NetworkTraining::batch_size)
      .def_readwrite("max_epochs", &NetworkTraining::max_epochs)
      .def_readwrite("learning_rate", &NetworkTraining::learning_rate)
      .def_readwrite("falling_rate", &NetworkTraining::falling_rate)
      .def_readwrite("momentum", &NetworkTraining::momentum)
      .def_readwrite("beta_1", &NetworkTraining::beta_1)
      .def_readwrite("beta_2", &NetworkTraining::beta_2)
      .def_readwrite("epsilon", &NetworkTraining::epsilon)
      .def_readwrite("l2", &NetworkTraining::l2)
      .def_readwrite("l1", &NetworkTraining::l1)
      .def_readwrite("dropout", &NetworkTraining::dropout)
      .def_readwrite("shuffle", &NetworkTraining::shuffle)
      .def_readwrite("tolerance", &NetworkTraining::tolerance)
      .def_readwrite("patience", &NetworkTraining::patience)
      .def_readwrite("validation_fraction", &NetworkTraining::validation_fraction)
      .def_readwrite("seed", &NetworkTraining::seed);
  module.def("network_train", train, "rows"_a, "labels"_a, "hidden_sizes"_a, "n_classes"_a,
             "neurons"_a, "training"_a, "class_weights"_a, "row_weights"_a, "start"_a,
             "solver_state"_a, "n_threads"_a);
  module.def("network_gradient", gradient, "rows"_a, "labels"_a, "hidden_sizes"_a, "n_classes"_a,
             "neurons"_a, "class_weights"_a, "row_weights"_a, "parameters"_a, "n_threads"_a);
  module.def("network_outputs", outputs, "rows"_a, "hidden_sizes"_a, "n_classes"_a, "neurons"_a,
             "weights"_a, "biases"_a, "n_threads"_a);
});

}  // namespace
}  // namespace medfast::bindings
