#include "linear/leave_one_out.hpp"

#include <cmath>

#include "kernels/softmax.hpp"

namespace medfast::linear {
namespace {

// A pivot this small means that one patient alone decides a coefficient.
constexpr double kLeastPivot = 1e-12;

// Solves in place by Gaussian elimination. Each of the `size` rows ends with its right-hand side.
void solve_small(double* system, size_t size) {
  const size_t width = size + 1;
  for (size_t j = 0; j < size; ++j) {
    double *row = system + j * width, *best = row;
    for (double* other = row; other < system + size * width; other += width) {
      if (std::abs(other[j]) > std::abs(best[j])) best = other;
    }
    if (best != row) std::swap_ranges(row, row + width, best);
    const double scale = 1 / (std::abs(row[j]) > kLeastPivot ? row[j] : kLeastPivot);
    for (size_t column = j + 1; column < width; ++column) row[column] *= scale;
    for (double* other = system; other < system + size * width; other += width) {
      if (other == row) continue;
      for (size_t column = j + 1; column < width; ++column) other[column] -= other[j] * row[column];
    }
  }
}

// One thread's work on a tile of slots. Arrays for the tile are scores x `length_`.
class Tile {
 public:
  Tile(const Problem& problem, const Vector& coefficients, const SquareMatrix& whitener)
      : sample_(problem.sample),
        coefficients_(coefficients),
        whitener_(whitener),
        n_scores_(sample_.n_scores()),
        width_(whitener.size / n_scores_),
        columns_(width_ * kTile),
        whitened_(n_scores_ * whitener.size * kTile),
        variances_(n_scores_ * n_scores_ * kTile),
        scores_(n_scores_ * kTile),
        gradients_(scores_.size()),
        curvatures_(scores_.size()),
        probabilities_(scores_.size()) {}

  double loss(const double* columns, size_t stride, size_t first_slot, size_t length) {
    first_slot_ = first_slot;
    length_ = length;
    for (size_t j = 0; j < width_; ++j) {
      std::copy_n(columns + j * stride, length, &columns_[j * length]);
    }
    const Block block{columns_.data(), width_, length, length};
    block.score(coefficients_.data(), n_scores_, sample_.offsets_from(first_slot), scores_.data());
    ScoredRows rows{length, &sample_.labels[first_slot], &sample_.patient_weights[first_slot],
                    scores_.data(), length};
    sample_.loss.derivatives(rows, gradients_.data(), curvatures_.data());
    if (n_scores_ > 1) {
      std::ranges::copy(scores_, probabilities_.begin());
      softmax_kernels().softmax(probabilities_.data(), n_scores_, length, length, false);
    }
    whiten();
    for (size_t first = 0, end; first < length; first = end) {
      for (end = first + 1; end < length && is_same_patient(first, end);) ++end;
      leave_out(first, end - first);
    }
    rows.weights = &sample_.weights[first_slot];
    return sample_.loss.total(rows);
  }

 private:
  bool is_same_patient(size_t one, size_t other) const {
    const auto& patients = sample_.patients;
    return !patients.empty() && patients[first_slot_ + one] >= 0 &&
           patients[first_slot_ + one] == patients[first_slot_ + other];
  }

  // Each row as the columns of score k, times the whitener: the entries from `place` on.
  double* whitened(size_t k, size_t place) {
    return &whitened_[(k * whitener_.size + place) * length_];
  }

  // The whitener is lower triangular, so the entries for score k start at k * width_.
  void whiten() {
    constexpr size_t kBand = 12;
    const size_t size = whitener_.size;
    for (size_t k = 0; k < n_scores_; ++k) {
      const size_t start = k * width_;
      for (size_t first = start; first < size; first += kBand) {
        const size_t end = std::min(first + kBand, size);
        products().multiply({end - first,
                             length_,
                             std::min(end - start, width_),
                             {whitener_[first] + start, whitener_.stride},
                             {columns_.data(), length_},
                             {},
                             {whitened(k, first), length_}});
      }
      for (size_t l = 0; l <= k; ++l) {
        linear_kernels().lane_dots(whitened(k, start), whitened(l, start), size - start, length_,
                                   &variances_[(k * n_scores_ + l) * length_]);
      }
    }
  }

  // The entry of A for score k of one slot and score l of another.
  double covariance(size_t slot, size_t k, size_t other, size_t l) {
    const size_t later = std::max(k, l), start = later * width_;
    if (slot == other) return variances_[(later * n_scores_ + std::min(k, l)) * length_ + slot];
    const double *left = whitened(k, start) + slot, *right = whitened(l, start) + other;
    double total = 0;
    for (size_t at = 0; at < (whitener_.size - start) * length_; at += length_) {
      total += left[at] * right[at];
    }
    return total;
  }

