// Scores, posteriors and best paths under a fixed model.
#include <numeric>

#include "hmm/check.hpp"
#include "hmm/lattice.hpp"
#include "runtime/check.hpp"

namespace medfast {
namespace {

using namespace hmm;

// Sets each sequence's result to work(lattice, tables, layout, sequence).
template <class Work>
void for_each_sequence(const HmmView& model, const Sequences& data, std::span<double> results,
                       HmmArithmetic arithmetic, const Execution& execution, Work&& work) {
  check_model(model);
  check_sequences(data, model.categorical(), model.n_features());
  require(results.size() == data.lengths.size(), "the output needs one number per sequence");
  Job job(execution);
  const Layout layout(model);
  const Blocks blocks(data, layout);
  LazyTables tables(model, data, layout, job);
  const int n_threads = job.threads_for(static_cast<double>(data.n_steps() * layout.step_cost));
  std::vector<Lattice> lattices(n_threads, Lattice(layout, arithmetic, job));
  job.parallel_for(blocks.size(), n_threads, [&](std::size_t block, int thread) {
    blocks.for_each(block, [&](Sequence sequence) {
      results[sequence.index] = work(lattices[thread], tables, layout, sequence);
    });
    job.advance(blocks.fraction(block));
  });
}

}  // namespace

void hmm_score(const HmmView& model, const Sequences& data, std::span<double> log_likelihoods,
               HmmArithmetic arithmetic, const Execution& execution) {
  for_each_sequence(model, data, log_likelihoods, arithmetic, execution,
                    [](Lattice& lattice, LazyTables& tables, const Layout&, Sequence sequence) {
                      return lattice.score(tables, sequence);
                    });
}

void hmm_posteriors(const HmmView& model, const Sequences& data, std::span<double> log_likelihoods,
                    MatrixView<double> posteriors, HmmArithmetic arithmetic,
                    const Execution& execution) {
  require(posteriors.n_rows == data.n_steps() && posteriors.n_columns == model.n_states(),
          "the posteriors need a row per step and a column per state");
  const auto work = [&](Lattice& lattice, LazyTables& tables, const Layout& layout,
                        Sequence sequence) {
    const auto copy = [&](const Tables&, std::size_t first, std::size_t n_steps,
                          const double* row) {
      for (std::size_t step = first; step < first + n_steps; ++step, row += layout.stride) {
        // Rounding lets the sum drift from 1 along a long sequence.
        const double sum = std::accumulate(row, row + layout.n_states, 0.0);
        std::transform(row, row + layout.n_states, posteriors.row(step),
                       [=](double value) { return value / sum; });
      }
    };
    return lattice.smooth(tables, sequence, 1, nullptr, copy);
  };
  for_each_sequence(model, data, log_likelihoods, arithmetic, execution, work);
}

void hmm_viterbi(const HmmView& model, const Sequences& data, std::span<double> log_probabilities,
                 std::span<std::int64_t> states, const Execution& execution) {
  require(states.size() == data.n_steps(), "the path needs one state per step");
  for_each_sequence(model, data, log_probabilities, HmmArithmetic::log, execution,
                    [&](Lattice& lattice, LazyTables& tables, const Layout&, Sequence sequence) {
                      return lattice.viterbi(tables, sequence, &states[sequence.first_step]);
                    });
}

}  // namespace medfast
