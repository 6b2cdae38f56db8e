#include "tree/histogram/packed_gradients.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace medfast {
namespace {

constexpr std::size_t kBlockRows = 8192;
// Above this, a typical row keeps so few bits that rounding to the nearest would bias the sums.
constexpr std::size_t kDitheredRows = 1 << 18;

// A count only has to show that a side has min_samples_leaf rows. One that has wrapped round falls
// short by chance once in 128 times at most, and then the side's Hessian mostly vouches for it.
Packing packing_for(std::size_t n_rows, std::size_t min_samples_leaf) {
  const int enough = std::max<int>(std::bit_width(min_samples_leaf) + 7, 12);
  const int count_bits = std::clamp<int>(std::min<int>(std::bit_width(n_rows), enough), 8, 30);
  const int hessian_bits = (64 - count_bits) / 2;
  return {count_bits, 64 - count_bits - hessian_bits, hessian_bits};
}

// The largest power of two that keeps `sum` below 2^bits.
double scale_for(double sum, int bits) {
  return std::ldexp(1.0, bits - 1 - std::ilogb(std::max(sum, 1e-200)));
}

}  // namespace

PackedGradients::PackedGradients(std::size_t n_rows, std::size_t min_samples_leaf)
    : packing_(packing_for(n_rows, min_samples_leaf)), words_(round_up(n_rows, 8)) {}

void PackedGradients::pack(const double* gradients, const double* hessians, std::size_t n_fitted,
                           double phase, int n_threads, Job& job) {
  const GradientHistogramKernels& kernels = gradient_histogram_kernels();
  const std::size_t n_rows = words_.size(), n_blocks = (n_rows + kBlockRows - 1) / kBlockRows;
  const auto rows_from = [=](std::size_t first) { return std::min(kBlockRows, n_rows - first); };

  std::vector<DerivativeSizes> sizes(n_blocks);
  job.parallel_for(n_blocks, n_threads, [&](std::size_t block, int) {
    const std::size_t first = block * kBlockRows;
    sizes[block] = kernels.measure(gradients + first, hessians + first, rows_from(first));
  });
  DerivativeSizes all = {};
  for (const DerivativeSizes& size : sizes) {
    all.gradient_sum += size.gradient_sum, all.hessian_sum += size.hessian_sum;
    all.largest_hessian = std::max(all.largest_hessian, size.largest_hessian);
  }
  // Rounding to the nearest at most doubles a value, for which one bit is spared, and one for sign.
  rounding_ = {scale_for(all.gradient_sum, packing_.gradient_bits - 2),
               scale_for(all.hessian_sum, packing_.hessian_bits - 1),
               n_rows > kDitheredRows ? 1.0 : 0.0, phase};
  gradient_unit_ = 1 / rounding_.gradient_scale, hessian_unit_ = 1 / rounding_.hessian_scale;
  largest_hessian_ = all.largest_hessian * rounding_.hessian_scale + 1;

  std::vector<PackedSums> totals(n_blocks);
  job.parallel_for(n_blocks, n_threads, [&](std::size_t block, int) {
    const std::size_t first = block * kBlockRows;
    Rounding rounding = rounding_;
    rounding.phase *= static_cast<double>(block + 1);
    totals[block] = kernels.pack(gradients + first, hessians + first, rows_from(first), packing_,
                                 rounding, &words_[first]);
  });
  total_ = std::accumulate(totals.begin(), totals.end(),
                           PackedSums{n_fitted} << (64 - packing_.count_bits));
}

}  // namespace medfast
