// A second thread for steps of a few microseconds, which are too short to start threads for.
#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "runtime/parallel.hpp"

namespace medfast::network {

// The leader never waits for a partner that has not begun, so a busy machine only loses the help.
class Partner {
 public:
  // Runs work(), with a partner standing by if there is a thread for it.
  void accompany(Job& job, int n_threads, const std::function<void()>& work) {
    job.parallel_for(2, n_threads, [&](std::size_t role, int) {
      if (role == 1) return serve(job);
      work();
      dismissed_ = true;
    });
  }

  // Runs half(0) here, and half(1) on whichever thread gets to it first. Neither may throw.
  void split(const std::function<void(int)>& half) noexcept {
    half_ = &half;
    // Releasing, unlike the default, does not wait for the other core to give up the line.
    state_.store(State::offered, std::memory_order_release);
    half(0);
    if (!take()) wait_until([&] { return state_ == State::idle; });
  }

 private:
  enum class State { idle, offered, taken };

  bool take() {
    State expected = State::offered;
    if (!state_.compare_exchange_strong(expected, State::taken)) return false;
    (*half_)(1);
    state_ = State::idle;
    return true;
  }

  // If the leader fails, the checkpoint ends this.
  void serve(Job& job) {
    while (!dismissed_) {
      job.checkpoint();
      if (spin([&] { return state_ == State::offered; })) take();
    }
  }

  // Watches for some microseconds, and then lets other threads have the core.
  static bool spin(auto is_ready) {
    for (int look = 0; look < 20'000; ++look) {
      if (is_ready()) return true;
    }
    std::this_thread::yield();
    return false;
  }
  static void wait_until(auto is_ready) {
    while (!spin(is_ready)) continue;
  }

  alignas(64) std::atomic<State> state_ = State::idle;
  std::atomic<bool> dismissed_ = false;
  const std::function<void(int)>* half_ = nullptr;
};

}  // namespace medfast::network
