// The forward pass over a chunk of rows, for training (float) and for prediction (double).
#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

#include "kernels/network_neurons.hpp"
#include "kernels/network_products.hpp"
#include "network/layout.hpp"
#include "runtime/buffer.hpp"
#include "runtime/parallel.hpp"

namespace medfast::network {

// The kernels of a table for float or for double.
template <class T>
const auto& of_type(const auto& kernels) {
  if constexpr (std::is_same_v<T, float>) {
    return kernels.floats;
  } else {
    return kernels.doubles;
  }
}

template <class T>
const ProductKernels<T>& product_kernels() {
  return of_type<T>(network_product_kernels());
}

// A product of this many multiplications is shared between threads.
constexpr std::size_t kLargeProduct = 1'500'000;

// Where one layer's padded weights, or its table if it has knots, and its biases are.
template <class T>
using LayerValues = NetworkLayer<const T*>;

template <class T>
class ForwardPass {
 public:
  // Large products are shared between `n_threads`.
  ForwardPass(const Layout& layout, std::size_t max_rows, Job& job, int n_threads,
              bool holds_rows = true)
      : layout_(layout),
        job_(job),
        n_threads_(n_threads),
        stride_(round_up(max_rows, kernels_.lanes)),
        scores_(layout.layers.back().n_neurons * stride_, 0) {
    for (const Layer& layer : layout.layers) {
      inputs_.emplace_back(inputs_.empty() && !holds_rows ? 0 : max_rows * layer.input_width, 0);
      if (!layer.is_output) sums_.emplace_back(max_rows * layer.sums_width());
    }
    if (layout.knots.empty()) return;
    first_knots_.assign(layout.knots.first().begin(), layout.knots.first().end() - 1);
    first_knots_.resize(layout.layers[0].input_width);
    offsets_.resize(inputs_[0].size());
    above_.resize(inputs_[0].size());
  }

  // Where to put a row before `run`, if the pass `holds_rows`.
  T* row(std::size_t index) { return &inputs_[0][index * layout_.layers[0].input_width]; }

  Strided<const T> inputs(std::size_t index) const {
    return {inputs_[index].data(), layout_.layers[index].input_width};
  }
  Neurons<T> neurons(std::size_t index, std::size_t n_rows) {
    return {n_rows, layout_.layers[index].width, sums_[index].data(), inputs_[index + 1].data()};
  }
  // With knots, where `run` found the rows' values.
  KnotCells<T> cells(std::size_t n_rows) {
    const Layer& first = layout_.layers[0];
    return {n_rows,
            layout_.n_columns,
            first.input_width,
            first.sums_width(),
            layout_.knots.size(),
            offsets_.data(),
            above_.data()};
  }
  Scores<T> scores(std::size_t n_rows) {
    return {n_rows, layout_.layers.back().n_neurons, stride_, scores_.data()};
  }

  // Fills the scores. The `rows` are inputs(0), or without knots any, which need no padding.
  // activate(index, neurons) turns a hidden layer's sums into its outputs.
  template <class Activate>
  void run(const LayerValues<T>* values, Strided<const T> rows, std::size_t n_rows,
           Activate activate) {
    for (std::size_t index = 0; index < layout_.n_hidden(); ++index) {
      const Layer& layer = layout_.layers[index];
      const std::size_t width = layer.sums_width();
      const auto [weights, biases] = values[index];
      if (index == 0 && !layout_.knots.empty()) {
        interpolation_.locate(rows.data, first_knots_.data(), cells(n_rows));
        interpolation_.interpolate(cells(n_rows), weights, biases, sums_[0].data());
      } else {
        multiply({n_rows,
                  width,
                  layer.n_inputs,
                  index == 0 ? rows : inputs(index),
                  {weights, width},
                  {biases, 0},
                  {sums_[index].data(), width}});
      }
      activate(index, neurons(index, n_rows));
    }
    const Layer& last = layout_.layers.back();
    const bool is_first = layout_.n_hidden() == 0;
    multiply_transposed({n_rows,
                         last.n_neurons,
                         is_first ? rows.row_step : last.input_width,
                         is_first ? rows : inputs(layout_.n_hidden()),
                         {values[layout_.n_hidden()].weights, last.input_width},
                         {values[layout_.n_hidden()].biases, 0},
                         {scores_.data(), 1, stride_}});
  }

  void multiply(const Product<T>& product) { multiply_in_blocks(kernels_.multiply, product, 1); }
  void multiply_transposed(const Product<T>& product) {
    multiply_in_blocks(kernels_.multiply_transposed, product, product.right.row_step);
  }

 private:
  // Cuts a large product into blocks, for threads, the cache and Ctrl-C. `right_step` leads from
  // the part of `right` for one column of the result to that for the next.
  void multiply_in_blocks(void (*kernel)(const Product<T>&), const Product<T>& whole,
                          std::size_t right_step) {
    constexpr std::size_t kRows = 108, kColumns = 128;
    if (whole.n_rows * whole.n_columns * whole.depth < kLargeProduct) return kernel(whole);
    const std::size_t n_down = (whole.n_rows + kRows - 1) / kRows;
    const std::size_t n_across = (whole.n_columns + kColumns - 1) / kColumns;
    job_.parallel_for(n_down * n_across, n_threads_, [&](std::size_t task, int) {
      const std::size_t row = task % n_down * kRows, column = task / n_down * kColumns;
      Product<T> block = whole;
      block.n_rows = std::min(kRows, whole.n_rows - row);
      block.n_columns = std::min(kColumns, whole.n_columns - column);
      block.left.data += row * block.left.row_step;
      block.right.data += column * right_step;
      block.out.data += row * block.out.row_step + column * block.out.column_step;
      if (block.start.data) {
        block.start.data += row * block.start.row_step + column * block.start.column_step;
      }
      kernel(block);
    });
  }

  const ProductKernels<T>& kernels_ = product_kernels<T>();
  const InterpolationKernels<T>& interpolation_ = of_type<T>(network_knot_kernels());
  const Layout& layout_;
  Job& job_;
  int n_threads_;
  std::size_t stride_;
  Buffer<T> scores_, above_;
  std::vector<std::int32_t> first_knots_, offsets_;
  std::vector<Buffer<T>> inputs_, sums_;
};

}  // namespace medfast::network
