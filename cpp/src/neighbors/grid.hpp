// The low-precision filter: rows as 16-bit cells, whose distances bound the true ones from below.
//
// A row is centred, multiplied by one scale s, clamped to a cube, for p = 2 also pulled into a
// ball (so that scores fit 32 bits), and rounded. Clamping lengthens no coordinate's difference,
// and projecting onto a ball no Euclidean distance. Rounding two rows changes each of the d
// differences by at most 1. So, by the triangle inequality, for any two finite rows
//
//   p >= 1:  grid distance   <= s * distance + d^(1/p)
//   p < 1:   grid distance^p <= (s * distance)^p + d
//
// and a row whose score is above limit_for(r) is farther away than r. The answer rests on that
// alone: a badly placed grid costs time, never a neighbour.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "kernels/neighbors.hpp"
#include "neighbors/row_subset.hpp"

namespace medfast {

class Grid {
 public:
  // Indexing rows on another grid costs about as much as measuring them all for this many queries.
  static constexpr std::size_t kQueriesToRepay = 16;

  Grid(RowSubset rows, double p);

  ScoreKind kind() const { return kind_; }
  float p() const { return static_cast<float>(p_); }
  double scale() const { return scale_; }
  std::size_t n_pairs() const { return (centre_.size() + 1) / 2; }

  // Whether the scores of unclamped rows are close to their distances, and not merely below them.
  bool estimates_distances() const { return faithful_; }

  // Writes 2 n_pairs() cells, and returns false if the row was clamped. Throws unless it is finite.
  bool snap(const double* row, std::int16_t* cells) const;

  // A clamped query has to measure most rows. If enough of these would be, a grid that holds them.
  std::optional<Grid> widened_for(RowSubset queries) const;

  // The highest score that a row within this distance can have.
  std::int32_t limit_for(double distance) const;

  // The highest score of a row that may be nearer than one with this score, if neither was clamped.
  std::int32_t limit_around(std::int32_t score) const;

  // The score at so many crowd radii. Within one, rounding hides much of the rows' order.
  std::int32_t crowd_limit(int n_radii) const;

 private:
  double scale_for(std::span<const double* const> sample) const;

  // A length is a grid distance, or its p-th power for p < 1: whichever obeys the triangle rule.
  double length_of(std::int32_t score) const;
  std::int32_t score_of(double length) const;

  double p_;
  bool faithful_;
  ScoreKind kind_;
  std::vector<double> centre_;
  double scale_, half_width_, radius_;
  double rounding_;  // the most that rounding adds to a length
  double slack_;     // a factor above all relative errors of a score and of a float64 distance
};

}  // namespace medfast
