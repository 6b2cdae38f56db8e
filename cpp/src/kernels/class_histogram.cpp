#include "kernels/class_histogram.hpp"

#include <bit>

#include "kernels/simd.hpp"
#include "runtime/prefetch.hpp"

namespace medfast::MEDFAST_ISA {
namespace {

using Ints = xsimd::batch<std::int32_t>;
using Bytes = xsimd::batch<std::uint8_t>;

constexpr std::ptrdiff_t kRowsAhead = 24;

MEDFAST_INLINE std::uint8_t* marks_of(std::int32_t* histogram, std::size_t n_classes) {
  return reinterpret_cast<std::uint8_t*>(histogram + (n_classes + 1) * kPlaneSize);
}

// Several columns share the reading of a row, and their sums do not wait for each other.
template <std::size_t kColumns, bool kCountRows>
void fill_columns(const ClassNode& node, const std::uint8_t* const* columns, std::size_t stride,
                  std::int32_t* histograms) {
  const std::size_t size = (node.n_classes + 2) * kPlaneSize, counts = node.n_classes * kPlaneSize;
  const int label_bits = node.label_bits;
  const std::uint32_t label_mask = (1u << label_bits) - 1;
  std::uint8_t* const marks = marks_of(histograms, node.n_classes);
  const std::uint8_t* bins[kColumns];
  for (std::size_t column = 0; column < kColumns; ++column) bins[column] = columns[column];
  for (const DrawnRow *next = node.rows, *end = next + node.n_rows; next < end; ++next) {
    if (stride > 1 && end - next > kRowsAhead) prefetch(bins[0] + next[kRowsAhead].row * stride);
    const DrawnRow drawn = *next;
    std::int32_t* plane = histograms + (drawn.weight_and_label & label_mask) * kPlaneSize;
    std::size_t cells[kColumns];
    MEDFAST_UNROLL
    for (std::size_t column = 0; column < kColumns; ++column) {
      cells[column] = bins[column][drawn.row * stride];
    }
    MEDFAST_UNROLL
    for (std::size_t column = 0; column < kColumns; ++column) {
      plane[column * size + cells[column]] += drawn.weight_and_label >> label_bits;
      if (kCountRows) ++histograms[column * size + counts + cells[column]];
      marks[column * size * sizeof(std::int32_t) + cells[column]] = 1;
    }
  }
}

template <std::size_t kColumns = kColumnsAtOnce>
void fill(const ClassNode& node, const std::uint8_t* const* bins, std::size_t stride,
          std::size_t n_columns, std::int32_t* histograms) {
  if constexpr (kColumns > 1) {
    if (n_columns < kColumns) return fill<kColumns - 1>(node, bins, stride, n_columns, histograms);
  }
  if (node.min_rows > 1) return fill_columns<kColumns, true>(node, bins, stride, histograms);
  fill_columns<kColumns, false>(node, bins, stride, histograms);
}

std::size_t used_bins(std::int32_t* histogram, std::size_t n_classes, std::size_t last_bin,
                      std::uint8_t* bins) {
  std::uint8_t *marks = marks_of(histogram, n_classes), *next = bins;
  for (std::size_t first = 0; first <= last_bin; first += 64) {
    std::uint64_t used = 0;
    for (std::size_t part = 0; part < 64; part += Bytes::size) {
      used |= (Bytes::load_aligned(marks + first + part) != Bytes(0)).mask() << part;
      Bytes(0).store_aligned(marks + first + part);
    }
    // Eight at a time whether or not there are that many, to spare a mispredicted exit.
    std::uint8_t* const end = next + std::popcount(used);
    do {
      MEDFAST_UNROLL
      for (int step = 0; step < 8; ++step, used &= used - 1) {
        *next++ = static_cast<std::uint8_t>(first + std::countr_zero(used | 1ull << 63));
      }
    } while (used != 0);
    next = end;
  }
  return next - bins;
}

template <std::size_t kPlanes>
MEDFAST_INLINE void accumulate(const std::uint32_t* planes, std::int32_t* histogram,
                               const std::uint8_t* order, std::size_t n_bins,
                               std::int32_t* running) {
  std::int32_t *cells[kPlanes], sums[kPlanes] = {};
  for (std::size_t plane = 0; plane < kPlanes; ++plane) {
    cells[plane] = histogram + planes[plane] * kPlaneSize;
  }
  for (std::size_t index = 0; index < n_bins; ++index) {
    const std::size_t bin = order[index];
    MEDFAST_UNROLL
    for (std::size_t plane = 0; plane < kPlanes; ++plane) {
      running[plane * kPlaneSize + index] = sums[plane] += cells[plane][bin];
      cells[plane][bin] = 0;
    }
  }
}

// part * log(part / expected), which is 0 for no part.
MEDFAST_INLINE Floats divergence(Floats part, Floats expected) {
  return part * xsimd::log(xsimd::max(part, Floats(1)) / xsimd::max(expected, Floats(1e-20f)));
}

// Both impurities are written as a distance of the class sums from those expected if the cut meant
// nothing, which loses no digits to cancellation. Lanes are cuts.
template <bool kEntropy, bool kWithLast>
MEDFAST_INLINE void scan(const ClassNode& node, const std::int32_t* running, std::size_t n_bins,
                         ClassCut& best) {
  const auto left_of = [&](std::size_t plane, std::size_t first) {
    const std::int32_t* sums = running + plane * kPlaneSize;
    const Ints left = Ints::load_aligned(sums + first);
    return kWithLast ? left + (sums[n_bins - 1] - sums[n_bins - 2]) : left;
  };
  alignas(64) static constexpr float kLanes[] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                 8, 9, 10, 11, 12, 13, 14, 15};
  const std::size_t n_cuts = n_bins - 1 - kWithLast;
  const float per_weight = 1 / static_cast<float>(node.weight);
  Floats cuts = Floats::load_aligned(kLanes), top(-1), top_cuts(0);
  for (std::size_t first = 0; first < n_cuts; first += Floats::size) {
    Ints weight(0);
    for (std::size_t plane = 0; plane < node.n_present; ++plane) weight += left_of(plane, first);
    const Floats left = xsimd::to_float(weight), right = xsimd::to_float(node.weight - weight);
    Floats score(0);
    for (std::size_t plane = 0; plane < node.n_present; ++plane) {
      const float share = static_cast<float>(node.totals[plane]) * per_weight;
      const Ints part = left_of(plane, first);
      if (kEntropy) {
        score += divergence(xsimd::to_float(part), share * left) +
                 divergence(xsimd::to_float(node.totals[plane] - part), share * right);
      } else {
        const Floats excess = xsimd::to_float(part) - share * left;
        score += excess * excess;
      }
    }
    score = kEntropy ? xsimd::max(score, Floats(0)) : score / (left * right);
    auto better = (score > top) & (cuts < Floats(static_cast<float>(n_cuts))) &
                  (xsimd::min(left, right) >= Floats(static_cast<float>(node.min_weight)));
    if (node.min_rows > 1) {
      const Ints rows = left_of(node.n_present, first);
      const Ints fewer = xsimd::min(rows, static_cast<std::int32_t>(node.n_rows) - rows);
      better = better & xsimd::batch_bool_cast<float>(fewer >= Ints(node.min_rows));
    }
    top = xsimd::select(better, score, top);
    top_cuts = xsimd::select(better, cuts, top_cuts);
    cuts += static_cast<float>(Floats::size);
  }
  if (xsimd::none(top > Floats(best.score))) return;
  const float score = xsimd::reduce_max(top);
  const float cut = xsimd::reduce_min(xsimd::select(top == Floats(score), top_cuts, Floats(256)));
  best = {score, static_cast<std::uint32_t>(cut) + 1, kWithLast};
}

void improve_cut(const ClassNode& node, std::int32_t* histogram, const std::uint8_t* order,
                 std::size_t n_bins, bool may_move_last, std::int32_t* running, ClassCut& best) {
  // A node that is searched has two classes or more, so twos and a last three cover its planes.
  const std::size_t n_planes = node.n_present + (node.min_rows > 1);
  std::size_t plane = 0;
  for (; n_planes - plane != 3 && plane < n_planes; plane += 2) {
    accumulate<2>(node.planes + plane, histogram, order, n_bins, running + plane * kPlaneSize);
  }
  if (plane < n_planes) {
    accumulate<3>(node.planes + plane, histogram, order, n_bins, running + plane * kPlaneSize);
  }

  if (n_bins < 2) return;
  if (node.is_entropy) {
    scan<true, false>(node, running, n_bins, best);
    if (may_move_last) scan<true, true>(node, running, n_bins, best);
  } else {
    scan<false, false>(node, running, n_bins, best);
    if (may_move_last) scan<false, true>(node, running, n_bins, best);
  }
}

}  // namespace

constinit const ClassHistogramKernels class_histogram_kernels = {fill<>, used_bins, improve_cut};

}  // namespace medfast::MEDFAST_ISA
