#include "medfast/hmm.hpp"

#include <map>
#include <memory>
#include <string>

#include "binding.hpp"

namespace medfast::bindings {
namespace {

// (start, transition, emission), (start, transition, means, variances), or those and weights.
using Parameters = std::vector<Array<double>>;
// The numbers of an HmmFamily and of an HmmCovariance.
using Form = std::pair<int, int>;
using Integers = Array<std::int64_t>;
using Threads = std::optional<int>;

template <class Enum>
Enum to_enum(int number, Enum last) {
  if (number < 0 || number > static_cast<int>(last)) throw py::value_error("unknown kind of HMM");
  return static_cast<Enum>(number);
}
HmmFamily family(Form form) { return to_enum(form.first, HmmFamily::mixture); }
HmmCovariance covariance(Form form) { return to_enum(form.second, HmmCovariance::tied); }

HmmView to_model(const Parameters& arrays, Form form) {
  HmmView model{view(arrays.at(0)), view(arrays.at(1)), {}, {}, {}, {},
                covariance(form),   family(form)};
  (arrays.size() == 3 ? model.emission : model.means) = view(arrays.at(2));
  if (arrays.size() > 3) model.variances = view(arrays[3]);
  if (arrays.size() > 4) model.weights = view(arrays[4]);
  return model;
}

// The arrays are flat. They take over the model's memory, which may be too large to copy with the
// GIL held.
Parameters to_parameters(Hmm&& source) {
  auto owned = std::make_unique<Hmm>(std::move(source));
  const Hmm& model = *owned;
  const py::capsule owner = owner_of(std::move(owned));
  Parameters arrays;
  for (const auto* values : {&model.start, &model.transition, &model.emission, &model.means,
                             &model.variances, &model.weights}) {
    if (!values->empty()) arrays.emplace_back(std::ssize(*values), values->data(), owner);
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

auto random_starts(const py::array& steps, const Integers& lengths, Form form, std::size_t n_states,
                   std::size_t n_features, std::size_t n_components, double extra_variance,
                   std::size_t n_starts, std::uint64_t seed, Threads n_threads) {
  const Data data(steps, lengths);
  const HmmShape shape{family(form), n_states, n_features, n_components, covariance(form)};
  auto models = run_native(n_threads, [&](const Execution& execution) {
    return hmm_random_starts(data.sequences, shape, extra_variance, n_starts, seed, execution);
  });
  std::vector<Parameters> starts;
  for (Hmm& model : models) starts.push_back(to_parameters(std::move(model)));
  return starts;
}

// Keyed by the names of the fields. One that is absent keeps its default.
HmmPriors to_priors(const std::map<std::string, Array<double>>& arrays) {
  static const std::map<std::string, std::vector<double> HmmPriors::*> fields{
      {"start", &HmmPriors::start},       {"transition", &HmmPriors::transition},
      {"emission", &HmmPriors::emission}, {"weights", &HmmPriors::weights},
      {"mean", &HmmPriors::mean},         {"mean_weight", &HmmPriors::mean_weight},
      {"variance", &HmmPriors::variance}, {"variance_weight", &HmmPriors::variance_weight},
      {"rate", &HmmPriors::rate},         {"rate_weight", &HmmPriors::rate_weight}};
  HmmPriors priors;
  for (const auto& [name, values] : arrays) {
    (priors.*fields.at(name)).assign(values.data(), values.data() + values.size());
  }
  return priors;
}

auto fit(const std::vector<Parameters>& starts, Form form, const py::array& steps,
         const Integers& lengths, const Array<double>& weights, const std::string& learn,
         const std::map<std::string, Array<double>>& priors, int max_iterations, double tolerance,
         bool logarithms, Threads n_threads) {
  const Data data(steps, lengths);
  std::vector<HmmView> models;
  for (const Parameters& start : starts) models.push_back(to_model(start, form));
  const auto has = [&](char letter) { return learn.find(letter) != std::string::npos; };
  const HmmFitOptions options{.max_iterations = max_iterations,
                              .tolerance = tolerance,
                              .update_start = has('s'),
                              .update_transition = has('t'),
                              .update_emission = has('e') || has('l'),
                              .update_means = has('m'),
                              .update_variances = has('c'),
                              .priors = to_priors(priors),
                              .repeats = {},
                              .arithmetic = arithmetic(logarithms),
                              .update_weights = has('w'),
                              .sequence_weights = view(weights)};
  return to_tuple(run_native(n_threads, [&](const Execution& execution) {
    return hmm_fit(models, data.sequences, options, execution);
  }));
}

auto fit_layered(const Integers& symbols, const Array<double>& weights, double smoothing,
                 int max_iterations, double tolerance, std::size_t n_starts, std::uint64_t seed,
                 Threads n_threads) {
  const LayeredHmmOptions options{smoothing, max_iterations, tolerance, n_starts, seed};
  return to_tuple(run_native(n_threads, [&](const Execution& execution) {
    return hmm_fit_layered(matrix(symbols), view(weights), options, execution);
  }));
}

auto score(const Parameters& parameters, Form form, const py::array& steps, const Integers& lengths,
           bool logarithms, Threads n_threads) {
  const Data data(steps, lengths);
  const HmmView model = to_model(parameters, form);
  Array<double> scores(lengths.size());
  run_native(n_threads, [&, out = mutable_view(scores)](const Execution& execution) {
    hmm_score(model, data.sequences, out, arithmetic(logarithms), execution);
  });
  return scores;
}

auto posteriors(const Parameters& parameters, Form form, const py::array& steps,
                const Integers& lengths, bool logarithms, Threads n_threads) {
  const Data data(steps, lengths);
  const HmmView model = to_model(parameters, form);
  Array<double> scores(lengths.size()), probabilities({data.sequences.n_steps(), model.n_states()});
  const auto rows = mutable_matrix(probabilities);
  run_native(n_threads, [&, out = mutable_view(scores)](const Execution& execution) {
    hmm_posteriors(model, data.sequences, out, rows, arithmetic(logarithms), execution);
  });
  return py::make_tuple(scores, probabilities);
}

auto viterbi(const Parameters& parameters, Form form, const py::array& steps,
             const Integers& lengths, Threads n_threads) {
  const Data data(steps, lengths);
  const HmmView model = to_model(parameters, form);
  Array<double> scores(lengths.size());
  Integers states(static_cast<py::ssize_t>(data.sequences.n_steps()));
  const auto path = mutable_view(states);
  run_native(n_threads, [&, out = mutable_view(scores)](const Execution& execution) {
    hmm_viterbi(model, data.sequences, out, path, execution);
  });
  return py::make_tuple(scores, states);
}

auto sample(const Parameters& parameters, Form form, std::size_t n_steps,
            std::optional<std::size_t> first_state, std::int32_t n_trials, std::uint64_t seed) {
  HmmView model = to_model(parameters, form);
  model.n_trials = n_trials;
  const bool categorical = model.categorical();
  Integers states(static_cast<py::ssize_t>(n_steps));
  Integers symbols({n_steps, std::size_t{categorical}});
  Array<double> values({n_steps, categorical || model.start.empty() ? 0 : model.n_features()});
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
