// The one OpenMP region of the core.
//
// A region ends only when each of its threads has passed through it, and OpenMP's threads wait by
// spinning. That is quick on idle cores, and slow where other threads hold them. So:
// - the caller waits for its workers here, where it yields its core and can still see Ctrl-C;
// - a caller whose short loops keep getting no help runs them alone for a while (`Contention`);
// - a team keeps its size from loop to loop where it may, since libgomp ends the threads that a
//   region leaves out and starts new ones for the next (`team_size`).
#include "runtime/parallel.hpp"

#include <climits>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <vector>

#ifdef _OPENMP
#include <omp.h>
#endif
#ifndef _WIN32
#include <pthread.h>
#endif

#include "runtime/cpu_quota.hpp"

namespace medfast {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kReportInterval = 20ms;
// Waking a thread costs about as much as this many operations.
constexpr double kOperationsPerThread = 1e5;
// From here on, work takes far longer than waiting for a core does.
constexpr double kLongWork = 3e7;
// A wild request is cut to this.
constexpr int kMaxThreads = 256;

// Unwinds the tasks of a job whose real exception is already on its way out.
struct Stopped {};

std::atomic<int> default_limit = INT_MAX;

// A forked child lacks its parent's workers, and libgomp would wait for them for ever.
bool forked = false;
#ifndef _WIN32
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { forked = true; });
#endif

#ifdef _OPENMP
bool can_use_threads() { return !forked && !omp_in_parallel(); }
int thread_limit() { return std::min(omp_get_thread_limit(), kMaxThreads); }
int openmp_default() { return omp_get_max_threads(); }
int n_processors() { return omp_get_num_procs(); }
int thread_number() { return omp_get_thread_num(); }
int threads_in_region() { return omp_get_num_threads(); }
#else
bool can_use_threads() { return false; }
int thread_limit() { return 1; }
int openmp_default() { return 1; }
int n_processors() { return 1; }
int thread_number() { return 0; }
int threads_in_region() { return 1; }
#endif

// Asking also starts OpenMP, which reads the environment only then.
const int default_at_load = openmp_default();

// Scripts often set OMP_NUM_THREADS below their imports, when the core has already loaded.
int late_request() {
  const char* text = std::getenv("OMP_NUM_THREADS");
  const long n_threads = text ? std::strtol(text, nullptr, 10) : 0;
  const bool is_new = n_threads > 0 && n_threads != default_at_load;
  return static_cast<int>(is_new ? std::min<long>(n_threads, kMaxThreads) : kMaxThreads);
}

// How many of `n_wanted` more threads the system grants. Under a cap on memory or processes OpenMP
// would end the program, so they are tried first.
int startable_threads(int n_wanted) {
  std::mutex gate;
  std::vector<std::thread> started;
  std::unique_lock closed(gate);
  try {
    while (std::ssize(started) < n_wanted)
      started.emplace_back([&] { std::lock_guard pass(gate); });
  } catch (const std::exception&) {
    // Fewer do the work.
  }
  closed.unlock();
  for (std::thread& thread : started) thread.join();
  return static_cast<int>(started.size());
}

// The size of this caller's next team. Threads beyond `n_wanted` take no task.
int team_size(int n_wanted, int n_allowed) {
  thread_local int size = 1;
  size = n_wanted > size ? size + startable_threads(n_wanted - size)
                         : std::min(size, std::max(n_wanted, n_allowed));
  return size;
}

// Notices that the cores are taken: in loop after loop, the threads fail to work side by side. It
// outlives a job, since a small one may have a single loop.
class Contention {
 public:
  void record(bool was_shared, Clock::time_point start) {
    if (!was_shared) {
      const auto now = Clock::now();
      spent_ += now - start;
      // One such loop means little: its worker may have been asleep.
      if (++n_unshared_ < 3) return;
      alone_until_ = now + std::min<Clock::duration>(16 * spent_, 50ms);
    }
    n_unshared_ = 0, spent_ = {};
  }

  bool is_high() const { return Clock::now() < alone_until_; }

 private:
  int n_unshared_ = 0;
  Clock::duration spent_{};
  Clock::time_point alone_until_{};
};
thread_local Contention contention;

}  // namespace

