// Cox regression: the partial likelihood as an objective of the penalised solver.
//
// Unlike a log loss it ties all rows together, so a pass has three stages: the blocks are scored,
// the loss runs along the rows in order of time, and the blocks take their gradient.
#include "medfast/cox.hpp"

#include <optional>

#include "linear/slopes.hpp"
#include "loss/cox_loss.hpp"
#include "runtime/check.hpp"

namespace medfast {
namespace linear {
namespace {

// The risk sets' means are multiplied in runs of this many, which stay in the cache.
constexpr size_t kRun = 6 * kTile;

// Follow-up, slot by slot.
struct Times {
  Times(const FollowUp& of_rows, const Slots& slots)
      : times(slots.gather(of_rows.times, 0.0, 0.0)),
        uncensored(slots.gather(of_rows.uncensored, 1.0, 1.0)),
        status(slots.gather(of_rows.status, kCensored, kCensored)),
        order(order_by_time(follow_up())) {}

  FollowUp follow_up() const { return {times, status, uncensored}; }

  // The loss of the slots that have weight.
  CoxLoss loss_of(const Vector& weights) const {
    std::vector<std::int32_t> included = order;
    std::erase_if(included, [&](auto slot) { return weights[slot] == 0; });
    return CoxLoss(follow_up(), std::move(included));
  }

  Vector times, uncensored;
  std::vector<std::int32_t> status, order;
};

class CoxObjective final : public Objective {
 public:
  // A slot's weight is 1 if it is a training row, and else 0.
  CoxObjective(const Problem& problem, const Times& times, Vector weights, Job& job)
      : problem_(problem),
        design_(problem.design),
        slots_(design_.slots()),
        job_(job),
        loss_(times.loss_of(weights)),
        scores_(slots_.size(), 0),
        expected_(slots_.size(), 0),
        events_(std::move(weights)) {
    if (events_ != problem.sample.weights) whole_loss_ = times.loss_of(problem.sample.weights);
    for (size_t slot = 0; slot < events_.size(); ++slot) {
      events_[slot] *= times.status[slot] == kEvent;
    }
  }

  size_t n_columns() const override { return design_.n_columns(); }
  size_t n_scores() const override { return 1; }
  double total_weight() const override { return problem_.sample.total_weight; }
  const Vector& typical_curvatures() const override { return problem_.null_curvatures; }

  // The loss's own pass is scalar, and costs as much as some 200 multiply-adds a row.
  double gradient_cost(size_t n_columns) const override {
    return slots_.size() * (8.0 * n_columns + 200);
  }
  double hessian_cost(size_t n_columns) const override {
    const double n_rows = slots_.size() + loss_.mean_weights().size();
    return 0.7 * n_rows * n_columns * (n_columns + 25);
  }

  Value evaluate(const Columns& columns, const Vector& coefficients, Vector& gradient) override {
    const double loss = move_to(columns, coefficients);
    const size_t size = gradient.size();
    const auto add_block = [&](size_t index, int thread, double* totals) {
      Scratch& scratch = scratch_[thread];
      const size_t first = slots_.first(index), length = slots_.length(index);
      scratch.residuals.resize(design_.stride());
      for (size_t place = 0; place < length; ++place) {
        scratch.residuals[place] = expected_[first + place] - events_[first + place];
      }
      const double* values = size > columns.size() ? design_.block(index, scratch.columns)
                                                   : design_.block(index, columns, scratch.columns);
      const Block block{values, size, length, design_.stride()};
      block.add_gradient(scratch.residuals.data(), 1, totals);
    };
    const int n_threads = prepare_threads(1.0 * slots_.size() * size);
    std::copy_n(sum_blocks_(slots_.n_blocks(), size, n_threads, job_, add_block), size,
                gradient.begin());
    return {loss, whole_loss_ ? whole_loss_->evaluate(scores_.data()) - loss : 0};
  }

  void hessian(const Columns& columns, const Vector& coefficients, SquareMatrix& out) override {
    if (columns != last_columns_ || coefficients != last_coefficients_) {
      move_to(columns, coefficients);
    }
    const size_t width = columns.size(), n_means = round_up(loss_.mean_weights().size(), kLanes);
    const size_t stride = padded_stride(n_means), n_runs = (n_means + kRun - 1) / kRun;
    const int n_threads = prepare_threads(hessian_cost(width) / 8);
    Buffer<double> means(width * stride), negated(stride, 0);
    job_.parallel_for(width, n_threads, [&](size_t place, int thread) {
      write_means(columns[place], {&means[place * stride], stride}, scratch_[thread]);
    });
    std::ranges::transform(loss_.mean_weights(), negated.begin(), std::negate());

    const auto add_part = [&](size_t index, int thread, double* totals) {
      Scratch& scratch = scratch_[thread];
      if (index < slots_.n_blocks()) {
        const double* weights = &expected_[slots_.first(index)];
        return block(index, columns, scratch).add_gram(weights, totals, scratch.band);
      }
      const size_t first = (index - slots_.n_blocks()) * kRun;
      const Block run{&means[first], width, std::min(kRun, n_means - first), stride};
      run.add_gram(&negated[first], totals, scratch.band);
    };
    const double* gram =
        sum_blocks_(slots_.n_blocks() + n_runs, width * width, n_threads, job_, add_part);
    out.reset(width);
    for (size_t i = 0; i < width; ++i) {
      for (size_t j = i; j < width; ++j) out[i][j] = out[j][i] = gram[i * width + j];
      // Where columns put the events in order, the two parts cancel and leave rounding error.
      out[i][i] += 1e-14 * width * total_weight();
    }
  }

