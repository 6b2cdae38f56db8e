#include "kernels/network_neurons.hpp"

#include "kernels/exponential.hpp"

namespace medfast::MEDFAST_ISA {
namespace {

using std::size_t;

// The gradients of saturated or dead neurons drift into subnormal numbers, which can be a hundred
// times slower. Cutting them off here leaves the processor's mode alone, which threads would
// inherit.
MEDFAST_INLINE Floats flushed(Floats value) {
  return xsimd::select(xsimd::abs(value) < 1e-15f, Floats(0.0f), value);
}

// Beyond this a sigmoid is within rounding of 0 or 1.
template <class Vector>
constexpr typename Vector::value_type kSaturation =
    sizeof(typename Vector::value_type) == 4 ? 20 : 100;

template <class Vector>
MEDFAST_INLINE Vector unsaturated(Vector value) {
  constexpr auto kLimit = kSaturation<Vector>;
  return xsimd::min(xsimd::max(value, Vector(-kLimit)), Vector(kLimit));
}

template <class Vector>
MEDFAST_INLINE Vector bounded_exp(Vector value) {
  return exp_in_range(unsaturated(value));
}

// Calls step(vectors, unit) on each vector of one row's sums, and stores what it leaves in them.
template <int kSums, class T, class Step>
MEDFAST_INLINE void update_sums(T* row, size_t width, Step step) {
  for (size_t unit = 0; unit < width; unit += xsimd::batch<T>::size) {
    xsimd::batch<T> sums[kSums];
    for (int side = 0; side < kSums; ++side) sums[side] = load(row + side * width + unit);
    step(sums, unit);
    for (int side = 0; side < kSums; ++side) sums[side].store_unaligned(row + side * width + unit);
  }
}

template <class Vector>
MEDFAST_INLINE Vector sigmoid(Vector sum) {
  return Vector(1) / (Vector(1) + bounded_exp(-sum));
}

// A neuron works in two passes over a row, since one long chain of dependent steps would leave the
// processor idle. `prepare` replaces its sums by their exponentials, where it needs them; `respond`
// returns its output times `factor`, and replaces them by the derivatives of that.
struct Logistic {
  static constexpr int kSums = 1;
  template <class T>
  static MEDFAST_INLINE void prepare(T* sums, size_t width) {
    exp_all(sums, width, [](auto sum) { return unsaturated(-sum); });
  }
  template <class Vector>
  static MEDFAST_INLINE Vector respond(Vector* sums, Vector factor) {
    const Vector output = Vector(1) / (Vector(1) + sums[0]);
    sums[0] = xsimd::fnma(output, output, output) * factor;
    return output * factor;
  }
};

struct Tanh {
  static constexpr int kSums = 1;
  template <class T>
  static MEDFAST_INLINE void prepare(T* sums, size_t width) {
    exp_all(sums, width, [](auto sum) { return unsaturated(sum + sum); });
  }
  template <class Vector>
  static MEDFAST_INLINE Vector respond(Vector* sums, Vector factor) {
    const Vector output = (sums[0] - Vector(1)) / (sums[0] + Vector(1));
    sums[0] = xsimd::fnma(output, output, Vector(1)) * factor;
    return output * factor;
  }
};

struct Relu {
  static constexpr int kSums = 1;
  template <class T>
  static MEDFAST_INLINE void prepare(T*, size_t) {}
  template <class Vector>
  static MEDFAST_INLINE Vector respond(Vector* sums, Vector factor) {
    const Vector sum = sums[0];
    sums[0] = xsimd::select(sum <= Vector(0), Vector(0), factor);
    return xsimd::max(Vector(0), sum) * factor;
  }
};

// With a = 1 / (1 + p) and b = 1 / (1 + q), 2|a - b| / (a + b) is 2|q - p| / (2 + p + q), whose
// denominator cannot vanish.
struct Rough {
  static constexpr int kSums = 2;
  template <size_t kPairs = 2, class T>
  static MEDFAST_INLINE void prepare(T* row, size_t width, size_t unit = 0) {
    using Vector = xsimd::batch<T>;
    const Vector limit(kSaturation<Vector>);
    for (; unit + kPairs * Vector::size <= width; unit += kPairs * Vector::size) {
      const auto address = [=](size_t v) {
        return row + v % 2 * width + unit + v / 2 * Vector::size;
      };
      Vector powers[2 * kPairs];
      MEDFAST_UNROLL for (size_t v = 0; v < 2 * kPairs; v += 2) {
        const Vector first = load(address(v)), second = load(address(v + 1));
        // Where both sigmoids are nearly 0 only their ratio counts, so both sums are raised alike.
        // Neither power then passes the limit, or twice that after rounding.
        const Vector shift = xsimd::min(xsimd::min(first, second) + limit, Vector(0));
        powers[v] = xsimd::max(shift - first, -limit);
        powers[v + 1] = xsimd::max(shift - second, -limit);
      }
      exp_each(powers);
      MEDFAST_UNROLL for (size_t v = 0; v < 2 * kPairs; ++v) powers[v].store_unaligned(address(v));
    }
    if constexpr (kPairs > 1) prepare<1>(row, width, unit);
  }
  template <class Vector>
  static MEDFAST_INLINE Vector respond(Vector* sums, Vector factor) {
    const Vector p = sums[0], q = sums[1];
    const Vector inverse = Vector(2) / (Vector(2) + p + q);
    const Vector scale = (inverse * factor) ^ xsimd::bitofsign(q - p), slope = scale * inverse;
    sums[0] = slope * xsimd::fma(p, q, p);
    sums[1] = slope * xsimd::fnms(p, q, q);
    return (q - p) * scale;
  }
};

template <class Neuron>
void activate(const Neurons<double>& neurons) {
  const size_t width = neurons.width;
  for (size_t row = 0; row < neurons.n_rows; ++row) {
    double *own = neurons.sums + row * Neuron::kSums * width,
           *outputs = neurons.outputs + row * width;
    Neuron::prepare(own, width);
    update_sums<Neuron::kSums>(own, width, [=](Doubles* sums, size_t unit) {
      Neuron::respond(sums, Doubles(1.0)).store_unaligned(outputs + unit);
    });
  }
}

template <class Neuron>
void activate_with_slopes(const Neurons<float>& neurons, const NeuronMask& mask) {
  const size_t width = neurons.width;
  for (size_t row = 0; row < neurons.n_rows; ++row) {
    float *own = neurons.sums + row * Neuron::kSums * width,
          *outputs = neurons.outputs + row * width;
    const float *live = mask.live, *kept = mask.kept + mask.offsets[row];
    Neuron::prepare(own, width);
    update_sums<Neuron::kSums>(own, width, [=](Floats* sums, size_t unit) {
      Neuron::respond(sums, load(live + unit) * load(kept + unit)).store_unaligned(outputs + unit);
    });
  }
}

template <int kSums>
void chain(const Neurons<float>& neurons) {
  const size_t n_rows = neurons.n_rows, width = neurons.width;
  float *sums = neurons.sums, *outputs = neurons.outputs;
  // Adding this and taking it away cuts off what `flushed` does, in fewer steps.
  const Floats floor(0x1p-26f);
  for (size_t row = 0; row < n_rows; ++row) {
    update_sums<kSums>(sums + row * kSums * width, width, [=](Floats* slopes, size_t unit) {
      const Floats delta = load(outputs + row * width + unit);
      for (int side = 0; side < kSums; ++side) {
        slopes[side] = xsimd::fma(slopes[side], delta, floor) - floor;
      }
    });
  }
}

void sigmoids(const Scores<double>& scores) {
  for (size_t label = 0; label < scores.n_classes; ++label) {
    for (size_t row = 0; row < scores.n_rows; row += Doubles::size) {
      double* at = scores.values + label * scores.stride + row;
      sigmoid(load(at)).store_unaligned(at);
    }
  }
}

float cross_entropy(const Scores<float>& scores, const float* labels, const float* weights, bool) {
  Floats loss(0.0f);
  for (size_t row = 0; row < scores.n_rows; row += Floats::size) {
    const Floats weight = load(weights + row), own = load(labels + row);
    Floats top, own_score(0.0f);
    for (size_t label = 0; label < scores.n_classes; ++label) {
      const Floats score = load(scores.values + label * scores.stride + row);
      own_score = xsimd::select(own == static_cast<float>(label), score, own_score);
    }
    const Floats total = softmax_denominator(scores.values + row, scores.n_classes, scores.stride,
                                             top, [](Floats gap, float* at) {
                                               const Floats power = bounded_exp(gap);
                                               power.store_unaligned(at);
                                               return power;
                                             });
    const Floats scale = weight / total;
    loss = xsimd::fma(weight, xsimd::log(total) + (top - own_score), loss);
    for (size_t label = 0; label < scores.n_classes; ++label) {
      float* at = scores.values + label * scores.stride + row;
      const Floats target = xsimd::select(own == static_cast<float>(label), weight, Floats(0.0f));
      xsimd::fms(load(at), scale, target).store_unaligned(at);
    }
  }
  return xsimd::reduce_add(loss);
}

template <bool kSquared>
float sigmoid_loss(const Scores<float>& scores, const float* labels, const float* weights,
                   bool complement) {
  const Floats own_sign(complement ? 1.0f : -1.0f);
  Floats loss(0.0f);
  for (size_t row = 0; row < scores.n_rows; row += Floats::size) {
    const Floats weight = load(weights + row), own = load(labels + row);
    for (size_t label = 0; label < scores.n_classes; ++label) {
      float* at = scores.values + label * scores.stride + row;
      // Negating the score where the target is 1 makes every target 0.
      const Floats sign = xsimd::select(own == static_cast<float>(label), own_sign, -own_sign);
      const Floats score = sign * load(at), error = sigmoid(score);
      if constexpr (kSquared) {
        loss = xsimd::fma(0.5f * weight, error * error, loss);
        flushed(sign * weight * error * xsimd::fnma(error, error, error)).store_unaligned(at);
      } else {
        const Floats likelier = xsimd::max(error, 1.0f - error);
        loss = xsimd::fma(weight, xsimd::max(score, Floats(0.0f)) - xsimd::log(likelier), loss);
        (sign * weight * error).store_unaligned(at);
      }
    }
  }
  return xsimd::reduce_add(loss);
}

float penalty(const float* weights, size_t count, float l2, float l1) {
  Floats sum(0.0f);
  for (size_t at = 0; at < count; at += Floats::size) {
    const Floats size = xsimd::abs(load(weights + at));
    sum = xsimd::fma(size, xsimd::fma(size, Floats(l2 / 2), Floats(l1)), sum);
  }
  return xsimd::reduce_add(sum);
}

template <bool kAdam>
void descend(const Descent& descent) {
  const auto [count, weights, velocities, squares, gradients, others, scale, l2, l1, rate, momentum,
              memory, floor, offset] = descent;
  for (size_t at = 0; at < count; at += Floats::size) {
    const Floats weight = load(weights + at);
    const Floats pull =
        xsimd::select(weight == 0.0f, Floats(0.0f), xsimd::copysign(Floats(l1), weight));
    const Floats sum = others ? load(gradients + at) + load(others + at) : load(gradients + at);
    const Floats gradient = xsimd::fma(sum, Floats(scale), xsimd::fma(Floats(l2), weight, pull));
    Floats moved;
    if constexpr (kAdam) {
      // Both means are kept without their factor (1 - beta), which `rate` makes up for.
      const Floats velocity =
          flushed(xsimd::fma(Floats(momentum), load(velocities + at), gradient));
      const Floats square = xsimd::fma(Floats(memory), load(squares + at),
                                       xsimd::fma(gradient, gradient, Floats(floor)));
      velocity.store_unaligned(velocities + at);
      square.store_unaligned(squares + at);
      moved = xsimd::fnma(Floats(rate), velocity / (xsimd::sqrt(square) + offset), weight);
    } else {
      const Floats velocity =
          flushed(xsimd::fms(Floats(momentum), load(velocities + at), rate * gradient));
      velocity.store_unaligned(velocities + at);
      moved = weight + velocity;
    }
    moved.store_unaligned(weights + at);
  }
}

}  // namespace

constinit const NetworkNeuronKernels network_neuron_kernels = {
    {activate<Logistic>, activate<Tanh>, activate<Relu>, activate<Rough>},
    {activate_with_slopes<Logistic>, activate_with_slopes<Tanh>, activate_with_slopes<Relu>,
     activate_with_slopes<Rough>},
    {chain<1>, chain<2>},
    sigmoids,
    {cross_entropy, sigmoid_loss<false>, sigmoid_loss<true>},
    penalty,
    {descend<false>, descend<true>}};

}  // namespace medfast::MEDFAST_ISA
