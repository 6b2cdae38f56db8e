#include "tree/histogram/newton_search.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace medfast {
namespace {

// As in LightGBM and scikit-learn, for rows of weight 1.
constexpr double kMinHessian = 1e-3;
// A category needs this many rows in a node to be placed by its own gradients, and its place in the
// order is shrunk by this much Hessian.
constexpr std::size_t kCategoryRows = 10;
constexpr double kCategorySmoothing = 10;
// Sorting categories by their gradients makes noise look like gain, about 2 / pi for each. Beyond
// the few that gain no more by chance than a numeric cut does, each is charged half of that. A
// small share of the gain always stays, so that a tree with no other columns still grows.
constexpr std::size_t kFreeCategories = 8;
constexpr double kCategoryCost = 0.3, kLeastShareKept = 0.01;
// A gain below this share of the loss's own fall is a rounding error.
constexpr double kNegligibleGain = 1e-9;

}  // namespace

NewtonSearch::NewtonSearch(const BinnedTable& table, const PackedGradients& gradients,
                           const BoostingOptions& options, double unit_weight)
    : table_(table), gradients_(gradients), options_(options), unit_weight_(unit_weight) {}

void NewtonSearch::start_tree() {
  const double scale = gradients_.hessian_scale();
  const std::size_t min_rows = std::min(options_.limits.min_samples_leaf, table_.n_rows());
  const auto as_float = [](double value) { return static_cast<float>(std::min(value, 1e18)); };
  search_.packing = gradients_.packing();
  search_.l2 = as_float(options_.l2_regularization * scale);
  search_.min_hessian = as_float(std::max(kMinHessian * unit_weight_ * scale, 1.0));
  search_.min_rows = static_cast<std::int32_t>(min_rows);
  search_.enough_hessian = as_float(gradients_.largest_hessian() * min_rows);
  min_hessian_ = search_.min_hessian / scale;
  enough_hessian_ = search_.enough_hessian / scale;
}

bool NewtonSearch::may_split(const NewtonNode& node) const {
  return node.n_rows / 2 >= options_.limits.min_samples_leaf &&
         gradients_.unpack(node.total).hessian >= 2 * min_hessian_;
}

double NewtonSearch::step(const Sums& sums, StepBounds bounds) const {
  const double hessian = sums.hessian + options_.l2_regularization + 1e-15 * unit_weight_;
  return std::clamp(-sums.gradient / hessian, bounds.lowest, bounds.highest);
}

// Twice the fall in the estimated loss, or 0 if there is none.
double NewtonSearch::gain(const NewtonNode& node, PackedSums left) const {
  const auto fall = [&](PackedSums packed) {
    const Sums sums = gradients_.unpack(packed);
    const double value = step(sums, node.bounds);
    return -value * (2 * sums.gradient + (sums.hessian + options_.l2_regularization) * value);
  };
  const double unsplit = fall(node.total), gain = fall(left) + fall(node.total - left) - unsplit;
  return gain > kNegligibleGain * std::abs(unsplit) ? gain : 0;
}

bool NewtonSearch::left_is_larger(const NewtonNode& node, PackedSums left) const {
  const Sums part = gradients_.unpack(left), whole = gradients_.unpack(node.total);
  return has_wrapped(node) ? 2 * part.hessian >= whole.hessian : 2 * part.weight >= whole.weight;
}

void NewtonSearch::keep_better(const NewtonSplit& other, NewtonSplit& best) {
  if (other.gain > best.gain || (other.gain == best.gain && other.column < best.column)) {
    if (other.gain > 0) best = other;
  }
}

void NewtonSearch::improve(const NewtonNode& node, const ColumnGroup& group,
                           const PackedSums* histogram, NewtonSplit& best) const {
  CutSearch search = search_;
  search.total = node.total;
  search.has_wrapped = has_wrapped(node);
  std::array<float, kGroupColumns> monotone = {};
  if (!options_.monotone.empty()) {
    for (std::size_t lane = 0; lane < group.n_columns; ++lane) {
      monotone[lane] = static_cast<float>(options_.monotone[group.columns[lane]]);
    }
    const double per_step = gradients_.gradient_scale() / gradients_.hessian_scale();
    search.monotone = monotone.data();
    search.lowest = static_cast<float>(std::clamp(node.bounds.lowest * per_step, -1e18, 1e18));
    search.highest = static_cast<float>(std::clamp(node.bounds.highest * per_step, -1e18, 1e18));
  }
  BestCuts cuts;
  kernels_.best_cuts(histogram, group.last_bin, search, cuts);

  std::size_t top = 0;
  float top_score = 0;
  for (std::size_t lane = 0; lane < group.n_columns; ++lane) {
    const std::uint32_t column = group.columns[lane];
    if (!node.allowed.empty() && !node.allowed[column]) continue;
    if (table_.column(column).is_categorical) {
      try_categories(node, column, histogram + lane, best);
      continue;
    }
    const float score = cuts.scores[lane];
    const bool wins = (score > top_score) | ((score == top_score) & (column < group.columns[top]));
    top = wins ? lane : top;
    top_score = std::max(top_score, score);
  }
  if (top_score == 0) return;
  const auto last_bin = static_cast<int>(cuts.last_bins[top]);
  keep_better(numeric_split(node, group.columns[top], histogram + top, last_bin), best);
}

