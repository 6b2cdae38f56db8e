#include "linear/row_space.hpp"

namespace medfast::linear {

bool RowSpace::is_worthwhile(const Design& design, const Penalty& penalty) {
  const size_t n_slots = design.slots().size();
  const auto n_free = static_cast<size_t>(std::ranges::count(penalty.ridge, 0.0));
  return penalty.is_smooth() && n_slots <= 3000 && design.n_columns() - n_free > n_slots * 5 / 4;
}

RowSpace::RowSpace(const Design& design, const Penalty& penalty, Job& job)
    : original_(design), cholesky_(job) {
  for (size_t j = 0; j < design.n_columns(); ++j) {
    variances_.push_back(penalty.is_free(j) ? 0 : 1 / penalty.ridge[j]);
    if (penalty.is_free(j)) free_columns_.push_back(j);
  }
  const Slots& slots = design.slots();
  cholesky_.factor(row_products(job), Vector(slots.size()));

  const size_t n_free = free_columns_.size(), n_columns = n_free + slots.size();
  const auto fill = [this, &slots, n_free](size_t block, double* out, size_t stride) {
    Buffer<double> scratch;
    const double* free = original_.block(block, free_columns_, scratch);
    for (size_t j = 0; j < n_free + slots.size(); ++j) {
      const double* column =
          j < n_free ? free + j * stride : cholesky_.upper()[j - n_free] + slots.first(block);
      std::copy_n(column, slots.length(block), out + j * stride);
    }
  };
  reduced_.emplace(slots, n_columns, fill, job);
  reduced_penalty_ = {Vector(n_columns, 1), Vector(n_columns), penalty.unit_ratio};
  std::fill_n(reduced_penalty_.ridge.begin(), n_free, 0.0);
}

// The upper triangle of X D X', a tile of its rows to a task.
SquareMatrix RowSpace::row_products(Job& job) const {
  constexpr size_t kDepth = 256;
  const Slots& slots = original_.slots();
  const size_t n_columns = original_.n_columns(), stride = original_.stride();
  SquareMatrix out;
  out.reset(slots.size());
  const int n_threads = job.threads_for(0.1 * slots.size() * slots.size() * n_columns);
  job.parallel_blocks(slots.size(), kTile, n_threads, [&](size_t begin, size_t end, int) {
    Buffer<double> own_scratch, other_scratch, scaled(kDepth * kTile);
    const size_t own_block = begin / slots.block_size, n_rows = end - begin;
    const double* own = original_.block(own_block, own_scratch) + begin % slots.block_size;
    for (size_t block = own_block; block < slots.n_blocks(); ++block) {
      const size_t skipped = block == own_block ? begin % slots.block_size : 0;
      const double* other = original_.block(block, other_scratch) + skipped;
      double* sums = out[begin] + slots.first(block) + skipped;
      for (size_t first = 0; first < n_columns; first += kDepth) {
        job.checkpoint();
        const size_t depth = std::min(kDepth, n_columns - first);
        for (size_t j = 0; j < depth; ++j) {
          const double variance = variances_[first + j], *column = own + (first + j) * stride;
          for (size_t i = 0; i < n_rows; ++i) scaled[j * kTile + i] = variance * column[i];
        }
        products().multiply({n_rows,
                             slots.length(block) - skipped,
                             depth,
                             {scaled.data(), 1, kTile},
                             {other + first * stride, stride},
                             {sums, out.stride},
                             {sums, out.stride}});
      }
    }
  });
  return out;
}

Vector RowSpace::expand(const Vector& coefficients) const {
  const Slots& slots = original_.slots();
  const size_t n_free = free_columns_.size(), width = n_free + slots.size();
  const size_t n_scores = coefficients.size() / width, n_columns = original_.n_columns();
  Vector row_weights = coefficients, expanded(n_scores * n_columns);
  for (size_t k = 0; k < n_scores; ++k) {
    cholesky_.back_substitute({&row_weights[k * width + n_free], slots.size()});
  }
  const size_t stride = original_.stride();
  Buffer<double> scratch, in_block(n_scores * stride);
  for (size_t index = 0; index < slots.n_blocks(); ++index) {
    const Block block{original_.block(index, scratch), n_columns, slots.length(index), stride};
    for (size_t k = 0; k < n_scores; ++k) {
      const double* first = &row_weights[k * width + n_free + slots.first(index)];
      std::copy_n(first, block.length, &in_block[k * stride]);
    }
    block.add_gradient(in_block.data(), n_scores, expanded.data());
  }
  for (size_t k = 0; k < n_scores; ++k) {
    double* own = &expanded[k * n_columns];
    for (size_t j = 0; j < n_columns; ++j) own[j] *= variances_[j];
    for (size_t j = 0; j < n_free; ++j) own[free_columns_[j]] = coefficients[k * width + j];
  }
  return expanded;
}

}  // namespace medfast::linear
