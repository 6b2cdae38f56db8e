// The swarm loop, for algorithms that run it as a part of their own job.
#pragma once

#include "medfast/swarm.hpp"
#include "runtime/parallel.hpp"

namespace medfast {

// `fraction` is the part of the job that a run of all the iterations stands for.
SwarmResult run_swarm(const SwarmObjective& objective, std::span<const double> lower,
                      std::span<const double> upper, const SwarmOptions& options, Job& job,
                      double fraction);

}  // namespace medfast
