// The training rows, in each form that a search reads them.
#pragma once

#include <optional>

#include "neighbors/box_tree.hpp"
#include "neighbors/column_values.hpp"
#include "neighbors/copies.hpp"
#include "neighbors/minkowski.hpp"
#include "neighbors/sieve.hpp"

namespace medfast {

// What defines the answer.
struct TrainingRows {
  TrainingRows(MatrixView<const double> rows, Minkowski metric, Job& job)
      : rows(rows), metric(metric), copies(rows, job), values(rows) {}

  MatrixView<const double> rows;
  Minkowski metric;
  Copies copies;
  ColumnValues values;
};

// What finds the candidates: some of the rows on one grid. The tree numbers them as `members` does.
struct GridIndex {
  GridIndex(RowSubset members, const Grid& grid, Job& job)
      : members(members), grid(grid), tree(members, grid, job) {
    if (Sieve::suits(tree.cells(), grid.kind())) sieve.emplace(tree, job);
  }

  RowSubset members;
  Grid grid;
  BoxTree tree;
  std::optional<Sieve> sieve;
};

}  // namespace medfast
