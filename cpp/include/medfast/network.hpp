// Feed-forward networks of ordinary or rough neurons, trained by backpropagation.
//
// Training runs in float32 and prediction in float64.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "medfast/runtime.hpp"

namespace medfast {

// A rough neuron has two weighted sums. With a and b their sigmoids, its output is
// (max(a, b) - min(a, b)) / mean(a, b).
enum class Activation { logistic, tanh, relu, rough };

// The loss also fixes the output neurons, one per class: softmax for the first, else sigmoids.
enum class NetworkLoss { cross_entropy, binary_cross_entropy, squared_error };

enum class NetworkSolver { sgd, adam };

struct NetworkDesign {
  std::vector<std::size_t> hidden_sizes;
  std::size_t n_classes = 2;
  Activation activation = Activation::relu;
  NetworkLoss loss = NetworkLoss::cross_entropy;
  // If not empty, each column's number of knots, and all the knots, rising within a column. The
  // first layer then has weights per knot: a value adds those of the knots on either side of it,
  // interpolated linearly, or those of the end knot that it lies beyond.
  std::span<const std::int32_t> n_knots;
  std::span<const double> knots;
  // If not empty, and there are no knots, a column enters as (value - center) / scale.
  std::span<const double> centers, scales;
};

struct NetworkTraining {
  std::size_t n_nets = 1;
  // So many of the nets, the last ones, learn the complement of the one-hot code word.
  std::size_t n_complement_nets = 0;
  NetworkSolver solver = NetworkSolver::adam;
  std::size_t batch_size = 32;
  std::size_t max_epochs = 100;
  double learning_rate = 0.001;
  // Whether the rate falls linearly, to reach zero after max_epochs.
  bool falling_rate = false;
  double momentum = 0.9;
  // A batch's summed loss gains l2 * w^2 / 2 for every weight, and l1 * |w| for every weight of the
  // first layer.
  double l2 = 0, l1 = 0;
  // The chance that a hidden neuron is silenced for one training row.
  double dropout = 0;
  bool shuffle = true;
  // Training stops once the loss has failed to fall by this much for more than `patience` epochs.
  std::optional<double> tolerance;
  std::size_t patience = 10;
  // The fraction of each class to hold out. If above zero, their loss is the one that is watched,
  // and the weights of the best epoch are kept.
  double validation_fraction = 0;
  // One per class, or empty.
  std::span<const double> class_weights;
  std::uint64_t seed = 0;
  // A positive factor on each row's loss, or empty. A batch's loss is still divided by its rows.
  std::span<const double> row_weights;
  // Adam's rates of forgetting, and what it adds to the root of the mean squared gradient.
  double beta_1 = 0.9, beta_2 = 0.999, epsilon = 1e-8;
  // The rest is for one net without knots. Its parameters to start from, in place of random ones:
  // each layer's weights and then its biases, as in NetworkLayer.
  std::span<const double> start;
  // With this, the solver goes on from TrainedNetworks::solver_state, or starts if it is empty.
  std::optional<std::span<const double>> solver_state;
};

// One layer of every net: weights are nets x inputs x sums, and biases nets x sums. A rough layer
// has all its neurons' first sums, then all their second sums.
template <class Values>
struct NetworkLayer {
  Values weights, biases;
};

struct NetworkHistory {
  // Per epoch: the mean loss of the training rows, with the penalty, and of the held-out rows.
  std::vector<double> losses, validation_losses;
  bool converged = false;
};

struct TrainedNetworks {
  std::vector<NetworkLayer<std::vector<double>>> layers;
  std::vector<NetworkHistory> histories;
  // Only if the training had one.
  std::vector<double> solver_state;
};

// Trains independent nets. Throws std::invalid_argument for bad arguments, or if a net diverges.
TrainedNetworks train_networks(MatrixView<const double> rows, std::span<const std::int32_t> labels,
                               const NetworkDesign& design, const NetworkTraining& training,
                               const Execution& execution = {});

// For a solver outside the core: returns the rows' summed loss at `training.start`, without the
// penalty, and writes its gradient in the same order.
double network_gradient(MatrixView<const double> rows, std::span<const std::int32_t> labels,
                        const NetworkDesign& design, const NetworkTraining& training,
                        std::span<double> gradient, const Execution& execution = {});

// Writes the mean of the nets' outputs, rows x classes.
void network_outputs(MatrixView<const double> rows, const NetworkDesign& design,
                     std::span<const NetworkLayer<std::span<const double>>> layers,
                     MatrixView<double> outputs, const Execution& execution = {});

}  // namespace medfast
