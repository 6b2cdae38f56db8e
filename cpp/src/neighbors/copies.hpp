// Training rows that are equal to earlier ones.
//
// Where they are common, only first occurrences are indexed and measured, and their copies follow
// them into a query's neighbours.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "neighbors/minkowski.hpp"
#include "neighbors/row_subset.hpp"
#include "runtime/parallel.hpp"

namespace medfast {

// Whether a row shares its group with three or more other members on average, going by a sample.
// `group_and_member` gives a row's two hashes.
bool has_large_groups(
    std::size_t n_rows,
    const std::function<std::pair<std::uint64_t, std::uint64_t>(std::size_t)>& group_and_member);

class Copies {
 public:
  Copies(MatrixView<const double> rows, Job& job);

  // The rows to index.
  RowSubset originals() const { return next_.empty() ? rows_ : rows_.with(originals_); }

  // Given sorted originals, a sorted list that begins with the first k of them and their copies. It
  // may be written to `scratch`.
  std::span<const Neighbor> expand(std::span<const Neighbor> originals, std::size_t k,
                                   std::vector<Neighbor>& scratch) const;

 private:
  static constexpr std::int32_t kNone = -1;

  RowSubset rows_;
  std::vector<std::int32_t> originals_;
  // Each row's next copy. Empty where copies are too rare to matter.
  std::vector<std::int32_t> next_;
};

}  // namespace medfast
