// Forward, backward and Viterbi on one sequence at a time.
//
// Logarithms define the answer, but scaled probabilities are several times faster. They go wrong
// only if a state's probability underflows and that state matters later. So a scaled sweep sets
// such probabilities to zero, which gives a lower bound on the likelihood. Usually the sweep can
// tell that nothing was lost (kHmmSafe). If not, a second sweep rounds those probabilities up,
// which gives an upper bound. The gap between the bounds is the most that the dropped paths can
// weigh, and only if it exceeds rounding is the sequence done again in logarithms.
#pragma once

#include <algorithm>

#include "hmm/tables.hpp"
#include "runtime/parallel.hpp"

namespace medfast::hmm {

struct Sequence {
  std::size_t index;
  std::size_t first_step;
  std::size_t n_steps;
};

// One thread's working memory: at most two rows for each step of its longest sequence.
class alignas(64) Lattice {
 public:
  Lattice(const Layout& layout, HmmArithmetic arithmetic, Job& job);

  // The log-likelihood, in memory that does not grow with the sequence.
  double score(LazyTables& tables, Sequence sequence) { return forward(tables, sequence, false); }

  // The log-likelihood. Calls visit(tables, first_step, n_steps, rows) on runs of posteriors, last
  // run first, and adds the expected transitions to `transition_counts` unless that is null. Both
  // are multiplied by `weight`.
  template <class Visit>
  double smooth(LazyTables& lazy, Sequence sequence, double weight, double* transition_counts,
                Visit&& visit) {
    const double log_likelihood = forward(lazy, sequence, true);
    HmmSweep sweep = start_backward(sequence, weight, log_likelihood);
    for (std::size_t end = sequence.n_steps; end > 0;) {
      const std::size_t begin = end - std::min(end, run_length_);
      backward(sweep, begin, end, sequence.n_steps, transition_counts);
      visit(*tables_, sequence.first_step + begin, end - begin, run_.data());
      end = begin;
    }
    return log_likelihood;
  }

  // Writes the most probable path, and returns its log-probability.
  double viterbi(LazyTables& tables, Sequence sequence, std::int64_t* states);

  // Sets the arithmetic of the sequences to come, and clears `dropped_paths`.
  void reset(HmmArithmetic arithmetic) { arithmetic_ = arithmetic, dropped_paths_ = false; }

  // Whether some sequence was accepted on its bounds, so that paths below rounding may be missing.
  bool dropped_paths() const { return dropped_paths_; }

 private:
  enum class Keep { nothing, lattice, lattice_and_gains };

  double forward(LazyTables& tables, Sequence sequence, bool keep);
  HmmSweep sweep_forward(Sequence sequence, Keep keep, double replacement = 0);
  double row_sum(const double* row) const;
  HmmSweep start_backward(Sequence sequence, double weight, double log_likelihood);
  void backward(HmmSweep& sweep, std::size_t begin, std::size_t end, std::size_t n_steps,
                double* transition_counts);
  void use(LazyTables& tables, Semiring ring);

  const Layout& layout_;
  HmmArithmetic arithmetic_;
  bool dropped_paths_ = false;
  CancellationPoll poll_;
  // Steps are taken in runs that stay in the first-level cache.
  const std::size_t run_length_;
  Semiring ring_ = scaled_sum;
  const Tables* tables_ = nullptr;
  Buffer<double> lattice_, gains_, run_, run_gains_, final_;
};

// The sequences cut into blocks of similar work, whatever the number of threads, so that sums over
// blocks do not depend on it.
class Blocks {
 public:
  // A block is worth its `n_sums` numbers of statistics, and together they take little memory.
  Blocks(const Sequences& data, const Layout& layout, std::size_t n_sums = 0);

  std::size_t size() const { return starts_.size() - 1; }

  // The block's fraction of all steps.
  double fraction(std::size_t block) const {
    return static_cast<double>(starts_[block + 1].first_step - starts_[block].first_step) /
           static_cast<double>(starts_.back().first_step);
  }

  template <class Visit>
  void for_each(std::size_t block, Visit&& visit) const {
    for (Sequence next = starts_[block]; next.index < starts_[block + 1].index; ++next.index) {
      next.n_steps = static_cast<std::size_t>(lengths_[next.index]);
      visit(next);
      next.first_step += next.n_steps;
    }
  }

 private:
  std::span<const std::int64_t> lengths_;
  std::vector<Sequence> starts_;
};

}  // namespace medfast::hmm
