// Poisson and multinomial emissions. Both log-densities are linear in the counts, apart from
// factorials that are the same for every state.
//
// A multinomial step that lacks some counts is a multinomial on the other categories, given their
// total. Its update adds the draws that would have fallen in the missing categories on the way to
// that total, which makes it EM for truncated data (Dempster, Laird and Rubin, 1977).
#include <array>
#include <cmath>
#include <numbers>

#include "hmm/emissions.hpp"
#include "kernels/hmm_densities.hpp"

namespace medfast::hmm {
namespace {

// std::lgamma is slower, and writes to a global variable.
class LogFactorials {
 public:
  LogFactorials() {
    for (std::size_t n = 1; n < small_.size(); ++n) small_[n] = small_[n - 1] + std::log(n);
  }

  // 0 for a missing count.
  double operator()(double count) const {
    if (count < kTabled) return small_[static_cast<int>(count)];
    if (std::isnan(count)) return 0;
    // Stirling's series, whose next term is below rounding.
    return (count + 0.5) * std::log(count) - count + 0.5 * std::log(2 * std::numbers::pi) +
           (1 - 1 / (30 * count * count)) / (12 * count);
  }

 private:
  static constexpr int kTabled = 512;
  std::array<double, kTabled> small_{};
};

class Counts final : public Emissions {
 public:
  Counts(const HmmView& model, MatrixView<const double> values, const Layout& layout,
         CancellationPoll& poll)
      : parameters_(model.emission),
        values_(values),
        layout_(layout),
        is_poisson_(layout.family == HmmFamily::poisson),
        table_((2 * layout.n_features + 1) * layout.stride, 0) {
    std::fill(table_.end() - (layout.stride - layout.n_states), table_.end(), -HUGE_VAL);
    for (std::size_t at = 0; at < parameters_.size(); ++at) {
      poll.spend(kOperationsPerEntry);
      double* slope =
          &table_[2 * (at % layout.n_features) * layout.stride + at / layout.n_features];
      slope[0] = std::max(std::log(parameters_[at]), kHmmLogOfZero);
      slope[layout.stride] = is_poisson_ ? -parameters_[at] : 0;
    }
  }

  double emit(Run run, double* rows, Buffer<double>&) const override {
    static const LogFactorials log_factorial;
    kernels_.count_densities(table(), values_.row(run.first_step), run.n_steps, rows);
    double shift = 0;
    for (std::size_t step = 0; step < run.n_steps; ++step) {
      const double* counts = values_.row(run.first_step + step);
      double factorials = 0, total = 0;
      for (std::size_t at = 0; at < layout_.n_features; ++at) {
        factorials += log_factorial(counts[at]);
        total += counts[at];
      }
      if (!is_poisson_ && std::isnan(total)) {
        total = for_each_truncated(counts, [&](std::size_t state, double n_seen, double mass) {
          rows[step * layout_.stride + state] -= n_seen * std::log(mass);
        });
      }
      shift += (is_poisson_ ? 0 : log_factorial(total)) - factorials;
    }
    return shift;
  }

  void count(Run run, const double* posteriors, double* statistics,
             Buffer<double>&) const override {
    kernels_.add_counts(table(), values_.row(run.first_step), run.n_steps, posteriors, statistics);
    const std::size_t n_features = layout_.n_features, stride = layout_.stride;
    if (is_poisson_ || all_finite({values_.row(run.first_step), run.n_steps * n_features})) return;
    for (std::size_t step = 0; step < run.n_steps; ++step) {
      const double* counts = values_.row(run.first_step + step);
      if (all_finite({counts, n_features})) continue;
      for_each_truncated(counts, [&](std::size_t state, double n_seen, double mass) {
        const double n_draws = posteriors[step * stride + state] * n_seen / mass;
        for (std::size_t at = 0; at < n_features; ++at) {
          if (!std::isnan(counts[at])) continue;
          statistics[(2 * at + 1) * stride + state] +=
              n_draws * parameters_[state * n_features + at];
        }
      });
    }
  }

 private:
  HmmTable table() const { return {table_.data(), layout_.n_features, layout_.stride}; }

  // Calls visit(state, total, mass) with the total of the counts that are present and the state's
  // probability of their categories. Returns that total.
  template <class Visit>
  double for_each_truncated(const double* counts, Visit&& visit) const {
    const auto sum_present = [&](const double* terms) {
      double sum = 0;
      for (std::size_t at = 0; at < layout_.n_features; ++at) {
        if (!std::isnan(counts[at])) sum += terms[at];
      }
      return sum;
    };
    constexpr double kLeastMass = 1e-250;  // by which a count can be divided
    const double total = sum_present(counts);
    for (std::size_t state = 0; state < layout_.n_states && total > 0; ++state) {
      visit(state, total,
            std::max(sum_present(&parameters_[state * layout_.n_features]), kLeastMass));
    }
    return total;
  }

  const HmmDensityKernels& kernels_ = hmm_density_kernels();
  const std::span<const double> parameters_;
  const MatrixView<const double> values_;
  const Layout& layout_;
  const bool is_poisson_;
  Buffer<double> table_;
};

}  // namespace

std::unique_ptr<Emissions> count_emissions(const HmmView& model, MatrixView<const double> values,
                                           const Layout& layout, CancellationPoll& poll) {
  return std::make_unique<Counts>(model, values, layout, poll);
}

}  // namespace medfast::hmm
