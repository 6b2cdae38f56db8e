// A model laid out for the kernels, and the emissions that it gives to a run of steps.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "hmm/emissions.hpp"

namespace medfast::hmm {

// The parameters as padded rows, either probabilities or their logarithms.
class Tables {
 public:
  Tables(const HmmView& model, const Sequences& data, const Layout& layout, bool logarithms,
         Job& job);

  // Writes a row of emissions for each step. Returns the log of a factor taken out of them.
  double emit(Run run, double* rows, Buffer<double>& scratch) const {
    const double shift = emissions->emit(run, rows, scratch);
    if (!exponentiates_) return shift;
    return shift + layout_.loops->exponentiate(rows, layout_.stride, run.n_steps);
  }

  Buffer<double> start, transition, transposed;
  std::unique_ptr<const Emissions> emissions;

 private:
  void lay_out_chain(const HmmView& model, CancellationPoll& poll);

  const Layout& layout_;
  const bool logarithms_, exponentiates_;
};

// Both forms of one model, for many threads. Each is made when first needed.
class LazyTables {
 public:
  LazyTables(const HmmView& model, const Sequences& data, const Layout& layout, Job& job)
      : model_(model), data_(data), layout_(layout), job_(job) {}

  const Tables& operator[](Semiring ring) {
    const bool logarithms = ring != scaled_sum;
    if (!is_made_[logarithms]) make(logarithms);
    return *tables_[logarithms];
  }

 private:
  void make(bool logarithms);

  const HmmView model_;
  const Sequences& data_;
  const Layout& layout_;
  Job& job_;
  std::mutex making_;
  std::atomic<bool> is_made_[2] = {false, false};
  std::optional<Tables> tables_[2];
};

}  // namespace medfast::hmm
