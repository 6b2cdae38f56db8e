#include "hmm/tables.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace medfast::hmm {

Layout::Layout(const HmmView& model) : n_states(model.n_states()) {
  const HmmKernels& kernels = hmm_kernels();
  const std::size_t n_vectors = round_up(n_states, kernels.n_lanes) / kernels.n_lanes;
  stride = (n_vectors <= 2 ? n_vectors : round_up(n_vectors, 4)) * kernels.n_lanes;
  loops = n_vectors == 1 ? &kernels.one : n_vectors == 2 ? &kernels.two : &kernels.many;
  n_emission_rows = model.categorical() ? model.n_features() + 1 : 3 * model.n_features();
  step_cost = 40 + stride * (n_states + (model.categorical() ? 0 : 20 + n_emission_rows));
}

Tables::Tables(const HmmView& model, const Sequences& data, const Layout& layout, bool logarithms,
               Job& job)
    : data_(data), layout_(layout), logarithms_(logarithms), probabilities_(model.emission) {
  CancellationPoll poll(job);
  lay_out_chain(model, poll);
  model.categorical() ? lay_out_symbols(poll) : lay_out_gaussians(model, poll);
}

void Tables::lay_out_chain(const HmmView& model, CancellationPoll& poll) {
  const std::size_t n_states = layout_.n_states, stride = layout_.stride;
  const double zero = logarithms_ ? -HUGE_VAL : 0;
  const auto convert = [&](double value) { return logarithms_ ? std::log(value) : value; };
  start.assign(stride, zero);
  transition.assign(stride * stride, zero);
  transposed.assign(stride * stride, zero);
  for (std::size_t from = 0; from < n_states; ++from) {
    poll.spend(kOperationsPerEntry * stride);
    start[from] = convert(model.start[from]);
    for (std::size_t to = 0; to < n_states; ++to) {
      transition[from * stride + to] = convert(model.transition[from * n_states + to]);
      transposed[to * stride + from] = transition[from * stride + to];
    }
    // Padding emits nothing, but is easy to reach, so that it never looks like a fading state.
    std::fill_n(transition.begin() + from * stride + n_states, stride - n_states, convert(1));
  }
}

void Tables::lay_out_symbol(std::int64_t symbol, double* row) const {
  const std::size_t n_states = layout_.n_states, n_symbols = layout_.n_emission_rows - 1;
  for (std::size_t state = 0; state < n_states; ++state) {
    const double probability = symbol < 0 ? 1 : probabilities_[state * n_symbols + symbol];
    row[state] = logarithms_ ? std::log(probability) : probability;
  }
  std::fill(row + n_states, row + layout_.stride, logarithms_ ? -HUGE_VAL : 0);
}

// With fewer steps than symbols there is no table, and each step reads the model.
void Tables::lay_out_symbols(CancellationPoll& poll) {
  if (data_.symbols.size() < layout_.n_emission_rows) return;
  emission_.resize(layout_.n_emission_rows * layout_.stride);
  for (std::size_t row = 0; row < layout_.n_emission_rows; ++row) {
    poll.spend(kOperationsPerEntry * layout_.stride);
    lay_out_symbol(static_cast<std::int64_t>(row) - 1, &emission_[row * layout_.stride]);
  }
}

void Tables::lay_out_gaussians(const HmmView& model, CancellationPoll& poll) {
  const std::size_t n_dimensions = model.n_features(), stride = layout_.stride;
  emission_.assign((3 * n_dimensions + 1) * stride, 0);
  std::fill(emission_.end() - (stride - layout_.n_states), emission_.end(), -HUGE_VAL);
  for (std::size_t state = 0; state < layout_.n_states; ++state) {
    poll.spend(kOperationsPerEntry * n_dimensions);
    for (std::size_t dimension = 0; dimension < n_dimensions; ++dimension) {
      const double variance = model.variances[state * n_dimensions + dimension];
      double* entry = &emission_[3 * dimension * stride + state];
      entry[0] = model.means[state * n_dimensions + dimension];
      entry[stride] = -0.5 / variance;
      entry[2 * stride] = -0.5 * (std::log(2 * std::numbers::pi) + std::log(variance));
    }
  }
}

HmmGaussians Tables::gaussians() const {
  return {emission_.data(), data_.values.n_columns, layout_.stride};
}

double Tables::emit(std::size_t first_step, std::size_t n_steps, double* rows) const {
  const HmmLoops& loops = *layout_.loops;
  if (emission_.empty()) {
    for (std::size_t step = 0; step < n_steps; ++step) {
      lay_out_symbol(data_.symbols[first_step + step], rows + step * layout_.stride);
    }
    return 0;
  }
  if (!data_.symbols.empty()) {
    loops.look_up(emission_.data(), layout_.stride, &data_.symbols[first_step], n_steps, rows);
    return 0;
  }
  loops.log_densities(gaussians(), data_.values.row(first_step), n_steps, rows);
  return logarithms_ ? 0 : loops.exponentiate(rows, layout_.stride, n_steps);
}

void Tables::count_emissions(std::size_t first_step, std::size_t n_steps, const double* posteriors,
                             double* statistics) const {
  const HmmLoops& loops = *layout_.loops;
  if (data_.symbols.empty()) {
    loops.add_moments(gaussians(), data_.values.row(first_step), n_steps, posteriors, statistics);
  } else {
    loops.count_symbols(posteriors, layout_.stride, &data_.symbols[first_step], n_steps,
                        statistics);
  }
}

void LazyTables::make(bool logarithms) {
  // Large tables take long, and the thread that waits may be the one that sees Ctrl-C.
  std::unique_lock lock(making_, std::defer_lock);
  job_.wait_until([&] { return lock.try_lock(); });
  if (is_made_[logarithms]) return;
  tables_[logarithms].emplace(model_, data_, layout_, logarithms, job_);
  is_made_[logarithms] = true;
}

}  // namespace medfast::hmm
