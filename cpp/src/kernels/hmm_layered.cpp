#include "kernels/hmm_layered.hpp"

#include "kernels/simd.hpp"

namespace medfast::MEDFAST_ISA {
namespace {

using std::size_t;

// A step shrinks the forward probabilities by at most 1e-30, so they are rescaled only this often.
constexpr size_t kStepsPerScale = 5;

struct Step {
  // The emissions carry the step's scale, so that forward x backward is the posterior.
  Doubles forward[kMaxLayerWidth], emission[kMaxLayerWidth];
  HmmLayer<Doubles> counts;
};

template <size_t kCount, class Visit>
MEDFAST_INLINE void each(Visit visit) {
  MEDFAST_UNROLL for (size_t index = 0; index < kCount; ++index) visit(index);
}

// Returns each lane's log-likelihood.
template <size_t kWidth>
MEDFAST_INLINE Doubles sweep_forward(const double* answers, size_t n_steps,
                                     const HmmLayer<double>* model, Step* steps) {
  Doubles log_likelihood(0.0), before[kWidth];
  each<kWidth>([&](size_t state) { before[state] = state == 0 ? 1.0 : 0.0; });
  for (size_t step = 0; step < n_steps; ++step) {
    const HmmLayer<double>& layer = model[step];
    const Doubles answer = Doubles::load_aligned(answers + step * Doubles::size);
    Doubles now[kWidth], emission[kWidth], total(0.0);
    each<kWidth>([&](size_t to) {
      const Doubles no(layer.emission[to][0]), yes(layer.emission[to][1]);
      emission[to] =
          xsimd::select(answer < 0.0, Doubles(1.0), xsimd::select(answer > 0.0, yes, no));
      Doubles arriving(0.0);
      each<kWidth>([&](size_t from) {
        arriving = xsimd::fma(before[from], Doubles(layer.transition[from][to]), arriving);
      });
      total += now[to] = arriving * emission[to];
    });
    if ((n_steps - 1 - step) % kStepsPerScale == 0) {
      const Doubles scale = 1.0 / total;
      each<kWidth>([&](size_t state) { now[state] *= scale, emission[state] *= scale; });
      log_likelihood += xsimd::log(total);
    }
    each<kWidth>([&](size_t state) {
      steps[step].forward[state] = before[state] = now[state];
      steps[step].emission[state] = emission[state];
    });
  }
  return log_likelihood;
}

// The transitions' counts still lack the factor of their probabilities.
template <size_t kWidth>
MEDFAST_INLINE void sweep_backward(const double* answers, size_t n_steps, Doubles weight,
                                   const HmmLayer<double>* model, Step* steps) {
  Doubles backward[kWidth];
  each<kWidth>([&](size_t state) { backward[state] = weight; });
  for (size_t step = n_steps; step-- > 0;) {
    Step& here = steps[step];
    const Doubles answer = Doubles::load_aligned(answers + step * Doubles::size);
    Doubles onward[kWidth];
    each<kWidth>([&](size_t state) {
      const Doubles posterior = here.forward[state] * backward[state];
      here.counts.emission[state][0] += xsimd::select(answer == 0.0, posterior, Doubles(0.0));
      here.counts.emission[state][1] += xsimd::select(answer > 0.0, posterior, Doubles(0.0));
      onward[state] = here.emission[state] * backward[state];
    });
    if (step == 0) {
      return each<kWidth>([&](size_t to) { here.counts.transition[0][to] += onward[to]; });
    }
    each<kWidth>([&](size_t from) {
      const Doubles before = steps[step - 1].forward[from];
      backward[from] = 0.0;
      each<kWidth>([&](size_t to) {
        Doubles& count = here.counts.transition[from][to];
        count = xsimd::fma(before, onward[to], count);
        backward[from] =
            xsimd::fma(Doubles(model[step].transition[from][to]), onward[to], backward[from]);
      });
    });
  }
}

template <size_t kWidth>
double expect(const HmmAnswers& data, const HmmLayer<double>* model, HmmLayer<double>* counts,
              double* scratch) {
  const size_t n_steps = data.n_steps;
  Step* steps = reinterpret_cast<Step*>(scratch);
  for (size_t step = 0; step < n_steps; ++step) {
    each<kWidth>([&](size_t state) {
      each<kWidth>([&](size_t to) { steps[step].counts.transition[state][to] = 0.0; });
      each<2>([&](size_t answer) { steps[step].counts.emission[state][answer] = 0.0; });
    });
  }
  Doubles log_likelihood(0.0);
  for (size_t group = 0; group < data.n_groups; ++group) {
    const double* answers = data.answers + group * n_steps * Doubles::size;
    const Doubles weight = Doubles::load_aligned(data.weights + group * Doubles::size);
    log_likelihood += weight * sweep_forward<kWidth>(answers, n_steps, model, steps);
    sweep_backward<kWidth>(answers, n_steps, weight, model, steps);
  }
  for (size_t step = 0; step < n_steps; ++step) {
    const HmmLayer<Doubles>& lanes = steps[step].counts;
    each<kWidth>([&](size_t state) {
      each<kWidth>([&](size_t to) {
        counts[step].transition[state][to] +=
            model[step].transition[state][to] * xsimd::reduce_add(lanes.transition[state][to]);
      });
      each<2>([&](size_t answer) {
        counts[step].emission[state][answer] += xsimd::reduce_add(lanes.emission[state][answer]);
      });
    });
  }
  return xsimd::reduce_add(log_likelihood);
}

}  // namespace

constinit const HmmLayeredKernels hmm_layered_kernels = {
    Doubles::size, sizeof(Step) / sizeof(double), {expect<1>, expect<2>, expect<3>}};

}  // namespace medfast::MEDFAST_ISA
