// Kernel values between rows, which both solvers and prediction share.
#pragma once

#include <optional>
#include <span>

#include "kernels/svm.hpp"
#include "medfast/svm.hpp"
#include "runtime/buffer.hpp"
#include "runtime/parallel.hpp"

namespace medfast::svm {

// Any rows of a table, in any order, without a copy.
using Rows = std::span<const double* const>;

// Lays the first kSvmPanel rows out as a panel. Spare lanes repeat the last row.
void pack_panel(Rows rows, std::size_t n_columns, double* panel);

// Rows meet each batch of centres this many at a time, so that wide centres are read less often.
constexpr std::size_t kBlockRows = 4 * kSvmPanel;

// Up to kBlockRows rows, as panels.
class RowBlock {
 public:
  // With `may_narrow`, a few rows get a single vector of each panel.
  RowBlock(Rows rows, std::size_t n_columns, bool may_narrow = false);

  std::size_t n_panels() const { return n_panels_; }
  // How many rows of each panel the kernels work on.
  std::size_t width() const { return width_; }
  const double* panel(std::size_t index) const { return &values_[index * panel_size_]; }
  // -|x|^2 / 2 of each row of a panel.
  const double* offsets(std::size_t index) const { return &offsets_[index * kSvmPanel]; }

 private:
  std::size_t n_panels_, panel_size_, width_;
  Buffer<double> values_;
  double offsets_[kBlockRows] = {};
};

// The kernel values of a set of rows with itself: the solvers' cache.
class Gram {
 public:
  // Makes room for so many rows, and forgets the values. Memory is touched only as far as it is
  // used, and that is dear enough for one Gram to serve machine after machine.
  void reserve(std::size_t n_rows);

  // The most rows whose values fit in this memory, but at least two panels.
  static std::size_t rows_within(double bytes);

  std::size_t stride() const { return stride_; }
  const double* row(std::size_t index) const { return &values_[index * stride_]; }

 private:
  friend class KernelSpace;
  Buffer<double> values_;
  std::size_t stride_ = 0;
};

// Rows that kernel values are taken against, from KernelSpace::centres.
struct Centres {
  Rows rows;
  // -|z|^2 / 2 of each row. Empty unless distances to them can safely come from dot products.
  std::vector<double> offsets;
};

class KernelSpace {
 public:
  KernelSpace(const SvmKernel& kernel, std::size_t n_columns, Job& job);

  Job& job() const { return job_; }
  std::size_t n_columns() const { return n_columns_; }
  // About how many operations one kernel value takes.
  double cost() const { return static_cast<double>(n_columns_) + 16; }
  // Up to so many rows, kernel values cost more than a solver's steps, so that it pays to compute
  // them all just once.
  std::size_t rows_worth_filling() const { return 16 * n_columns_; }

  // No kernel value between rows of at most this one's length is larger in size.
  double bound(const double* row) const;

  Centres centres(Rows rows) const;

  // Computes the values between these rows of a table once. From then on `fill` and `expand` take
  // only those rows, and look their values up.
  void remember(MatrixView<const double> table, Rows rows);

  void fill(Rows rows, Gram& gram) const;

  // For each row x, the sum of weights[c] K(x, centres[c]).
  std::vector<double> expand(Rows rows, Rows centres, std::span<const double> weights) const;

  // The same for one block and several sets of weights, which lie `weights_stride` apart.
  // Adds set s to sums[s * kBlockRows + row].
  void add_expansions(const RowBlock& block, const Centres& centres, const double* weights,
                      std::size_t weights_stride, std::span<double> sums) const;

  // Writes the values themselves, rows x centres.
  void write_values(const RowBlock& block, const Centres& centres, MatrixView<double> out) const;

 private:
  struct Memory {
    const double* table;
    // Where each row of the table is in `gram`.
    std::vector<std::size_t> indices;
    Gram gram;
  };

  std::vector<std::size_t> remembered_indices(Rows rows) const;
  // Runs task(first row, end, block) over the rows, in parallel.
  template <class Task>
  void for_blocks(Rows rows, double n_values, Task&& task) const;
  // Runs use(panel's first row, first centre, count, values) for each panel and each batch of the
  // first n_centres.
  template <class Use>
  void for_values(const RowBlock& block, const Centres& centres, std::size_t n_centres,
                  Use&& use) const;

  const SvmKernel kernel_;
  const std::size_t n_columns_;
  const SvmKernels& simd_ = svm_kernels();
  Job& job_;
  std::optional<Memory> memory_;
};

}  // namespace medfast::svm
