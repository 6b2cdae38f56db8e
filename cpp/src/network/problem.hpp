// What the nets of one call to train_networks share.
#pragma once

#include <span>

#include "network/layout.hpp"
#include "runtime/buffer.hpp"

namespace medfast::network {

struct Problem {
  const NetworkDesign& design;
  const NetworkTraining& training;
  const Layout& layout;
  const KnotScaling& scaling;
  MatrixView<const float> rows;
  std::span<const std::int32_t> labels;
  Job& job;
  // The threads that one net may use.
  int n_threads;
};

// Rows of the problem, in the order in which they are learnt.
using Rows = std::span<const std::uint32_t>;

}  // namespace medfast::network
