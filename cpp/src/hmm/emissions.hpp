// What the recursions need of a family of emissions: a row for each step, and sums to update from.
#pragma once

#include <memory>

#include "kernels/hmm.hpp"
#include "medfast/hmm.hpp"
#include "runtime/buffer.hpp"
#include "runtime/parallel.hpp"

namespace medfast::hmm {

// A logarithm or a cache miss, for pacing a pass over a model's parameters.
constexpr std::size_t kOperationsPerEntry = 16;

// The sizes that follow from a model's shape.
struct Layout : HmmShape {
  explicit Layout(const HmmShape& shape);

  std::size_t stride;
  const HmmLoops* loops;
  // The rows of emission statistics. Symbols have one for "missing" and one each, and counts two
  // for each dimension. Each component of Gaussians has its moments, as the kernels lay them out,
  // and then its total weight.
  std::size_t n_component_rows;
  std::size_t n_emission_rows() const { return n_components * n_component_rows; }
  // Roughly the arithmetic operations in one step of one sweep.
  std::size_t step_cost;
};

// Some consecutive steps of the data.
struct Run {
  std::size_t first_step, n_steps;
};

// Makes a buffer at least this large without copying, and without holding two at once.
inline double* reserve(Buffer<double>& buffer, std::size_t size) {
  if (buffer.size() < size) {
    buffer = Buffer<double>();
    buffer.resize(size);
  }
  return buffer.data();
}

// One model's emissions on one set of data. Threads share it, and each brings its own `scratch`.
class Emissions {
 public:
  virtual ~Emissions() = default;

  // Writes a row for each step, and returns the log of a factor taken out of them. The rows are
  // logarithms, except those of symbols that were laid out as probabilities.
  virtual double emit(Run run, double* rows, Buffer<double>& scratch) const = 0;

  // Adds these steps' posteriors to the statistics.
  virtual void count(Run run, const double* posteriors, double* statistics,
                     Buffer<double>& scratch) const = 0;
};

std::unique_ptr<Emissions> symbol_emissions(const HmmView&, std::span<const std::int64_t> symbols,
                                            const Layout&, bool logarithms, CancellationPoll&);
std::unique_ptr<Emissions> count_emissions(const HmmView&, MatrixView<const double> values,
                                           const Layout&, CancellationPoll&);
std::unique_ptr<Emissions> gaussian_emissions(const HmmView&, MatrixView<const double> values,
                                              const Layout&, CancellationPoll&);

}  // namespace medfast::hmm