int default_threads() {
  static const int fixed_limit = std::min(cpu_quota(), late_request());
  if (!can_use_threads()) return 1;
  return std::min(
      {openmp_default(), n_processors(), thread_limit(), fixed_limit, default_limit.load()});
}

void limit_default_threads(int limit) { default_limit = std::max(limit, 1); }

int Job::max_threads() const {
  if (max_threads_ == 0) {
    max_threads_ = execution_.n_threads > 0 ? std::min(execution_.n_threads, thread_limit())
                                            : default_threads();
  }
  return max_threads_;
}

int Job::threads_for(double operations) const {
  const double useful = operations / kOperationsPerThread;
  if (useful < 2 || !can_use_threads()) return 1;
  // Long work may come as a few long tasks, of which not even one should run alone.
  if (operations >= kLongWork) contention = {};
  return static_cast<int>(std::min<double>(useful, max_threads()));
}

void Job::advance(double fraction) {
  double before = done_.load(std::memory_order_relaxed);
  while (!done_.compare_exchange_weak(before, before + fraction, std::memory_order_relaxed)) {
  }
}

void Job::checkpoint() {
  if (stopped_.load(std::memory_order_relaxed)) throw Stopped{};
  if (!execution_.on_progress || std::this_thread::get_id() != owner_) return;
  if (Clock::now() - last_report_ < kReportInterval) return;
  execution_.on_progress(std::min(done_.load(std::memory_order_relaxed), 1.0));
  last_report_ = Clock::now();
}

void Job::wait_until(const std::function<bool()>& is_ready) {
  for (const auto start = Clock::now(); !is_ready();) {
    const auto waited = Clock::now() - start;
    if (waited < 20us) continue;
    checkpoint();
    // The other thread may be waiting for this very core.
    waited < 2ms ? std::this_thread::yield() : std::this_thread::sleep_for(100us);
  }
}

void Job::parallel_for(std::size_t n_tasks, int n_threads,
                       const std::function<void(std::size_t, int)>& task) {
  const bool is_serial = n_threads < 2 || !can_use_threads();
  for (std::size_t index = 0; index < n_tasks; ++index) {
    if (!is_serial && index + 1 < n_tasks && !contention.is_high()) {
      return run_in_parallel(index, n_tasks, n_threads, task);
    }
    checkpoint();
    task(index, 0);
  }
}

void Job::run_in_parallel(std::size_t first_task, std::size_t n_tasks, int n_threads,
                          const std::function<void(std::size_t, int)>& task) {
  const int n_wanted = static_cast<int>(
      std::min<std::size_t>(std::min(n_threads, kMaxThreads), n_tasks - first_task));
  [[maybe_unused]] const int n_members = team_size(n_wanted, max_threads());
  const auto start = Clock::now();
  // The caller has the first task, so that data which it has just touched stays on its core.
  std::atomic<std::size_t> next_task = first_task + 1;
  std::atomic<int> n_workers_done = 0;
  bool was_shared = false;
  std::exception_ptr failure;

#ifdef _OPENMP
#pragma omp parallel num_threads(n_members)
#endif
  {
    const int thread = thread_number();
    // No exception may leave a region.
    try {
      const bool workers_ran_first = thread == 0 && n_workers_done > 0 && next_task >= n_tasks;
      std::size_t n_taken = 0;
      std::size_t index = thread == 0 ? first_task : thread < n_wanted ? next_task++ : n_tasks;
      for (; index < n_tasks; index = next_task++, ++n_taken) {
        checkpoint();
        task(index, thread);
      }
      if (thread == 0) {
        const int n_workers = threads_in_region() - 1;
        wait_until([&] { return n_workers_done == n_workers; });
        was_shared = !workers_ran_first && n_taken < n_tasks - first_task;
      }
    } catch (...) {
      if (!stopped_.exchange(true)) failure = std::current_exception();
    }
    if (thread > 0) ++n_workers_done;
  }
  if (failure) std::rethrow_exception(failure);
  contention.record(was_shared, start);
}

}  // namespace medfast
