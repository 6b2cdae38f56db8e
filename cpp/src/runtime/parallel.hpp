// Threads, progress and cancellation for one call into the core.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <thread>

#include "medfast/runtime.hpp"

namespace medfast {

// Made at the top of a public function, on the caller's thread.
class Job {
 public:
  explicit Job(const Execution& execution) : execution_(execution) {}

  // The threads worth waking for about this many arithmetic operations. Size scratch space by it.
  int threads_for(double operations) const;

  // Records that a further `fraction` of the whole job is done. Any thread may call it.
  void advance(double fraction);

  // Reports progress if that is due, and throws once the job is cancelled or has failed on another
  // thread. Any thread may call it (it costs a clock read); a task must, at least every 50 ms.
  void checkpoint();

  // Waits for another thread, with checkpoints.
  void wait_until(const std::function<bool()>& is_ready);

  // Runs task(index, thread) for each index below n_tasks, in no fixed order, with a checkpoint
  // before each, and lets the first exception out. `thread` is below n_threads. A nested call is
  // serial. For results to be the same at any thread count, tasks must not be cut by that count
  // where the cut changes a sum's order.
  void parallel_for(std::size_t n_tasks, int n_threads,
                    const std::function<void(std::size_t, int)>& task);

  // Runs task(begin, end, thread) over [0, n_items) in blocks of block_size.
  template <class Task>
  void parallel_blocks(std::size_t n_items, std::size_t block_size, int n_threads, Task&& task) {
    parallel_for((n_items + block_size - 1) / block_size, n_threads,
                 [&](std::size_t block, int thread) {
                   const std::size_t begin = block * block_size;
                   task(begin, std::min(begin + block_size, n_items), thread);
                 });
  }

 private:
  using Clock = std::chrono::steady_clock;

  int max_threads() const;
  void run_in_parallel(std::size_t first_task, std::size_t n_tasks, int n_threads,
                       const std::function<void(std::size_t, int)>& task);

  const Execution execution_;
  const std::thread::id owner_ = std::this_thread::get_id();
  Clock::time_point last_report_ = Clock::now();
  mutable std::atomic<int> max_threads_ = 0;
  std::atomic<double> done_ = 0;
  std::atomic<bool> stopped_ = false;
};

// Checkpoints for one thread's loop whose steps are too short to read the clock at each.
class CancellationPoll {
 public:
  explicit CancellationPoll(Job& job) : job_(job) {}

  void spend(std::size_t operations) {
    if ((spent_ += operations) < (1 << 21)) return;
    spent_ = 0;
    job_.checkpoint();
  }

 private:
  Job& job_;
  std::size_t spent_ = 0;
};

}  // namespace medfast
