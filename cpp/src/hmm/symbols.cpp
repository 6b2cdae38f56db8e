// Categorical emissions: a table look-up.
#include <cmath>

#include "hmm/emissions.hpp"

namespace medfast::hmm {
namespace {

class Symbols final : public Emissions {
 public:
  Symbols(const HmmView& model, std::span<const std::int64_t> symbols, const Layout& layout,
          bool logarithms, CancellationPoll& poll)
      : probabilities_(model.emission),
        symbols_(symbols),
        layout_(layout),
        logarithms_(logarithms) {
    // With fewer steps than symbols there is no table, and each step reads the model.
    if (symbols.size() < layout.n_emission_rows()) return;
    table_.resize(layout.n_emission_rows() * layout.stride);
    for (std::size_t row = 0; row < layout.n_emission_rows(); ++row) {
      poll.spend(kOperationsPerEntry * layout.stride);
      lay_out(static_cast<std::int64_t>(row) - 1, &table_[row * layout.stride]);
    }
  }

  double emit(Run run, double* rows, Buffer<double>&) const override {
    const std::int64_t* symbols = &symbols_[run.first_step];
    if (table_.empty()) {
      for (std::size_t step = 0; step < run.n_steps; ++step) {
        lay_out(symbols[step], rows + step * layout_.stride);
      }
    } else {
      layout_.loops->look_up(table_.data(), layout_.stride, symbols, run.n_steps, rows);
    }
    return 0;
  }

  void count(Run run, const double* posteriors, double* statistics,
             Buffer<double>&) const override {
    layout_.loops->count_symbols(posteriors, layout_.stride, &symbols_[run.first_step], run.n_steps,
                                 statistics);
  }

 private:
  void lay_out(std::int64_t symbol, double* row) const {
    for (std::size_t state = 0; state < layout_.n_states; ++state) {
      const double probability =
          symbol < 0 ? 1 : probabilities_[state * layout_.n_features + symbol];
      row[state] = logarithms_ ? std::log(probability) : probability;
    }
    std::fill(row + layout_.n_states, row + layout_.stride, logarithms_ ? -HUGE_VAL : 0);
  }

  const std::span<const double> probabilities_;
  const std::span<const std::int64_t> symbols_;
  const Layout& layout_;
  const bool logarithms_;
  Buffer<double> table_;
};

}  // namespace

std::unique_ptr<Emissions> symbol_emissions(const HmmView& model,
                                            std::span<const std::int64_t> symbols,
                                            const Layout& layout, bool logarithms,
                                            CancellationPoll& poll) {
  return std::make_unique<Symbols>(model, symbols, layout, logarithms, poll);
}

}  // namespace medfast::hmm
