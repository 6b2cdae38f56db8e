#include "svm/kernel_space.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "runtime/check.hpp"

namespace medfast::svm {
namespace {

// Whole tiles of every kernel.
constexpr std::size_t kBatch = 60;
// So many columns of a panel stay in the fastest cache while a batch of centres passes by, and
// those of the batch in the next while the panels do.
constexpr std::size_t kSlice = 160;
constexpr double kZeros[kBatch] = {};
// |x - z|^2 = |x|^2 + |z|^2 - 2 x.z takes half the work of summing differences, but its terms
// cancel. It serves only while gamma |z|^2 is below this, which keeps kernel values good to about
// 1e-13.
constexpr double kMaxCancellation = 256;

}  // namespace

void pack_panel(Rows rows, std::size_t n_columns, double* panel) {
  const double* lanes[kSvmPanel];
  for (std::size_t lane = 0; lane < kSvmPanel; ++lane) {
    lanes[lane] = rows[std::min(lane, rows.size() - 1)];
  }
  for (std::size_t column = 0; column < n_columns; ++column) {
    for (const double* row : lanes) *panel++ = row[column];
  }
}

RowBlock::RowBlock(Rows rows, std::size_t n_columns, bool may_narrow)
    : n_panels_(round_up(rows.size(), kSvmPanel) / kSvmPanel),
      panel_size_(n_columns * kSvmPanel),
      width_(may_narrow && rows.size() <= svm_kernels().n_lanes ? svm_kernels().n_lanes
                                                                : kSvmPanel),
      values_(n_panels_ * panel_size_) {
  for (std::size_t index = 0; index < n_panels_; ++index) {
    pack_panel(rows.subspan(index * kSvmPanel), n_columns, &values_[index * panel_size_]);
    svm_kernels().panel_offsets(panel(index), n_columns, &offsets_[index * kSvmPanel]);
  }
}

void Gram::reserve(std::size_t n_rows) {
  const std::size_t size = n_rows * round_up(n_rows, kSvmPanel);
  if (size <= values_.size()) return;
  values_ = Buffer<double>();  // so that both are never held at once
  values_ = Buffer<double>(size);
}

std::size_t Gram::rows_within(double bytes) {
  const double n_panels = std::sqrt(bytes / sizeof(double)) / kSvmPanel;
  return static_cast<std::size_t>(std::clamp(n_panels, 2.0, 1e6)) * kSvmPanel;
}

KernelSpace::KernelSpace(const SvmKernel& kernel, std::size_t n_columns, Job& job)
    : kernel_(kernel), n_columns_(n_columns), job_(job) {
  require(n_columns > 0, "rows must have at least one column");
  require(kernel.gamma > 0 && std::isfinite(kernel.gamma) && std::isfinite(kernel.coef0),
          "gamma must be positive, and gamma and coef0 finite");
}

double KernelSpace::bound(const double* row) const {
  if (kernel_.kind == SvmKernel::Kind::rbf) return 1;
  const double square = simd_.squared_length(row, n_columns_);
  if (kernel_.kind == SvmKernel::Kind::linear) return square;
  return std::pow(kernel_.gamma * square + std::abs(kernel_.coef0), kernel_.degree);
}

Centres KernelSpace::centres(Rows rows) const {
  if (kernel_.kind != SvmKernel::Kind::rbf) return {rows, {}};
  std::vector<double> offsets(rows.size());
  job_.parallel_blocks(rows.size(), (1 << 16) / n_columns_ + 1,
                       job_.threads_for(rows.size() * cost() / 4),
                       [&](std::size_t begin, std::size_t end, int) {
                         for (std::size_t index = begin; index < end; ++index) {
                           offsets[index] = -simd_.squared_length(rows[index], n_columns_) / 2;
                         }
                       });
  const auto is_safe = [&](double offset) {
    return -2 * offset * kernel_.gamma < kMaxCancellation;
  };
  if (!std::ranges::all_of(offsets, is_safe)) return {rows, {}};
  return {rows, std::move(offsets)};
}

template <class Task>
void KernelSpace::for_blocks(Rows rows, double n_values, Task&& task) const {
  const std::size_t n_blocks = round_up(rows.size(), kBlockRows) / kBlockRows;
  // Last first, since those of a triangle are the longest.
  job_.parallel_for(n_blocks, job_.threads_for(n_values * cost() / 6), [&](std::size_t turn, int) {
    const std::size_t begin = (n_blocks - 1 - turn) * kBlockRows;
    const std::size_t end = std::min(begin + kBlockRows, rows.size());
    task(begin, end, RowBlock(rows.subspan(begin, end - begin), n_columns_));
  });
}

template <class Use>
void KernelSpace::for_values(const RowBlock& block, const Centres& centres, std::size_t n_centres,
                             Use&& use) const {
  using enum SvmKernel::Kind;
  const bool has_offsets = !centres.offsets.empty();
  const bool by_differences = kernel_.kind == rbf && !has_offsets;
  const auto add_pairwise =
      by_differences ? simd_.subtract_squared_differences : simd_.add_products;
  const std::size_t width = block.width(), slice = block.n_panels() > 1 ? kSlice : 1024;
  alignas(64) double buffers[kBlockRows / kSvmPanel][kBatch * kSvmPanel];
  for (std::size_t first = 0; first < n_centres; first += kBatch) {
    if (first / kBatch % 4 == 3) job_.checkpoint();
    const std::size_t count = std::min(kBatch, n_centres - first), n_values = count * width;
    for (std::size_t column = 0; column < n_columns_; column += slice) {
      const std::size_t end = std::min(column + slice, n_columns_);
      for (std::size_t panel = 0; panel < block.n_panels(); ++panel) {
        double* values = buffers[n_columns_ > slice ? panel : 0];
        add_pairwise({block.panel(panel), &centres.rows[first], count, column, end, width,
                      has_offsets ? block.offsets(panel) : kZeros,
                      has_offsets ? &centres.offsets[first] : kZeros, values});
        if (end < n_columns_) continue;
        if (kernel_.kind == rbf) {
          simd_.gaussian(values, n_values, by_differences ? kernel_.gamma : 2 * kernel_.gamma);
        } else if (kernel_.kind == polynomial) {
          simd_.power(values, n_values, kernel_.gamma, kernel_.coef0, kernel_.degree);
        }
        use(panel * kSvmPanel, first, count, values);
      }
    }
  }
}

void KernelSpace::remember(MatrixView<const double> table, Rows rows) {
  Memory memory{table.data, std::vector<std::size_t>(table.n_rows), {}};
  memory.gram.reserve(rows.size());
  for (std::size_t index = 0; index < rows.size(); ++index) {
    memory.indices[(rows[index] - table.data) / n_columns_] = index;
  }
  fill(rows, memory.gram);
  memory_ = std::move(memory);
}

std::vector<std::size_t> KernelSpace::remembered_indices(Rows rows) const {
  std::vector<std::size_t> indices(rows.size());
  std::ranges::transform(rows, indices.begin(), [&](const double* row) {
    return memory_->indices[(row - memory_->table) / n_columns_];
  });
  return indices;
}

void KernelSpace::fill(Rows rows, Gram& gram) const {
  const std::size_t stride = gram.stride_ = round_up(rows.size(), kSvmPanel);
  double* const matrix = gram.values_.data();
  if (memory_) {
    std::vector<std::size_t> indices = remembered_indices(rows);
    indices.resize(stride, indices.back());
    CancellationPoll poll(job_);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      poll.spend(stride);
      const double* known = memory_->gram.row(indices[row]);
      std::ranges::transform(indices, matrix + row * stride, [=](auto at) { return known[at]; });
    }
    return;
  }
  const Centres all = centres(rows);
  // A block is computed against the rows up to its own, and stored on both sides of the diagonal.
  const auto fill_block = [&](std::size_t begin, std::size_t end, const RowBlock& block) {
    const auto store = [&](std::size_t offset, std::size_t left, std::size_t count,
                           const double* values) {
      const std::size_t top = begin + offset;
      for (std::size_t centre = 0; centre < count; ++centre) {
        std::memcpy(matrix + (left + centre) * stride + top, values + centre * kSvmPanel,
                    kSvmPanel * sizeof(double));
      }
      for (std::size_t lane = 0; left < begin && lane < std::min(kSvmPanel, end - top); ++lane) {
        double* row = matrix + (top + lane) * stride + left;
        for (std::size_t centre = 0; centre < count; ++centre) {
          row[centre] = values[centre * kSvmPanel + lane];
        }
      }
    };
    for_values(block, all, end, store);
  };
  for_blocks(rows, rows.size() * (stride / 2.0), fill_block);
}

