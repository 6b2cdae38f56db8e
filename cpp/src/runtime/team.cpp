#include "runtime/team.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#ifndef _WIN32
#include <pthread.h>
#endif
#ifdef _OPENMP
#include <omp.h>
#endif

namespace medfast {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Waking a helper takes tens of microseconds, so it stays awake this long for the next offer.
constexpr auto kStayAwake = 1ms;

bool forked = false;
#ifndef _WIN32
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { forked = true; });
#endif
thread_local bool in_team = false;

// Under OMP_PROC_BIND the first thread is pinned to one place, which a helper would inherit.
void use_all_places() {
#if defined(_OPENMP) && defined(__linux__)
  cpu_set_t all{};
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> processors(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, processors.data());
    for (const int processor : processors) CPU_SET(processor, &all);
  }
  if (omp_get_proc_bind() != omp_proc_bind_false) sched_setaffinity(0, sizeof all, &all);
#endif
}

// Whether the condition came true in time.
bool watch(auto is_ready, Clock::duration patience) {
  for (const auto start = Clock::now(); !is_ready();) {
    const auto waited = Clock::now() - start;
    if (waited > patience) return false;
    wait_a_moment(waited);
  }
  return true;
}

// What a caller shares with its helpers, who may outlive it.
struct Offer {
  static constexpr int kDismissed = -1;

  void serve() {
    use_all_places();
    in_team = true;
    const auto has_news = [this] { return n_seats != 0; };
    for (int seat; (seat = n_seats) != kDismissed;) {
      if (seat > 0 && n_seats.compare_exchange_strong(seat, seat - 1)) {
        (*work)(seat);
        ++n_finished;
      } else if (!watch(has_news, kStayAwake)) {
        std::unique_lock lock(mutex);
        ++n_asleep;
        if (!has_news()) alarm.wait(lock);
        --n_asleep;
      }
    }
  }

  void announce(int seats) {
    n_seats = seats;
    if (n_asleep == 0) return;
    // Once the lock is free, a helper that saw no news is waiting and will hear the alarm.
    std::unique_lock{mutex}.unlock();
    alarm.notify_all();
  }

  const std::function<void(int)>* work = nullptr;
  std::atomic<int> n_seats = 0, n_finished = 0, n_asleep = 0;
  std::mutex mutex;
  std::condition_variable alarm;
};

class Team {
 public:
  ~Team() {
    if (!forked) offer_->announce(Offer::kDismissed);
  }

  void run(int n_helpers, const std::function<void(int)>& work) {
    hire(n_helpers);
    Offer& offer = *offer_;
    offer.work = &work;
    offer.n_finished = 0;
    offer.announce(n_helpers);
    in_team = true;
    work(0);
    in_team = false;
    const int n_seated = n_helpers - offer.n_seats.exchange(0);
    watch([&] { return offer.n_finished == n_seated; }, Clock::duration::max());
  }

 private:
  void hire(int n_helpers) {
    try {
      for (; n_hired_ < n_helpers; ++n_hired_) std::thread(&Offer::serve, offer_).detach();
    } catch (const std::exception&) {
      // Under a cap on memory or threads, fewer do the work.
    }
  }

  const std::shared_ptr<Offer> offer_ = std::make_shared<Offer>();
  int n_hired_ = 0;
};

}  // namespace

void work_as_team(int n_threads, const std::function<void(int)>& work) {
  thread_local Team team;
  team.run(n_threads - 1, work);
}

void wait_a_moment(std::chrono::nanoseconds waited) {
  if (waited > 2ms) return std::this_thread::sleep_for(100us);
  // The other thread may be waiting for this very core.
  if (waited > 20us) std::this_thread::yield();
}

bool can_form_team() { return !forked && !in_team; }

}  // namespace medfast
