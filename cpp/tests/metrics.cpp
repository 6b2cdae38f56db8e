#include "medfast/metrics.hpp"

#include <numeric>

#include "table.hpp"

namespace medfast {

TEST_CASE("a resample's AUC is the weighted share of pairs in the right order") {
  constexpr std::size_t kRows = 61, kResamples = 37;
  Table scores(kRows, 2, 2, 1);
  for (double& value : scores.values) value = std::round(value);
  std::vector<std::int32_t> patients(kRows);
  std::iota(patients.begin(), patients.end(), 0);
  const auto folds = assign_folds(scores.labels, patients, 3, 0);
  std::vector<std::uint8_t> storage(kRows * kResamples);
  const MatrixView<std::uint8_t> weights{storage.data(), kRows, kResamples};
  draw_resamples(weights, 0);
  Matrix areas(2, kResamples);
  resampled_auc(scores.view(), scores.labels, folds, patients, weights, areas.view());

  for (std::size_t resample = 0; resample < kResamples; ++resample) {
    double ordered = 0, pairs = 0;
    for (std::size_t ill = 1; ill < kRows; ill += 2) {
      for (std::size_t well = 0; well < kRows; well += 2) {
        const double weight =
            (folds[ill] == folds[well]) * weights.row(ill)[resample] * weights.row(well)[resample];
        pairs += weight;
        ordered += weight *
                   ((scores(ill, 1) > scores(well, 1)) + (scores(ill, 1) == scores(well, 1)) / 2.0);
      }
    }
    CHECK(areas(1, resample) == doctest::Approx(ordered / pairs));
  }
}

TEST_CASE("each row's pairs are those that listing all pairs finds") {
  constexpr std::size_t kRows = 80;
  Table table(kRows, 3, 2, 1);
  std::vector<double> scores, times, weights;
  std::vector<std::uint8_t> is_event;
  std::vector<std::int32_t> folds;
  for (std::size_t row = 0; row < kRows; ++row) {
    scores.push_back(std::round(table(row, 0)));
    times.push_back(std::round(2 * table(row, 1)));
    weights.push_back(std::abs(table(row, 2)));
    is_event.push_back(row % 2);
    folds.push_back(row % 3);
  }
  std::vector<double> concordant(kRows), comparable(kRows);
  for (std::size_t early = 1; early < kRows; early += 2) {
    for (std::size_t late = 0; late < kRows; ++late) {
      const bool outlasts =
          is_event[late] ? times[late] > times[early] : times[late] >= times[early];
      const double weight =
          (outlasts && folds[early] == folds[late]) * weights[early] * weights[late];
      const double credit = (scores[early] > scores[late]) + (scores[early] == scores[late]) / 2.0;
      for (const auto row : {early, late}) {
        concordant[row] += weight * credit;
        comparable[row] += weight;
      }
    }
  }
  const auto pairs = count_pairs(scores, times, is_event, weights, folds);
  for (std::size_t row = 0; row < kRows; ++row) {
    CHECK(pairs.concordant[row] == doctest::Approx(concordant[row]));
    CHECK(pairs.comparable[row] == doctest::Approx(comparable[row]));
  }
}

}  // namespace medfast
