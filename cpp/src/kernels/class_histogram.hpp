// Histograms of the classes' weights in a forest's node, and the best cut in one.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/isa.hpp"

namespace medfast {

// A row's number, and its whole-number weight above its label in one word.
struct DrawnRow {
  std::uint32_t row, weight_and_label;
};

// A histogram has a plane of 256 sums for each class, one that counts rows, and then a byte for
// each bin that is not zero if the bin is in use. It is all zeros between uses. The padding lets
// vectors run past the last bin.
constexpr std::size_t kPlaneSize = 256 + 16;
constexpr std::size_t kColumnsAtOnce = 6;

struct ClassNode {
  const DrawnRow* rows;
  std::size_t n_rows;
  int label_bits;
  std::size_t n_classes;
  // The classes that the node holds, followed by n_classes if rows are counted; each one's sum.
  const std::uint32_t* planes;
  const std::int32_t* totals;
  std::size_t n_present;
  std::int32_t weight;
  // What each side of a cut must have. Rows are counted only if min_rows is above 1.
  std::int32_t min_rows, min_weight;
  bool is_entropy;
};

struct ClassCut {
  // Rises with the impurity removed. It is never negative.
  float score;
  // The bins of the order that go left, and whether its last one joins them.
  std::uint32_t n_left;
  bool with_last;
};

struct ClassHistogramKernels {
  // Adds the node's rows to a histogram for each of 1 to kColumnsAtOnce columns, whose bins are
  // `stride` apart.
  void (*fill)(const ClassNode& node, const std::uint8_t* const* bins, std::size_t stride,
               std::size_t n_columns, std::int32_t* histograms);
  // Lists the bins in use, of those up to last_bin, and marks them unused. Returns their number.
  // It may write 8 entries too many.
  std::size_t (*used_bins)(std::int32_t* histogram, std::size_t n_classes, std::size_t last_bin,
                           std::uint8_t* bins);
  // Replaces `best` with the best way to cut `order` in two, if that scores higher. With
  // may_move_last, the last bin is tried on both sides. Moves the sums to `running`, as running
  // sums for each of the node's planes.
  void (*improve_cut)(const ClassNode& node, std::int32_t* histogram, const std::uint8_t* order,
                      std::size_t n_bins, bool may_move_last, std::int32_t* running,
                      ClassCut& best);
};
MEDFAST_KERNEL_TABLE(ClassHistogramKernels, class_histogram_kernels)

}  // namespace medfast
