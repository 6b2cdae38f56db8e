#include "neighbors/kd_tree.hpp"

#include "neighbors/grid.hpp"
#include "runtime/check.hpp"
#include "runtime/random.hpp"
#include "runtime/row_hash.hpp"

namespace medfast {
namespace {

constexpr std::size_t kSampleRows = 5;
// Fewer rows cost little however crowded they are.
constexpr std::size_t kLeastRows = 512;
// Above the relative error of any distance.
constexpr double kSlack = 1 + 1e-12;

// Counting ranks takes no branches, and leaves little for an exact sort to do.
void sort_roughly(std::span<Neighbor> rows) {
  static_assert(KdTree::kLeafRows <= 32);
  std::array<Neighbor, KdTree::kLeafRows> unsorted;
  std::array<std::int32_t, KdTree::kLeafRows> keys;
  keys.fill(INT32_MAX);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    unsorted[i] = rows[i];
    keys[i] = static_cast<std::int32_t>(std::bit_cast<std::uint64_t>(rows[i].key) >> 37 << 5 | i);
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    std::int32_t rank = 0;
    for (const std::int32_t other : keys) rank += other < keys[i];
    rows[rank] = unsorted[i];
  }
}

}  // namespace

KdTree::KdTree(RowSubset rows, Job& job) : points(rows.n_rows), indices(rows.n_rows) {
  for (std::size_t at = 0; at < rows.n_rows; ++at) {
    points[at] = {rows.row(at)[0], rows.n_columns > 1 ? rows.row(at)[1] : 0};
    indices[at] = static_cast<std::int32_t>(rows.index(at));
  }
  require_finite({points[0].data(), points.size() * kColumns});

  const int n_threads = job.threads_for(16.0 * rows.n_rows);
  nodes.push_back({0, static_cast<std::uint32_t>(rows.n_rows)});
  for (std::size_t level = 0; level < nodes.size();) {
    std::vector<std::uint32_t> middles(nodes.size() - level);
    job.parallel_blocks(middles.size(), 1 + middles.size() / 64, n_threads,
                        [&](auto i, auto end, int) {
                          for (; i < end; ++i) middles[i] = split(nodes[level + i]);
                        });
    for (const std::uint32_t middle : middles) {
      const auto parent = static_cast<std::uint32_t>(level++);
      const std::uint32_t begin = nodes[parent].begin, end = nodes[parent].end;
      if (middle == end) continue;
      nodes[parent].first_child = static_cast<std::uint32_t>(nodes.size());
      nodes.insert(nodes.end(), {{begin, middle, parent}, {middle, end, parent}});
    }
  }
  for (std::size_t at = nodes.size(); at-- > 0;) enclose(nodes[at]);
}

// Cuts the column that varies most in a sample, at its median. Gives where the second part starts,
// which is the end for a leaf.
std::uint32_t KdTree::split(const Node& node) {
  if (node.end - node.begin <= kLeafRows) return node.end;
  const std::size_t step = (node.end - node.begin) / kSampleRows;
  const std::size_t first = node.begin + Random(node.begin, node.end).below(step);
  Point spread = {};
  for (std::size_t at = first; at < first + (kSampleRows - 1) * step; at += step) {
    for (std::size_t column = 0; column < kColumns; ++column)
      spread[column] += std::abs(points[at + step][column] - points[at][column]);
  }
  const std::size_t column = spread[1] > spread[0];
  // Equal values are parted by their indices, so that neither part is empty.
  std::array<std::pair<double, std::int32_t>, kSampleRows> sample;
  for (std::size_t i = 0; i < kSampleRows; ++i)
    sample[i] = {points[first + i * step][column], indices[first + i * step]};
  std::ranges::sort(sample);
  const auto [cut, cut_index] = sample[kSampleRows / 2];

  // Listing a block's rows before they move spares an unpredictable branch.
  std::array<std::size_t, 128> listed;
  std::uint32_t middle = node.begin;
  for (std::size_t at = node.begin; at < node.end;) {
    std::size_t count = 0;
    for (const auto end = std::min<std::size_t>(at + listed.size(), node.end); at < end; ++at) {
      const double value = points[at][column];
      listed[count] = at;
      count += value == cut ? indices[at] < cut_index : value < cut;
    }
    for (const std::size_t row : std::span(listed).first(count)) {
      std::swap(points[row], points[middle]);
      std::swap(indices[row], indices[middle++]);
    }
  }
  return middle;
}

void KdTree::enclose(Node& node) const {
  Point low = points[node.begin], high = low;
  const auto include = [&](const Point& point) {
    for (std::size_t column = 0; column < kColumns; ++column) {
      low[column] = std::min(low[column], point[column]);
      high[column] = std::max(high[column], point[column]);
    }
  };
  if (node.first_child == 0) {
    std::for_each(points.begin() + node.begin, points.begin() + node.end, include);
  } else {
    for (const Node& child : std::span(&nodes[node.first_child], 2))
      include(child.low), include(child.high);
  }
  node.low = low, node.high = high;
}

