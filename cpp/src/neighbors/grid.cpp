#include "neighbors/grid.hpp"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

#include "runtime/check.hpp"
#include "runtime/random.hpp"

namespace medfast {
namespace {

// Float powers above this overflow. The largest difference bounds those distances instead.
constexpr double kMaxPower = 15;
constexpr std::size_t kSampleRows = 256;
constexpr double kCrowdRoundings = 16;

ScoreKind kind_for(double p) {
  if (p == 1) return ScoreKind::manhattan;
  if (p == 2) return ScoreKind::euclidean;
  if (p > kMaxPower) return ScoreKind::chebyshev;
  return p == std::floor(p) ? ScoreKind::whole_power : ScoreKind::real_power;
}

double median(double a, double b, double c) {
  return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

std::vector<const double*> draw_rows(RowSubset rows, std::size_t count) {
  Random random(0);
  std::vector<const double*> sample(count);
  for (auto& row : sample) {
    row = rows.row(random.below(rows.n_rows));
    require_finite({row, rows.n_columns});
  }
  return sample;
}

// How far rows reach, given a sample's extents: the largest, unless that is an outlier.
double reach(std::vector<double> extents) {
  std::erase(extents, 0.0);
  if (extents.empty()) return 1;
  const auto usual = extents.begin() + (extents.size() - 1) * 9 / 10;
  std::ranges::nth_element(extents, usual);
  return std::min(std::ranges::max(extents), 16 * *usual);
}

}  // namespace

Grid::Grid(RowSubset rows, double p)
    : p_(p),
      faithful_(p <= kMaxPower || std::isinf(p)),
      kind_(kind_for(p)),
      centre_(rows.n_columns) {
  const auto n_columns = static_cast<double>(rows.n_columns);
  if (kind_ == ScoreKind::chebyshev) p_ = INFINITY;
  rounding_ = 1.001 * (p_ < 1 ? n_columns : std::pow(n_columns, 1 / p_));
  slack_ = kind_ < ScoreKind::whole_power ? 1 + 1e-8 : 1 + 1e-4 + n_columns * FLT_EPSILON;
  // A difference must fit 16 bits, and a score 31.
  half_width_ = kind_ == ScoreKind::manhattan ? std::min(16383.0, 1e9 / n_columns) : 16383;
  radius_ = kind_ == ScoreKind::euclidean ? 23169 - std::sqrt(n_columns) / 2 : INFINITY;

  const auto sample = draw_rows(rows, std::clamp<std::size_t>(rows.n_rows / 16, 9, kSampleRows));
  for (std::size_t at = 0; at < rows.n_columns; ++at) {
    const auto three = [&](int i) {
      return median(sample[i][at], sample[i + 1][at], sample[i + 2][at]);
    };
    centre_[at] = median(three(0), three(3), three(6));
  }
  scale_ = scale_for(sample);
}

double Grid::scale_for(std::span<const double* const> sample) const {
  const auto sample_reach = [&](auto add) {
    std::vector<double> extents(sample.size());
    // A few rows at a time, since each row's sum is a chain.
    for (std::size_t first = 0; first < sample.size(); first += 4) {
      const std::size_t end = std::min(first + 4, sample.size());
      for (std::size_t at = 0; at < centre_.size(); ++at) {
        for (std::size_t i = first; i < end; ++i) {
          extents[i] = add(extents[i], std::abs(sample[i][at] - centre_[at]));
        }
      }
    }
    return reach(std::move(extents));
  };
  // The margins leave room for rows beyond the sample. With the scale at least 2^-1000, an offset
  // that overflows lies outside the cube anyway.
  const auto in_range = [](double scale) { return std::clamp(scale, 0x1p-1000, 0x1p1000); };
  const double scale =
      in_range(half_width_ / 2 / sample_reach([](double a, double b) { return std::max(a, b); }));
  if (kind_ != ScoreKind::euclidean) return scale;
  const double norm = std::sqrt(
      sample_reach([&](double sum, double gap) { return sum + (gap * scale) * (gap * scale); }));
  // With many columns norms vary less, and distances need the finer cells.
  const double margin = 1.1 + std::min(0.65, 6 / std::sqrt(centre_.size()));
  return in_range(scale * std::min(1.0, radius_ / margin / norm));
}

std::optional<Grid> Grid::widened_for(RowSubset queries) const {
  if (queries.n_rows < kQueriesToRepay) return std::nullopt;
  auto clamped = draw_rows(queries, 2 * kQueriesToRepay);
  std::vector<std::int16_t> cells(2 * n_pairs());
  std::erase_if(clamped, [&](const double* row) { return snap(row, cells.data()); });
  const double fraction = clamped.size() / (2.0 * kQueriesToRepay);
  if (fraction * queries.n_rows < kQueriesToRepay) return std::nullopt;
  Grid wider = *this;
  wider.scale_ = scale_for(clamped);
  // The other queries pay for a coarser grid.
  return wider.scale_ * 1024 * fraction > scale_ ? std::optional(wider) : std::nullopt;
}

bool Grid::snap(const double* row, std::int16_t* cells) const {
  const GridMap map{centre_.data(), centre_.size(), scale_, half_width_, radius_};
  if (!neighbor_kernels().snap(map, row, cells)) return true;
  require_finite({row, centre_.size()});
  return false;
}

std::int32_t Grid::limit_for(double distance) const {
  const double scaled = distance * scale_;
  return score_of(((p_ < 1 ? std::pow(scaled, p_) : scaled) + rounding_) * slack_);
}

std::int32_t Grid::limit_around(std::int32_t score) const {
  if (score == INT32_MAX) return score;
  return score_of((length_of(score) + 2 * rounding_) * slack_ * slack_ * slack_);
}

std::int32_t Grid::crowd_limit(int n_radii) const {
  // Scores are inexact, so radii add up only with slack.
  const double slack = n_radii > 1 ? std::pow(slack_, 4 * n_radii) : 1;
  return score_of(n_radii * kCrowdRoundings * rounding_ * slack);
}

double Grid::length_of(std::int32_t score) const {
  if (kind_ == ScoreKind::euclidean) return std::sqrt(score);
  if (kind_ < ScoreKind::whole_power) return score;
  const double sum = std::bit_cast<float>(score);
  return p_ < 1 ? sum / std::pow(kPowerScale, p_) : std::pow(sum, 1 / p_) / kPowerScale;
}

std::int32_t Grid::score_of(double length) const {
  if (kind_ < ScoreKind::whole_power) {
    const double score = kind_ == ScoreKind::euclidean ? length * length : length;
    return score < INT32_MAX ? static_cast<std::int32_t>(score) : INT32_MAX;
  }
  const double sum =
      p_ < 1 ? length * std::pow(kPowerScale, p_) : std::pow(length * kPowerScale, p_);
  return sum < FLT_MAX ? std::bit_cast<std::int32_t>(static_cast<float>(sum)) : INT32_MAX;
}

}  // namespace medfast
