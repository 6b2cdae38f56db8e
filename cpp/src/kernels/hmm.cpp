#include "kernels/hmm.hpp"

#include <cfloat>
#include <cmath>

#include "kernels/hmm_emissions.hpp"

namespace medfast::MEDFAST_ISA {
namespace {

// A copy that a loop's stores cannot alias. It is made field by field, since one wide load of
// fields that were just written stalls for as long as a short sequence takes.
MEDFAST_INLINE HmmSweep own_copy(const HmmSweep& sweep) {
  return {sweep.n_states,    sweep.stride, sweep.matrix,     sweep.initial, sweep.previous,
          sweep.replacement, sweep.shift,  sweep.n_rescales, sweep.safe,    sweep.dead};
}

template <size_t kTile>
struct Loops {
  using Emissions = EmissionLoops<kTile>;
  static constexpr size_t kWidth = kTile * kLanes;

  template <Semiring kRing>
  static MEDFAST_INLINE Doubles times(Doubles left, Doubles right) {
    return kRing == scaled_sum ? left * right : left + right;
  }

  template <Semiring kRing>
  static MEDFAST_INLINE Doubles probability(Doubles value) {
    return kRing == scaled_sum ? value : exp_or_zero(value);
  }

  // One tile of the product of a row and a matrix. Even and odd states are summed apart, which
  // halves the chain of dependent operations; the padding makes an odd count safe.
  template <Semiring kRing>
  static MEDFAST_INLINE void propagate(const double* row, const double* matrix, size_t n_states,
                                       size_t stride, Doubles (&sums)[kTile]) {
    Doubles odd[kTile];
    MEDFAST_UNROLL
    for (size_t v = 0; v < kTile; ++v) {
      sums[v] = times<kRing>(row[0], load(matrix + v * kLanes));
      odd[v] = times<kRing>(row[1], load(matrix + stride + v * kLanes));
    }
    const auto add = [&](size_t state, size_t v, Doubles sum) {
      const Doubles from(row[state]), move = load(matrix + state * stride + v * kLanes);
      return kRing == scaled_sum ? xsimd::fma(from, move, sum) : xsimd::max(sum, from + move);
    };
    for (size_t state = 2; state < n_states; state += 2) {
      MEDFAST_UNROLL
      for (size_t v = 0; v < kTile; ++v) {
        sums[v] = add(state, v, sums[v]);
        odd[v] = add(state + 1, v, odd[v]);
      }
    }
    MEDFAST_UNROLL
    for (size_t v = 0; v < kTile; ++v) {
      sums[v] = kRing == scaled_sum ? sums[v] + odd[v] : xsimd::max(sums[v], odd[v]);
    }
    if constexpr (kRing == log_sum) {
      for (size_t v = 0; v < kTile; ++v) {
        const Doubles peak = xsimd::max(sums[v], Doubles(-DBL_MAX));
        Doubles total(0.0);
        for (size_t state = 0; state < n_states; ++state) {
          const Doubles term = row[state] + load(matrix + state * stride + v * kLanes) - peak;
          if (xsimd::any(term > -45.0)) total += exp_or_zero(term);  // less is below rounding
        }
        if (xsimd::any(total > 1.0)) sums[v] += xsimd::log(xsimd::max(total, Doubles(1.0)));
      }
    }
  }

  // The recursion of forward, backward and Viterbi: calls visit(offset, vector) on what reaches a
  // step from the step before.
  template <Semiring kRing, class Visit>
  static MEDFAST_INLINE void arrive(const HmmSweep& sweep, size_t stride, Visit&& visit) {
    if (!sweep.previous) {
      for (size_t at = 0; at < stride; at += kLanes) visit(at, load(sweep.initial + at));
      return;
    }
    for (size_t tile = 0; tile < stride; tile += kWidth) {
      Doubles sums[kTile];
      propagate<kRing>(sweep.previous, sweep.matrix + tile, sweep.n_states, stride, sums);
      MEDFAST_UNROLL
      for (size_t v = 0; v < kTile; ++v) visit(tile + v * kLanes, sums[v]);
    }
  }

  template <Semiring kRing>
  static MEDFAST_INLINE void rescale(double* row, double* gain, size_t stride, Doubles factor) {
    for (size_t at = 0; at < stride; at += kLanes) {
      times<kRing>(load(row + at), factor).store_aligned(row + at);
      times<kRing>(load(gain + at), factor).store_aligned(gain + at);
    }
  }

