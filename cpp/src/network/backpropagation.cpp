#include "network/backpropagation.hpp"

#include "runtime/prefetch.hpp"
#include "runtime/zeros.hpp"

namespace medfast::network {
namespace {

constexpr std::size_t kDropoutOffsets = 4096;

}  // namespace

Masks::Masks(const Problem& problem, Random& random) {
  std::size_t widest = kMaxChunk;
  for (const Layer& layer : problem.layout.layers) {
    std::fill_n(live.emplace_back(layer.width, 0).begin(), layer.n_neurons, 1.0f);
    widest = std::max(widest, layer.width);
  }
  ones.assign(widest, 1);
  if (const double dropout = problem.training.dropout; dropout > 0) {
    // Drawn from a stream of its own, since how many are drawn depends on the padding.
    Random draws(random.bits());
    kept.resize(kDropoutOffsets + widest);
    for (float& factor : kept) {
      factor = draws.uniform() < dropout ? 0 : static_cast<float>(1 / (1 - dropout));
    }
  }
}

Backpropagation::Backpropagation(const Problem& problem, std::vector<LayerValues<float>> values,
                                 const Masks& masks, std::size_t chunk_size, bool complement)
    : problem_(problem),
      layout_(problem.layout),
      values_(std::move(values)),
      masks_(masks),
      chunk_size_(chunk_size),
      complement_(complement),
      pass_(layout_, chunk_size, problem.job, problem.n_threads),
      gradients_(zeros<Buffer<float>>(layout_.n_parameters, problem.job)),
      labels_(pass_.scores(0).stride, 0),
      row_weights_(labels_),
      offsets_(chunk_size) {}

double Backpropagation::learn(Rows rows, std::size_t n_rows, std::size_t ahead, bool accumulate,
                              Random dropout) {
  double total = 0;
  for (std::size_t begin = 0; begin < n_rows; begin += chunk_size_) {
    const std::size_t count = std::min(chunk_size_, n_rows - begin);
    total += forward(rows.subspan(begin), count, ahead, masks_.kept.empty() ? nullptr : &dropout);
    backward(count, accumulate || begin > 0);
  }
  return total;
}

// Shuffled rows of a large table are not in cache, so they are fetched well before their turn: a
// few before each long step, since the processor drops the hints that it has no room for.
void Backpropagation::fetch_ahead() {
  const Rows now = upcoming_.first(std::min<std::size_t>(upcoming_.size(), 12));
  upcoming_ = upcoming_.subspan(now.size());
  for (const std::uint32_t index : now) {
    const float* row = problem_.rows.row(index);
    prefetch(row);
    prefetch(row + std::min(layout_.n_columns, kLineFloats) - 1);
    prefetch(row + layout_.n_columns - 1);
    prefetch(&problem_.labels[index]);
  }
}

double Backpropagation::forward(Rows rows, std::size_t n_rows, std::size_t ahead, Random* dropout) {
  const auto class_weights = problem_.training.class_weights;
  for (std::size_t slot = 0; slot < n_rows; ++slot) {
    std::copy_n(problem_.rows.row(rows[slot]), layout_.n_columns, pass_.row(slot));
    const std::int32_t label = problem_.labels[rows[slot]];
    labels_[slot] = static_cast<float>(label);
    row_weights_[slot] = class_weights.empty() ? 1 : static_cast<float>(class_weights[label]);
  }
  if (const auto weights = problem_.training.row_weights; !weights.empty()) {
    for (std::size_t slot = 0; slot < n_rows; ++slot)
      row_weights_[slot] *= static_cast<float>(weights[rows[slot]]);
  }
  std::fill(row_weights_.begin() + n_rows, row_weights_.end(), 0.0f);
  upcoming_ =
      rows.first(std::min(ahead + n_rows, rows.size())).subspan(std::min(ahead, rows.size()));
  fetch_ahead();

  const auto activate = kernels_.activate_with_slopes[static_cast<int>(problem_.design.activation)];
  pass_.run(values_.data(), pass_.inputs(0), n_rows,
            [&](std::size_t index, const Neurons<float>& neurons) {
              for (std::size_t slot = 0; slot < n_rows; ++slot) {
                offsets_[slot] = dropout ? dropout->bits() % kDropoutOffsets : 0;
              }
              fetch_ahead();
              activate(neurons, {masks_.live[index].data(),
                                 (dropout ? masks_.kept : masks_.ones).data(), offsets_.data()});
            });
  return kernels_.loss[static_cast<int>(problem_.design.loss)](pass_.scores(n_rows), labels_.data(),
                                                               row_weights_.data(), complement_);
}

void Backpropagation::backward(std::size_t n_rows, bool accumulate) {
  const auto gradient = [&](std::size_t at, std::size_t step) {
    return Strided<float>{&gradients_[at], step};
  };
  const auto so_far = [&](std::size_t at, std::size_t step) {
    return Strided<const float>{accumulate ? &gradients_[at] : nullptr, step};
  };
  const Layer& last = layout_.layers.back();
  const Scores<float> errors = pass_.scores(n_rows);
  const Strided<const float> by_class{errors.values, errors.stride}, ones{masks_.ones.data(), 0};
  fetch_ahead();
  pass_.multiply({last.n_neurons, last.input_width, n_rows, by_class,
                  pass_.inputs(layout_.n_hidden()), so_far(last.weights_at, last.input_width),
                  gradient(last.weights_at, last.input_width)});
  pass_.multiply_transposed({1, last.n_neurons, round_up(n_rows, products_.floats.lanes), ones,
                             by_class, so_far(last.biases_at, 0), gradient(last.biases_at, 0)});

  for (std::size_t index = layout_.n_hidden(); index-- > 0;) {
    const Layer &layer = layout_.layers[index], &next = layout_.layers[index + 1];
    const Neurons<float> neurons = pass_.neurons(index, n_rows);
    // The next layer has its gradient, so these outputs can give way to their own derivatives.
    const Strided<float> outputs{neurons.outputs, layer.width};
    const float* next_weights = values_[index + 1].weights;
    if (next.is_output) {
      pass_.multiply({n_rows,
                      layer.width,
                      next.n_neurons,
                      {errors.values, 1, errors.stride},
                      {next_weights, layer.width},
                      {},
                      outputs});
    } else {
      const std::size_t depth = next.sums_width();
      pass_.multiply_transposed({n_rows,
                                 layer.n_neurons,
                                 depth,
                                 {pass_.neurons(index + 1, n_rows).sums, depth},
                                 {next_weights, depth},
                                 {},
                                 outputs});
    }
    kernels_.chain[layer.sums_per_neuron - 1](neurons);

    const std::size_t width = layer.sums_width();
    const Strided<const float> deltas{neurons.sums, width}, inputs = pass_.inputs(index);
    pass_.multiply(
        {1, width, n_rows, ones, deltas, so_far(layer.biases_at, 0), gradient(layer.biases_at, 0)});
    fetch_ahead();
    if (index == 0 && !layout_.knots.empty()) {
      network_knot_kernels().scatter(pass_.cells(n_rows), deltas.data, gradients_.data());
    } else {
      pass_.multiply({layer.n_inputs,
                      width,
                      n_rows,
                      {inputs.data, 1, inputs.row_step},
                      deltas,
                      so_far(layer.weights_at, width),
                      gradient(layer.weights_at, width)});
    }
  }
}

}  // namespace medfast::network
