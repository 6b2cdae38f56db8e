// One thread's sums of a net's loss and gradients over some rows.
#pragma once

#include <vector>

#include "network/forward.hpp"
#include "network/problem.hpp"
#include "runtime/random.hpp"

namespace medfast::network {

constexpr std::size_t kMaxChunk = 256, kLineFloats = 16;

// What a net multiplies its neurons' outputs by. Dropout reads a row's factors from a random offset
// in `kept`, rather than drawing each.
struct Masks {
  Masks(const Problem& problem, Random& random);

  // `kept` is empty without dropout.
  Buffer<float> ones, kept;
  // By layer. Neurons that only pad a vector are silenced, so that their weights stay zero.
  std::vector<Buffer<float>> live;
};

class alignas(64) Backpropagation {
 public:
  // Rows are taken `chunk_size` at a time, so that they stay in cache. With `complement`, the
  // targets are the complement of the one-hot code word.
  Backpropagation(const Problem& problem, std::vector<LayerValues<float>> values,
                  const Masks& masks, std::size_t chunk_size, bool complement);

  // Returns the loss of the first `n_rows` and adds their gradients, or sets those unless
  // `accumulate`. The next call will need the rows that are `ahead` further on. Dropout takes one
  // draw for each row and hidden layer.
  double learn(Rows rows, std::size_t n_rows, std::size_t ahead, bool accumulate, Random dropout);
  // The loss of the first `n_rows`, at most a chunk, without dropout.
  double loss(Rows rows, std::size_t n_rows) { return forward(rows, n_rows, n_rows, nullptr); }

  // With knots, the first layer's are those of its table. They are always added to, so their user
  // must clear them.
  Buffer<float>& gradients() { return gradients_; }

 private:
  // Leaves the loss's derivatives in the scores.
  double forward(Rows rows, std::size_t n_rows, std::size_t ahead, Random* dropout);
  void backward(std::size_t n_rows, bool accumulate);
  void fetch_ahead();

  const Problem& problem_;
  const Layout& layout_;
  const NetworkProductKernels& products_ = network_product_kernels();
  const NetworkNeuronKernels& kernels_ = network_neuron_kernels();
  const std::vector<LayerValues<float>> values_;
  const Masks& masks_;
  const std::size_t chunk_size_;
  const bool complement_;
  ForwardPass<float> pass_;
  Buffer<float> gradients_, labels_, row_weights_;
  std::vector<std::uint32_t> offsets_;
  // What is left to fetch during this chunk.
  Rows upcoming_;
};

}  // namespace medfast::network
