#include "runtime/parallel.hpp"

#include <exception>

#ifdef _OPENMP
#include <omp.h>
#endif

#include "runtime/cpu_quota.hpp"
#include "runtime/team.hpp"

namespace medfast {
namespace {

using namespace std::chrono_literals;

constexpr auto kReportInterval = 20ms;
// Waking a thread costs about as much as this many operations.
constexpr double kOperationsPerThread = 1e5;
// A wild request is cut to this.
constexpr int kMaxThreads = 256;

// Unwinds the tasks of a job whose real exception is already on its way out.
struct Stopped {};

// OpenMP holds the limit on threads, because that is where users and other libraries set it.
#ifdef _OPENMP
bool can_use_threads() { return can_form_team() && !omp_in_parallel(); }
#else
bool can_use_threads() { return false; }
#endif

}  // namespace

int default_threads() {
#ifdef _OPENMP
  static const int quota = cpu_quota();
  if (can_use_threads()) return std::min({omp_get_max_threads(), omp_get_num_procs(), quota});
#endif
  return 1;
}

int Job::threads_for(double operations) const {
  const double useful = operations / kOperationsPerThread;
  if (useful < 2 || !can_use_threads()) return 1;
  if (max_threads_ == 0) {
    max_threads_ =
        execution_.n_threads > 0 ? std::min(execution_.n_threads, kMaxThreads) : default_threads();
  }
  return static_cast<int>(std::min<double>(useful, max_threads_));
}

void Job::checkpoint() {
  if (stopped_.load(std::memory_order_relaxed)) throw Stopped{};
  if (!execution_.on_progress || std::this_thread::get_id() != owner_) return;
  if (Clock::now() - last_report_ < kReportInterval) return;
  execution_.on_progress(std::min(done_.load(std::memory_order_relaxed), 1.0));
  last_report_ = Clock::now();
}

void Job::wait_until(const std::function<bool()>& is_ready) {
  for (const auto start = Clock::now(); !is_ready(); wait_a_moment(Clock::now() - start)) {
    checkpoint();
  }
}

void Job::parallel_for(std::size_t n_tasks, int n_threads,
                       const std::function<void(std::size_t, int)>& task) {
  if (n_threads < 2 || n_tasks < 2 || !can_use_threads()) {
    for (std::size_t index = 0; index < n_tasks; ++index) {
      checkpoint();
      task(index, 0);
    }
    return;
  }
  std::atomic<std::size_t> next = 0, finished = 0;
  std::exception_ptr failure;
  work_as_team(static_cast<int>(std::min<std::size_t>(n_threads, n_tasks)), [&](int thread) {
    try {
      for (std::size_t index; (index = next++) < n_tasks; ++finished) {
        checkpoint();
        task(index, thread);
      }
      // Only the caller's thread can see Ctrl-C, so it must not block while long tasks remain.
      if (thread == 0) wait_until([&] { return finished == n_tasks; });
    } catch (...) {
      if (!stopped_.exchange(true)) failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace medfast
