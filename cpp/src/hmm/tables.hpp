// A model laid out for the kernels, and the emissions that it gives to a run of steps.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "kernels/hmm.hpp"
#include "medfast/hmm.hpp"
#include "runtime/buffer.hpp"
#include "runtime/parallel.hpp"

namespace medfast::hmm {

// A logarithm or a cache miss, for pacing a pass over a model's parameters.
constexpr std::size_t kOperationsPerEntry = 16;

// The sizes that follow from a model's shape.
struct Layout {
  explicit Layout(const HmmView& model);

  std::size_t n_states;
  std::size_t stride;
  const HmmLoops* loops;
  // Rows of emission statistics: one for "missing" and one per symbol, or three per dimension.
  std::size_t n_emission_rows;
  // Roughly the arithmetic operations in one step of one sweep.
  std::size_t step_cost;
};

// The parameters as padded rows, either probabilities or their logarithms.
class Tables {
 public:
  Tables(const HmmView& model, const Sequences& data, const Layout& layout, bool logarithms,
         Job& job);

  // Writes a row of emissions for each step. Returns the log of a factor taken out of them.
  double emit(std::size_t first_step, std::size_t n_steps, double* rows) const;

  // Adds these steps' posteriors to the emission statistics.
  void count_emissions(std::size_t first_step, std::size_t n_steps, const double* posteriors,
                       double* statistics) const;

  Buffer<double> start, transition, transposed;

 private:
  void lay_out_symbol(std::int64_t symbol, double* row) const;
  void lay_out_chain(const HmmView& model, CancellationPoll& poll);
  void lay_out_symbols(CancellationPoll& poll);
  void lay_out_gaussians(const HmmView& model, CancellationPoll& poll);
  HmmGaussians gaussians() const;

  const Sequences& data_;
  const Layout& layout_;
  const bool logarithms_;
  const std::span<const double> probabilities_;
  Buffer<double> emission_;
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
