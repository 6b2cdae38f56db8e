#include "medfast/hmm.hpp"

#include <memory>
#include <string>

#include "binding.hpp"

namespace medfast::bindings {
namespace {

// (start, transition, emission) or (start, transition, means, variances).
using Parameters = std::vector<Array<double>>;
using Integers = Array<std::int64_t>;
using Threads = std::optional<int>;

HmmView to_model(const Parameters& arrays) {
  HmmView model{view(arrays.at(0)), view(arrays.at(1)), {}, {}, {}};
  (arrays.size() == 3 ? model.emission : model.means) = view(arrays.at(2));
  if (arrays.size() > 3) model.variances = view(arrays[3]);
  return model;
}

// The arrays take over the model's memory, which may be too large to copy with the GIL held.
Parameters to_parameters(Hmm&& source) {
  auto owned = std::make_unique<Hmm>(std::move(source));
  const Hmm& model = *owned;
  const py::capsule owner = owner_of(std::move(owned));
  Parameters arrays{to_array(model.start)};
  for (const auto* rows : {&model.transition, &model.emission, &model.means, &model.variances}) {
    if (rows->empty()) continue;
    const std::size_t n_rows = model.n_states();
    arrays.push_back(Array<double>({n_rows, rows->size() / n_rows}, rows->data(), owner));
  }
  return arrays;
}

py::tuple to_tuple(HmmFit&& fit) {
  return py::make_tuple(to_parameters(std::move(fit.model)), to_array(fit.history), fit.converged);
}

// Steps with one dimension are symbols, and steps with two are values.
struct Data {
  Data(const py::array& steps, const Integers& lengths) {
    sequences.lengths = view(lengths);
    if (steps.ndim() == 1) {
      sequences.symbols = view(symbols.emplace(steps));
    } else {
      sequences.values = matrix(values.emplace(steps));
    }
  }
  std::optional<Integers> symbols;
  std::optional<Array<double>> values;
  Sequences sequences;
};

HmmArithmetic arithmetic(bool logarithms) {
  return logarithms ? HmmArithmetic::log : HmmArithmetic::scaled;
}

auto random_starts(const py::array& steps, const Integers& lengths, std::size_t n_states,
                   std::size_t n_features, double extra_variance, std::size_t n_starts,
                   std::uint64_t seed, Threads n_threads) {
  const Data data(steps, lengths);
  auto models = run_native(n_threads, [&](const Execution& execution) {
    return hmm_random_starts(data.sequences, n_states, n_features, extra_variance, n_starts, seed,
                             execution);
  });
  std::vector<Parameters> starts;
  for (Hmm& model : models) starts.push_back(to_parameters(std::move(model)));
  return starts;
}

auto fit(const std::vector<Parameters>& starts, const py::array& steps, const Integers& lengths,
         const Array<std::int32_t>& repeats, const std::string& learn, const Parameters& priors,
         int max_iterations, double tolerance, bool logarithms, Threads n_threads) {
  const Data data(steps, lengths);
  std::vector<HmmView> models;
  for (const Parameters& start : starts) models.push_back(to_model(start));
  const auto has = [&](char letter) { return learn.find(letter) != std::string::npos; };
  const auto prior = [&](std::size_t index) {
    const auto values = view(priors.at(index));
    return std::vector<double>(values.begin(), values.end());
  };
  HmmFitOptions options{max_iterations, tolerance,
                        has('s'),       has('t'),
                        has('e'),       has('m'),
                        has('c'),       {prior(0), prior(1)},
                        view(repeats),  arithmetic(logarithms)};
  if (priors.size() == 3) {
    options.priors.emission = prior(2);
  } else {
    options.priors = {prior(0), prior(1), {1}, prior(2), prior(3), prior(4), prior(5)};
  }
  return to_tuple(run_native(n_threads, [&](const Execution& execution) {
    return hmm_fit(models, data.sequences, options, execution);
  }));
}

auto fit_layered(const Integers& symbols, const Array<std::int32_t>& repeats, double smoothing,
                 int max_iterations, double tolerance, std::size_t n_starts, std::uint64_t seed,
                 Threads n_threads) {
  const LayeredHmmOptions options{smoothing, max_iterations, tolerance, n_starts, seed};
  return to_tuple(run_native(n_threads, [&](const Execution& execution) {
    return hmm_fit_layered(matrix(symbols), view(repeats), options, execution);
  }));
}

auto score(const Parameters& parameters, const py::array& steps, const Integers& lengths,
           bool logarithms, Threads n_threads) {
  const Data data(steps, lengths);
  const HmmView model = to_model(parameters);
  Array<double> scores(lengths.size());
  run_native(n_threads, [&, out = mutable_view(scores)](const Execution& execution) {
    hmm_score(model, data.sequences, out, arithmetic(logarithms), execution);
  });
  return scores;
}

auto posteriors(const Parameters& parameters, const py::array& steps, const Integers& lengths,
                bool logarithms, Threads n_threads) {
  const Data data(steps, lengths);
  const HmmView model = to_model(parameters);
  Array<double> scores(lengths.size()), probabilities({data.sequences.n_steps(), model.n_states()});
  const auto rows = mutable_matrix(probabilities);
  run_native(n_threads, [&, out = mutable_view(scores)](const Execution& execution) {
    hmm_posteriors(model, data.sequences, out, rows, arithmetic(logarithms), execution);
  });
  return py::make_tuple(scores, probabilities);
}

auto viterbi(const Parameters& parameters, const py::array& steps, const Integers& lengths,
             Threads n_threads) {
  const Data data(steps, lengths);
  const HmmView model = to_model(parameters);
  Array<double> scores(lengths.size());
  Integers states(static_cast<py::ssize_t>(data.sequences.n_steps()));
  const auto path = mutable_view(states);
  run_native(n_threads, [&, out = mutable_view(scores)](const Execution& execution) {
    hmm_viterbi(model, data.sequences, out, path, execution);
  });
  return py::make_tuple(scores, states);
}

auto sample(const Parameters& parameters, std::size_t n_steps,
            std::optional<std::size_t> first_state, std::uint64_t seed) {
  const HmmView model = to_model(parameters);
  const bool categorical = model.categorical();
  Integers states(static_cast<py::ssize_t>(n_steps));
  Integers symbols({n_steps, std::size_t{categorical}});
  Array<double> values({n_steps, categorical ? 0 : matrix(parameters[2]).n_columns});
  const auto path = mutable_view(states), drawn = mutable_view(symbols);
  run_native({}, [&, rows = mutable_matrix(values)](const Execution& execution) {
    hmm_sample(model, first_state, seed, path, drawn, rows, execution);
  });
  return py::make_tuple(categorical ? py::array(symbols) : py::array(values), states);
}

const Binding binding([](py::module_& module) {
  module.def("hmm_random_starts", random_starts);
  module.def("hmm_fit", fit);
  module.def("hmm_fit_layered", fit_layered);
  module.def("hmm_score", score);
  module.def("hmm_posteriors", posteriors);
  module.def("hmm_viterbi", viterbi);
  module.def("hmm_sample", sample);
});

}  // namespace
}  // namespace medfast::bindings
