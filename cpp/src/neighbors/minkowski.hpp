// The float64 arithmetic that defines the answer. It is compiled once, for the baseline, so every
// instruction set ranks rows alike.
#pragma once

#include <cmath>
#include <cstddef>
#include <span>

#include "neighbors/finder.hpp"

namespace medfast {

class Minkowski {
 public:
  explicit Minkowski(double p) : p_(p) {}

  double p() const { return p_; }
  bool is_chebyshev() const { return std::isinf(p_); }

  // Sets the key and range of each neighbour, whose index is given.
  void measure(const double* query, MatrixView<const double> rows,
               std::span<Neighbor> neighbors) const;

  double distance(const Neighbor& neighbor) const;

 private:
  void rescale(const double* query, const double* row, std::size_t n_columns,
               Neighbor& neighbor) const;

  double p_;
};

}  // namespace medfast
