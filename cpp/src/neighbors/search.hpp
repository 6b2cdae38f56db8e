// The search for many queries: it shares them among threads, and gives them a grid that suits them.
//
// The fitted grid suits most. Queries far outside it get a wider one. A query in a crowd of rows
// that the grid cannot tell apart is postponed; then each crowd with enough queries to repay it
// gets a finer grid of its own.
#pragma once

#include "neighbors/training_rows.hpp"

namespace medfast {

class GridFinder final : public Finder {
 public:
  GridFinder(MatrixView<const double> rows, double p, Job& job)
      : training_(rows, Minkowski(p), job),
        fitted_(training_.copies.originals(), Grid(training_.copies.originals(), p), job) {}

  void search(MatrixView<const double> queries, std::size_t k, Job& job,
              const UseNeighbors& use) const override;
  double distance(const Neighbor& neighbor) const override {
    return training_.metric.distance(neighbor);
  }

 private:
  TrainingRows training_;
  GridIndex fitted_;
};

}  // namespace medfast