// Below p = 1 the distance is too inexact to rule out a box.
bool KdTreeFinder::suits(MatrixView<const double> rows, double p) {
  if (rows.n_columns > KdTree::kColumns || rows.n_rows < kLeastRows || p < 1) return false;
  const Grid grid(rows, p);
  return has_large_groups(rows.n_rows, [&](std::size_t row) {
    std::array<std::int16_t, KdTree::kColumns> cell;
    grid.snap(rows.row(row), cell.data());
    // In a plane, rounding blurs a query's order over many more cells than on a line.
    if (rows.n_columns > 1) cell[0] >>= 2, cell[1] >>= 2;
    return std::pair{std::bit_cast<std::uint32_t>(cell), hash_row({rows.row(row), rows.n_columns})};
  });
}

// No row of the node is nearer. The larger gap serves, unless the box may be within reach.
inline double KdTreeFinder::least_distance(const KdTree::Node& node, const Query& query) const {
  const auto gap = [&](std::size_t column) {
    const double value = query.point[column];
    return std::max(node.low[column] - value, value - node.high[column]);  // negative inside
  };
  const KdTree::Point gaps = {gap(0), gap(1)}, origin = {};
  const double larger = std::max(gaps[0], gaps[1]);
  if (std::min(gaps[0], gaps[1]) <= 0 || larger > query.reach || std::isinf(query.reach))
    return larger;
  Neighbor corner{};
  metric_.measure(origin.data(), {gaps.data(), 1, KdTree::kColumns}, {&corner, 1});
  return metric_.distance(corner);
}

void KdTreeFinder::visit(const KdTree::Node& node, Query& query) const {
  if (node.first_child != 0) {
    const KdTree::Node* children = &tree_.nodes[node.first_child];
    const double least[] = {least_distance(children[0], query), least_distance(children[1], query)};
    const bool nearer = least[1] < least[0];
    if (least[nearer] <= query.reach) visit(children[nearer], query);
    if (least[!nearer] <= query.reach) visit(children[!nearer], query);
    return;
  }
  query.last_leaf = &node;
  std::array<Neighbor, KdTree::kLeafRows> rows;
  std::size_t count = 0;
  for (std::uint32_t at = node.begin; at < node.end; ++at) {
    rows[count].index = static_cast<std::int32_t>(at);
    count += std::max(std::abs(tree_.points[at][0] - query.point[0]),
                      std::abs(tree_.points[at][1] - query.point[1])) <= query.reach;
  }
  const std::span near(rows.data(), count);
  metric_.measure(query.point.data(),
                  {tree_.points[0].data(), tree_.points.size(), KdTree::kColumns}, near);
  if (!query.nearest.is_full()) sort_roughly(near);
  for (const Neighbor& row : near)
    query.nearest.offer({row.key, row.range, tree_.indices[row.index]});
  if (query.nearest.is_full()) query.reach = metric_.distance(query.nearest.farthest()) * kSlack;
  query.poll.spend(64 * KdTree::kLeafRows);
}

// Starts near the last query, and climbs until a box holds all that is within reach: the rows of
// other nodes lie outside a box, or on its edge.
void KdTreeFinder::find(Query& query) const {
  const KdTree::Node* const root = tree_.nodes.data();
  const auto holds = [&](const KdTree::Node* node, double reach) {
    double margin = HUGE_VAL;
    for (std::size_t column = 0; column < n_columns_; ++column) {
      const double value = query.point[column];
      margin = std::min({margin, value - node->low[column], node->high[column] - value});
    }
    return node == root || margin > reach;
  };
  const KdTree::Node* node = query.last_leaf;
  while (!holds(node, 0)) node = root + node->parent;
  query.nearest.clear();
  query.reach = HUGE_VAL;
  visit(*node, query);
  for (; !holds(node, query.reach); node = root + node->parent) {
    const KdTree::Node* first = root + root[node->parent].first_child;
    const KdTree::Node& sibling = first[node == first];
    if (least_distance(sibling, query) <= query.reach) visit(sibling, query);
  }
}

void KdTreeFinder::search(MatrixView<const double> queries, std::size_t k, Job& job,
                          const UseNeighbors& use) const {
  const int n_threads = job.threads_for(400.0 * k * queries.n_rows);
  for (std::size_t first = 0; first < queries.n_rows; first += kQueriesAtOnce) {
    const MatrixView<const double> some{
        queries.row(first), std::min(kQueriesAtOnce, queries.n_rows - first), queries.n_columns};
    // Queries that follow each other in a tree of their own share most of their way down.
    const KdTree ordered(some, job);
    job.parallel_blocks(some.n_rows, 1 + 512 / k, n_threads, [&](auto begin, auto end, int) {
      Query query{{}, NearestRows(k), 0, CancellationPoll(job), tree_.nodes.data()};
      std::vector<Neighbor> with_copies;
      for (auto at = begin; at < end; ++at) {
        query.point = ordered.points[at];
        find(query);
        const auto neighbors = copies_.expand(query.nearest.sorted(), k, with_copies);
        use(first + ordered.indices[at], neighbors.first(k));
      }
      job.advance(1.0 * (end - begin) / queries.n_rows);
    });
  }
}

}  // namespace medfast
