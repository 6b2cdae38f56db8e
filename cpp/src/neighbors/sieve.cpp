#include "neighbors/sieve.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/random.hpp"

namespace medfast {
namespace {

constexpr int kTopCell = 127, kMaxStep = 256;
constexpr std::size_t kSampleRows = 64;
// Keeps the chunks' biases within 32 bits.
constexpr std::size_t kMaxColumns = 1 << 20;
// The fraction of the rows' variance that clamping may give up for smaller steps.
constexpr double kClampedFraction = 0.01;

using Sample = std::array<std::span<const std::int16_t>, kSampleRows>;

// The least step at which the kernel's 16-bit sums seldom wrap.
int step_against_wrapping(const Sample& sample) {
  double largest = 0;
  for (std::size_t i = 0; i < kSampleRows; i += 2) {
    const auto a = sample[i], b = sample[i + 1];
    double halves[2] = {};
    for (std::size_t at = 0; at < a.size(); ++at) {
      if (at % kChunkColumns == 0) halves[0] = halves[1] = 0;
      largest = std::max(largest, halves[at / 2 % 2] += (a[at] - b[at]) * (a[at] - b[at]));
    }
  }
  return 1 + static_cast<int>(std::sqrt(1.5 * largest / 2 / UINT16_MAX));
}

}  // namespace

bool Sieve::suits(BoxTree::Cells cells, ScoreKind kind) {
  return kind == ScoreKind::euclidean && cells.n_rows >= 8192 && cells.n_columns >= 16 &&
         cells.n_columns <= kMaxColumns && sieve_kernels().pays;
}

Sieve::Sieve(const BoxTree& tree, Job& job)
    : cells_(tree.cells()),
      n_chunks_(round_up(cells_.n_columns, kChunkColumns) / kChunkColumns),
      n_pairs_(round_up(cells_.n_columns, 4) / 4 + n_chunks_),
      low_(cells_.n_columns + kSpareCells),
      high_(low_),
      blocks_(tree.n_blocks() * kBlockRows * 2 * n_pairs_) {
  choose_box(tree);
  const int n_threads = job.threads_for(cells_.size());
  std::vector<std::int64_t> moved(tree.n_nodes());
  job.parallel_for(tree.n_nodes(), n_threads, [&](std::size_t index, int) {
    const BoxTree::Node& leaf = tree.node(index);
    if (leaf.n_children > 0) return;
    std::vector<std::int16_t> coarse(2 * n_pairs_ + kSpareCells);
    std::int64_t most = 0;
    tree.for_each_position(leaf, [&](std::size_t position, const std::int16_t* row) {
      most = std::max(most, sieve_kernels().coarsen(map(), row, false, coarse.data()));
      put_in_blocks({coarse.data(), 2 * n_pairs_}, position, blocks_.data());
    });
    moved[index] = most;
  });
  rows_moved_ = std::sqrt(std::ranges::max(moved));
}

// Starts with a box that holds all rows, and shrinks it about their mean while little is lost.
void Sieve::choose_box(const BoxTree& tree) {
  const std::size_t width = cells_.n_columns;
  Random random(0);
  Sample sample;
  std::vector<int> mean(width);
  for (auto& row : sample) {
    row = {cells_.row(random.below(cells_.n_rows)), width};
    for (std::size_t at = 0; at < width; ++at) mean[at] += row[at];
  }
  for (int& sum : mean) sum /= int{kSampleRows};

  const int least_step = step_against_wrapping(sample);
  int widest_step = least_step;
  for (std::size_t at = 0; at < width; ++at) {
    const auto [low, high] = tree.range(at);
    widest_step = std::max(widest_step, 1 + (high - low) / kTopCell);
  }
  // Places the box for a step, and returns the sample's sum of squares within it.
  const auto fit_box = [&](int step) {
    step_ = step;
    const int side = kTopCell * step;
    for (std::size_t at = 0; at < width; ++at) {
      const auto [low, high] = tree.range(at);
      low_[at] =
          static_cast<std::int16_t>(std::max<int>(low, std::min(mean[at] - side / 2, high - side)));
      high_[at] = static_cast<std::int16_t>(std::min<int>(high, low_[at] + side));
    }
    std::int64_t squares = 0;
    for (const auto row : sample) {
      for (std::size_t at = 0; at < width; ++at) {
        const int gap = std::min(std::max(row[at], low_[at]), high_[at]) - mean[at];
        squares += gap * gap;
      }
    }
    return static_cast<double>(squares);
  };
  int step = std::min(widest_step, kMaxStep);
  const double enough = (1 - kClampedFraction) * fit_box(step);
  while (step * 7 / 8 >= least_step && fit_box(step * 7 / 8) >= enough) step = step * 7 / 8;
  fit_box(step);
}

double Sieve::coarsen(const std::int16_t* fine, std::int16_t* coarse) const {
  return rows_moved_ + std::sqrt(sieve_kernels().coarsen(map(), fine, true, coarse));
}

std::int32_t Sieve::limit_for(std::int32_t limit, double moved) const {
  const double reach = (std::sqrt(std::max(limit, 0)) + moved) / step_;
  return static_cast<std::int32_t>(std::clamp<double>(
      reach * reach / 2 + 1 + 2.0 * kChunkBias * n_chunks_, INT32_MIN, INT32_MAX));
}

}  // namespace medfast
