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
  bool is_full() const { return rows_.size() == k_; }
  // Once it is full.
  const Neighbor& farthest() const { return rows_.back(); }

  void offer(const Neighbor row) {
    if (!is_full()) {
      rows_.push_back(row);
      if (is_full()) std::sort(rows_.begin(), rows_.end());
      return;
    }
    if (farthest() < row) return;
    auto place = rows_.end() - 1;
    for (; place != rows_.begin() && row < place[-1]; --place) *place = place[-1];
    *place = row;
  }

  // Nearest first.
  std::span<const Neighbor> sorted() {
    if (!is_full()) std::sort(rows_.begin(), rows_.end());
    return rows_;
  }

 private:
  std::size_t k_;
  std::vector<Neighbor> rows_;
};

}  // namespace medfast
