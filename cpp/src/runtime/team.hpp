// The threads that help one calling thread.
//
// An OpenMP region ends only when each of its threads has passed through it, which takes whole time
// slices if other threads hold the cores, as those of BLAS do for a while after each product. Here
// the caller offers seats, starts at once, and waits only for the helpers that took one.
#pragma once

#include <chrono>
#include <functional>

namespace medfast {

// Calls work(0) here and, until that returns, work(seat) on helpers as they come, at most once for
// each seat from 1 to n_threads - 1. `work` must not throw.
void work_as_team(int n_threads, const std::function<void(int)>& work);

// False inside a team's work, and in a forked child, which does not have its parent's threads.
bool can_form_team();

// One turn of a loop that has been waiting this long for another thread.
void wait_a_moment(std::chrono::nanoseconds waited);

}  // namespace medfast
