// Bootstrap samples that do not depend on the order of the rows.
//
// The rows are lined up by a hash of their bins and label, each as long as its weight, and a draw
// is a point on that line. So a row of weight 3 is drawn just when one of three copies would be.
#pragma once

#include <span>

#include "columns/bins.hpp"
#include "runtime/random.hpp"

namespace medfast {

class Bagging {
 public:
  // No weights mean ones.
  Bagging(const BinnedTable& table, std::span<const std::int32_t> labels,
          std::span<const double> weights, Job& job);

  // Sets `counts` to the number of times that each row is drawn.
  void draw(std::size_t n_draws, Random& random, std::span<double> counts, Job& job) const;

 private:
  Buffer<std::uint32_t> order_;
  // With weights: where each row ends on the line, and the first row in each of as many equal
  // parts of the line, from which a search takes a step or two.
  Buffer<double> ends_;
  Buffer<std::uint32_t> guide_;
};

}  // namespace medfast