NewtonSplit NewtonSearch::numeric_split(const NewtonNode& node, std::uint32_t column,
                                        const PackedSums* cells, int last_bin) const {
  NewtonSplit split;
  split.column = static_cast<std::int32_t>(column);
  split.last_left = static_cast<std::uint8_t>(std::abs(last_bin));
  for (std::size_t bin = last_bin > 0; bin <= split.last_left; ++bin) {
    split.left += cells[bin * kGroupColumns];
  }
  split.missing_go_left = cells[0] != 0 ? last_bin < 0 : left_is_larger(node, split.left);
  // Many cuts part the known values from the missing ones. Only the last keeps a new value with the
  // known ones, whatever its size. A monotone column's sides cannot change places.
  const PackedSums known = node.total - cells[0];
  const bool parts_known = split.left == (split.missing_go_left ? cells[0] : known);
  if (cells[0] != 0 && parts_known && (options_.monotone.empty() || !options_.monotone[column])) {
    split.last_left = static_cast<std::uint8_t>(table_.column(column).n_bins);
    split.missing_go_left = false;
    split.left = known;
  }
  split.gain = gain(node, split.left);
  return split;
}

// The best set is a cut in the order of the categories' steps (Fisher, 1958). Rare categories have
// no trustworthy step, so they are pooled with the missing values.
void NewtonSearch::try_categories(const NewtonNode& node, std::uint32_t column,
                                  const PackedSums* cells, NewtonSplit& best) const {
  const auto min_rows = static_cast<double>(search_.min_rows);
  const auto has_rows = [&](const Sums& sums, double n_rows) {
    return (sums.weight >= n_rows) | (sums.hessian > enough_hessian_);
  };
  const double smoothing = kCategorySmoothing * unit_weight_;
  std::array<std::uint8_t, kMaxBins + 1> bins;
  std::array<float, kMaxBins + 1> steps;
  std::size_t n_placed = 0;
  PackedSums pooled = cells[0];
  const auto place = [&](std::size_t bin, const Sums& sums) {
    bins[n_placed] = static_cast<std::uint8_t>(bin);
    steps[n_placed] = static_cast<float>(sums.gradient / (sums.hessian + smoothing));
  };
  for (std::size_t bin = 1; bin <= table_.column(column).n_bins; ++bin) {
    const PackedSums cell = cells[bin * kGroupColumns];
    const Sums sums = gradients_.unpack(cell);
    const bool is_common = has_rows(sums, std::min<double>(kCategoryRows, min_rows));
    place(bin, sums);
    n_placed += is_common;
    pooled += is_common ? 0 : cell;
  }
  place(0, gradients_.unpack(pooled));
  const std::span order(bins.data(), n_placed + (pooled != 0));
  sort_bins(order, steps.data());

  NewtonSplit split;
  std::size_t n_left = 0;
  double top = 0;
  PackedSums left = 0;
  const double l2 = options_.l2_regularization;
  for (std::size_t count = 1; count < order.size(); ++count) {
    left += order[count - 1] == 0 ? pooled : cells[order[count - 1] * kGroupColumns];
    const Sums one = gradients_.unpack(left), other = gradients_.unpack(node.total - left);
    const bool allowed = has_rows(one, min_rows) & has_rows(other, min_rows) &
                         (std::min(one.hessian, other.hessian) >= min_hessian_);
    const double excess = one.gradient * (other.hessian + l2) - other.gradient * (one.hessian + l2);
    const double score = excess * excess / ((one.hessian + l2) * (other.hessian + l2));
    if (allowed & (score > top)) top = score, n_left = count, split.left = left;
  }
  if (n_left == 0) return;
  split.column = static_cast<std::int32_t>(column);
  const std::size_t n_charged = order.size() - std::min(order.size(), kFreeCategories);
  const double apparent = gain(node, split.left);
  split.gain =
      std::max(apparent - kCategoryCost * unit_weight_ * n_charged, kLeastShareKept * apparent);
  if (split.gain < best.gain) return;
  split.part_categories(order, n_left, left_is_larger(node, split.left));
  keep_better(split, best);
}

}  // namespace medfast
