// Rows that have the same class and meet the same conditions are one cell. Six conditions make at
// most 128, so a logistic regression on them takes microseconds however long the table is.
#pragma once

#include "points/conditions.hpp"

namespace medfast::points {

// The precision of a normal prior that puts 95% of conditions' odds ratios between 1/4 and 4.
constexpr double kRidge = 2;

struct Cells {
  size_t size() const { return weights.size(); }
  bool meets(size_t cell, size_t condition) const { return patterns[cell] >> condition & 1; }

  size_t n_conditions = 0;
  // A bit for each condition.
  std::vector<std::uint32_t> patterns;
  std::vector<std::int32_t> labels;
  Vector weights;
};

// The cohort's rows, dealt into cells.
struct Partition {
  Partition(std::span<const Condition> conditions, const ConditionTable& table,
            const Cohort& cohort);

  // The cells with one more condition. Some may be empty.
  Cells split(const Condition& condition) const;
  // Writes the weight in each of a column's bins and each cell, as bins x cells.
  void tabulate(size_t column, Buffer<double>& weights) const;

  const ConditionTable& table;
  const Cohort& cohort;
  Cells cells;
  Buffer<std::uint32_t> cell_of_row;
};

// The optimum of the log loss plus a ridge penalty, which the Hessian includes.
struct CellFit {
  // The intercept comes first.
  Vector coefficients;
  linear::SquareMatrix hessian;
  double loss;
};

// With a free coefficient for each condition. Those that `start` lacks start at 0.
CellFit fit_freely(const Cells& cells, Vector start, Job& job);

// The sum of the products of the points of each two conditions that climb one column. The prior
// adds it to the squared points, or it would pay to spread one large step over several cut-offs.
int cross_terms(std::span<const Condition> conditions, std::span<const int> points);

// With one coefficient, the log-odds per point.
CellFit fit_per_point(const Cells& cells, std::span<const Condition> conditions,
                      std::span<const int> points, const Vector& start, Job& job);

// The best intercept for a given log-odds per point.
double fit_intercept(const Cells& cells, std::span<const int> points, double per_point,
                     double start, Job& job);

}  // namespace medfast::points
