#include "medfast/transform.hpp"

#include <algorithm>
#include <vector>

#include "runtime/check.hpp"
#include "runtime/parallel.hpp"

namespace medfast {
namespace {

constexpr std::size_t kBlockCells = 1 << 15;

void check(const Scaling& scaling, std::size_t n_inputs) {
  const auto& [level, fill, low, high, center, scale] = scaling;
  for (const std::size_t size :
       {level.size(), fill.size(), low.size(), high.size(), center.size(), scale.size()})
    require(size == n_inputs, "the scaling must have an entry for each input");
}

// Written as selections, which the compiler turns into vector code. Levels are doubles for it.
void scale_row(const Scaling& scaling, std::span<const double> levels, double* __restrict row) {
  for (std::size_t input = 0; input < levels.size(); ++input) {
    const double given = row[input], fill = scaling.fill[input], level = levels[input];
    const double low = scaling.low[input], high = scaling.high[input];
    const double filled = given == given ? given : fill;
    const double indicator = filled == level ? 1.0 : 0.0;
    const double value = level != -1 ? indicator : filled;
    const double raised = value < low ? low : value;
    row[input] = ((high < raised ? high : raised) - scaling.center[input]) / scaling.scale[input];
  }
}

}  // namespace

void transform_rows(MatrixView<const double> values,
                    std::optional<std::span<const std::int64_t>> rows,
                    std::span<const std::int32_t> sources, const std::optional<Scaling>& scaling,
                    MatrixView<double> inputs, const Execution& execution) {
  require(!sources.empty() && all_below(sources, values.n_columns), "a source is not a column");
  require(
      inputs.n_rows == (rows ? rows->size() : values.n_rows) && inputs.n_columns == sources.size(),
      "the inputs must have a row for each row and a column for each source");
  const auto is_row = [&](std::int64_t row) {
    return static_cast<std::uint64_t>(row) < values.n_rows;
  };
  require(!rows || std::ranges::all_of(*rows, is_row), "a row is not in the table");
  std::vector<double> levels;
  if (scaling) {
    check(*scaling, sources.size());
    for (const std::int32_t level : scaling->level) levels.push_back(std::max(level, -1));
  }

  Job job(execution);
  const std::size_t block_rows = std::max<std::size_t>(kBlockCells / sources.size(), 1);
  const int n_threads = job.threads_for(8.0 * static_cast<double>(inputs.size()));
  job.parallel_blocks(inputs.n_rows, block_rows, n_threads,
                      [&](std::size_t begin, std::size_t end, int) {
                        for (std::size_t at = begin; at < end; ++at) {
                          const double* from = values.row(rows ? (*rows)[at] : at);
                          double* to = inputs.row(at);
                          for (std::size_t input = 0; input < sources.size(); ++input)
                            to[input] = from[sources[input]];
                          if (scaling) scale_row(*scaling, levels, to);
                        }
                      });
}

}  // namespace medfast
