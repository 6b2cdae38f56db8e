// Gaussian emissions. A mixture has a table for each component, with the states along its rows.
#include <cmath>
#include <numbers>

#include "hmm/covariance.hpp"
#include "hmm/emissions.hpp"
#include "kernels/hmm_densities.hpp"

namespace medfast::hmm {
namespace {

const double kLogTwoPi = std::log(2 * std::numbers::pi);

class Gaussians final : public Emissions {
 public:
  Gaussians(const HmmView& model, MatrixView<const double> values, const Layout& layout,
            CancellationPoll& poll)
      : values_(values),
        layout_(layout),
        has_matrices_(layout.has_matrices()),
        table_size_(layout.stride * (has_matrices_ ? triangle(layout.n_features + 1) + 1
                                                   : 3 * layout.n_features + 1)),
        kernel_scratch_(
            has_matrices_ ? hmm_matrix_scratch(layout.n_features) * hmm_kernels().n_lanes : 0) {
    tables_.reserve(layout.n_components * table_size_);
    for (std::size_t component = 0; component < layout.n_components; ++component) {
      tables_.resize(tables_.size() + table_size_, 0);
      double* table = &tables_[component * table_size_];
      has_matrices_ ? lay_out_matrices(model, component, table, poll)
                    : lay_out_variances(model, component, table, poll);
      double* base = table + table_size_ - layout.stride;
      std::fill(base + layout.n_states, base + layout.stride, -HUGE_VAL);
      for (std::size_t state = 0; state < layout.n_states && layout.is_mixture(); ++state) {
        base[state] = std::log(model.weights[state * layout.n_components + component]);
      }
    }
  }

  double emit(Run run, double* rows, Buffer<double>& scratch) const override {
    if (layout_.is_mixture()) {
      kernels_.mix(terms(run, scratch), layout_.n_components, run.n_steps * layout_.stride, rows);
    } else {
      log_densities(0, run, rows, reserve(scratch, kernel_scratch_));
    }
    return 0;
  }

  void count(Run run, const double* posteriors, double* statistics,
             Buffer<double>& scratch) const override {
    if (!layout_.is_mixture()) {
      return add_moments(0, run, posteriors, statistics, reserve(scratch, kernel_scratch_));
    }
    // The terms are computed again, since keeping them would multiply the memory.
    const std::size_t stride = layout_.stride, size = run.n_steps * stride;
    double* parts = terms(run, scratch);
    kernels_.apportion(parts, layout_.n_components, size, posteriors);
    for (std::size_t component = 0; component < layout_.n_components; ++component, parts += size) {
      add_moments(component, run, parts, statistics, scratch.data());
      statistics += layout_.n_component_rows * stride;
      kernels_.add_rows(parts, stride, run.n_steps, statistics - stride);
    }
  }

 private:
  void lay_out_variances(const HmmView& model, std::size_t component, double* table,
                         CancellationPoll& poll) const {
    const std::size_t n_dimensions = layout_.n_features, stride = layout_.stride;
    for (std::size_t state = 0; state < layout_.n_states; ++state) {
      poll.spend(kOperationsPerEntry * n_dimensions);
      for (std::size_t dimension = 0; dimension < n_dimensions; ++dimension) {
        const std::size_t at =
            (state * layout_.n_components + component) * n_dimensions + dimension;
        const double variance = model.variances[variance_index(layout_, at)];
        double* entry = table + 3 * dimension * stride + state;
        entry[0] = model.means[at];
        entry[stride] = -0.5 / variance;
        entry[2 * stride] = -0.5 * (kLogTwoPi + std::log(variance));
      }
    }
  }

  void lay_out_matrices(const HmmView& model, std::size_t component, double* table,
                        CancellationPoll& poll) const {
    const std::size_t n_dimensions = layout_.n_features, stride = layout_.stride;
    CovarianceFactor factor(n_dimensions, poll);
    const double* factored = nullptr;
    // Padding copies the last state, so that the kernels never divide by zero.
    for (std::size_t lane = 0; lane < stride; ++lane) {
      poll.spend(kOperationsPerEntry * triangle(n_dimensions));
      const std::size_t gaussian =
          std::min(lane, layout_.n_states - 1) * layout_.n_components + component;
      if (const double* matrix = covariance_of(model.variances, layout_, gaussian);
          matrix != factored) {
        factor.factor(factored = matrix);
      }
      double* whitener = table + n_dimensions * stride + lane;
      for (std::size_t row = 0; row < n_dimensions; ++row) {
        table[row * stride + lane] = model.means[gaussian * n_dimensions + row];
        for (std::size_t column = 0; column <= row; ++column) {
          whitener[(triangle(row) + column) * stride] = factor.inverse(row, column);
        }
      }
      whitener[triangle(n_dimensions) * stride] =
          -0.5 * (static_cast<double>(n_dimensions) * kLogTwoPi + factor.log_determinant());
    }
  }

  HmmTable table(std::size_t component) const {
    return {&tables_[component * table_size_], layout_.n_features, layout_.stride};
  }

  void log_densities(std::size_t component, Run run, double* rows, double* scratch) const {
    const double* values = values_.row(run.first_step);
    has_matrices_ ? kernels_.matrix_densities(table(component), values, run.n_steps, rows, scratch)
                  : layout_.loops->log_densities(table(component), values, run.n_steps, rows);
  }

  void add_moments(std::size_t component, Run run, const double* posteriors, double* moments,
                   double* scratch) const {
    const double* values = values_.row(run.first_step);
    if (has_matrices_) {
      kernels_.add_matrix_moments(table(component), values, run.n_steps, posteriors, moments,
                                  scratch);
    } else {
      layout_.loops->add_moments(table(component), values, run.n_steps, posteriors, moments);
    }
  }

  // Each component's weighted log-densities, which lie in `scratch` after the kernels' part.
  double* terms(Run run, Buffer<double>& scratch) const {
    const std::size_t size = run.n_steps * layout_.stride;
    double* rows =
        reserve(scratch, kernel_scratch_ + layout_.n_components * size) + kernel_scratch_;
    for (std::size_t component = 0; component < layout_.n_components; ++component) {
      log_densities(component, run, rows + component * size, scratch.data());
    }
    return rows;
  }

  const HmmDensityKernels& kernels_ = hmm_density_kernels();
  const MatrixView<const double> values_;
  const Layout& layout_;
  const bool has_matrices_;
  const std::size_t table_size_, kernel_scratch_;
  Buffer<double> tables_;
};

}  // namespace

std::unique_ptr<Emissions> gaussian_emissions(const HmmView& model, MatrixView<const double> values,
                                              const Layout& layout, CancellationPoll& poll) {
  return std::make_unique<Gaussians>(model, values, layout, poll);
}

}  // namespace medfast::hmm
