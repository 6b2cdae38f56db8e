// The search for many queries: it shares them among threads, and gives them a grid that suits them.
//
// The fitted grid suits most. Queries far outside it get a wider one. A query in a crowd of rows
// that the grid cannot tell apart is postponed; then each crowd with enough queries to repay it
// gets a finer grid of its own.
#pragma once

#include <functional>

#include "neighbors/training_rows.hpp"

namespace medfast {

// Is given a query's index and its k neighbours, nearest first, from any thread.
using UseNeighbors = std::function<void(std::size_t, std::span<const Neighbor>)>;

void search(const TrainingRows& training, const GridIndex& fitted, MatrixView<const double> queries,
            std::size_t k, const Execution& execution, const UseNeighbors& use);

}  // namespace medfast
