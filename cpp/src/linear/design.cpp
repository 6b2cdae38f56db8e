#include "linear/design.hpp"

#include <numeric>

namespace medfast::linear {
namespace {

constexpr size_t kMostBlockSize = 6 * kTile;

}  // namespace

Slots::Slots(size_t n_rows, std::span<const double> weights,
             std::span<const std::int32_t> patients) {
  rows.reserve(n_rows + kLanes);
  for (size_t row = 0; row < n_rows; ++row) {
    if (weights.empty() || weights[row] > 0) rows.push_back(static_cast<std::int32_t>(row));
  }
  if (!patients.empty()) {
    std::vector<std::int32_t> sorted;
    sorted.swap(rows);
    std::ranges::stable_sort(sorted, {}, [&](std::int32_t row) { return patients[row]; });
    for (auto first = sorted.begin(); first != sorted.end();) {
      const auto end = std::find_if(first, sorted.end(),
                                    [&](auto row) { return patients[row] != patients[*first]; });
      const auto count = static_cast<size_t>(end - first);
      if (count <= kTile && size() % kTile + count > kTile)
        rows.resize(round_up(size(), kTile), -1);
      rows.insert(rows.end(), first, end);
      most_rows_of_a_patient = std::max(most_rows_of_a_patient, count);
      first = end;
    }
  }
  rows.resize(round_up(size(), kLanes), -1);
  const size_t count = (size() + kMostBlockSize - 1) / kMostBlockSize;
  block_size = count == 1 ? size() : round_up((size() + count - 1) / count, kTile);
}

const double* BlockSums::operator()(size_t n_blocks, size_t size, int n_threads, Job& job,
                                    const Task& sum) {
  // Each run of blocks has its own totals, which together stay within 64 MB or so.
  const size_t stride = round_up(size, kLanes);
  const size_t n_runs = std::clamp<size_t>(std::min(n_blocks / 2, (1 << 23) / stride), 2, 64);
  const size_t run_length = (n_blocks + n_runs - 1) / n_runs;
  const size_t n_used = (n_blocks + run_length - 1) / run_length;
  partial_.resize(n_used * stride);
  job.parallel_blocks(n_blocks, run_length, n_threads, [&](size_t begin, size_t end, int thread) {
    double* totals = &partial_[begin / run_length * stride];
    std::fill_n(totals, stride, 0.0);
    for (size_t block = begin; block < end; ++block) {
      if (size > 256) job.checkpoint();
      sum(block, thread, totals);
    }
  });
  for (size_t run = 1; run < n_used; ++run) {
    add_scaled(1, {&partial_[run * stride], stride}, partial_);
  }
  return partial_.data();
}

Design::Design(const Slots& slots, size_t n_columns, Fill fill, Job& job, size_t most_kept)
    : slots_(slots),
      n_columns_(n_columns),
      stride_(padded_stride(slots.block_size)),
      fill_(std::move(fill)) {
  const size_t size = slots.n_blocks() * n_columns * stride_;
  if (size > most_kept) return;
  values_.resize(size);
  job.parallel_for(slots.n_blocks(), job.threads_for(4.0 * size), [&](size_t block, int) {
    fill_(block, &values_[block * n_columns_ * stride_], stride_);
  });
}

const double* Design::block(size_t index, Buffer<double>& scratch) const {
  if (!values_.empty()) return &values_[index * n_columns_ * stride_];
  scratch.resize(n_columns_ * stride_);
  fill_(index, scratch.data(), stride_);
  return scratch.data();
}

const double* Design::block(size_t index, const Columns& columns, Buffer<double>& scratch) const {
  const double* whole = block(index, scratch);
  if (columns.size() == n_columns_) return whole;
  if (scratch.size() < columns.size() * stride_) scratch.resize(columns.size() * stride_);
  for (size_t place = 0; place < columns.size(); ++place) {
    const double* column = whole + columns[place] * stride_;
    double* out = &scratch[place * stride_];
    if (column != out) std::copy_n(column, slots_.length(index), out);
  }
  return scratch.data();
}

void Block::score(const double* coefficients, size_t n_scores, Strided<const double> offsets,
                  double* scores) const {
  products().multiply({n_scores,
                       length,
                       n_columns,
                       {coefficients, n_columns},
                       {values, stride},
                       offsets,
                       {scores, stride}});
}

void Block::add_gradient(const double* residuals, size_t n_scores, double* sums) const {
  constexpr size_t kBand = 12;  // of columns, which stay in the cache for all the scores
  for (size_t first = 0; first < n_columns; first += kBand) {
    products().multiply_transposed({std::min(kBand, n_columns - first),
                                    n_scores,
                                    length,
                                    {values + first * stride, stride},
                                    {residuals, stride},
                                    {sums + first, 1, n_columns},
                                    {sums + first, 1, n_columns}});
  }
}

void Block::add_gram(const double* weights, double* sums, Buffer<double>& scratch) const {
  scratch.resize(kGramBand * stride);
  linear_kernels().add_gram(values, n_columns, stride, weights, length, scratch.data(), sums);
}

}  // namespace medfast::linear
