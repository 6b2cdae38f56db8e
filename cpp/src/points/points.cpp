// From rows to a card, and from the card to curves.
#include "medfast/points.hpp"

#include <cmath>

#include "linear/class_objective.hpp"
#include "points/card_search.hpp"
#include "runtime/check.hpp"

namespace medfast {
namespace points {
namespace {

// A card that may well be noise still puts patients in order, but gives all much the same risk.
constexpr double kLeastShrinkage = 0.1;

// Where patients repeat, the weights are scaled down so that the evidence is that of the patients.
Cohort cohort_of(const linear::Sample& sample) {
  Cohort cohort;
  size_t n_patients = 0;
  for (size_t slot = 0; slot < sample.slots.size(); ++slot) {
    if (sample.slots.rows[slot] < 0) continue;
    cohort.rows.push_back(sample.slots.rows[slot]);
    cohort.labels.push_back(sample.labels[slot]);
    cohort.weights.push_back(sample.weights[slot]);
    n_patients +=
        sample.patients.empty() || slot == 0 || sample.patients[slot] != sample.patients[slot - 1];
  }
  const double share = 1.0 * n_patients / cohort.size();
  for (double& weight : cohort.weights) weight *= share;
  return cohort;
}

// A card that was chosen for its fit promises too much. This is van Houwelingen and le Cessie's
// shrinkage, 1 - degrees of freedom / chi-squared, where choosing a condition from n columns
// counts for log n degrees.
void shrink(Card& card, const Card& blank, const ConditionTable& table, const Cohort& cohort,
            Job& job) {
  if (card.conditions.empty()) return;
  const double freedom = card.conditions.size() * std::log(table.n_columns());
  card.per_point *= std::max(1 - freedom / (2 * (blank.loss - card.loss)), kLeastShrinkage);
  const Partition partition(card.conditions, table, cohort);
  card.intercept = fit_intercept(partition.cells, card.points, card.per_point, card.intercept, job);
}

// A multiple of 2^-32, so that sums of such numbers are exact.
double on_grid(double value) { return std::ldexp(std::round(std::ldexp(value, 32)), -32); }

// The points in each of a column's bins, or none if it is not on the card.
std::vector<int> points_by_bin(const Card& card, size_t column, size_t n_bins) {
  std::vector<int> points;
  for (size_t j = 0; j < card.conditions.size(); ++j) {
    if (card.conditions[j].column != column) continue;
    points.resize(n_bins);
    for (size_t bin = 0; bin < n_bins; ++bin) {
      points[bin] += card.points[j] * card.conditions[j].holds(bin);
    }
  }
  return points;
}

void add_curve(const CutColumn& column, const Vector& by_bin, Curves& curves) {
  const size_t first = curves.knots.size();
  const auto add_knot = [&](double knot, double value) {
    if (curves.knots.size() > first && curves.knots.back() == knot) return;
    curves.knots.push_back(knot);
    curves.values.push_back(value);
  };
  for (size_t code = 0; code < column.bin_of_code.size(); ++code) {
    add_knot(code, by_bin[column.bin_of_code[code]]);
  }
  for (size_t cut = 0; cut < column.cutoffs.size(); ++cut) {
    if (by_bin[cut + 1] == by_bin[cut + 2]) continue;
    add_knot(std::nextafter(column.cutoffs[cut], -INFINITY), by_bin[cut + 1]);
    add_knot(column.cutoffs[cut], by_bin[cut + 2]);
  }
  // All that counts is whether there is a value.
  if (curves.knots.size() == first) add_knot(0, by_bin[1]);
}

RiskScore tabulate(const Card& card, const ConditionTable& table) {
  RiskScore score;
  if (!card.conditions.empty()) score.per_point = std::max(on_grid(card.per_point), 0x1p-32);
  Curves& curves = score.curves;
  curves.intercepts = {on_grid(card.intercept)};
  curves.starts = {0};
  curves.missing.resize(table.n_columns());
  for (size_t j = 0; j < table.n_columns(); ++j) {
    const std::vector<int> points = points_by_bin(card, j, table.column(j).n_bins);
    if (!points.empty()) {
      // Negative points for a condition become positive ones for its opposite.
      const int least = std::ranges::min(points);
      curves.intercepts[0] += least * score.per_point;
      Vector by_bin;
      for (const int own : points) by_bin.push_back((own - least) * score.per_point);
      curves.missing[j] = by_bin[0];
      add_curve(table.column(j), by_bin, curves);
    }
    curves.starts.push_back(static_cast<std::int32_t>(curves.knots.size()));
  }
  return score;
}

}  // namespace
}  // namespace points

RiskScore fit_points(MatrixView<const double> rows, std::span<const std::int32_t> n_levels,
                     const Outcomes& outcomes, const PointsOptions& options,
                     const Execution& execution) {
  using namespace points;
  require(outcomes.n_classes == 2 && outcomes.offsets.empty(),
          "a risk score needs two classes, and takes no offsets");
  require(options.max_items >= 1 && options.max_items <= 16, "max_items must be from 1 to 16");
  require(options.max_points >= 1 && options.max_points <= 100, "max_points must be from 1 to 100");
  require(rows.n_columns > 0 && rows.n_columns <= INT32_MAX, "there must be at least one column");
  require(n_levels.size() == rows.n_columns && all_below(n_levels, rows.n_rows + 1024),
          "each column must have a number of levels, from 0 to about the number of rows");
  Job job(execution);
  const linear::Sample sample(rows.n_rows, outcomes);
  const Cohort cohort = cohort_of(sample);
  const ConditionTable table(rows, n_levels, cohort, job);
  job.advance(0.3);

  const double log_odds = std::log(sample.class_weights[1]) - std::log(sample.class_weights[0]);
  const CellFit null = fit_freely(Partition({}, table, cohort).cells, {log_odds}, job);
  const Card blank{.intercept = log_odds, .loss = null.loss};
  Card card = search_cards(table, cohort, blank, {options.max_items, options.max_points}, job);
  shrink(card, blank, table, cohort, job);
  return tabulate(card, table);
}

}  // namespace medfast
