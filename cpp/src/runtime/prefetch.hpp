#pragma once

namespace medfast {

// Starts fetching a cache line that will soon be read. Static, so that kernels may use it.
static inline void prefetch([[maybe_unused]] const void* address) {
#ifdef __GNUC__
  __builtin_prefetch(address, 0, 2);
#endif
}

}  // namespace medfast
