#include "kernels/gradient_histogram.hpp"

#include "kernels/simd.hpp"
#include "runtime/prefetch.hpp"

namespace medfast::MEDFAST_ISA {
namespace {

using Words = xsimd::batch<std::uint64_t>;
using Halves = xsimd::batch<std::uint32_t>;
using Ints = xsimd::batch<std::int32_t>;

constexpr std::size_t kRowsAhead = 16;

DerivativeSizes measure(const double* gradients, const double* hessians, std::size_t n_rows) {
  Doubles gradient_sum(0.0), hessian_sum(0.0), largest(0.0);
  for (std::size_t row = 0; row < n_rows; row += Doubles::size) {
    const Doubles hessian = Doubles::load_aligned(hessians + row);
    gradient_sum += xsimd::abs(Doubles::load_aligned(gradients + row));
    hessian_sum += hessian;
    largest = xsimd::max(largest, hessian);
  }
  return {xsimd::reduce_add(gradient_sum), xsimd::reduce_add(hessian_sum),
          xsimd::reduce_max(largest)};
}

// Adding this leaves the nearest whole number in the low bits of a double.
constexpr double kRounder = 0x1.8p52;

MEDFAST_INLINE Words nearest(Doubles value) {
  return xsimd::bitwise_cast<std::uint64_t>(value + kRounder) -
         xsimd::bitwise_cast<std::uint64_t>(Doubles(kRounder));
}

PackedSums pack(const double* gradients, const double* hessians, std::size_t n_rows,
                const Packing& packing, const Rounding& rounding, PackedSums* words) {
  // The multiples of the golden ratio spread most evenly between whole numbers.
  constexpr double kGolden = 0.6180339887498949;
  alignas(64) static constexpr double kLanes[] = {0, 1, 2, 3, 4, 5, 6, 7};
  const auto [gradient_scale, hessian_scale, dither, phase] = rounding;
  const int shift = packing.hessian_bits;
  const Words one_row(PackedSums{1} << (64 - packing.count_bits));
  Doubles places = Doubles::load_aligned(kLanes);
  Words total(0);
  for (std::size_t row = 0; row < n_rows; row += Words::size) {
    const Doubles turns = places * kGolden + phase;
    const Doubles offset = (turns - ((turns + kRounder) - kRounder)) * dither;
    const Words word =
        (nearest(Doubles::load_aligned(gradients + row) * gradient_scale + offset) << shift) +
        nearest(Doubles::load_aligned(hessians + row) * hessian_scale + offset);
    total += word;
    (word + one_row).store_aligned(words + row);
    places += static_cast<double>(Doubles::size);
  }
  return xsimd::reduce_add(total);
}

template <std::size_t kColumns = kGroupColumns>
void fill(const std::uint8_t* bins, std::size_t n_columns, const PackedSums* words,
          const std::uint32_t* rows, std::size_t n_rows, PackedSums* histogram) {
  if constexpr (kColumns > 1) {
    if (n_columns < kColumns) {
      return fill<kColumns - 1>(bins, n_columns, words, rows, n_rows, histogram);
    }
  }
  for (std::size_t index = 0; index < n_rows; ++index) {
    if (index + kRowsAhead < n_rows) {
      prefetch(bins + rows[index + kRowsAhead] * kGroupColumns);
      prefetch(words + rows[index + kRowsAhead]);
    }
    const PackedSums word = words[rows[index]];
    const std::uint8_t* row = bins + rows[index] * kGroupColumns;
    MEDFAST_UNROLL
    for (std::size_t column = 0; column < kColumns; ++column) {
      histogram[row[column] * kGroupColumns + column] += word;
    }
  }
}

template <bool kSubtract>
void combine(const PackedSums* other, std::size_t n_words, PackedSums* histogram) {
  for (std::size_t index = 0; index < n_words; index += Words::size) {
    const Words own = Words::load_aligned(histogram + index);
    const Words change = Words::load_aligned(other + index);
    (kSubtract ? own - change : own + change).store_aligned(histogram + index);
  }
}

struct Fields {
  Ints count, gradient, hessian;
};

// Two vectors of words as one vector of each field, in which their lanes alternate.
MEDFAST_INLINE Fields unpack(Words even, Words odd, const Packing& packing) {
  const Words lower(0xffffffff);
  const Halves low = xsimd::bitwise_cast<std::uint32_t>((even & lower) | (odd << 32));
  const Halves high = xsimd::bitwise_cast<std::uint32_t>((even >> 32) | (odd & ~lower));
  const auto as_signed = [](Halves bits) { return xsimd::bitwise_cast<std::int32_t>(bits); };
  const int rest = 32 - packing.count_bits;
  // A negative gradient has borrowed from the count, which rounding gives back.
  return {as_signed((high + (1u << (rest - 1))) >> rest),
          as_signed((high << packing.count_bits) | (low >> rest)) >> (32 - packing.gradient_bits),
          as_signed(low & ((1u << packing.hessian_bits) - 1))};
}

// Tries the cuts of Floats::size columns.
template <bool kMissing, bool kWrapped, bool kMonotone>
void scan(const PackedSums* histogram, std::size_t last_bin, const CutSearch search,
          std::size_t first_column, BestCuts& best) {
  const auto column_of = [=](std::size_t lane) {
    return first_column + lane / 2 + lane % 2 * Words::size;
  };
  alignas(64) float lanes[2][Floats::size] = {};
  for (std::size_t lane = 0; kMonotone && lane < Floats::size; ++lane) {
    lanes[0][lane] = search.monotone[column_of(lane)];
  }
  const Floats monotone = Floats::load_aligned(lanes[0]);
  const Fields total = unpack(Words(search.total), Words(search.total), search.packing);
  const Floats total_gradient = xsimd::to_float(total.gradient);
  const Floats ratio = total_gradient / (xsimd::to_float(total.hessian) + 2 * search.l2);
  const Ints count_mask((1 << search.packing.count_bits) - 1), too_few(search.min_rows - 1);
  const auto step = [&](Floats gradient, Floats hessian) {
    return xsimd::clip(-gradient / hessian, Floats(search.lowest), Floats(search.highest));
  };
  const auto loss = [](Floats gradient, Floats hessian, Floats step) {
    return step * (gradient + gradient + hessian * step);
  };
  const Floats total_hessian = xsimd::to_float(total.hessian) + search.l2;
  const Floats unsplit = loss(total_gradient, total_hessian, step(total_gradient, total_hessian));

  Floats top(0), top_bins(0);
  const auto try_cut = [&](const Fields left, Floats bin) {
    Floats left_hessian = xsimd::to_float(left.hessian);
    Floats right_hessian = xsimd::to_float(total.hessian - left.hessian);
    auto allowed = xsimd::min(left_hessian, right_hessian) >= Floats(search.min_hessian);
    if constexpr (kWrapped) {
      const auto has_rows = [&](Ints count, Floats hessian) {
        return xsimd::batch_bool_cast<float>(count > too_few) |
               (hessian > Floats(search.enough_hessian));
      };
      allowed = allowed & has_rows(left.count, left_hessian) &
                has_rows((total.count - left.count) & count_mask, right_hessian);
    } else {
      const Ints fewer = xsimd::min(left.count, total.count - left.count);
      allowed = allowed & xsimd::batch_bool_cast<float>(fewer > too_few);
    }
    left_hessian += search.l2, right_hessian += search.l2;
    const Floats left_gradient = xsimd::to_float(left.gradient);
    Floats score;
    if constexpr (kMonotone) {
      const Floats right_gradient = xsimd::to_float(total.gradient - left.gradient);
      const Floats left_step = step(left_gradient, left_hessian);
      const Floats right_step = step(right_gradient, right_hessian);
      score = unsplit - loss(left_gradient, left_hessian, left_step) -
              loss(right_gradient, right_hessian, right_step);
      allowed = allowed & (monotone * (right_step - left_step) >= Floats(0));
    } else {
      // The sum of both sides' gradient^2 / Hessian rises with this, which cancels no digits.
      const Floats excess = left_gradient - ratio * left_hessian;
      score = excess * excess / (left_hessian * right_hessian);
    }
    score = xsimd::select(allowed, score, Floats(0));
    top_bins = xsimd::select(score > top, bin, top_bins);
    top = xsimd::max(top, score);
  };

  const PackedSums* cells = histogram + first_column;
  const Words even_missing = Words::load_aligned(cells);
  const Words odd_missing = Words::load_aligned(cells + Words::size);
  Words even(0), odd(0);
  Floats bin(0);
  for (std::size_t left = last_bin; left > 0; --left) {
    cells += kGroupColumns, bin += 1;
    even += Words::load_aligned(cells), odd += Words::load_aligned(cells + Words::size);
    try_cut(unpack(even, odd, search.packing), bin);
    if (kMissing) try_cut(unpack(even + even_missing, odd + odd_missing, search.packing), -bin);
  }
  top.store_aligned(lanes[0]), top_bins.store_aligned(lanes[1]);
  for (std::size_t lane = 0; lane < Floats::size; ++lane) {
    best.scores[column_of(lane)] = lanes[0][lane];
    best.last_bins[column_of(lane)] = lanes[1][lane];
  }
}

template <bool kMissing>
auto scan_for(const CutSearch& search) {
  if (search.monotone) return scan<kMissing, true, true>;
  return search.has_wrapped ? scan<kMissing, true, false> : scan<kMissing, false, false>;
}

void best_cuts(const PackedSums* histogram, std::size_t last_bin, const CutSearch& search,
               BestCuts& best) {
  for (std::size_t first = 0; first < kGroupColumns; first += Floats::size) {
    const bool any_missing =
        xsimd::any((Words::load_aligned(histogram + first) |
                    Words::load_aligned(histogram + first + Words::size)) != Words(0));
    const auto run = any_missing ? scan_for<true>(search) : scan_for<false>(search);
    run(histogram, last_bin, search, first, best);
  }
}

}  // namespace

constinit const GradientHistogramKernels gradient_histogram_kernels = {
    measure, pack, fill<>, combine<false>, combine<true>, best_cuts};

}  // namespace medfast::MEDFAST_ISA
