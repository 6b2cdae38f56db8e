// Exact k nearest neighbours under the Minkowski distance, and their vote.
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
};

// Rows are ranked by the float64 sum of |difference|^p, added in column order and rescaled where it
// would overflow or underflow, and then by their index. Any number of threads may query one index.
// Bad arguments throw std::invalid_argument.
class NeighborIndex {
 public:
  // `rows` must be finite, and must outlive the index unchanged. p is positive or infinite.
  NeighborIndex(MatrixView<const double> rows, double p, const Execution& execution = {});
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
