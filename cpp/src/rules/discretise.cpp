#include "rules/discretise.hpp"

#include <algorithm>
#include <cmath>

namespace medfast {

template <class Count>
std::vector<std::size_t> entropy_bins(std::span<const RankedRow> sorted,
                                      const Impurity<Count>& entropy, SplitFinder<Count>& finder,
                                      Job& job) {
  ClassTally<Count> tally;
  struct Labels {
    double n_classes, entropy, size;
  };
  const auto describe = [&](std::span<const RankedRow> rows) {
    finder.count_classes(rows, tally);
    const auto n_present =
        std::ranges::count_if(tally.counts, [](auto count) { return count > 0; });
    return Labels{static_cast<double>(n_present),
                  entropy.total(tally.size, tally.term_sum) / tally.size,
                  static_cast<double>(tally.size)};
  };

  std::vector<std::size_t> starts;
  for (std::vector open = {sorted}; !open.empty();) {
    const auto rows = open.back();
    open.pop_back();
    if (rows.size() < 2) continue;
    job.checkpoint();
    const Labels all = describe(rows);
    const Split split = finder.best_cut(rows, tally);
    if (all.n_classes < 2 || all.size < 2 || !split.found()) continue;

    const auto below = rows.first(split.n_below), above = rows.subspan(split.n_below);
    const Labels left = describe(below), right = describe(above);
    // ln(3^k - 2), in a form that does not overflow.
    const double choice =
        all.n_classes * std::log(3.0) + std::log1p(-2 * std::pow(3.0, -all.n_classes));
    const double cost = std::log(all.size - 1) + choice - all.n_classes * all.entropy +
                        left.n_classes * left.entropy + right.n_classes * right.entropy;
    if (all.entropy * all.size - split.impurity <= cost) continue;
    starts.push_back(above.data() - sorted.data());
    open.insert(open.end(), {below, above});
  }
  std::ranges::sort(starts);
  return starts;
}

template std::vector<std::size_t> entropy_bins(std::span<const RankedRow>,
                                               const Impurity<std::uint32_t>&,
                                               SplitFinder<std::uint32_t>&, Job&);
template std::vector<std::size_t> entropy_bins(std::span<const RankedRow>, const Impurity<double>&,
                                               SplitFinder<double>&, Job&);

}  // namespace medfast
