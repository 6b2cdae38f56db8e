// One tree's gradients and Hessians, rounded and packed as the histograms hold them.
//
// The scales are set by the sums over all rows, not by the largest row, so every bit of a field is
// of use: with n rows, a typical one keeps about 24 - log2(n) bits. They only choose the splits.
// The leaves' values come from the unrounded numbers.
#pragma once

#include <cstddef>

#include "kernels/gradient_histogram.hpp"
#include "runtime/buffer.hpp"
#include "runtime/parallel.hpp"

namespace medfast {

struct Sums {
  double gradient = 0, hessian = 0, weight = 0;

  Sums& operator+=(const Sums& other) {
    gradient += other.gradient, hessian += other.hessian, weight += other.weight;
    return *this;
  }
};

class PackedGradients {
 public:
  PackedGradients(std::size_t n_rows, std::size_t min_samples_leaf);

  // The arrays are padded with zeros to a multiple of 8 rows, and are zero for all but n_fitted.
  // `phase` is a random number in [0, 1).
  void pack(const double* gradients, const double* hessians, std::size_t n_fitted, double phase,
            int n_threads, Job& job);

  const PackedSums* words() const { return words_.data(); }
  PackedSums total() const { return total_; }
  const Packing& packing() const { return packing_; }
  double gradient_scale() const { return rounding_.gradient_scale; }
  double hessian_scale() const { return rounding_.hessian_scale; }
  // No row's rounded Hessian is larger.
  double largest_hessian() const { return largest_hessian_; }

  // In the loss's own units, with the count, which may have wrapped round, as the weight.
  Sums unpack(PackedSums sums) const {
    const int count_shift = 64 - packing_.count_bits;
    const auto gradient =
        static_cast<std::int64_t>(sums << packing_.count_bits) >> (64 - packing_.gradient_bits);
    const auto hessian = static_cast<std::int64_t>(sums & ((1u << packing_.hessian_bits) - 1));
    const auto count =
        static_cast<std::int64_t>((sums + (1ull << (count_shift - 1))) >> count_shift);
    return {gradient * gradient_unit_, hessian * hessian_unit_, static_cast<double>(count)};
  }

 private:
  Packing packing_;
  Rounding rounding_ = {};
  double gradient_unit_ = 1, hessian_unit_ = 1, largest_hessian_ = 0;
  PackedSums total_ = 0;
  Buffer<PackedSums> words_;
};

}  // namespace medfast
