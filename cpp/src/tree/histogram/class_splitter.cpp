#include "tree/histogram/class_splitter.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "runtime/check.hpp"
#include "tree/histogram/grower.hpp"

namespace medfast {
namespace {

constexpr std::size_t kSparseGap = 16;
constexpr double kCategoryRows = 6;
constexpr double kMaxValues = 2e9;

}  // namespace

ClassSplitter::ClassSplitter(const BinnedTable& table, MatrixView<const std::uint8_t> by_rows,
                             std::span<const std::int32_t> labels, std::size_t n_classes,
                             const ForestOptions& options, Job& job)
    : table_(table),
      by_rows_(by_rows),
      labels_(labels),
      n_classes_(n_classes),
      options_(options),
      poll_(job),
      label_bits_(std::bit_width(n_classes)),
      columns_(table.n_columns()),
      planes_(n_classes + 1),
      present_totals_(n_classes + 1),
      histograms_(kColumnsAtOnce * (n_classes + 2) * kPlaneSize, 0),
      running_((n_classes + 1) * kPlaneSize, 0) {}

void ClassSplitter::grow(std::span<const double> weights, Random& random, BinnedTree& tree) {
  random_ = &random;
  tree_ = &tree;
  std::iota(columns_.begin(), columns_.end(), 0);
  draw_rows(weights);
  grow_tree(*this, options_.limits.max_leaves, tree);

  tree.values.resize(tree.nodes.size() * n_classes_);
  tree.weights.resize(tree.nodes.size());
  for (std::size_t index = 0; index < tree.nodes.size(); ++index) {
    const std::int32_t* totals = totals_of(index);
    const double weight = std::accumulate(totals, totals + n_classes_, 0);
    tree.weights[index] = weight / scale_;
    for (std::size_t label = 0; label < n_classes_; ++label) {
      tree.values[index * n_classes_ + label] = totals[label] / weight;
    }
  }
}

// The scale is a power of two, so whole weights stay exact. It is the largest at which each weight
// fits beside its label and their sum, with every one rounded up, fits 31 bits.
void ClassSplitter::draw_rows(std::span<const double> weights) {
  for (auto& list : rows_) list.resize(weights.size());
  DrawnRow* rows = rows_[0].data();
  std::uint32_t n_drawn = 0;
  for (std::uint32_t row = 0; row < weights.size(); ++row) {
    rows[n_drawn].row = row;
    n_drawn += weights[row] > 0;
  }
  n_drawn_ = n_drawn;
  double total = 0, heaviest = 0;
  for (const DrawnRow& drawn : std::span(rows, n_drawn)) {
    total += weights[drawn.row];
    heaviest = std::max(heaviest, weights[drawn.row]);
  }
  scale_ =
      std::ldexp(1.0, std::min(29 - std::ilogb(total), 30 - label_bits_ - std::ilogb(heaviest)));

  tallies_.assign(std::max(tallies_.size(), 2 * n_classes_), 0);
  std::int32_t* totals = totals_of(0);
  for (DrawnRow& drawn : std::span(rows, n_drawn)) {
    const auto weight = std::max(static_cast<std::uint32_t>(weights[drawn.row] * scale_ + 0.5), 1u);
    drawn.weight_and_label = weight << label_bits_ | labels_[drawn.row];
    totals[labels_[drawn.row]] += weight;
  }
  tree_weight_ = std::accumulate(totals, totals + n_classes_, 0);
}

ClassSplitter::Leaf ClassSplitter::root() {
  Leaf leaf{0, 0, n_drawn_, 0};
  find_split(leaf);
  return leaf;
}

std::array<ClassSplitter::Leaf, 2> ClassSplitter::children(const Leaf& parent,
                                                           std::uint32_t first_child, bool search) {
  const std::span<const DrawnRow> rows(&rows_[parent.depth % 2][parent.begin],
                                       parent.end - parent.begin);
  const std::uint32_t depth = parent.depth + 1;
  const auto middle = static_cast<std::uint32_t>(
      parent.begin + tree_->partition(parent.index, bins_for(parent, parent.split.column), rows,
                                      &rows_[depth % 2][parent.begin]));

  const std::size_t needed = 2 * (first_child + 2) * n_classes_;
  if (tallies_.size() < needed) tallies_.resize(2 * needed, 0);
  for (std::size_t label = 0; label < n_classes_; ++label) {
    const std::int32_t left = left_of(parent.index)[label];
    totals_of(first_child)[label] = left;
    totals_of(first_child + 1)[label] = totals_of(parent.index)[label] - left;
  }
  std::array leaves{Leaf{first_child, parent.begin, middle, depth},
                    Leaf{first_child + 1, middle, parent.end, depth}};
  if (search) find_split(leaves[0]), find_split(leaves[1]);
  return leaves;
}

// A small node's rows are far apart, and by columns each of its values would be in a cache line of
// its own. By rows, its whole subtree soon fits in the cache.
ColumnBins ClassSplitter::bins_for(const Leaf& leaf, std::size_t column) const {
  const bool is_sparse = (leaf.end - leaf.begin) * kSparseGap < table_.n_rows();
  if (by_rows_.size() == 0 || !is_sparse) return {table_.bins(column)};
  return {by_rows_.data + column, by_rows_.n_columns};
}

void ClassSplitter::find_split(Leaf& leaf) {
  // The trees are alike, so the first already shows whether the forest would be too large.
  require((leaf.index + 1.0) * n_classes_ * options_.n_trees <= kMaxValues,
          "a forest's nodes times its classes must be at most two billion. Grow fewer or smaller "
          "trees, or check that the target is a class");
  const TreeLimits& limits = options_.limits;
  const std::size_t n_rows = leaf.end - leaf.begin;
  std::size_t n_present = 0;
  std::int32_t weight = 0;
  for (std::uint32_t label = 0; label < n_classes_; ++label) {
    const std::int32_t total = totals_of(leaf.index)[label];
    planes_[n_present] = label;
    present_totals_[n_present] = total;
    n_present += total > 0;
    weight += total;
  }
  if ((n_present < 2) | (leaf.depth >= limits.max_depth) | (n_rows < options_.min_samples_split) |
      (n_rows / 2 < limits.min_samples_leaf)) {
    return;
  }
  planes_[n_present] = static_cast<std::uint32_t>(n_classes_);
  const ClassNode node{
      .rows = &rows_[leaf.depth % 2][leaf.begin],
      .n_rows = n_rows,
      .label_bits = label_bits_,
      .n_classes = n_classes_,
      .planes = planes_.data(),
      .totals = present_totals_.data(),
      .n_present = n_present,
      .weight = weight,
      .min_rows = static_cast<std::int32_t>(limits.min_samples_leaf),
      .min_weight = static_cast<std::int32_t>(options_.min_weight_fraction_leaf * tree_weight_),
      .is_entropy = options_.criterion == SplitCriterion::entropy};

  // As in scikit-learn, more columns are drawn only while all have been constant in the node.
  const std::size_t n_columns = columns_.size(), wanted = std::min(limits.max_features, n_columns);
  float best_score = -1;
  bool any_varies = false;
  for (std::size_t first = 0; first < wanted || (!any_varies && first < n_columns);) {
    const std::size_t count = first < wanted ? std::min(wanted - first, kColumnsAtOnce) : 1;
    std::array<const std::uint8_t*, kColumnsAtOnce> bins;
    for (std::size_t slot = 0; slot < count; ++slot) {
      const std::size_t next = first + slot;
      std::swap(columns_[next], columns_[next + random_->below(n_columns - next)]);
      bins[slot] = bins_for(leaf, columns_[next]).first;
    }
    kernels_.fill(node, bins.data(), bins_for(leaf, 0).stride, count, histograms_.data());
    for (std::size_t slot = 0; slot < count; ++slot, ++first) {
      std::int32_t* histogram = &histograms_[slot * (n_classes_ + 2) * kPlaneSize];
      any_varies |= try_column(node, columns_[first], histogram, best_score, leaf);
    }
    poll_.spend(count * (8 * n_rows + 64 * n_classes_));
  }
  if (!leaf.split.found()) return;
  leaf.split.gain = gain(leaf.index);
  if (leaf.split.gain < options_.min_impurity_decrease) leaf.split.column = -1;
}

// Takes the column's best split if it beats best_score. Returns whether the column varies.
bool ClassSplitter::try_column(const ClassNode& node, std::uint32_t column, std::int32_t* histogram,
                               float& best_score, Leaf& leaf) {
  const BinnedColumn& kind = table_.column(column);
  std::array<std::uint8_t, kMaxBins + 16> used;
  const std::size_t n_used = kernels_.used_bins(histogram, n_classes_, kind.n_bins, used.data());
  // Missing values move from the front of a numeric column's order to its end.
  const bool has_missing = !kind.is_categorical && used[0] == 0;
  used[n_used] = 0;
  const std::span order(used.data() + has_missing, n_used);
  if (kind.is_categorical) order_categories(node, histogram, order);
  ClassCut cut{best_score, 0, false};
  kernels_.improve_cut(node, histogram, order.data(), n_used, has_missing, running_.data(), cut);
  if (cut.n_left == 0) return n_used > 1;

  best_score = cut.score;
  std::int32_t left_weight = 0;
  for (std::size_t plane = 0; plane < node.n_present; ++plane) {
    const std::int32_t* sums = &running_[plane * kPlaneSize];
    const std::int32_t moved = cut.with_last * (sums[n_used - 1] - sums[n_used - 2]);
    left_weight += left_of(leaf.index)[planes_[plane]] = sums[cut.n_left - 1] + moved;
  }
  const bool left_is_heavier = left_weight >= node.weight - left_weight;
  BinSplit& split = leaf.split;
  split.column = static_cast<std::int32_t>(column);
  if (kind.is_categorical) {
    split.part_categories(order, cut.n_left, left_is_heavier);
    return true;
  }
  // Of the cuts that part these rows alike, the middle one treats new rows best.
  const std::size_t below = order[cut.n_left - 1], above = order[cut.n_left];
  split.last_left = static_cast<std::uint8_t>(above == 0 ? kind.n_bins : (below + above - 1) / 2);
  split.missing_go_left = has_missing ? cut.with_last : left_is_heavier;
  return true;
}

// With two classes, the best set of categories is a cut in the order of one class's share (Breiman
// and others, 1984). With more, the class is drawn at random. Many categories of a few rows each
// would part any node's classes by chance, so those are placed at the node's own share.
void ClassSplitter::order_categories(const ClassNode& node, const std::int32_t* histogram,
                                     std::span<std::uint8_t> bins) {
  const std::size_t drawn = node.n_present == 2 ? 0 : random_->below(node.n_present);
  const std::size_t label = node.planes[drawn];
  const float node_share = static_cast<float>(node.totals[drawn]) / static_cast<float>(node.weight);
  // A weight above 1 counts as copies of a row.
  const double row_weight = std::min(scale_, static_cast<double>(node.weight) / node.n_rows);
  const double enough = std::min(kCategoryRows, bins.size() / 2.0) * row_weight;
  std::array<float, kMaxBins + 1> shares;
  for (std::size_t index = 0; index < bins.size(); ++index) {
    const std::int32_t* cells = histogram + bins[index];
    std::int32_t weight = 0;
    for (std::size_t plane = 0; plane < node.n_present; ++plane) {
      weight += cells[node.planes[plane] * kPlaneSize];
    }
    const float share = static_cast<float>(cells[label * kPlaneSize]) / static_cast<float>(weight);
    shares[index] = weight < enough ? node_share : share;
  }
  sort_bins(bins, shares.data());
}

// The impurity that a node's best split removes, times the node's share of the tree's weight.
double ClassSplitter::gain(std::uint32_t index) {
  const std::int32_t *totals = totals_of(index), *lefts = left_of(index);
  const double weight = std::accumulate(totals, totals + n_classes_, 0);
  const double left = std::accumulate(lefts, lefts + n_classes_, 0), right = weight - left;
  double sum = 0;
  if (options_.criterion == SplitCriterion::gini) {
    for (std::size_t label = 0; label < n_classes_; ++label) {
      const double excess = lefts[label] * weight - totals[label] * left;
      sum += excess * excess;
    }
    return sum / (weight * left * right * tree_weight_);
  }
  const auto bits = [](double part, double whole) {
    return part > 0 ? part * std::log2(whole / part) : 0;
  };
  for (std::size_t label = 0; label < n_classes_; ++label) {
    sum += bits(totals[label], weight) - bits(lefts[label], left) -
           bits(totals[label] - lefts[label], right);
  }
  return std::max(sum, 0.0) / tree_weight_;
}

}  // namespace medfast
