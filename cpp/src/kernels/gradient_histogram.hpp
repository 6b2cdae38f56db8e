// Histograms of gradients for boosting, and the best cuts in them.
//
// A row's gradient and Hessian are rounded to whole numbers and packed, with a count of 1, into one
// word, so that a single addition updates all three sums of a bin. Such sums are exact: they are
// the same in any order and on any thread, and a child's histogram is its parent's less its
// sibling's.
//
// A histogram is bins x kGroupColumns words. With the columns along the vectors, the running sums
// over bins are plain vector additions, and each step tries a cut in every column.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/isa.hpp"

namespace medfast {

using PackedSums = std::uint64_t;

// 256 bins of this many columns fill 32 kB, and so stay in the first-level cache.
constexpr std::size_t kGroupColumns = 16;

// From the top of the word: the count, the signed gradient, the Hessian. A count that outgrows its
// field wraps round, and harms nothing else.
struct Packing {
  int count_bits, gradient_bits, hessian_bits;
};

struct DerivativeSizes {
  double gradient_sum, hessian_sum, largest_hessian;
};

struct Rounding {
  double gradient_scale, hessian_scale;
  // 0 rounds to the nearest. 1 rounds up or down as a sequence that starts at `phase` says, which
  // is right on average even for values far below 1.
  double dither, phase;
};

// All in the rounded units.
struct CutSearch {
  Packing packing;
  PackedSums total;
  // Whether the count in `total` has wrapped round.
  bool has_wrapped;
  float l2, min_hessian;
  std::int32_t min_rows;
  // A side with more Hessian than this has min_rows, even if its count has wrapped round.
  float enough_hessian;
  // Null, or for each column 1, -1 or 0: the sign that the right step less the left must have.
  const float* monotone;
  // With `monotone`, the bounds on both steps.
  float lowest, highest;
};

// For each column of a group.
struct alignas(64) BestCuts {
  // Rises with the gain, and compares between the columns of a node. 0 where there is no cut.
  float scores[kGroupColumns];
  // The last bin on the left; negative if the missing values join it.
  float last_bins[kGroupColumns];
};

struct GradientHistogramKernels {
  // For these two, the arrays are aligned and padded with zeros to a multiple of 8 rows.
  // The sum is of the gradients' absolute values.
  DerivativeSizes (*measure)(const double* gradients, const double* hessians, std::size_t n_rows);
  // Returns the sum of the words, without their counts.
  PackedSums (*pack)(const double* gradients, const double* hessians, std::size_t n_rows,
                     const Packing& packing, const Rounding& rounding, PackedSums* words);

  // Adds the listed rows. `bins` is rows x kGroupColumns, of which n_columns are in use.
  void (*fill)(const std::uint8_t* bins, std::size_t n_columns, const PackedSums* words,
               const std::uint32_t* rows, std::size_t n_rows, PackedSums* histogram);
  void (*add)(const PackedSums* other, std::size_t n_words, PackedSums* histogram);
  void (*subtract)(const PackedSums* other, std::size_t n_words, PackedSums* histogram);
  // Bin 0 holds the missing values, which are tried on both sides.
  void (*best_cuts)(const PackedSums* histogram, std::size_t last_bin, const CutSearch& search,
                    BestCuts& best);
};
MEDFAST_KERNEL_TABLE(GradientHistogramKernels, gradient_histogram_kernels)

}  // namespace medfast
