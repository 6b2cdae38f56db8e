#include "neighbors/full_scan.hpp"

#include <cfloat>
#include <cmath>

#include "kernels/distances.hpp"
#include "runtime/buffer.hpp"
#include "runtime/check.hpp"

namespace medfast {
namespace {

// A batch of queries shares each stretch of rows while that is in the cache.
constexpr std::size_t kBatchQueries = 64, kStretchValues = 4096;

// The power of two that brings this size near 1.
double scale_for(double size) {
  return size == 0 ? 1 : std::ldexp(1, -std::clamp(std::ilogb(size), -1000, 1000));
}

// The key is minus the cosine times its own size: one division, whose two sides are exact for
// small whole numbers. So equal cosines tie, and a row is at exactly 0 from itself.
class Cosine {
 public:
  explicit Cosine(std::size_t n_columns) : n_columns_(n_columns) {}

  std::size_t width() const { return n_columns_ + 1; }

  void prepare(const double* row, double* prepared) const {
    require_finite({row, n_columns_});
    double largest = 0, squares = 0;
    for (std::size_t at = 0; at < n_columns_; ++at) largest = std::max(largest, std::abs(row[at]));
    const double scale = scale_for(largest);
    for (std::size_t at = 0; at < n_columns_; ++at) {
      prepared[at] = row[at] * scale;
      squares += prepared[at] * prepared[at];
    }
    prepared[n_columns_] = squares > 0 ? squares : 1;  // zeros are at right angles to every row
  }

  std::size_t scan(const DistanceScan& scan) const { return distance_kernels().cosine(scan); }
  double distance(double key) const { return 1 + std::copysign(std::sqrt(std::abs(key)), key); }

 private:
  std::size_t n_columns_;
};

// A column's term is min(1, |difference| × weight). Where the weight is the largest double, that
// is 1 for any two values that differ.
class Gower {
 public:
  Gower(MatrixView<const double> rows, std::span<const bool> is_categorical, Job& job)
      : scales_(rows.n_columns, 1), weights_(rows.n_columns, DBL_MAX) {
    std::vector<double> low(rows.n_columns, HUGE_VAL), high(rows.n_columns, -HUGE_VAL);
    CancellationPoll poll(job);
    for (std::size_t row = 0; row < rows.n_rows; ++row) {
      // The comparisons pass over NaN.
      for (std::size_t at = 0; at < rows.n_columns; ++at) {
        low[at] = std::min(low[at], rows.row(row)[at]);
        high[at] = std::max(high[at], rows.row(row)[at]);
      }
      poll.spend(rows.n_columns);
    }
    for (std::size_t at = 0; at < rows.n_columns; ++at) {
      if (!(low[at] < high[at]) || (!is_categorical.empty() && is_categorical[at])) continue;
      scales_[at] = scale_for(high[at] - low[at]);
      weights_[at] = 1 / (high[at] * scales_[at] - low[at] * scales_[at]);
    }
  }

  std::size_t width() const { return scales_.size(); }

  void prepare(const double* row, double* prepared) const {
    for (std::size_t at = 0; at < width(); ++at) {
      require(!std::isinf(row[at]), "values must be finite, or NaN where they are missing");
      prepared[at] = row[at] * scales_[at];
    }
  }

  std::size_t scan(const DistanceScan& scan) const {
    return distance_kernels().gower(scan, weights_.data());
  }
  double distance(double key) const { return key; }

 private:
  std::vector<double> scales_, weights_;
};

template <class Metric>
class FullScan final : public Finder {
 public:
  FullScan(MatrixView<const double> rows, Metric metric, Job& job)
      : metric_(std::move(metric)),
        n_rows_(rows.n_rows),
        width_(metric_.width()),
        stretch_rows_(round_up(1 + kStretchValues / std::max<std::size_t>(width_, 16), kStripRows)),
        strips_(round_up(n_rows_, kStripRows) * width_) {
    job.parallel_blocks(round_up(n_rows_, kStripRows), stretch_rows_,
                        job.threads_for(8.0 * rows.size()), [&](auto row, auto end, int) {
                          std::vector<double> prepared(width_);
                          for (; row < end; ++row) {
                            if (row < n_rows_) metric_.prepare(rows.row(row), prepared.data());
                            put_in_strips(prepared, row);
                          }
                        });
  }

  void search(MatrixView<const double> queries, std::size_t k, Job& job,
              const UseNeighbors& use) const override {
    const int n_threads = job.threads_for(0.5 * queries.n_rows * strips_.size());
    const std::size_t size =
        std::min({kBatchQueries, 1 + (1 << 17) / (width_ + 2 * k), 1 + queries.n_rows / n_threads});
    job.parallel_blocks(queries.n_rows, size, n_threads, [&](auto begin, auto end, int) {
      auto nearest = search_batch({queries.row(begin), end - begin, queries.n_columns}, k, job);
      for (auto query = begin; query < end; ++query) use(query, nearest[query - begin].sorted());
      job.advance(1.0 * (end - begin) / queries.n_rows);
    });
  }

  double distance(const Neighbor& neighbor) const override {
    return metric_.distance(neighbor.key);
  }

 private:
  void put_in_strips(std::span<const double> prepared, std::size_t row) {
    double* lane = &strips_[row / kStripRows * kStripRows * width_ + row % kStripRows];
    for (std::size_t at = 0; at < width_; ++at) lane[at * kStripRows] = prepared[at];
  }

  std::vector<NearestRows> search_batch(MatrixView<const double> queries, std::size_t k,
                                        Job& job) const {
    Buffer<double> prepared(queries.n_rows * width_);
    for (std::size_t query = 0; query < queries.n_rows; ++query)
      metric_.prepare(queries.row(query), &prepared[query * width_]);
    std::vector<NearestRows> nearest(queries.n_rows, NearestRows(k));
    std::vector<double> limits(queries.n_rows, HUGE_VAL);
    Buffer<DistanceHit> hits(queries.n_rows * stretch_rows_);
    CancellationPoll poll(job);
    for (std::size_t first = 0; first < n_rows_; first += stretch_rows_) {
      const std::size_t count = std::min(stretch_rows_, n_rows_ - first);
      const std::size_t n_hits =
          metric_.scan({width_, &strips_[first * width_], count, prepared.data(), limits.data(),
                        queries.n_rows, hits.data()});
      for (const auto [key, query, row] : std::span(hits.data(), n_hits)) {
        // Rows come in the order of their indices, so a tie with the k-th loses.
        if (key >= limits[query]) continue;
        nearest[query].offer({key, Neighbor::plain, static_cast<std::int32_t>(first + row)});
        if (nearest[query].is_full()) limits[query] = nearest[query].farthest().key;
      }
      poll.spend(queries.n_rows * count * width_);
    }
    return nearest;
  }

  Metric metric_;
  std::size_t n_rows_, width_, stretch_rows_;
  Buffer<double> strips_;
};

}  // namespace

std::unique_ptr<Finder> cosine_scan(MatrixView<const double> rows, Job& job) {
  return std::make_unique<FullScan<Cosine>>(rows, Cosine(rows.n_columns), job);
}

std::unique_ptr<Finder> gower_scan(MatrixView<const double> rows,
                                   std::span<const bool> is_categorical, Job& job) {
  return std::make_unique<FullScan<Gower>>(rows, Gower(rows, is_categorical, job), job);
}

}  // namespace medfast
