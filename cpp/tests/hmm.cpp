#include "medfast/hmm.hpp"

#include <numeric>
#include <stdexcept>

#include "table.hpp"

namespace medfast {
namespace {

double plain_forward(const Hmm& model, std::span<const std::int64_t> symbols) {
  const std::size_t n_states = model.n_states();
  std::vector<double> ahead = model.start;
  double log_likelihood = 0;
  for (const std::int64_t symbol : symbols) {
    std::vector<double> now = ahead;
    for (std::size_t i = 0; i < n_states; ++i)
      now[i] *= model.emission[i * model.n_features() + symbol];
    const double total = std::accumulate(now.begin(), now.end(), 0.0);
    log_likelihood += std::log(total);
    for (std::size_t j = 0; j < n_states; ++j) {
      ahead[j] = 0;
      for (std::size_t i = 0; i < n_states; ++i)
        ahead[j] += now[i] / total * model.transition[i * n_states + j];
    }
  }
  return log_likelihood;
}

}  // namespace

TEST_CASE("scores follow the forward recursion, and Baum-Welch never lowers them") {
  for (const std::size_t n_states : {1, 3, 19}) {
    for (const auto& lengths :
         {std::vector<std::int64_t>{1, 9, 4, 30, 2, 2, 7, 5, 11, 3, 6}, {5003}}) {
      Random random(n_states);
      std::vector<std::int64_t> symbols(std::accumulate(lengths.begin(), lengths.end(), 0));
      for (auto& symbol : symbols) symbol = random.below(5);
      const Sequences data{symbols, {}, lengths};
      const HmmFit fit = hmm_fit(hmm_random_starts(data, n_states, 5, 0, 2, 0), data);
      CHECK(fit.history.back() >= fit.history.front());

      std::vector<double> scores(lengths.size()), best_paths(lengths.size());
      std::vector<std::int64_t> states(symbols.size());
      hmm_viterbi(fit.model, data, best_paths, states);
      for (const auto arithmetic : {HmmArithmetic::scaled, HmmArithmetic::log}) {
        hmm_score(fit.model, data, scores, arithmetic);
        CHECK(scores.back() ==
              doctest::Approx(plain_forward(fit.model, std::span(symbols).last(lengths.back())))
                  .epsilon(1e-10));
        CHECK(best_paths.back() <= scores.back() + 1e-6);
      }
    }
  }
}

TEST_CASE("a Gaussian model's states are recovered from its own sample") {
  const Hmm truth{{0.5, 0.5}, {0.9, 0.1, 0.2, 0.8}, {}, {0, 0, 0, 9, 9, 9}, {1, 1, 1, 1, 1, 1}};
  Matrix values(301, 3), posteriors(301, 2);
  std::vector<std::int64_t> states(301), decoded(301), lengths{100, 201};
  hmm_sample(truth, std::nullopt, 0, states, {}, values.view());
  values(7, 1) = NAN;
  const Sequences data{{}, values.view(), lengths};
  const Hmm fitted = hmm_fit(std::span(&truth, 1), data).model;
  std::vector<double> scores(2);
  hmm_viterbi(fitted, data, scores, decoded);
  hmm_posteriors(fitted, data, scores, posteriors.view());
  CHECK(decoded == states);
  CHECK(posteriors(300, states[300]) == doctest::Approx(1));
}

TEST_CASE("a layered model gets a second state for each step when answers go together") {
  const std::vector<std::int64_t> symbols{0, 2, 4, 1, 3, 5, 1, -1, 5};
  const std::vector<std::int32_t> repeats{300, 90, 10};
  const Hmm model = hmm_fit_layered({symbols.data(), 3, 3}, repeats).model;
  CHECK(model.n_states() == 6);
  const std::vector<std::int64_t> lengths{3, 3, 3};
  std::vector<double> scores(3);
  hmm_score(model, {symbols, {}, lengths}, scores);
  CHECK(std::exp(scores[0]) == doctest::Approx(0.75).epsilon(0.01));
  CHECK_THROWS_AS(hmm_fit_layered({symbols.data() + 1, 1, 3}, std::span(repeats).first(1)),
                  std::invalid_argument);
}

}  // namespace medfast
