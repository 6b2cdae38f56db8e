// Where a net's weights lie in one padded array: all the weights, then all the biases.
//
// A hidden layer is inputs x sums, with its neurons along the vectors. The output layer is stored
// transposed, classes x inputs, since a few classes would leave most of a vector empty.
#pragma once

#include <cstddef>
#include <vector>

#include "medfast/network.hpp"
#include "network/knots.hpp"

namespace medfast::network {

struct Layer {
  std::size_t n_inputs, n_neurons, sums_per_neuron;
  // Padded to whole vectors: the neurons, and the rows that come in.
  std::size_t width, input_width;
  std::size_t weights_at = 0, biases_at = 0;
  bool is_output = false;

  std::size_t n_sums() const { return sums_per_neuron * n_neurons; }
  std::size_t sums_width() const { return sums_per_neuron * width; }
  // With the padding.
  std::size_t n_weights() const {
    return is_output ? n_neurons * input_width : n_inputs * sums_width();
  }

  // Calls visit(public index, padded index, count, padded step) for runs of weights.
  template <class Visit>
  void for_weight_runs(Visit visit) const {
    for (std::size_t input = 0; input < n_inputs; ++input) {
      if (is_output) visit(input * n_neurons, weights_at + input, n_neurons, input_width);
      for (std::size_t side = 0; !is_output && side < sums_per_neuron; ++side) {
        const std::size_t run = input * sums_per_neuron + side;
        visit(run * n_neurons, weights_at + run * width, n_neurons, 1);
      }
    }
  }

  template <class Visit>
  void for_bias_runs(Visit visit) const {
    for (std::size_t side = 0; side < sums_per_neuron; ++side) {
      visit(side * n_neurons, biases_at + side * width, n_neurons, 1);
    }
  }
};

struct Layout {
  // Checks the design.
  Layout(const NetworkDesign& design, std::size_t n_columns, std::size_t n_nets, std::size_t lanes);

  std::size_t n_hidden() const { return layers.size() - 1; }

  // Calls visit(index, padded index) for each parameter, in the order of NetworkTraining::start.
  template <class Visit>
  void for_parameters(Visit visit) const {
    std::size_t first = 0;
    const auto run = [&](std::size_t index, std::size_t at, std::size_t count, std::size_t step) {
      for (std::size_t k = 0; k < count; ++k) visit(first + index + k, at + k * step);
    };
    for (const Layer& layer : layers) {
      layer.for_weight_runs(run);
      first += layer.n_inputs * layer.n_sums();
      layer.for_bias_runs(run);
      first += layer.n_sums();
    }
  }
  std::size_t n_unpadded() const {
    std::size_t count = 0;
    for (const Layer& layer : layers) count += (layer.n_inputs + 1) * layer.n_sums();
    return count;
  }

  std::size_t n_columns;
  Knots knots;
  std::vector<Layer> layers;
  std::size_t n_first_weights = 0, n_weights = 0, n_parameters = 0;
  // The multiplications in one row's forward pass.
  double row_cost = 0;
};

}  // namespace medfast::network
