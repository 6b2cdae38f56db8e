#include "points/card_search.hpp"

#include <cmath>
#include <numeric>
#include <optional>

#include "loss/log_loss.hpp"
#include "points/rounding.hpp"

namespace medfast::points {
namespace {

// How many replacements are fitted exactly, each from another column.
constexpr size_t kShortlist = 2;
// A wide table is screened down to this many columns.
constexpr size_t kLeastColumns = 256;
// The search ends long before, unless ever smaller gains go on.
constexpr size_t kMostRounds = 8;

// What a unit of each cell's weight adds to a score test, as cells x width: the gradient, the
// curvature, and the curvature times the cell's conditions in the basis that whitens the Hessian.
struct ScoreTerms {
  ScoreTerms(const Cells& cells, const CellFit& fit, Job& job)
      : size(fit.coefficients.size()),
        width(round_up(size + 2, linear::kLanes)),
        values(cells.size() * width, 0.0) {
    const auto input = [&](size_t cell, size_t j) { return j == 0 || cells.meets(cell, j - 1); };
    Vector scores(cells.size()), gradients(cells.size()), curvatures(cells.size());
    for (size_t cell = 0; cell < cells.size(); ++cell) {
      for (size_t j = 0; j < size; ++j) scores[cell] += input(cell, j) * fit.coefficients[j];
    }
    LogLoss(2).derivatives({cells.size(), cells.labels.data(), nullptr, scores.data()},
                           gradients.data(), curvatures.data());
    linear::Cholesky cholesky(job);
    linear::SquareMatrix whitening;
    cholesky.factor(fit.hessian, Vector(size));
    cholesky.invert_lower(whitening);
    for (size_t cell = 0; cell < cells.size(); ++cell) {
      double* terms = &values[cell * width];
      terms[0] = gradients[cell];
      terms[1] = curvatures[cell];
      for (size_t i = 0; i < size; ++i) {
        for (size_t j = 0; j <= i; ++j) terms[i + 2] += whitening[i][j] * input(cell, j);
        terms[i + 2] *= curvatures[cell];
      }
    }
  }

  size_t size, width;
  Buffer<double> values;
};

struct Candidate {
  const Condition* condition = nullptr;
  // The promised gain less the price. Single precision lets equal gains tie, in whatever order
  // their rows were summed.
  float worth = -INFINITY;
};

// One thread's scratch space.
class alignas(64) ColumnScanner {
 public:
  Candidate best_of(size_t index, const Partition& partition, const ScoreTerms& terms,
                    std::span<const Condition> barred) {
    const CutColumn& column = partition.table.column(index);
    if (column.conditions.empty()) return {};
    const size_t width = terms.width, n_cells = partition.cells.size();
    partition.tabulate(index, weights_);
    sums_.resize(column.n_bins * width);
    linear::products().multiply({column.n_bins,
                                 width,
                                 n_cells,
                                 {weights_.data(), n_cells},
                                 {terms.values.data(), width},
                                 {nullptr, 0},
                                 {sums_.data(), width}});
    // Each bin's sums take in those below it.
    for (size_t place = width; place < sums_.size(); ++place) sums_[place] += sums_[place - width];

    Candidate best;
    for (const Condition& condition : column.conditions) {
      const double* top = &sums_[(condition.end - 1) * width];
      const double* bottom = &sums_[(condition.first - 1) * width];
      const auto sum = [&](size_t j) {
        return top[j] - bottom[j] + condition.if_missing * sums_[j];
      };
      double curvature = sum(1);
      for (size_t j = 2; j < terms.size + 2; ++j) curvature -= sum(j) * sum(j);
      const double gain = sum(0) / (std::max(curvature, 0.0) + kRidge) * sum(0) / 2;
      const auto worth = static_cast<float>(std::min(gain, 1e38) - condition.price);
      if (worth > best.worth && std::ranges::find(barred, condition) == barred.end()) {
        best = {&condition, worth};
      }
    }
    return best;
  }

 private:
  Buffer<double> weights_, sums_;
};

class CardSearch {
 public:
  CardSearch(const ConditionTable& table, const Cohort& cohort, const Card& blank,
             CardLimits limits, Job& job)
      : table_(table),
        cohort_(cohort),
        limits_(limits),
        job_(job),
        scanners_(job.threads_for((cohort.size() + 1000.0) * table.n_columns())),
        // Well above the solver's tolerance.
        least_gain_(1e-9 * blank.loss),
        best_(blank),
        columns_(table.n_columns()) {
    std::iota(columns_.begin(), columns_.end(), size_t{0});
  }

  Card run() {
    grow();
    // The oldest condition is the one taken out, and its replacement goes last.
    size_t n_failures = 0;
    for (size_t turn = 0; turn < kMostRounds * limits_.max_items; ++turn) {
      if (n_failures >= best_.conditions.size()) {
        if (best_.conditions.size() == limits_.max_items || !try_to_add()) break;
        n_failures = 0;
      } else if (try_to_replace_first()) {
        n_failures = 0;
      } else {
        ++n_failures;
        std::ranges::rotate(best_.conditions, best_.conditions.begin() + 1);
        std::ranges::rotate(best_.points, best_.points.begin() + 1);
      }
      job_.advance(0.7 / (kMostRounds * limits_.max_items));
    }
    return best_;
  }