  template <Semiring kRing>
  static void forward(HmmSweep& shared, size_t n_steps, double* gain, double* row) {
    HmmSweep sweep = own_copy(shared);
    const size_t stride = known<kTile>(sweep.stride);
    const Doubles replacement(sweep.replacement);
    Doubles least(1.0);
    for (; n_steps > 0 && !sweep.dead; --n_steps, gain += stride, row += stride) {
      Doubles peak(kRing == scaled_sum ? 0.0 : -HUGE_VAL);
      arrive<kRing>(sweep, stride, [&](size_t at, Doubles predicted) {
        const Doubles emission = load(gain + at);
        Doubles value = times<kRing>(predicted, emission);
        if constexpr (kRing == scaled_sum) {
          if (sweep.previous) least = xsimd::min(least, predicted);
          const auto lost = value < kHmmUnderflow;
          value = xsimd::select(lost, replacement, value);
          xsimd::select(lost, Doubles(0.0), emission).store_aligned(gain + at);
        }
        value.store_aligned(row + at);
        peak = xsimd::max(peak, value);
      });
      if constexpr (kRing == scaled_sum) {
        // Seldom taken and exact, so a step waits for no division and takes no logarithm.
        static_assert(kHmmRescaleBits == 64);
        for (; xsimd::all(peak < 0x1p-64) && !sweep.dead; peak *= 0x1p64) {
          sweep.dead = xsimd::all(peak == 0.0);
          sweep.safe &= xsimd::any(peak >= kHmmSafe);
          rescale<kRing>(row, gain, stride, 0x1p64);
          ++sweep.n_rescales;
        }
      } else if constexpr (kRing == log_sum) {
        const double shift = xsimd::reduce_max(peak);
        sweep.dead = shift == -HUGE_VAL;
        sweep.shift += shift;
        rescale<kRing>(row, gain, stride, -shift);
      }
      sweep.previous = row;
    }
    shared.previous = sweep.previous;
    shared.shift = sweep.shift;
    shared.n_rescales = sweep.n_rescales;
    shared.safe = sweep.safe && xsimd::all(least >= kHmmSafe);
    shared.dead = sweep.dead;
  }

  // The gains carry the forward scales, so forward × backward is already the posterior.
  template <Semiring kRing>
  static void backward(HmmSweep& shared, size_t n_steps, double* gains, const double* lattice,
                       double* posteriors) {
    HmmSweep sweep = own_copy(shared);
    const size_t stride = known<kTile>(sweep.stride);
    for (size_t step = n_steps; step-- > 0;) {
      const size_t row = step * stride;
      arrive<kRing>(sweep, stride, [&](size_t at, Doubles future) {
        times<kRing>(future, load(gains + row + at)).store_aligned(gains + row + at);
        probability<kRing>(times<kRing>(future, load(lattice + row + at)))
            .store_aligned(posteriors + row + at);
      });
      sweep.previous = gains + row;
    }
    shared.previous = sweep.previous;
  }

  template <Semiring kRing>
  static void count_transitions(const double* matrix, size_t n_states, size_t stride,
                                size_t n_steps, const double* lattice, const double* gains,
                                double* counts) {
    stride = known<kTile>(stride);
    constexpr size_t kRows = kRing == scaled_sum && kWidth >= 4 && kTile < 4 ? 4 : 2;
    for (size_t from = 0; from < n_states; from += kRows) {
      for (size_t tile = 0; tile < stride; tile += kWidth) {
        const auto each = [&](auto&& visit) {
          MEDFAST_UNROLL
          for (size_t i = 0; i < kRows * kTile; ++i) {
            visit(i, from + i / kTile, tile + i % kTile * kLanes);
          }
        };
        Doubles sums[kRows * kTile];
        each([&](size_t i, size_t, size_t) { sums[i] = 0.0; });
        for (size_t row = 0; row < n_steps * stride; row += stride) {
          each([&](size_t i, size_t state, size_t at) {
            const Doubles past(lattice[row + state]), future = load(gains + row + at);
            if constexpr (kRing == scaled_sum) {
              sums[i] = xsimd::fma(past, future, sums[i]);
            } else {
              const Doubles term = past + load(matrix + state * stride + at) + future;
              if (xsimd::any(term >= -708.0)) sums[i] += exp_or_zero(term);
            }
          });
        }
        each([&](size_t i, size_t state, size_t at) {
          at += state * stride;
          if constexpr (kRing == scaled_sum) sums[i] *= load(matrix + at);
          (load(counts + at) + sums[i]).store_aligned(counts + at);
        });
      }
    }
  }

