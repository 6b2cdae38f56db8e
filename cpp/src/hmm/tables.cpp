#include "hmm/tables.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/hmm_densities.hpp"

namespace medfast::hmm {

Layout::Layout(const HmmShape& shape) : HmmShape(shape) {
  const HmmKernels& kernels = hmm_kernels();
  const std::size_t n_vectors = round_up(n_states, kernels.n_lanes) / kernels.n_lanes;
  stride = (n_vectors <= 2 ? n_vectors : round_up(n_vectors, 4)) * kernels.n_lanes;
  loops = n_vectors == 1 ? &kernels.one : n_vectors == 2 ? &kernels.two : &kernels.many;
  const bool has_symbols = family == HmmFamily::categorical;
  if (has_gaussians()) {
    n_component_rows = (has_matrices() ? triangle(n_features + 1) : 3 * n_features) + is_mixture();
  } else {
    n_component_rows = has_symbols ? n_features + 1 : 2 * n_features;
  }
  step_cost = 40 + stride * (n_states + (has_symbols ? 0 : 20 * n_components + n_emission_rows()));
}

Tables::Tables(const HmmView& model, const Sequences& data, const Layout& layout, bool logarithms,
               Job& job)
    : layout_(layout),
      logarithms_(logarithms),
      exponentiates_(!logarithms && !model.categorical()) {
  CancellationPoll poll(job);
  lay_out_chain(model, poll);
  if (model.categorical()) {
    emissions = symbol_emissions(model, data.symbols, layout, logarithms, poll);
  } else if (layout.has_gaussians()) {
    emissions = gaussian_emissions(model, data.values, layout, poll);
  } else {
    emissions = count_emissions(model, data.values, layout, poll);
  }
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

void LazyTables::make(bool logarithms) {
  // Large tables take long, and the thread that waits may be the one that sees Ctrl-C.
  std::unique_lock lock(making_, std::defer_lock);
  job_.wait_until([&] { return lock.try_lock(); });
  if (is_made_[logarithms]) return;
  tables_[logarithms].emplace(model_, data_, layout_, logarithms, job_);
  is_made_[logarithms] = true;
}

}  // namespace medfast::hmm
