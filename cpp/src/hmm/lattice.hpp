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

#include "hmm/seams.hpp"
#include "hmm/tables.hpp"

namespace medfast::hmm {

// What to do with posteriors. All are multiplied by `weight`.
struct Smoothing {
  double weight = 1;
  // The expected counts are added to each of these that is not null.
  double *start = nullptr, *transitions = nullptr, *emissions = nullptr;
  // If not null, gets a row for each step of the data, with no padding.
  double* posteriors = nullptr;
};

// One thread's working memory: at most two rows for each step of its longest piece.
class alignas(64) Lattice {
 public:
  // A sequence that is swept whole has its emissions computed by `n_threads`.
  Lattice(const Layout& layout, HmmArithmetic arithmetic, Job& job, int n_threads = 1);

  // The log-likelihood, in memory that does not grow with the sequence.
  double score(LazyTables& tables, const Piece& sequence) {
    return forward(tables, sequence, Keep::nothing);
  }

  // Returns the log-likelihood.
  double smooth(LazyTables& tables, const Piece& sequence, const Smoothing& smoothing);

  // Scores a window in scaled probabilities, and smooths it unless `smoothing` is null. Returns
  // nothing if underflow might matter.
  std::optional<Window> sweep_window(LazyTables& tables, const Piece& piece,
                                     const Smoothing* smoothing);

  // Writes the most probable path, and returns its log-probability.
  double viterbi(LazyTables& tables, const Piece& sequence, std::int64_t* states);

  // Sets the arithmetic of the sequences to come, and clears `dropped_paths`.
  void reset(HmmArithmetic arithmetic) { arithmetic_ = arithmetic, dropped_paths_ = false; }

  // Whether some sequence was accepted on its bounds, so that paths below rounding may be missing.
  bool dropped_paths() const { return dropped_paths_; }

 private:
  enum class Keep { nothing, lattice, lattice_and_gains };

  void use(LazyTables& tables, Semiring ring);
  double row_sum(const double* row) const;
  void append_normalised(const double* row, std::vector<double>& to) const;
  double log_mass(const HmmSweep& sweep, std::int64_t n_rescales_left_out = 0) const;

  HmmSweep start_forward(std::size_t n_steps, Keep keep);
  std::vector<double> emit_in_parallel(Run run, double* rows);
  void advance(HmmSweep& sweep, Run run, Keep keep, std::size_t first_row = 0);
  HmmSweep sweep_forward(Run sequence, Keep keep, double replacement = 0);
  double forward(LazyTables& tables, Run sequence, Keep keep);

  HmmSweep start_backward(std::size_t n_rows, double weight);
  void retreat(HmmSweep& sweep, std::size_t begin, std::size_t end);
  void backward(HmmSweep& sweep, const Piece& piece, const Smoothing& smoothing);

  const Layout& layout_;
  HmmArithmetic arithmetic_;
  bool dropped_paths_ = false;
  Job& job_;
  const int n_threads_;
  CancellationPoll poll_;
  // Steps are taken in runs that stay in the first-level cache.
  const std::size_t run_length_;
  Semiring ring_ = scaled_sum;
  const Tables* tables_ = nullptr;
  // `edge_` is the row from which a window or a backward sweep starts.
  Buffer<double> lattice_, gains_, run_, run_gains_, edge_, scratch_;
};

}  // namespace medfast::hmm