  // Keeps, lane by lane, the best of some candidates and its state, preferring the later on a tie.
  struct Best {
    Doubles value = -HUGE_VAL, state = 0.0;
    MEDFAST_INLINE void offer(Doubles candidate, Doubles from) {
      state = xsimd::select(candidate >= value, from, state);
      value = xsimd::max(value, candidate);
    }
  };

  static void trace_back(const HmmSweep& sweep, const double* transposed, size_t n_steps,
                         const double* lattice, std::int64_t* states) {
    const size_t stride = known<kTile>(sweep.stride), n_states = sweep.n_states;
    const double* const matrix = sweep.matrix;
    alignas(64) double numbers[kWidth];
    for (size_t lane = 0; lane < kWidth; ++lane) numbers[lane] = static_cast<double>(lane);
    std::int64_t state = states[n_steps];
    for (size_t step = n_steps; step-- > 0;) {
      const double* row = lattice + step * stride;
      if constexpr (kTile < 4) {
        // Every state's predecessor is more work, but work that need not wait for the next step's.
        alignas(64) std::int64_t predecessors[kWidth];
        for (size_t at = 0; at < stride; at += kLanes) {
          Best best;
          // In whole groups, which unroll. Padding is never better than a state on the path.
          constexpr size_t kGroup = kWidth < 4 ? kWidth : 4;
          for (size_t first = 0; first < n_states; first += kGroup) {
            MEDFAST_UNROLL for (size_t k = 0; k < kGroup; ++k) {
              const size_t from = first + k;
              best.offer(row[from] + load(matrix + from * stride + at),
                         xsimd::bitwise_cast<double>(xsimd::batch<std::uint64_t>(from)));
            }
          }
          xsimd::bitwise_cast<std::int64_t>(best.state).store_aligned(predecessors + at);
        }
        state = predecessors[state];
      } else {
        const double* moves = transposed + state * stride;
        Best best;
        Doubles from = load(numbers);
        for (size_t at = 0; at < stride; at += kLanes, from += kLanes) {
          best.offer(load(row + at) + load(moves + at), from);
        }
        const auto is_best = best.value == xsimd::reduce_max(best.value);
        state = static_cast<std::int64_t>(
            xsimd::reduce_max(xsimd::select(is_best, best.state, Doubles(0.0))));
      }
      states[step] = state;
    }
  }

  static constexpr HmmLoops kTable = {{forward<scaled_sum>, forward<log_sum>, forward<log_max>},
                                      {backward<scaled_sum>, backward<log_sum>},
                                      {count_transitions<scaled_sum>, count_transitions<log_sum>},
                                      trace_back,
                                      Emissions::look_up,
                                      Emissions::count_symbols,
                                      Emissions::log_densities,
                                      Emissions::exponentiate,
                                      Emissions::add_moments};
};

double total_probability(const double* values, size_t count) {
  constexpr size_t kVectors = 4;
  Doubles sums[kVectors] = {0.0, 0.0, 0.0, 0.0}, least[kVectors] = {0.0, 0.0, 0.0, 0.0};
  size_t at = 0;
  for (; at + kVectors * kLanes <= count; at += kVectors * kLanes) {
    MEDFAST_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      const Doubles value = Doubles::load_unaligned(values + at + v * kLanes);
      sums[v] += value;
      least[v] = xsimd::min(least[v], value);
    }
  }
  double sum = 0;
  for (size_t v = 0; v < kVectors; ++v)
    sum += xsimd::any(least[v] < 0.0) ? NAN : xsimd::reduce_add(sums[v]);
  for (; at < count; ++at) sum += values[at] < 0 ? NAN : values[at];
  return sum;
}

}  // namespace

constinit const HmmKernels hmm_kernels = {kLanes, Loops<1>::kTable, Loops<2>::kTable,
                                          Loops<4>::kTable, total_probability};

}  // namespace medfast::MEDFAST_ISA
