// The piecewise-linear encoding of columns.
//
// In effect a column with n knots becomes n inputs: its z-score, and for each gap between knots a
// ramp that rises from 0 to 1 across it (Gorishniy, Rubachev and Babenko, 2022). Those inputs are
// never formed. Any weighted sum of them is linear between knots, so it is tabulated at the knots
// once a batch, and a value then costs two rows of the table however many knots there are.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/network_knots.hpp"
#include "medfast/network.hpp"
#include "runtime/parallel.hpp"

namespace medfast::network {

class Knots {
 public:
  Knots(const NetworkDesign& design, std::size_t n_columns);

  bool empty() const { return values_.empty(); }
  std::size_t size() const { return values_.size(); }
  // Each column's first knot, and then size().
  const std::vector<std::uint32_t>& first() const { return first_; }
  std::span<const double> of(std::size_t column) const {
    return values_.subspan(first_[column], first_[column + 1] - first_[column]);
  }

  bool changes_rows() const { return !empty() || !scales_.empty(); }
  // A row as the first layer takes it: positions among the knots or, without knots, the scaled
  // values.
  template <class T>
  void encode(const double* row, T* inputs) const;

 private:
  std::size_t n_columns_;
  std::span<const double> values_, centers_, scales_;
  std::vector<std::uint32_t> first_;
};

// Centres and scales the implied inputs on the training rows.
class KnotScaling {
 public:
  KnotScaling(const Knots& knots, MatrixView<const float> positions,
              std::span<const double> weights, Job& job);

  KnotBasis basis(std::size_t column, std::size_t width) const {
    const std::size_t first = knots_.first()[column];
    return {knots_.of(column).size(), width, &line_[first], &reached_[first], scales_[column]};
  }

 private:
  const Knots& knots_;
  std::vector<float> line_, reached_, scales_;
};

}  // namespace medfast::network
