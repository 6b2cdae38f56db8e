// The solver always sees centred and scaled columns, on which it converges best; a penalty in the
// table's own units becomes a factor for each column.
#include "linear/slopes.hpp"

#include <cmath>

#include "linear/path.hpp"
#include "runtime/check.hpp"

namespace medfast {
namespace linear {
namespace {

// The solver's column is (x - centre) * inverse_spread, which is 0 if the column is constant.
struct Scaling {
  Vector centres, inverse_spreads;
  // In standard deviations, the distance between the values of a column that has only two, or 1.
  Vector steps;
};

template <class Visit>
void for_each_row(MatrixView<const double> rows, const Sample& sample, size_t block, Visit visit) {
  const size_t first = sample.slots.first(block);
  for (size_t slot = first; slot < first + sample.slots.length(block); ++slot) {
    const std::int32_t row = sample.slots.rows[slot];
    if (row >= 0) visit(rows.row(row), sample.weights[slot]);
  }
}

std::pair<Vector, Vector> find_ranges(MatrixView<const double> rows, const Sample& sample,
                                      int n_threads, Job& job) {
  const size_t n_columns = rows.n_columns;
  std::vector<Vector> lows(n_threads, Vector(n_columns, INFINITY));
  std::vector<Vector> highs(n_threads, Vector(n_columns, -INFINITY));
  job.parallel_for(sample.slots.n_blocks(), n_threads, [&](size_t block, int thread) {
    for_each_row(rows, sample, block, [&](const double* row, double) {
      linear_kernels().widen(row, n_columns, lows[thread].data(), highs[thread].data());
    });
  });
  for (int thread = 1; thread < n_threads; ++thread) {
    for (size_t j = 0; j < n_columns; ++j) {
      lows[0][j] = std::min(lows[0][j], lows[thread][j]);
      highs[0][j] = std::max(highs[0][j], highs[thread][j]);
    }
  }
  return {std::move(lows[0]), std::move(highs[0])};
}

// Moments are taken of the values mapped onto [-1, 1], which neither overflow nor cancel.
Scaling find_scaling(MatrixView<const double> rows, const Sample& sample, Job& job) {
  const size_t n_columns = rows.n_columns;
  const int n_threads = job.threads_for(1.0 * rows.size());
  // Named apart, since Clang with OpenMP cannot capture a structured binding.
  const auto ranges = find_ranges(rows, sample, n_threads, job);
  const auto &lows = ranges.first, &highs = ranges.second;
  Vector middles(n_columns), inverse_radii(n_columns);
  for (size_t j = 0; j < n_columns; ++j) {
    middles[j] = lows[j] / 2 + highs[j] / 2;
    const double radius = highs[j] / 2 - lows[j] / 2;
    const bool varies = radius > 1e-15 * std::abs(middles[j]) && radius > 1e-290;
    inverse_radii[j] = varies ? 1 / radius : 0;
  }
  BlockSums sum_blocks;
  const auto add_block = [&](size_t block, int, double* totals) {
    for_each_row(rows, sample, block, [&](const double* row, double weight) {
      linear_kernels().add_moments(row, n_columns, middles.data(), inverse_radii.data(), weight,
                                   totals);
    });
  };
  const double* sums =
      sum_blocks(sample.slots.n_blocks(), 2 * n_columns + 1, n_threads, job, add_block);

  Scaling scaling{middles, Vector(n_columns), Vector(n_columns, 1)};
  for (size_t j = 0; j < n_columns; ++j) {
    if (inverse_radii[j] == 0) continue;
    const double mean = sums[j] / sample.total_weight;
    const double mean_square = sums[n_columns + j] / sample.total_weight;
    const double deviation = std::sqrt(std::max(mean_square - mean * mean, 1e-14));
    scaling.centres[j] += mean / inverse_radii[j];
    scaling.inverse_spreads[j] = inverse_radii[j] / deviation;
    const auto is_at_an_end = [&](std::int32_t row) {
      return row < 0 || rows.row(row)[j] == lows[j] || rows.row(row)[j] == highs[j];
    };
    if (mean_square > 0.99 && std::ranges::all_of(sample.slots.rows, is_at_an_end)) {
      scaling.steps[j] = 2 / deviation;
    }
  }
  return scaling;
}

void fill_block(MatrixView<const double> rows, const Slots& slots, const Scaling& scaling,
                size_t block, double* out, size_t stride) {
  const size_t length = slots.length(block);
  std::fill_n(out, length, 1.0);
  for (size_t first = 0; first < length; first += kLanes) {
    const double* sources[kLanes];
    for (size_t lane = 0; lane < kLanes; ++lane) {
      const std::int32_t row = slots.rows[slots.first(block) + first + lane];
      sources[lane] = row < 0 ? scaling.centres.data() : rows.row(row);
    }
    for (size_t j = 0; j < rows.n_columns; ++j) {
      const double centre = scaling.centres[j], factor = scaling.inverse_spreads[j];
      double* column = out + (j + 1) * stride + first;
      for (size_t lane = 0; lane < kLanes; ++lane) {
        column[lane] = (sources[lane][j] - centre) * factor;
      }
    }
  }
}

Penalty make_penalty(const Scaling& scaling, const LogisticOptions& options) {
  Penalty penalty{{0}, {0}};
  double least = INFINITY, most = 0;
  for (size_t j = 0; j < scaling.centres.size(); ++j) {
    const double factor = options.penalty_factors.empty() ? 1 : options.penalty_factors[j];
    // The size of the penalised slope, when the solver's coefficient is 1.
    double size = options.standardize ? scaling.steps[j] : scaling.inverse_spreads[j];
    size = scaling.inverse_spreads[j] == 0 ? 1 : std::clamp(size, 1e-60, 1e60);
    if (!options.standardize && scaling.inverse_spreads[j] > 0) {
      least = std::min(least, size);
      most = std::max(most, size);
    }
    penalty.ridge.push_back(factor * (1 - options.l1_ratio) * size * size);
    penalty.lasso.push_back(factor * options.l1_ratio * size);
  }
  penalty.unit_ratio = std::clamp(most / least, 1.0, 1e30);
  return penalty;
}

}  // namespace

PenalisedFit fit_slopes(MatrixView<const double> rows, const Sample& sample,
                        const LogisticOptions& options, const Execution& execution) {
  const auto factors = options.penalty_factors;
  require(options.l1_ratio >= 0 && options.l1_ratio <= 1, "l1_ratio must be from 0 to 1");
  require(factors.empty() || factors.size() == rows.n_columns,
          "there must be one penalty factor per column");
  require(std::ranges::all_of(factors, [](double f) { return f == 0 || (f > 1e-30 && f < 1e30); }),
          "a penalty factor must be 0, or from 1e-30 to 1e30");
  require(all_finite(rows.values(), execution), "the input holds NaN or infinity");
  Job job(execution);
  const Scaling scaling = find_scaling(rows, sample, job);
  const auto fill = [&](size_t block, double* out, size_t stride) {
    fill_block(rows, sample.slots, scaling, block, out, stride);
    if (sample.other_objective) std::fill_n(out, sample.slots.length(block), 0.0);
  };
  const Design design(sample.slots, rows.n_columns + 1, fill, job);
  auto [coefficients, fit] =
      fit_path(Problem(design, sample, job), make_penalty(scaling, options), options.search, job);

  for (size_t k = 0; k < sample.n_scores(); ++k) {
    const double* own = &coefficients[k * design.n_columns()];
    double intercept = own[0];
    for (size_t j = 0; j < rows.n_columns; ++j) {
      fit.curves.slopes.push_back(own[j + 1] * scaling.inverse_spreads[j]);
      intercept -= fit.curves.slopes.back() * scaling.centres[j];
    }
    fit.curves.intercepts.push_back(intercept);
  }
  return std::move(fit);
}

}  // namespace linear

PenalisedFit fit_logistic(MatrixView<const double> rows, const Outcomes& outcomes,
                          const LogisticOptions& options, const Execution& execution) {
  return linear::fit_slopes(rows, linear::Sample(rows.n_rows, outcomes), options, execution);
}

}  // namespace medfast