  void leave_out(size_t first, size_t n_rows) {
    const size_t size = n_rows * n_scores_;
    if (size == 1) {
      const double rest = std::max(1 - curvatures_[first] * variances_[first], kLeastPivot);
      scores_[first] += variances_[first] * gradients_[first] / rest;
      return;
    }
    covariances_.resize(size * size);
    system_.resize(size * (size + 1));
    for (size_t i = 0, a = 0; i < n_rows; ++i) {
      for (size_t k = 0; k < n_scores_; ++k, ++a) {
        for (size_t j = 0, b = 0; j <= i; ++j) {
          for (size_t l = 0; l < n_scores_ && b <= a; ++l, ++b) {
            covariances_[a * size + b] = covariances_[b * size + a] =
                covariance(first + i, k, first + j, l);
          }
        }
      }
    }
    for (size_t i = 0; i < n_rows; ++i) write_equations(first + i, i * n_scores_, size);
    solve_small(system_.data(), size);
    for (size_t i = 0, a = 0; i < n_rows; ++i) {
      for (size_t k = 0; k < n_scores_; ++k, ++a) {
        double move = 0;
        for (size_t b = 0; b < size; ++b) {
          move += covariances_[a * size + b] * system_[b * (size + 1) + size];
        }
        scores_[k * length_ + first + i] += move;
      }
    }
  }

  // One slot's rows of (I - W A | g). For several scores, W is weight * (diag(p) - p p').
  void write_equations(size_t slot, size_t first, size_t size) {
    const double weight = sample_.patient_weights[first_slot_ + slot];
    const double* probabilities = &probabilities_[slot];
    for (size_t b = 0; b < size; ++b) {
      const double* covariances = &covariances_[b * size + first];
      double mean = 0;
      for (size_t k = 0; k < n_scores_; ++k) mean += probabilities[k * length_] * covariances[k];
      for (size_t k = 0; k < n_scores_; ++k) {
        const double product = n_scores_ == 1
                                   ? curvatures_[slot] * covariances[k]
                                   : weight * probabilities[k * length_] * (covariances[k] - mean);
        system_[(first + k) * (size + 1) + b] = (first + k == b) - product;
      }
    }
    for (size_t k = 0; k < n_scores_; ++k) {
      system_[(first + k) * (size + 1) + size] = gradients_[k * length_ + slot];
    }
  }

  const Sample& sample_;
  const Vector& coefficients_;
  const SquareMatrix& whitener_;
  const size_t n_scores_, width_;
  size_t first_slot_ = 0, length_ = 0;
  Buffer<double> columns_, whitened_, variances_, scores_, gradients_, curvatures_;
  Vector probabilities_, covariances_, system_;
};

}  // namespace

bool can_leave_one_out(const Problem& problem, const Penalty& penalty) {
  if (problem.sample.other_objective) return false;
  const Slots& slots = problem.sample.slots;
  const size_t n_scores = problem.sample.n_scores();
  // The lasso keeps about as many columns as there are rows, and a ridge needs no more. A mixture
  // may.
  const bool is_mixed = !penalty.is_smooth() && std::ranges::max(penalty.ridge) > 0;
  const size_t n_columns = problem.design.n_columns();
  const size_t size = (is_mixed ? n_columns : std::min(n_columns, slots.size())) * n_scores;
  return size <= 1500 && size * n_scores <= 4000 && slots.most_rows_of_a_patient <= kTile &&
         slots.most_rows_of_a_patient * n_scores <= 2 * kTile;
}

double leave_one_out_loss(const Problem& problem, Solver& solver, Job& job) {
  const SquareMatrix& hessian = solver.exact_hessian();
  const Position& at = solver.position();
  Vector diagonal = at.ridge;
  for (size_t j = 0; j < diagonal.size(); ++j) {
    // A coefficient that the lasso holds at zero is as good as infinitely stiff.
    if (at.lasso[j] > 0 && at.point[j] == 0) diagonal[j] += 1e30 * hessian[j][j];
  }
  Cholesky cholesky(job);
  cholesky.factor(hessian, diagonal);
  SquareMatrix whitener;
  cholesky.invert_lower(whitener);

  const Slots& slots = problem.sample.slots;
  const int n_threads = job.threads_for(slots.size() * (0.1 * hessian.size * hessian.size + 20));
  std::vector<Tile> tiles;
  while (std::ssize(tiles) < n_threads) tiles.emplace_back(problem, at.point, whitener);
  std::vector<Buffer<double>> scratch(n_threads);
  const auto add_block = [&](size_t block, int thread, double* total) {
    const double* columns = problem.design.block(block, solver.columns(), scratch[thread]);
    for (size_t first = 0; first < slots.length(block); first += kTile) {
      if (hessian.size > 64) job.checkpoint();
      *total +=
          tiles[thread].loss(columns + first, problem.design.stride(), slots.first(block) + first,
                             std::min(kTile, slots.length(block) - first));
    }
  };
  BlockSums sum_blocks;
  return *sum_blocks(slots.n_blocks(), 1, n_threads, job, add_block);
}

}  // namespace medfast::linear