 private:
  struct Scratch {
    Buffer<double> columns, residuals, band;
    Vector column, in_order;
  };

  int prepare_threads(double cost) {
    const int n_threads = job_.threads_for(cost);
    scratch_.resize(std::max<size_t>(scratch_.size(), n_threads));
    return n_threads;
  }

  Block block(size_t index, const Columns& columns, Scratch& scratch) const {
    return {design_.block(index, columns, scratch.columns), columns.size(), slots_.length(index),
            design_.stride()};
  }

  // Sets the scores and the expected events, and returns the loss.
  double move_to(const Columns& columns, const Vector& coefficients) {
    const int n_threads = prepare_threads(1.0 * slots_.size() * columns.size());
    job_.parallel_for(slots_.n_blocks(), n_threads, [&](size_t index, int thread) {
      double* scores = &scores_[slots_.first(index)];
      block(index, columns, scratch_[thread]).score(coefficients.data(), 1, {}, scores);
    });
    const double loss = loss_.evaluate(scores_.data());
    loss_.expected_events(expected_.data());
    last_columns_ = columns, last_coefficients_ = coefficients;
    return loss;
  }

  // A column's means over the risk sets, and zeros after them.
  void write_means(size_t column, std::span<double> means, Scratch& scratch) const {
    scratch.column.resize(slots_.size());
    for (size_t index = 0; index < slots_.n_blocks(); ++index) {
      const double* values = design_.block(index, scratch.columns) + column * design_.stride();
      std::copy_n(values, slots_.length(index), &scratch.column[slots_.first(index)]);
    }
    loss_.risk_set_means(scratch.column.data(), means.data(), scratch.in_order);
    std::ranges::fill(means.subspan(loss_.mean_weights().size()), 0.0);
  }

  const Problem& problem_;
  const Design& design_;
  const Slots& slots_;
  Job& job_;
  CoxLoss loss_;
  // Of the held-out rows too, if there are any.
  std::optional<CoxLoss> whole_loss_;
  Buffer<double> scores_, expected_;
  Vector events_, last_coefficients_;
  Columns last_columns_;
  std::vector<Scratch> scratch_;
  BlockSums sum_blocks_;
};

void check(size_t n_rows, const FollowUp& follow_up) {
  const auto [times, status, uncensored] = follow_up;
  require(n_rows >= 2, "there must be at least two rows");
  require(times.size() == n_rows && status.size() == n_rows,
          "there must be one time and one status per row");
  require(all_finite(times), "the times must be finite");
  require(all_below(status, kCompeting + 1), "a status must be 0, 1 or 2");
  require(std::ranges::count(status, kEvent) > 0, "there must be at least one event");
  const bool needs_none = uncensored.empty() && std::ranges::count(status, kCompeting) == 0;
  require(needs_none || uncensored.size() == n_rows,
          "competing events need each row's chance of being uncensored");
  require(std::ranges::all_of(uncensored, [](double p) { return p > 1e-15 && p <= 1; }),
          "a chance of being uncensored must be above 0, and at most 1");
}

// The classes that folds spread evenly: the events and the rest or, if all are events, any two.
std::vector<std::int32_t> strata_of(std::span<const std::int32_t> status) {
  const bool has_rest = std::ranges::count(status, kEvent) < std::ssize(status);
  std::vector<std::int32_t> strata(status.size());
  for (size_t row = 0; row < strata.size(); ++row) {
    strata[row] = has_rest ? status[row] == kEvent : row % 2;
  }
  return strata;
}

}  // namespace
}  // namespace linear

CoxFit fit_cox(MatrixView<const double> rows, const FollowUp& follow_up,
               std::span<const std::int32_t> patients, const LogisticOptions& options,
               const Execution& execution) {
  using namespace linear;
  check(rows.n_rows, follow_up);
  const auto strata = strata_of(follow_up.status);
  Sample sample(rows.n_rows, {.labels = strata, .patients = patients});
  const Times times(follow_up, sample.slots);
  sample.other_objective = [&](const Problem& problem, Vector weights, Job& job) {
    return std::make_unique<CoxObjective>(problem, times, std::move(weights), job);
  };
  CoxFit fit{fit_slopes(rows, sample, options, execution), {}};

  Vector scores(rows.n_rows);
  additive_scores(rows, fit.model.view(), {scores.data(), rows.n_rows, 1}, execution);
  CoxLoss loss = times.loss_of(sample.weights);
  loss.evaluate(sample.slots.gather<double>(scores, 0, 0).data());
  fit.baseline = loss.baseline();
  return fit;
}

}  // namespace medfast
