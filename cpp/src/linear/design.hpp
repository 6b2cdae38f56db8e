// The training rows as the solver reads them.
//
// Rows are dealt into slots, and slots into blocks that fit the cache. Within a block each column
// is one array, so that vectors run along the rows. A pass scores a block, and takes its gradient
// while it is still in the cache. Sums over blocks are made in a fixed order, whatever the threads.
#pragma once

#include <cstdint>
#include <functional>

#include "linear/algebra.hpp"

namespace medfast::linear {

// Rising indices into a design's columns.
using Columns = std::vector<size_t>;

// A patient who has at most this many rows lies within one tile of slots.
constexpr size_t kTile = 64;

struct Slots {
  // Rows of no weight get no slot. `weights` and `patients` may be empty.
  Slots(size_t n_rows, std::span<const double> weights, std::span<const std::int32_t> patients);

  size_t size() const { return rows.size(); }
  size_t n_blocks() const { return (size() + block_size - 1) / block_size; }
  size_t first(size_t block) const { return block * block_size; }
  size_t length(size_t block) const { return std::min(block_size, size() - first(block)); }

  // A value for each slot, from one for each row; `absent` for all rows if there are none.
  template <class T>
  std::vector<T> gather(std::span<const T> values, T absent, T in_empty_slot) const {
    std::vector<T> gathered(size());
    for (size_t slot = 0; slot < size(); ++slot) {
      gathered[slot] = rows[slot] < 0   ? in_empty_slot
                       : values.empty() ? absent
                                        : values[rows[slot]];
    }
    return gathered;
  }

  // Each slot's row, or -1 for padding. A patient's rows are neighbours.
  std::vector<std::int32_t> rows;
  // Whole tiles, unless one block holds all.
  size_t block_size;
  size_t most_rows_of_a_patient = 1;
};

// Runs sum(block, thread, totals) for every block, where each call adds to `size` totals.
class BlockSums {
 public:
  using Task = std::function<void(size_t block, int thread, double* totals)>;
  const double* operator()(size_t n_blocks, size_t size, int n_threads, Job& job, const Task& sum);

 private:
  Buffer<double> partial_;
};

class Design {
 public:
  // Writes every column of a block, `stride` apart, with finite values in the padding.
  using Fill = std::function<void(size_t block, double* out, size_t stride)>;

  // A design of more than `most_kept` values is not kept: `fill` makes a block whenever it is read.
  Design(const Slots& slots, size_t n_columns, Fill fill, Job& job, size_t most_kept = SIZE_MAX);

  const Slots& slots() const { return slots_; }
  size_t n_columns() const { return n_columns_; }
  size_t stride() const { return stride_; }

  // These columns of a block, `stride()` apart, in the design itself or else in `scratch`.
  const double* block(size_t index, const Columns& columns, Buffer<double>& scratch) const;
  const double* block(size_t index, Buffer<double>& scratch) const;

 private:
  const Slots& slots_;
  size_t n_columns_, stride_;
  Fill fill_;
  Buffer<double> values_;
};

// A block's columns, and the products that a loss needs of them.
struct Block {
  const double* values;
  size_t n_columns, length, stride;

  // scores = coefficients * columns + offsets, for n_scores x n_columns coefficients. The offsets
  // may be null. Scores and residuals are `stride` apart.
  void score(const double* coefficients, size_t n_scores, Strided<const double> offsets,
             double* scores) const;
  // Adds each column's inner product with each array of residuals to n_scores x n_columns sums.
  void add_gradient(const double* residuals, size_t n_scores, double* sums) const;
  // Adds X' diag(weights) X to the upper triangle of n_columns x n_columns sums, and spoils the
  // rest.
  void add_gram(const double* weights, double* sums, Buffer<double>& scratch) const;
};

}  // namespace medfast::linear
