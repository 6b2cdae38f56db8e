// The log loss of a design's scores.
#pragma once

#include <memory>
#include <optional>

#include "linear/objective.hpp"
#include "loss/log_loss.hpp"
#include "medfast/linear.hpp"

namespace medfast::linear {

struct Problem;

// Checked outcomes, slot by slot. An empty slot has no weight.
struct Sample {
  Sample(size_t n_rows, const Outcomes& outcomes);

  size_t n_scores() const { return loss.n_scores(); }
  Strided<const double> offsets_from(size_t slot) const {
    return {offsets.empty() ? nullptr : &offsets[slot], slots.size()};
  }

  size_t n_rows;
  Slots slots;
  LogLoss loss;
  std::vector<std::int32_t> labels;
  Vector weights;
  // The part of a row's weight that goes when one patient is left out.
  Vector patient_weights;
  // Empty if each row is its own.
  std::vector<std::int32_t> patients;
  // Scores x slots, or empty.
  Vector offsets;
  Vector class_weights;
  double total_weight = 0;
  // If set, makes the loss to fit in place of the log loss, from the training slots' weights. It
  // has no intercept, so the design's first column is zeros, and the labels only stratify folds.
  std::function<std::unique_ptr<Objective>(const Problem&, Vector, Job&)> other_objective;
};

// A design whose first column is all ones, with its outcomes.
struct Problem {
  Problem(const Design& design, const Sample& sample, Job& job);

  // The coefficients of the model that knows only the classes' shares.
  Vector null_model() const;

  const Design& design;
  const Sample& sample;
  // Each column's weighted mean square, and the Hessian's diagonal in the null model.
  Vector mean_squares, null_curvatures;
};

class ClassObjective final : public Objective {
 public:
  // `weights` are those of the training slots: a slot that is held out has 0.
  ClassObjective(const Problem& problem, Vector weights, Job& job);

  size_t n_columns() const override { return design_.n_columns(); }
  size_t n_scores() const override { return sample_.n_scores(); }
  double total_weight() const override { return sample_.total_weight; }
  double gradient_cost(size_t n_columns) const override;
  double hessian_cost(size_t n_columns) const override;

  Value evaluate(const Columns& columns, const Vector& coefficients, Vector& gradient) override;
  void hessian(const Columns& columns, const Vector& coefficients, SquareMatrix& out) override;
  const Vector& typical_curvatures() const override { return problem_.null_curvatures; }

  // The loss's derivative by each score. A block's are scores x the design's stride, `step` apart.
  void write_residuals(const Columns& columns, const Vector& coefficients, double* out,
                       size_t step);

 private:
  struct Scratch {
    Buffer<double> columns, scores, residuals, curvatures, losses, band;
  };

  int prepare(const Columns& columns, double cost);
  Block score(size_t block, const Columns& columns, const Vector& coefficients, Scratch& scratch);
  ScoredRows scored_rows(size_t block, const Scratch& scratch) const;
  size_t n_pairs() const { return std::max<size_t>(n_scores() * (n_scores() - 1) / 2, 1); }

  const Problem& problem_;
  const Design& design_;
  const Sample& sample_;
  const Vector weights_;
  Job& job_;
  // A copy of a few columns, which later passes find side by side.
  Columns gathered_columns_;
  std::optional<Design> gathered_;
  std::vector<Scratch> scratch_;
  BlockSums sum_blocks_;
};

}  // namespace medfast::linear
