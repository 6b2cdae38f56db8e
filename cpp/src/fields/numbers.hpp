// Plain decimal numbers, correctly rounded. Codes are none: 007, or over 15 digits before the mark.
#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string_view>

#include "fields/words.hpp"

namespace medfast {

// Up to 15 digits and these powers are exact doubles, so their quotient is correctly rounded.
inline double decimal_value(std::uint64_t digits, std::size_t n_decimals, std::uint64_t sign) {
  static constexpr double kPowers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                       1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  const double size = static_cast<double>(static_cast<std::int64_t>(digits)) / kPowers[n_decimals];
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(size) | sign << 63);
}

// A field of one to eight bytes, which `word` starts with. No branch depends on its digits.
inline bool read_short_number(words::Word word, std::size_t size, char mark, double& value) {
  using namespace words;
  // A comparison would write part of a register, and so wait for the field before this one.
  const Word sign = (((word & 0xff) ^ '-') - 1) >> 63;
  const std::size_t n_before = std::min(find(word, repeated(mark)), size);
  const std::size_t n_whole = n_before - sign, n_digits = std::max(size - 1, n_before);
  const Word leading = (word >> 8 * sign & 0xff) ^ '0';
  if (n_whole == 0 || (leading | (n_whole - 2) >> 63) == 0) return false;
  // The sign becomes a zero, the mark is squeezed out, and the digits move to the end.
  word ^= repeated('0') ^ (-sign & ('-' ^ '0'));
  word = ((word & first(n_before)) | (word >> 8 & ~first(n_before))) << (64 - 8 * n_digits);
  if (((word + repeated(0x7f - 9)) | word) & repeated('\x80')) return false;
  // Neighbours are joined into pairs, fours and the eight.
  word = (word * (1 + (10 << 8)) >> 8) & 0x00ff00ff00ff00ff;
  word = (word * (1 + (100 << 16)) >> 16) & 0x0000ffff0000ffff;
  value = decimal_value(word * (1 + (Word{10000} << 32)) >> 32, n_digits - n_before, sign);
  return true;
}

// A field of any length.
inline bool read_number(std::string_view field, char mark, double& value) {
  const bool is_negative = field.starts_with('-');
  const char *const first = field.data() + is_negative, *const end = field.data() + field.size();
  const char* at = first;
  std::uint64_t digits = 0;
  const auto add_digits = [&] {
    const char* const start = at;
    for (; at < end && *at >= '0' && *at <= '9'; ++at)
      digits = digits * 10 + static_cast<std::uint64_t>(*at - '0');
    return static_cast<std::size_t>(at - start);
  };
  const std::size_t n_whole = add_digits();
  if (n_whole == 0 || n_whole > 15 || (n_whole > 1 && *first == '0')) return false;
  if (end - first <= 16) {
    const std::size_t n_decimals = at < end && *at == mark ? (++at, add_digits()) : 0;
    value = decimal_value(digits, n_decimals, is_negative);
    if (at == end) return true;
  }
  // Without std::from_chars for doubles the column stays text, for the caller to convert.
#ifdef __cpp_lib_to_chars
  if (mark == '.') {
    const auto read = std::from_chars(field.data(), end, value);
    return read.ec == std::errc() && read.ptr == end;
  }
#endif
  return false;
}

}  // namespace medfast