void KernelSpace::add_expansions(const RowBlock& block, const Centres& centres,
                                 const double* weights, std::size_t weights_stride,
                                 std::span<double> sums) const {
  const auto add = [&](std::size_t offset, std::size_t first, std::size_t count,
                       const double* values) {
    for (std::size_t set = 0; set < sums.size() / kBlockRows; ++set) {
      simd_.add_weighted(values, weights + set * weights_stride + first, count, block.width(),
                         &sums[set * kBlockRows + offset]);
    }
  };
  for_values(block, centres, centres.rows.size(), add);
}

void KernelSpace::write_values(const RowBlock& block, const Centres& centres,
                               MatrixView<double> out) const {
  const auto write = [&](std::size_t offset, std::size_t first, std::size_t count,
                         const double* values) {
    for (std::size_t row = offset; row < std::min(offset + kSvmPanel, out.n_rows); ++row) {
      for (std::size_t centre = 0; centre < count; ++centre) {
        out.row(row)[first + centre] = values[centre * block.width() + row - offset];
      }
    }
  };
  for_values(block, centres, centres.rows.size(), write);
}

std::vector<double> KernelSpace::expand(Rows rows, Rows centres,
                                        std::span<const double> weights) const {
  if (rows.empty()) return {};
  if (memory_) {
    const auto row_indices = remembered_indices(rows), centre_indices = remembered_indices(centres);
    std::vector<double> sums(rows.size());
    CancellationPoll poll(job_);
    for (std::size_t centre = 0; centre < centres.size(); ++centre) {
      poll.spend(rows.size());
      const double* known = memory_->gram.row(centre_indices[centre]);
      for (std::size_t row = 0; row < rows.size(); ++row) {
        sums[row] += weights[centre] * known[row_indices[row]];
      }
    }
    return sums;
  }
  if (kernel_.kind == SvmKernel::Kind::linear && centres.size() > 1) {
    std::vector<double> direction(n_columns_);
    for (std::size_t centre = 0; centre < centres.size(); ++centre) {
      for (std::size_t column = 0; column < n_columns_; ++column) {
        direction[column] += weights[centre] * centres[centre][column];
      }
    }
    const double* const only[] = {direction.data()};
    const double weight[] = {1};
    return expand(rows, only, weight);
  }
  const Centres prepared = this->centres(centres);
  std::vector<double> sums(round_up(rows.size(), kBlockRows));
  for_blocks(rows, rows.size() * (centres.size() + 4.0),
             [&](std::size_t begin, std::size_t, const RowBlock& block) {
               add_expansions(block, prepared, weights.data(), 0, {&sums[begin], kBlockRows});
             });
  sums.resize(rows.size());
  return sums;
}

}  // namespace medfast::svm
