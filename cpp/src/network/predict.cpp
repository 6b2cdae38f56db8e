#include <optional>
#include <utility>

#include "kernels/softmax.hpp"
#include "medfast/network.hpp"
#include "network/forward.hpp"
#include "runtime/check.hpp"
#include "runtime/zeros.hpp"

namespace medfast {
namespace {

using namespace network;
using LayerView = NetworkLayer<std::span<const double>>;

// Every net's layers as the kernels read them. Weights that need no padding are used where they
// are.
class PaddedNets {
 public:
  PaddedNets(const Layout& layout, std::span<const LayerView> layers, std::size_t n_nets, Job& job)
      : n_layers_(layers.size()) {
    CancellationPoll poll(job);
    for (std::size_t net = 0; net < n_nets; ++net) {
      for (std::size_t index = 0; index < n_layers_; ++index) {
        const Layer& layer = layout.layers[index];
        // Gives `values` a padded copy, whose offset in the layout is `first`.
        const auto padded = [&](const double*& values, std::size_t first, std::size_t size) {
          const double* source =
              std::exchange(values, copies_.emplace_back(zeros<Buffer<double>>(size, job)).data());
          return [=, &poll, copy = copies_.back().data()](std::size_t from, std::size_t at,
                                                          std::size_t count, std::size_t step) {
            poll.spend(count);
            for (std::size_t k = 0; k < count; ++k) copy[at - first + k * step] = source[from + k];
          };
        };
        LayerValues<double> own{&layers[index].weights[net * layer.n_inputs * layer.n_sums()],
                                &layers[index].biases[net * layer.n_sums()]};
        if (layer.is_output || layer.width != layer.n_neurons) {
          layer.for_weight_runs(padded(own.weights, layer.weights_at, layer.n_weights()));
          layer.for_bias_runs(padded(own.biases, layer.biases_at, layer.sums_width()));
        }
        values_.push_back(own);
      }
    }
  }

  const LayerValues<double>* operator[](std::size_t net) const { return &values_[net * n_layers_]; }

 private:
  std::size_t n_layers_;
  std::vector<Buffer<double>> copies_;
  std::vector<LayerValues<double>> values_;
};

}  // namespace

void network_outputs(MatrixView<const double> rows, const NetworkDesign& design,
                     std::span<const LayerView> layers, MatrixView<double> outputs,
                     const Execution& execution) {
  const std::size_t n_classes = design.n_classes;
  require(layers.size() == design.hidden_sizes.size() + 1 && n_classes > 0,
          "the layers do not match the design");
  require(outputs.n_rows == rows.n_rows && outputs.n_columns == n_classes,
          "the outputs must be rows x classes");
  const std::size_t n_nets = layers.back().biases.size() / n_classes;
  const Layout layout(design, rows.n_columns, n_nets, product_kernels<double>().lanes);
  for (std::size_t index = 0; index < layers.size(); ++index) {
    const Layer& layer = layout.layers[index];
    require(layers[index].biases.size() == n_nets * layer.n_sums() &&
                layers[index].weights.size() == n_nets * layer.n_sums() * layer.n_inputs,
            "a layer's weights do not match its neighbours");
  }

  Job job(execution);
  const PaddedNets nets(layout, layers, n_nets, job);
  const bool encodes = layout.knots.changes_rows();
  const auto& kernels = network_neuron_kernels();
  const Activate activate = kernels.activate[static_cast<int>(design.activation)];
  // A multiplication costs little here, since each vector holds several.
  const int n_threads =
      job.threads_for(layout.row_cost * static_cast<double>(n_nets * rows.n_rows) / 4);
  // Large weights are read once for more rows, and small ones stay in cache beside fewer.
  const std::size_t most_rows = layout.n_weights > 30'000 ? 96 : 48;
  // As many equal chunks for each thread, in whole tiles of six rows.
  const std::size_t n_parts = round_up(rows.n_rows / most_rows + 1, n_threads);
  const std::size_t chunk = round_up(rows.n_rows / n_parts + 1, 6);
  std::vector<std::optional<ForwardPass<double>>> passes(n_threads);
  const auto predict_chunk = [&](std::size_t begin, std::size_t end, int thread) {
    auto& pass =
        passes[thread] ? *passes[thread] : passes[thread].emplace(layout, chunk, job, 1, encodes);
    const Scores<double> scores = pass.scores(end - begin);
    // The bounded exponentials would hide an overflow.
    const std::span<const double> values(rows.row(begin), rows.row(end));
    const auto check = [&](const double* sums, std::size_t count) {
      if (all_finite({sums, count})) return;
      require_finite(values);
      throw std::invalid_argument(
          "a row's values are too large for the weights, or these are not finite");
    };
    if (encodes) require_finite(values);  // otherwise NaN and infinity reach the first sums
    for (std::size_t row = begin; encodes && row < end; ++row) {
      layout.knots.encode(rows.row(row), pass.row(row - begin));
    }
    const auto inputs =
        encodes ? pass.inputs(0) : Strided<const double>{rows.row(begin), rows.n_columns};
    const double weight = 1 / static_cast<double>(n_nets);
    for (std::size_t net = 0; net < n_nets; ++net) {
      if (net > 0) job.checkpoint();
      pass.run(nets[net], inputs, end - begin,
               [&](std::size_t index, const Neurons<double>& neurons) {
                 check(neurons.sums, neurons.n_rows * layout.layers[index].sums_width());
                 activate(neurons);
               });
      check(scores.values, n_classes * scores.stride);
      if (design.loss == NetworkLoss::cross_entropy) {
        softmax_kernels().softmax(scores.values, n_classes, scores.stride, scores.n_rows, false);
      } else {
        kernels.sigmoids(scores);
      }
      for (std::size_t row = begin; row < end; ++row) {
        for (std::size_t label = 0; label < n_classes; ++label) {
          double& mean = outputs.row(row)[label];
          mean = (net > 0 ? mean : 0) + weight * scores.values[label * scores.stride + row - begin];
        }
      }
    }
  };
  // A small net's chunks are too short to hand to the threads one by one.
  const auto n_chunks =
      static_cast<std::size_t>(5000 / (layout.row_cost * static_cast<double>(n_nets) + 100)) + 1;
  job.parallel_blocks(
      rows.n_rows, n_chunks * chunk, n_threads,
      [&](std::size_t begin, std::size_t end, int thread) {
        for (std::size_t first = begin; first < end; first += chunk) {
          predict_chunk(first, std::min(first + chunk, end), thread);
        }
        job.advance(static_cast<double>(end - begin) / static_cast<double>(rows.n_rows));
      });
}

}  // namespace medfast
