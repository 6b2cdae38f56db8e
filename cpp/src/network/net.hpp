// One net in training: its weights, and the solver's step on a batch.
#pragma once

#include <vector>

#include "network/backpropagation.hpp"

namespace medfast::network {

// Whether each batch is summed in two halves, which two threads can share. The sizes alone decide.
bool halves_batches(const Problem& problem);

class Net {
 public:
  Net(const Problem& problem, bool complement, Random& random);

  // One step on the first `batch_size` rows. Returns their summed loss before it.
  double learn(Rows rows, std::size_t batch_size, double rate);
  // The summed loss of all the rows, which must be one batch, and its gradient, unpadded.
  double gradient(Rows rows, std::span<double> gradient);
  // The summed loss of rows, without dropout.
  double loss(Rows rows);
  // What a batch's summed loss gains from the size of the weights.
  double penalty() const;
  bool is_finite();

  Buffer<float>& parameters() { return parameters_; }
  // The two powers below, then each parameter's velocity, then its mean square.
  std::vector<double> solver_state() const;
  // Writes this net's part of the result.
  void unpack(std::size_t index, TrainedNetworks& trained);

 private:
  // The arguments and the result of Backpropagation::learn. Each cache line that passes between
  // the two cores costs about as much as a row, so these share one.
  struct alignas(64) Task {
    Rows rows;
    std::size_t n_rows = 0, ahead = 0;
    bool starts_batch = false;
    Random dropout{0};
    double loss = 0;
  };

  // Leaves the gradient in `halves_`, and returns the summed loss.
  double backpropagate(Rows rows, std::size_t batch_size, bool halves);
  void resume(std::span<const double> state);
  void run_task(std::size_t half);
  Buffer<float> initial_parameters();
  void tabulate(std::size_t column);
  void tabulate_all();
  // Calls step(first, last) on each column's weights, and keeps the table up to date.
  void descend_by_column(const auto& step);
  // The generator for these rows' dropout. The net's own moves past their draws.
  Random take_draws(std::size_t n_rows);
  void poll_after(std::size_t n_rows);
  void descend(std::size_t batch_size, double rate, bool halves);

  const Problem& problem_;
  const Layout& layout_;
  const NetworkNeuronKernels& kernels_ = network_neuron_kernels();
  Random& random_;
  const std::size_t chunk_size_;
  CancellationPoll poll_;
  // Adam's two rates of forgetting, to the power of the number of steps.
  double momentum_power_ = 1, memory_power_ = 1;
  Task tasks_[2];
  // Both threads read these, so they lie apart from what changes at every step.
  Buffer<float> parameters_, velocities_, squares_, table_;
  const Masks masks_;
  // One for the whole of a batch, or one for each half.
  std::vector<Backpropagation> halves_;
};

}  // namespace medfast::network
