// Exact k nearest neighbours under the Minkowski, cosine or Gower's distance, and their vote.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "medfast/runtime.hpp"

namespace medfast {

struct NeighborVote {
  // The class of each training row, from 0 to n_classes - 1.
  std::span<const std::int32_t> labels;
  std::size_t n_classes = 0;
  // Weigh a neighbour by 1 / distance. Rows equal to the query then decide alone.
  bool by_distance = false;
  // A tied vote goes to the tied class with the nearest neighbour or, given a seed, to a lot drawn
  // from the seed and the query's values.
  std::optional<std::uint64_t> lot_seed = std::nullopt;
  // If given, how many rows each training row counts as: a positive number. The nearest rows then
  // vote until they count for k, the last of them in part, or until none is left.
  std::span<const double> counts = {};
};

// One minus the cosine of the angle between two rows. A row of zeros is at 1 from every row.
struct CosineDistance {};

// The mean, over the columns that both rows have, of a term from 0 to 1: whether two categories
// differ, or two numbers' difference over their column's range in training. NaN is a missing value,
// and rows that share no column are at 1.
struct GowerDistance {
  // One entry per column, or none if all are numbers. A category's code is a whole number.
  std::span<const bool> is_categorical = {};
};

// Rows are ranked by their distance in float64, with terms added in column order, and then by their
// index. Any number of threads may query one index. Bad arguments throw std::invalid_argument.
class NeighborIndex {
 public:
  // Ranks by the sum of |difference|^p, rescaled where it would overflow or underflow. `rows` must
  // be finite, and must outlive the index unchanged. p is positive or infinite.
  NeighborIndex(MatrixView<const double> rows, double p, const Execution& execution = {});
  // These two keep a copy of the rows.
  NeighborIndex(MatrixView<const double> rows, CosineDistance, const Execution& execution = {});
  NeighborIndex(MatrixView<const double> rows, GowerDistance, const Execution& execution = {});
  NeighborIndex(NeighborIndex&&) noexcept;
  NeighborIndex& operator=(NeighborIndex&&) noexcept;
  ~NeighborIndex();

  // Fills a row of each output per query, nearest first. Their width is k.
  void find(MatrixView<const double> queries, MatrixView<double> distances,
            MatrixView<std::int64_t> indices, const Execution& execution = {}) const;

  // Fills `probabilities`, ks × queries × classes, with each class's fraction of the vote for each
  // k, from one search. The winner of a tie is raised by a rounding error, so that it is the
  // argmax.
  void vote(MatrixView<const double> queries, std::span<const std::size_t> ks,
            const NeighborVote& rule, std::span<double> probabilities,
            const Execution& execution = {}) const;

 private:
  struct Parts;
  std::unique_ptr<const Parts> parts_;
};

}  // namespace medfast
