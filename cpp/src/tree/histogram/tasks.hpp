#pragma once

#include <atomic>
#include <cstddef>
#include <vector>

#include "runtime/parallel.hpp"

namespace medfast {

// As Job::parallel_for, for the many short steps of boosting. Each thread starts on its own run of
// the tasks before it helps with the others', so from step to step it meets the same rows, still in
// its cache. One thread with a task or two does not stop to read the clock.
template <class Task>
void for_each_task(Job& job, std::size_t n_tasks, int n_threads, Task&& task) {
  const std::size_t n_runs = std::min<std::size_t>(n_threads, n_tasks);
  if (n_runs < 2) {
    for (std::size_t index = 0; index < n_tasks; ++index) {
      if (index > 1) job.checkpoint();
      task(index, 0);
    }
    return;
  }
  struct alignas(64) Run {
    std::atomic<std::size_t> n_taken = 0;
  };
  std::vector<Run> runs(n_runs);
  job.parallel_for(n_runs, n_threads, [&](std::size_t, int thread) {
    for (std::size_t turn = 0; turn < n_runs; ++turn) {
      const std::size_t run = (thread + turn) % n_runs, begin = n_tasks * run / n_runs;
      const std::size_t size = n_tasks * (run + 1) / n_runs - begin;
      std::atomic<std::size_t>& n_taken = runs[run].n_taken;
      for (std::size_t index; n_taken < size && (index = n_taken++) < size;) {
        if (index % 4 == 3) job.checkpoint();
        task(begin + index, thread);
      }
    }
  });
}

}  // namespace medfast
