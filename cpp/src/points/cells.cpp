#include "points/cells.hpp"

#include <array>
#include <numeric>

#include "linear/class_objective.hpp"
#include "linear/solver.hpp"

namespace medfast::points {
namespace {

// As a share of the total weight.
constexpr double kTolerance = 1e-13;

// A look-up, since a test of each row's bin would be mispredicted.
std::array<std::uint8_t, 256> truth_table(const Condition& condition) {
  std::array<std::uint8_t, 256> holds = {condition.if_missing};
  std::fill(&holds[condition.first], &holds[condition.end], 1);
  return holds;
}

Vector scores_of(const Cells& cells, std::span<const int> points) {
  Vector scores(cells.size());
  for (size_t cell = 0; cell < cells.size(); ++cell) {
    for (size_t j = 0; j < points.size(); ++j) scores[cell] += points[j] * cells.meets(cell, j);
  }
  return scores;
}

// Logistic regression on an intercept and value(cell, column), with this ridge on each column.
template <class Value>
CellFit fit(const Cells& cells, Value value, double ridge, const Vector& start, Job& job,
            std::span<const double> offsets = {}) {
  using namespace linear;
  const size_t size = start.size();
  const Sample sample(cells.size(),
                      {.labels = cells.labels, .weights = cells.weights, .offsets = offsets});
  const auto fill = [&](size_t block, double* out, size_t stride) {
    for (size_t slot = 0; slot < sample.slots.length(block); ++slot) {
      const size_t cell = std::max(sample.slots.rows[sample.slots.first(block) + slot], 0);
      out[slot] = 1;
      for (size_t j = 1; j < size; ++j) out[j * stride + slot] = value(cell, j - 1);
    }
  };
  const Design design(sample.slots, size, fill, job);
  const Problem problem(design, sample, job);
  ClassObjective objective(problem, sample.weights, job);
  Penalty penalty{Vector(size, ridge), Vector(size)};
  penalty.ridge[0] = 0;
  Solver solver(objective, penalty, start, job);
  solver.solve(1, kTolerance);
  CellFit found{solver.coefficients(), solver.exact_hessian(), solver.value().loss};
  found.loss += solver.position().penalty_at(found.coefficients);
  for (size_t j = 1; j < size; ++j) found.hessian[j][j] += ridge;
  return found;
}

}  // namespace

Partition::Partition(std::span<const Condition> conditions, const ConditionTable& table,
                     const Cohort& cohort)
    : table(table), cohort(cohort), cell_of_row(cohort.labels.begin(), cohort.labels.end()) {
  // A row's key is its label and then its pattern. Cells are numbered in the order of their keys.
  std::uint32_t* const keys = cell_of_row.data();
  const size_t n_rows = cohort.size();
  for (size_t j = 0; j < conditions.size(); ++j) {
    const auto holds = truth_table(conditions[j]);
    const std::uint8_t* bins = table.bins(conditions[j].column);
    for (size_t row = 0; row < n_rows; ++row) keys[row] |= holds[bins[row]] << (j + 1);
  }
  Vector weights(size_t{2} << conditions.size());
  for (size_t row = 0; row < n_rows; ++row) weights[keys[row]] += cohort.weights[row];
  std::vector<std::uint32_t> cell_of_key(weights.size());
  cells.n_conditions = conditions.size();
  for (std::uint32_t key = 0; key < weights.size(); ++key) {
    if (weights[key] == 0) continue;
    cell_of_key[key] = static_cast<std::uint32_t>(cells.size());
    cells.patterns.push_back(key >> 1);
    cells.labels.push_back(key & 1);
    cells.weights.push_back(weights[key]);
  }
  for (size_t row = 0; row < n_rows; ++row) keys[row] = cell_of_key[keys[row]];
}

Cells Partition::split(const Condition& condition) const {
  Cells halves{cells.n_conditions + 1, {}, {}, Vector(2 * cells.size())};
  for (size_t half = 0; half < halves.size(); ++half) {
    halves.patterns.push_back(cells.patterns[half / 2] | half % 2 << cells.n_conditions);
    halves.labels.push_back(cells.labels[half / 2]);
  }
  const auto holds = truth_table(condition);
  const std::uint8_t* bins = table.bins(condition.column);
  for (size_t row = 0; row < cohort.size(); ++row) {
    halves.weights[2 * cell_of_row[row] + holds[bins[row]]] += cohort.weights[row];
  }
  return halves;
}

void Partition::tabulate(size_t column, Buffer<double>& weights) const {
  const size_t n_cells = cells.size();
  weights.assign(table.column(column).n_bins * n_cells, 0.0);
  const std::uint8_t* bins = table.bins(column);
  for (size_t row = 0; row < cohort.size(); ++row) {
    weights[bins[row] * n_cells + cell_of_row[row]] += cohort.weights[row];
  }
}

CellFit fit_freely(const Cells& cells, Vector start, Job& job) {
  start.resize(cells.n_conditions + 1);
  return fit(
      cells, [&](size_t cell, size_t j) { return cells.meets(cell, j); }, kRidge, start, job);
}

int cross_terms(std::span<const Condition> conditions, std::span<const int> points) {
  int total = 0;
  for (size_t i = 0; i < points.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      const bool are_nested =
          conditions[i].column == conditions[j].column && conditions[i].end == conditions[j].end;
      if (are_nested) total += std::max(points[i] * points[j], 0);
    }
  }
  return total;
}

CellFit fit_per_point(const Cells& cells, std::span<const Condition> conditions,
                      std::span<const int> points, const Vector& start, Job& job) {
  const Vector scores = scores_of(cells, points);
  const int squares = std::inner_product(points.begin(), points.end(), points.begin(),
                                         cross_terms(conditions, points));
  const auto score = [&](size_t cell, size_t) { return scores[cell]; };
  return fit(cells, score, kRidge * std::max(squares, 1), start, job);
}

double fit_intercept(const Cells& cells, std::span<const int> points, double per_point,
                     double start, Job& job) {
  Vector offsets = scores_of(cells, points);
  for (double& offset : offsets) offset *= per_point;
  return fit(cells, [](size_t, size_t) { return 0; }, 0, {start}, job, offsets).coefficients[0];
}

}  // namespace medfast::points
