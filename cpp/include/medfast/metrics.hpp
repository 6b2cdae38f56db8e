// Folds and bootstrap resamples that keep a patient's rows together.
//
// A resample is a column of weights: how often it drew each patient. A statistic is then computed
// for all resamples in one pass over the rows, with the resamples in the vector lanes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "medfast/runtime.hpp"

namespace medfast {

// Each row's fold. A group's rows share a fold, and each class is spread as evenly as that allows.
// Labels and groups are codes below the number of rows. No fold is empty unless groups run out.
std::vector<std::int32_t> assign_folds(std::span<const std::int32_t> labels,
                                       std::span<const std::int32_t> groups, int n_folds,
                                       std::uint64_t seed, const Execution& execution = {});

// Fills `weights`, patients × resamples, by drawing patients with replacement.
void draw_resamples(MatrixView<std::uint8_t> weights, std::uint64_t seed,
                    const Execution& execution = {});

// Writes to `sums`, statistics × resamples, each resample's weighted sums of `values`, which is
// statistics × patients.
void resampled_sums(MatrixView<const double> values, MatrixView<const std::uint8_t> weights,
                    MatrixView<double> sums, const Execution& execution = {});

// Writes to `areas`, classes × resamples, the AUC of each class against the rest from `scores`,
// rows × classes. Only rows of the same fold are compared, a tie counts half, and a resample with
// no pair to compare gets NaN. `patients` gives each row's place in `weights`.
void resampled_auc(MatrixView<const double> scores, std::span<const std::int32_t> labels,
                   std::span<const std::int32_t> folds, std::span<const std::int32_t> patients,
                   MatrixView<const std::uint8_t> weights, MatrixView<double> areas,
                   const Execution& execution = {});

// For each row, the weight of the pairs that it is in. A pair weighs the product of its rows'.
struct PairCounts {
  std::vector<double> concordant;
  std::vector<double> comparable;
};

// The pairs of Harrell's C-index. Two rows of one fold are comparable if one had its event while
// the other was still followed, and concordant if that one scores higher. A tie counts half. With
// the cases at one time and the controls at a later one, these are the pairs of a weighted AUC.
PairCounts count_pairs(std::span<const double> scores, std::span<const double> times,
                       std::span<const std::uint8_t> is_event, std::span<const double> weights,
                       std::span<const std::int32_t> folds, const Execution& execution = {});

}  // namespace medfast
