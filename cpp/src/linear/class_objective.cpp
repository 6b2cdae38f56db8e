#include "linear/class_objective.hpp"

#include <cmath>
#include <numeric>

#include "kernels/softmax.hpp"
#include "runtime/check.hpp"

namespace medfast::linear {
namespace {

const Outcomes& checked(size_t n_rows, const Outcomes& outcomes) {
  const auto [labels, n_classes, weights, counts, patients, offsets] = outcomes;
  require(n_rows > 0 && n_rows <= 1'000'000'000, "there must be from one to a billion rows");
  require(labels.size() == n_rows, "there must be one label per row");
  require(n_classes >= 2 && n_classes <= n_rows, "there must be two classes, and a row of each");
  require(all_below(labels, n_classes), "a label is not a class code");
  for (const size_t size : {weights.size(), counts.size(), patients.size()}) {
    require(size == 0 || size == n_rows, "there must be one weight, count and patient per row");
  }
  require(all_below(patients, n_rows), "a patient is not a code below the number of rows");
  require(offsets.empty() || offsets.size() == n_rows * LogLoss(n_classes).n_scores(),
          "there must be one offset per row and score");
  for (const auto values : {weights, counts, offsets}) require_finite(values);
  require(weights.empty() || (std::ranges::min(weights) >= 0 && std::ranges::max(weights) > 0),
          "the weights must not be negative, or all zero");
  require(counts.empty() || std::ranges::min(counts) >= 1, "a count must be at least 1");
  return outcomes;
}

}  // namespace

Sample::Sample(size_t n_rows, const Outcomes& outcomes)
    : n_rows(n_rows),
      slots(n_rows, checked(n_rows, outcomes).weights, outcomes.patients),
      loss(outcomes.n_classes),
      labels(slots.gather(outcomes.labels, 0, 0)),
      weights(slots.gather(outcomes.weights, 1.0, 0.0)),
      patient_weights(weights),
      class_weights(outcomes.n_classes) {
  if (!outcomes.patients.empty()) patients = slots.gather(outcomes.patients, -1, -1);
  if (!outcomes.offsets.empty()) offsets.resize(n_scores() * slots.size());
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    if (slots.rows[slot] < 0) continue;
    const size_t row = slots.rows[slot];
    class_weights[labels[slot]] += weights[slot];
    if (patients.empty() && !outcomes.counts.empty()) patient_weights[slot] /= outcomes.counts[row];
    for (size_t k = 0; !offsets.empty() && k < n_scores(); ++k) {
      offsets[k * slots.size() + slot] = outcomes.offsets[row * n_scores() + k];
    }
  }
  total_weight = std::accumulate(class_weights.begin(), class_weights.end(), 0.0);
  require(std::ranges::min(class_weights) > 0, "every class needs a row whose weight is not zero");
  require(total_weight > 1e-100 && total_weight < 1e100, "the weights are too large or too small");
}

Problem::Problem(const Design& design, const Sample& sample, Job& job)
    : design(design), sample(sample) {
  const Slots& slots = sample.slots;
  const size_t n_columns = design.n_columns();
  const int n_threads = job.threads_for(1.0 * slots.size() * n_columns);
  std::vector<Buffer<double>> scratch(n_threads), weighted(n_threads);
  BlockSums sum_blocks;
  const double* squares = sum_blocks(
      slots.n_blocks(), n_columns, n_threads, job, [&](size_t block, int thread, double* totals) {
        const double* column = design.block(block, scratch[thread]);
        const size_t length = slots.length(block);
        weighted[thread].resize(length);
        for (size_t j = 0; j < n_columns; ++j, column += design.stride()) {
          linear_kernels().multiply_each(column, 1, 0, &sample.weights[slots.first(block)], length,
                                         weighted[thread].data());
          totals[j] += dot({column, length}, weighted[thread]);
        }
      });
  for (size_t j = 0; j < n_columns; ++j) mean_squares.push_back(squares[j] / sample.total_weight);
  for (size_t k = 0; k < sample.n_scores(); ++k) {
    const double share = sample.class_weights[k] / sample.total_weight;
    const double variance = std::max(share * (1 - share), 1e-12);
    for (size_t j = 0; j < n_columns; ++j) null_curvatures.push_back(squares[j] * variance);
  }
}

Vector Problem::null_model() const {
  const Vector& weights = sample.class_weights;
  Vector coefficients(sample.n_scores() * design.n_columns());
  if (sample.other_objective) return coefficients;
  if (!sample.offsets.empty()) return coefficients;  // which are likely to hold the shares already
  for (size_t k = 0; k < sample.n_scores(); ++k) {
    const size_t label = sample.n_scores() == 1 ? 1 : k;
    coefficients[k * design.n_columns()] = std::log(weights[label]) - std::log(weights[0]);
  }
  return coefficients;
}

ClassObjective::ClassObjective(const Problem& problem, Vector weights, Job& job)
    : problem_(problem),
      design_(problem.design),
      sample_(problem.sample),
      weights_(std::move(weights)),
      job_(job) {}

// Scoring is bound by memory, and an exponential and a logarithm cost some 60 multiply-adds.
double ClassObjective::gradient_cost(size_t n_columns) const {
  return sample_.slots.size() * ((2.0 * n_scores() + 3) * n_columns + 60.0 * n_scores());
}

double ClassObjective::hessian_cost(size_t n_columns) const {
  const double products = 0.7 * sample_.slots.size() * n_pairs() * n_columns * (n_columns + 6);
  return products + gradient_cost(n_columns) / 2;
}

// Returns the number of threads for a pass over these columns.
int ClassObjective::prepare(const Columns& columns, double cost) {
  if (columns != gathered_columns_) {
    gathered_.reset();
    gathered_columns_.clear();
    const auto fill = [this](size_t index, double* out, size_t stride) {
      Buffer<double> scratch;
      const double* whole = design_.block(index, scratch);
      for (const size_t column : gathered_columns_) {
        out = std::copy_n(whole + column * stride, stride, out);
      }
    };
    if (columns.size() < n_columns() && columns.size() * sample_.slots.size() < (1 << 21)) {
      gathered_columns_ = columns;
      gathered_.emplace(sample_.slots, columns.size(), fill, job_);
    }
  }
  const int n_threads = job_.threads_for(cost / 8);
  while (std::ssize(scratch_) < n_threads) {
    const Buffer<double> per_score(n_scores() * design_.stride(), 0);
    scratch_.push_back({{}, per_score, per_score, per_score, Buffer<double>(design_.stride()), {}});
  }
  return n_threads;
}

Block ClassObjective::score(size_t index, const Columns& columns, const Vector& coefficients,
                            Scratch& scratch) {
  const double* values = gathered_ ? gathered_->block(index, scratch.columns)
                                   : design_.block(index, columns, scratch.columns);
  const Block block{values, columns.size(), sample_.slots.length(index), design_.stride()};
  block.score(coefficients.data(), n_scores(), sample_.offsets_from(sample_.slots.first(index)),
              scratch.scores.data());
  return block;
}

ScoredRows ClassObjective::scored_rows(size_t block, const Scratch& scratch) const {
  const size_t first = sample_.slots.first(block);
  return {sample_.slots.length(block), &sample_.labels[first], &weights_[first],
          scratch.scores.data(), design_.stride()};
}

Objective::Value ClassObjective::evaluate(const Columns& columns, const Vector& coefficients,
                                          Vector& gradient) {
  const size_t size = gradient.size();
  const int n_threads = prepare(columns, gradient_cost(size / n_scores()));
  const auto add_block = [&](size_t index, int thread, double* totals) {
    Scratch& scratch = scratch_[thread];
    Block block = score(index, columns, coefficients, scratch);
    const ScoredRows rows = scored_rows(index, scratch);
    sample_.loss.losses_and_gradients(rows, scratch.losses.data(), scratch.residuals.data());
    if (size > coefficients.size()) {
      block.values = design_.block(index, scratch.columns);
      block.n_columns = n_columns();
    }
    block.add_gradient(scratch.residuals.data(), n_scores(), totals);
    const std::span<const double> losses(scratch.losses.data(), rows.n_rows);
    totals[size] += dot(losses, {rows.weights, rows.n_rows});
    totals[size + 1] += dot(losses, {&sample_.weights[sample_.slots.first(index)], rows.n_rows});
  };
  const double* totals =
      sum_blocks_(sample_.slots.n_blocks(), size + 2, n_threads, job_, add_block);
  std::copy_n(totals, size, gradient.begin());
  return {totals[size], totals[size + 1] - totals[size]};
}

void ClassObjective::write_residuals(const Columns& columns, const Vector& coefficients,
                                     double* out, size_t step) {
  prepare(columns, 0);
  Scratch& scratch = scratch_[0];
  for (size_t index = 0; index < sample_.slots.n_blocks(); ++index, out += step) {
    score(index, columns, coefficients, scratch);
    sample_.loss.derivatives(scored_rows(index, scratch), out, scratch.curvatures.data());
  }
}

// With several scores, the part for classes k and l is -X' diag(w p_k p_l) X, which is symmetric,
// and the parts in a row add up to zero. So one triangle for each pair of classes gives them all.
void ClassObjective::hessian(const Columns& columns, const Vector& coefficients,
                             SquareMatrix& out) {
  const size_t width = columns.size(), area = width * width, stride = design_.stride();
  const int n_threads = prepare(columns, hessian_cost(width));
  const auto add_block = [&](size_t index, int thread, double* totals) {
    Scratch& scratch = scratch_[thread];
    const Block block = score(index, columns, coefficients, scratch);
    const ScoredRows rows = scored_rows(index, scratch);
    double *curvatures = scratch.curvatures.data(), *weighted = scratch.residuals.data();
    if (n_scores() == 1) {
      sample_.loss.derivatives(rows, scratch.residuals.data(), curvatures);
      return block.add_gram(curvatures, totals, scratch.band);
    }
    double* probabilities = scratch.scores.data();
    softmax_kernels().softmax(probabilities, n_scores(), stride, rows.n_rows, false);
    const auto multiply_each = linear_kernels().multiply_each;
    multiply_each(probabilities, n_scores(), stride, rows.weights, rows.n_rows, weighted);
    for (size_t k = 1; k < n_scores(); ++k) {
      multiply_each(probabilities, k, stride, weighted + k * stride, rows.n_rows, curvatures);
      for (size_t l = 0; l < k; ++l, totals += area) {
        block.add_gram(curvatures + l * stride, totals, scratch.band);
      }
    }
  };
  const double* gram =
      sum_blocks_(sample_.slots.n_blocks(), n_pairs() * area, n_threads, job_, add_block);

  out.reset(n_scores() * width);
  const auto add_part = [&](size_t k, size_t l, double sign) {
    for (size_t i = 0; i < width; ++i) {
      double* row = out[k * width + i] + l * width;
      for (size_t j = 0; j < i; ++j) row[j] += sign * gram[j * width + i];
      for (size_t j = i; j < width; ++j) row[j] += sign * gram[i * width + j];
    }
  };
  if (n_scores() == 1) add_part(0, 0, 1);
  for (size_t k = 1; k < n_scores(); ++k) {
    for (size_t l = 0; l < k; ++l, gram += area) {
      add_part(k, k, 1);
      add_part(l, l, 1);
      add_part(k, l, -1);
      add_part(l, k, -1);
    }
  }
}

}  // namespace medfast::linear
