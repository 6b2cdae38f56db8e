#include "network/net.hpp"

#include <cmath>

#include "runtime/prefetch.hpp"
#include "runtime/zeros.hpp"

namespace medfast::network {
namespace {

constexpr std::size_t kSmallChunk = 48;
// The most rows that the two halves take between checkpoints.
constexpr std::size_t kMaxRound = 2048;
// So many weights make a task for a thread.
constexpr std::size_t kDescentBlock = 1 << 15;
// This much of Adam's epsilon goes under the root, which keeps the mean square from becoming
// subnormal. The rest is added to the root.
constexpr float kEpsilonUnderRoot = 1e-8f;

std::size_t full_batch(const Problem& problem) {
  return std::min(problem.training.batch_size, problem.rows.n_rows);
}

// The second half is a little smaller, since its thread starts later.
std::size_t first_half(std::size_t n_rows) { return n_rows * 51 / 100; }

// Cuts a batch into equal chunks. A small net's are small, to stay in the fastest cache. A large
// net's are as large as Ctrl-C can wait for, since each chunk passes over all the gradients.
std::size_t chunk_size(const Problem& problem) {
  const Layout& layout = problem.layout;
  const bool is_small = layout.knots.empty() && layout.n_parameters < 4096;
  const bool halves = halves_batches(problem);
  const auto in_time = static_cast<std::size_t>(5e8 / layout.row_cost);
  const std::size_t most =
      is_small || halves ? kSmallChunk : std::clamp<std::size_t>(in_time, 16, kMaxChunk);
  const std::size_t batch = halves ? first_half(full_batch(problem)) : full_batch(problem);
  const std::size_t n_chunks = (batch + most - 1) / most;
  // Products are tiled by six rows.
  return std::min(round_up((batch + n_chunks - 1) / n_chunks, 6), kMaxChunk);
}

// Memory that the other core has just used comes over far sooner in one sweep.
void sweep(const auto& values) {
  for (std::size_t at = 0; at < values.size(); at += kLineFloats) prefetch(&values[at]);
}

}  // namespace

// Larger nets share each product instead, and with knots each half would pass over all the tables.
bool halves_batches(const Problem& problem) {
  const Layout& layout = problem.layout;
  return problem.training.n_nets == 1 && layout.knots.empty() &&
         layout.n_parameters * kSmallChunk < kLargeProduct && full_batch(problem) >= 48 &&
         layout.row_cost * static_cast<double>(full_batch(problem)) >= 250'000;
}

Net::Net(const Problem& problem, bool complement, Random& random)
    : problem_(problem),
      layout_(problem.layout),
      random_(random),
      chunk_size_(chunk_size(problem)),
      poll_(problem.job),
      parameters_(initial_parameters()),
      velocities_(zeros<Buffer<float>>(layout_.n_parameters, problem.job)),
      squares_(zeros<Buffer<float>>(layout_.n_parameters, problem.job)),
      table_(
          zeros<Buffer<float>>(layout_.knots.size() * layout_.layers[0].sums_width(), problem.job)),
      masks_(problem, random) {
  std::vector<LayerValues<float>> values;
  for (const Layer& layer : layout_.layers) {
    values.push_back({&parameters_[layer.weights_at], &parameters_[layer.biases_at]});
  }
  if (!table_.empty()) values[0].weights = table_.data();
  for (int half = 0; half <= int{halves_batches(problem)}; ++half) {
    halves_.emplace_back(problem, values, masks_, chunk_size_, complement);
  }
  tabulate_all();
  if (const auto& state = problem.training.solver_state; state && !state->empty()) resume(*state);
}

void Net::resume(std::span<const double> state) {
  momentum_power_ = state[0], memory_power_ = state[1];
  const double *velocities = &state[2], *squares = velocities + layout_.n_unpadded();
  layout_.for_parameters([&](std::size_t index, std::size_t at) {
    velocities_[at] = static_cast<float>(velocities[index]);
    squares_[at] = static_cast<float>(squares[index]);
  });
}

std::vector<double> Net::solver_state() const {
  std::vector<double> state(2 + 2 * layout_.n_unpadded());
  state[0] = momentum_power_, state[1] = memory_power_;
  double *velocities = &state[2], *squares = velocities + layout_.n_unpadded();
  layout_.for_parameters([&](std::size_t index, std::size_t at) {
    velocities[index] = velocities_[at];
    squares[index] = squares_[at];
  });
  return state;
}

// Uniform within the bound of Glorot and Bengio (2010), as scikit-learn draws them.
Buffer<float> Net::initial_parameters() {
  auto parameters = zeros<Buffer<float>>(layout_.n_parameters, problem_.job);
  if (const auto start = problem_.training.start; !start.empty()) {
    layout_.for_parameters(
        [&](auto index, auto at) { parameters[at] = static_cast<float>(start[index]); });
    return parameters;
  }
  const double factor = problem_.design.activation == Activation::logistic ? 2 : 6;
  for (const Layer& layer : layout_.layers) {
    const std::size_t fan_in = &layer == &layout_.layers[0] ? layout_.n_columns : layer.n_inputs;
    const double bound = std::sqrt(factor / static_cast<double>(fan_in + layer.n_neurons));
    const auto draw = [&](std::size_t, std::size_t at, std::size_t count, std::size_t step) {
      poll_.spend(count);
      for (std::size_t k = 0; k < count; ++k) {
        parameters[at + k * step] = static_cast<float>(random_.uniform(-bound, bound));
      }
    };
    layer.for_weight_runs(draw);
    layer.for_bias_runs(draw);
  }
  return parameters;
}

void Net::tabulate(std::size_t column) {
  const std::size_t width = layout_.layers[0].sums_width();
  const std::size_t at = layout_.knots.first()[column] * width;
  network_knot_kernels().tabulate(problem_.scaling.basis(column, width), &parameters_[at],
                                  &table_[at]);
}

void Net::tabulate_all() {
  for (std::size_t column = 0; !table_.empty() && column < layout_.n_columns; ++column) {
    poll_.spend(layout_.knots.of(column).size() * layout_.layers[0].sums_width());
    tabulate(column);
  }
}

// A column goes through the whole step while it is in the fastest cache.
void Net::descend_by_column(const auto& step) {
  const std::size_t width = layout_.layers[0].sums_width();
  const auto& first = layout_.knots.first();
  float* gradients = halves_[0].gradients().data();
  const auto block = [&](std::size_t column, std::size_t end, int) {
    for (; column < end; ++column) {
      const std::size_t from = first[column] * width, to = first[column + 1] * width;
      network_knot_kernels().untabulate(problem_.scaling.basis(column, width), gradients + from);
      step(from, to);
      std::fill(gradients + from, gradients + to, 0.0f);
      tabulate(column);
    }
  };
  const std::size_t n_blocks = table_.size() / (4 * kDescentBlock) + 1;
  problem_.job.parallel_blocks(layout_.n_columns, layout_.n_columns / n_blocks + 1,
                               problem_.n_threads, block);
}

void Net::poll_after(std::size_t n_rows) {
  poll_.spend(static_cast<std::size_t>(layout_.row_cost) * n_rows + layout_.n_parameters + 1000);
}

void Net::descend(std::size_t batch_size, double rate, bool halves) {
  const NetworkTraining& training = problem_.training;
  const bool is_adam = training.solver == NetworkSolver::adam;
  const auto momentum = static_cast<float>(is_adam ? training.beta_1 : training.momentum);
  const auto memory = static_cast<float>(training.beta_2),
             epsilon = static_cast<float>(training.epsilon);
  const float under_root = std::clamp(epsilon, 1e-18f, kEpsilonUnderRoot);
  const float offset = std::max(epsilon - under_root, 0.0f) / std::sqrt(1 - memory);
  if (is_adam) {
    // Cut off before the powers become subnormal.
    momentum_power_ = std::max(momentum_power_ * momentum, 1e-20);
    memory_power_ = std::max(memory_power_ * memory, 1e-20);
    rate *= (1 - momentum) / (1 - momentum_power_) * std::sqrt((1 - memory_power_) / (1 - memory));
  }
  const float scale = 1.0f / static_cast<float>(batch_size);
  const auto step = [&](std::size_t first, std::size_t last, double l2, double l1) {
    const auto block = [&](std::size_t begin, std::size_t end, int) {
      const std::size_t at = first + begin;
      kernels_.descend[static_cast<int>(training.solver)](
          {end - begin, &parameters_[at], &velocities_[at], &squares_[at],
           &halves_[0].gradients()[at], halves ? &halves_[1].gradients()[at] : nullptr, scale,
           static_cast<float>(l2) * scale, static_cast<float>(l1) * scale, static_cast<float>(rate),
           momentum, memory, under_root * under_root, offset});
    };
    if (last - first >= 2 * kDescentBlock) {
      problem_.job.parallel_blocks(last - first, kDescentBlock, problem_.n_threads, block);
    } else if (last > first) {
      block(0, last - first, 0);
    }
  };
  const auto step_first_layer = [&](std::size_t first, std::size_t last) {
    step(first, last, training.l2, training.l1);
  };
  table_.empty() ? step_first_layer(0, layout_.n_first_weights)
                 : descend_by_column(step_first_layer);
  step(layout_.n_first_weights, layout_.n_weights, training.l2, 0);
  step(layout_.n_weights, layout_.n_parameters, 0, 0);
}

double Net::learn(Rows rows, std::size_t batch_size, double rate) {
  const bool halves = halves_.size() == 2 && batch_size > 1;
  const double loss = backpropagate(rows, batch_size, halves);
  descend(batch_size, rate, halves);
  return loss;
}

double Net::gradient(Rows rows, std::span<double> gradient) {
  const double loss = backpropagate(rows, rows.size(), halves_.size() == 2);
  std::ranges::fill(gradient, 0);
  for (Backpropagation& half : halves_) {
    layout_.for_parameters([&](auto index, auto at) { gradient[index] += half.gradients()[at]; });
  }
  return loss;
}

double Net::backpropagate(Rows rows, std::size_t batch_size, bool halves) {
  const std::size_t n_rounds = batch_size / kMaxRound + 1;
  const std::size_t round = halves ? (batch_size + n_rounds - 1) / n_rounds : chunk_size_;
  double loss = 0;
  for (std::size_t begin = 0; begin < batch_size; begin += round) {
    const std::size_t n_rows = std::min(round, batch_size - begin);
    const std::size_t cut = halves ? first_half(n_rows) : n_rows;
    poll_after(n_rows);
    tasks_[0] = {rows.subspan(begin), cut, n_rows, begin == 0, take_draws(cut)};
    tasks_[1] = {rows.subspan(begin + cut), n_rows - cut, n_rows, begin == 0,
                 take_draws(n_rows - cut)};
    if (halves) {
      problem_.job.parallel_for(2, problem_.n_threads,
                                [this](std::size_t half, int) { run_task(half); });
    } else {
      run_task(0);
    }
    if (halves && begin + n_rows == batch_size) sweep(halves_[1].gradients());
    loss += tasks_[0].loss + tasks_[1].loss;
  }
  return loss;
}

void Net::run_task(std::size_t half) {
  Task& task = tasks_[half];
  if (half == 1) {
    sweep(parameters_);
    sweep(task.rows.first(std::min(task.rows.size(), task.ahead + task.n_rows)));
    if (task.starts_batch) std::ranges::fill(halves_[1].gradients(), 0.0f);
  }
  task.loss = halves_[half].learn(task.rows, task.n_rows, task.ahead,
                                  !task.starts_batch || half == 1, task.dropout);
}

Random Net::take_draws(std::size_t n_rows) {
  const Random before = random_;
  const std::size_t n_draws = masks_.kept.empty() ? 0 : n_rows * layout_.n_hidden();
  for (std::size_t draw = 0; draw < n_draws; ++draw) random_.bits();
  return before;
}

double Net::loss(Rows rows) {
  double total = 0;
  for (std::size_t begin = 0; begin < rows.size(); begin += chunk_size_) {
    const std::size_t count = std::min(chunk_size_, rows.size() - begin);
    poll_after(count);
    total += halves_[0].loss(rows.subspan(begin), count);
  }
  return total;
}

double Net::penalty() const {
  const auto l2 = static_cast<float>(problem_.training.l2),
             l1 = static_cast<float>(problem_.training.l1);
  const std::size_t n_first = layout_.n_first_weights;
  return kernels_.penalty(parameters_.data(), n_first, l2, l1) +
         kernels_.penalty(&parameters_[n_first], layout_.n_weights - n_first, l2, 0);
}

// An infinite mean square would freeze its weight without a trace in the loss.
bool Net::is_finite() {
  for (std::size_t at = 0; at < parameters_.size(); ++at) {
    poll_.spend(2);
    if (!std::isfinite(parameters_[at]) || !std::isfinite(squares_[at])) return false;
  }
  return true;
}

void Net::unpack(std::size_t net, TrainedNetworks& trained) {
  tabulate_all();
  const auto copy = [this](const Buffer<float>& padded, double* values) {
    return [this, &padded, values](std::size_t index, std::size_t at, std::size_t count,
                                   std::size_t step) {
      poll_.spend(count);
      for (std::size_t k = 0; k < count; ++k) values[index + k] = padded[at + k * step];
    };
  };
  for (std::size_t index = 0; index < layout_.layers.size(); ++index) {
    const Layer& layer = layout_.layers[index];
    auto& [weights, biases] = trained.layers[index];
    layer.for_weight_runs(copy(index == 0 && !table_.empty() ? table_ : parameters_,
                               &weights[net * layer.n_inputs * layer.n_sums()]));
    layer.for_bias_runs(copy(parameters_, &biases[net * layer.n_sums()]));
  }
}

}  // namespace medfast::network
