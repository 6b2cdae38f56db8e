#include "medfast/network.hpp"

#include "table.hpp"

namespace medfast {

TEST_CASE("every kind of network learns well-parted classes") {
  Table train(151, 5);
  for (const auto activation : {Activation::relu, Activation::logistic, Activation::rough}) {
    for (const std::size_t batch_size : {1, 13}) {
      NetworkDesign design;
      design.hidden_sizes = {19, 7};
      design.n_classes = 3;
      design.activation = activation;
      NetworkTraining training;
      training.n_nets = 2;
      training.batch_size = batch_size;
      training.max_epochs = 30;
      training.learning_rate = 0.02;
      const TrainedNetworks nets = train_networks(train.view(), train.labels, design, training);

      std::vector<NetworkLayer<std::span<const double>>> layers;
      for (const auto& layer : nets.layers) layers.push_back({layer.weights, layer.biases});
      Matrix outputs(train.n_rows, 3);
      network_outputs(train.view(), design, layers, outputs.view());
      CHECK(train.accuracy(outputs) > 0.97);
      CHECK(outputs(150, 0) + outputs(150, 1) + outputs(150, 2) == doctest::Approx(1));
    }
  }
}

TEST_CASE("the gradient is the slope of the weighted loss") {
  Table train(61, 5);
  NetworkDesign design;
  design.hidden_sizes = {4};
  design.n_classes = 3;
  design.activation = Activation::tanh;
  std::vector<double> parameters(6 * 4 + 5 * 3), gradient(parameters.size()), unused = gradient;
  std::vector<double> weights(train.n_rows, 0.5);
  weights[7] = 3;
  for (std::size_t index = 0; index < parameters.size(); ++index)
    parameters[index] = 0.2 * std::sin(index);
  NetworkTraining training;
  training.start = parameters;
  training.row_weights = weights;
  network_gradient(train.view(), train.labels, design, training, gradient);
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    const auto loss_after = [&](double step) {
      parameters[index] += step;
      return network_gradient(train.view(), train.labels, design, training, unused);
    };
    const double above = loss_after(0.005), below = loss_after(-0.01);
    parameters[index] += 0.005;
    CHECK(gradient[index] == doctest::Approx((above - below) / 0.01).epsilon(0.01));
  }
}

}  // namespace medfast
