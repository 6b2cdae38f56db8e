// What every way of finding neighbours has in common.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "medfast/runtime.hpp"
#include "runtime/parallel.hpp"

namespace medfast {

struct Neighbor {
  // Where a plain sum of powers underflows or overflows, `key` is the rescaled distance instead.
  enum Range : std::int32_t { tiny, plain, huge };

  double key;  // rises with the distance
  Range range;
  std::int32_t index;

  bool ties_with(const Neighbor& other) const { return range == other.range && key == other.key; }
  bool operator<(const Neighbor& other) const {
    if (range != other.range) return range < other.range;
    return key != other.key ? key < other.key : index < other.index;
  }
};

// Is given a query's index and its k neighbours, nearest first, from any thread.
using UseNeighbors = std::function<void(std::size_t, std::span<const Neighbor>)>;

// Bounds the memory that a search needs for its queries.
constexpr std::size_t kQueriesAtOnce = 1 << 18;

class Finder {
 public:
  virtual ~Finder() = default;

  // The queries have the training rows' columns, and k is from 1 to the number of those rows.
  virtual void search(MatrixView<const double> queries, std::size_t k, Job& job,
                      const UseNeighbors& use) const = 0;
  virtual double distance(const Neighbor& neighbor) const = 0;
};

// The k nearest of the rows offered so far.
class NearestRows {
 public:
  explicit NearestRows(std::size_t k) : k_(k) {}

  void clear() { rows_.clear(); }
  bool is_full() const { return rows_.size() >= k_; }
  // Once it is full: the k-th nearest or, for a large k, a row somewhat beyond it.
  const Neighbor& farthest() const { return rows_[k_ - 1]; }

  void offer(const Neighbor row) {
    if (is_full() && farthest() < row) return;
    if (is_full() && k_ <= kMaxSorted) return insert_in_order(row);
    rows_.push_back(row);
    if (rows_.size() == k_) {
      std::sort(rows_.begin(), rows_.end());
    } else if (rows_.size() > k_ + k_ / 2) {
      std::nth_element(rows_.begin(), rows_.begin() + (k_ - 1), rows_.end());
      rows_.resize(k_);
    }
  }

  // Nearest first.
  std::span<const Neighbor> sorted() {
    if (!is_full() || k_ > kMaxSorted) std::sort(rows_.begin(), rows_.end());
    return {rows_.data(), std::min(rows_.size(), k_)};
  }

 private:
  // Keeping the rows sorted costs O(k) a row. Above this, they pile up and are thinned out.
  static constexpr std::size_t kMaxSorted = 64;

  void insert_in_order(const Neighbor& row) {
    auto place = rows_.end() - 1;
    for (; place != rows_.begin() && row < place[-1]; --place) *place = place[-1];
    *place = row;
  }

  std::size_t k_;
  std::vector<Neighbor> rows_;
};

}  // namespace medfast
