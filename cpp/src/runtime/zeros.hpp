#pragma once

#include "runtime/buffer.hpp"
#include "runtime/parallel.hpp"

namespace medfast {

// A vector or Buffer of zeros, made in pieces, since the largest take longer than Ctrl-C should.
template <class Values>
Values zeros(std::size_t count, Job& job) {
  Values values;
  values.reserve(count);
  // Huge pages are also far quicker to give back.
  prefer_huge_pages(values.data(), count * sizeof(typename Values::value_type));
  while (values.size() < count) {
    if (count > (1 << 18)) job.checkpoint();
    values.resize(std::min(count, values.size() + (1 << 20)), 0);
  }
  return values;
}

}  // namespace medfast
