// Looking at eight bytes of text at once. Loops over single bytes mispredict at each field's end.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

namespace medfast::words {

static_assert(std::endian::native == std::endian::little);

using Word = std::uint64_t;

constexpr Word repeated(char byte) {
  return Word{0x0101010101010101} * static_cast<std::uint8_t>(byte);
}

// The bytes from `at`, with zeros from `limit` on.
inline Word load(const char* at, const char* limit) {
  Word word = 0;
  if (limit - at >= 8) [[likely]]
    std::memcpy(&word, at, 8);
  else
    for (int shift = 0; at < limit; ++at, shift += 8)
      word |= Word{static_cast<std::uint8_t>(*at)} << shift;
  return word;
}

// A mask of the first 0 to 8 bytes.
constexpr Word first(std::size_t n_bytes) { return (Word{1} << 4 * n_bytes << 4 * n_bytes) - 1; }

// The place of the first byte that equals that of `pattern`, or 8.
constexpr std::size_t find(Word word, Word pattern) {
  word ^= pattern;
  const Word zeros = (word - repeated(1)) & ~word & repeated('\x80');
  return static_cast<std::size_t>(std::countr_zero(zeros)) / 8;
}

// A bit for each of the 64 bytes from `at` that is `wanted` and lies before `limit`.
inline Word positions(const char* at, const char* limit, char wanted) {
  char rest[64], flags[64];
  if (limit - at < 64) {
    std::memset(rest, ~wanted, 64);
    at = static_cast<const char*>(std::memcpy(rest, at, static_cast<std::size_t>(limit - at)));
  }
  for (int byte = 0; byte < 64; ++byte) flags[byte] = at[byte] == wanted;
  Word bits = 0;
  // The product gathers the lowest bit of each byte in the highest byte.
  for (int byte = 0; byte < 64; byte += 8)
    bits |= load(flags + byte, flags + 64) * 0x0102040810204080 >> 56 << byte;
  return bits;
}

// Gives the places of a byte in a text, in order.
class Finder {
 public:
  // Memory may be read up to `limit`, which is no earlier than `end`.
  Finder(const char* begin, const char* end, const char* limit, char wanted)
      : at_(begin),
        end_(end),
        limit_(limit),
        wanted_(wanted),
        bits_(positions(begin, limit, wanted)) {}

  // The next place, or the end.
  const char* next() {
    while (!bits_) {
      if (end_ - at_ <= 64) return end_;
      bits_ = positions(at_ += 64, limit_, wanted_);
    }
    const char* const found = at_ + std::countr_zero(bits_);
    bits_ &= bits_ - 1;
    return std::min(found, end_);
  }

 private:
  const char *at_, *end_, *limit_;
  char wanted_;
  Word bits_;
};

}  // namespace medfast::words