 private:
  using Conditions = std::vector<Condition>;

  void grow() {
    Conditions chosen;
    CellFit fit = fit_freely(Partition(chosen, table_, cohort_).cells, {best_.intercept}, job_);
    Cells cells;
    while (chosen.size() < limits_.max_items) {
      const Partition partition(chosen, table_, cohort_);
      const Vector start = fit.coefficients;
      double least = fit.loss;
      std::optional<Condition> next;
      for (const Condition& condition : shortlist(partition, fit, chosen)) {
        Cells halves = partition.split(condition);
        CellFit trial = fit_freely(halves, start, job_);
        if (trial.loss + condition.price >= least - least_gain_) continue;
        least = trial.loss + condition.price;
        next = condition, cells = std::move(halves), fit = std::move(trial);
      }
      if (!next) break;
      chosen.push_back(*next);
    }
    if (!chosen.empty()) consider(chosen, cells, fit);
  }

  bool try_to_add() { return try_to_extend(0); }
  bool try_to_replace_first() { return try_to_extend(1); }

  // Tries the card without its first conditions, alone and with each of a shortlist.
  bool try_to_extend(size_t n_dropped) {
    const Conditions before = best_.conditions;
    Conditions conditions(before.begin() + n_dropped, before.end());
    Vector start = {best_.intercept};
    for (size_t j = n_dropped; j < before.size(); ++j) {
      start.push_back(best_.per_point * best_.points[j]);
    }
    const Partition partition(conditions, table_, cohort_);
    const CellFit kept = fit_freely(partition.cells, start, job_);
    bool is_improved = consider(conditions, partition.cells, kept);
    conditions.emplace_back();
    for (const Condition& condition : shortlist(partition, kept, before)) {
      conditions.back() = condition;
      const Cells cells = partition.split(condition);
      is_improved |= consider(conditions, cells, fit_freely(cells, kept.coefficients, job_));
    }
    return is_improved;
  }

  // Keeps the card that these conditions make, if it is the best so far.
  bool consider(const Conditions& conditions, const Cells& cells, const CellFit& free) {
    const double to_beat = best_.loss + price_of(best_.conditions, best_.points) - least_gain_;
    if (free.loss + price_of(conditions, std::vector(conditions.size(), 1)) >= to_beat)
      return false;
    const auto [points, start] = round_to_points(free, conditions, limits_.max_points);
    const CellFit fit = fit_per_point(cells, conditions, points, start, job_);
    if (fit.loss + price_of(conditions, points) >= to_beat || fit.coefficients[1] <= 0)
      return false;
    best_ = {{}, {}, fit.coefficients[0], fit.coefficients[1], fit.loss};
    for (size_t j = 0; j < points.size(); ++j) {
      if (points[j] == 0) continue;
      best_.conditions.push_back(conditions[j]);
      best_.points.push_back(points[j]);
    }
    return true;
  }

  Conditions shortlist(const Partition& partition, const CellFit& fit, const Conditions& barred) {
    const ScoreTerms terms(partition.cells, fit, job_);
    std::vector<Candidate> candidates(columns_.size());
    const auto scan = [&](size_t place, size_t end, int thread) {
      for (; place < end; ++place) {
        candidates[place] = scanners_[thread].best_of(columns_[place], partition, terms, barred);
      }
    };
    job_.parallel_blocks(candidates.size(), 1 + 16384 / (cohort_.size() + 256),
                         static_cast<int>(scanners_.size()), scan);
    if (columns_.size() > kLeastColumns) screen(candidates, barred);
    Conditions found;
    while (found.size() < kShortlist) {
      Candidate& best = *std::ranges::max_element(candidates, {}, &Candidate::worth);
      if (best.condition == nullptr) break;
      found.push_back(*best.condition);
      best = {};
    }
    return found;
  }

  // Keeps the most promising quarter of the columns, and those that are on the card.
  void screen(const std::vector<Candidate>& candidates, const Conditions& on_card) {
    std::vector<std::pair<float, size_t>> ranked;
    for (size_t place = 0; place < columns_.size(); ++place) {
      const bool is_on_card = std::ranges::count(on_card, columns_[place], &Condition::column) > 0;
      ranked.emplace_back(is_on_card ? -INFINITY : -candidates[place].worth, columns_[place]);
    }
    std::ranges::sort(ranked);
    columns_.resize(std::max(columns_.size() / 4, kLeastColumns));
    for (size_t place = 0; place < columns_.size(); ++place) columns_[place] = ranked[place].second;
    std::ranges::sort(columns_);
  }

  const ConditionTable& table_;
  const Cohort& cohort_;
  const CardLimits limits_;
  Job& job_;
  std::vector<ColumnScanner> scanners_;
  const double least_gain_;
  Card best_;
  // Those that are still searched.
  std::vector<size_t> columns_;
};

}  // namespace

Card search_cards(const ConditionTable& table, const Cohort& cohort, const Card& blank,
                  CardLimits limits, Job& job) {
  return CardSearch(table, cohort, blank, limits, job).run();
}

}  // namespace medfast::points
