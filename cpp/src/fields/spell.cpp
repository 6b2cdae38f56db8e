// From a column's codes to other codes, or back to text.
#include <algorithm>
#include <cstring>

#include "medfast/fields.hpp"
#include "runtime/check.hpp"

namespace medfast {
namespace {

// Short levels are copied in one move of this size, and the next row overwrites the excess.
constexpr std::size_t kMove = 32;

void require_levels(std::span<const std::int32_t> codes, std::size_t n_levels) {
  const auto last = static_cast<std::int32_t>(n_levels) - 1;
  int is_wrong = 0;
  for (const std::int32_t code : codes) is_wrong |= (code < -1) | (code > last);
  require(!is_wrong, "a code has no level");
}

}  // namespace

void recode(std::span<const std::int32_t> codes, std::span<const std::int32_t> places,
            std::span<std::int32_t> output) {
  require(output.size() == codes.size(), "there is too little room");
  require_levels(codes, places.size());
  std::vector<std::int32_t> table{-1};
  table.insert(table.end(), places.begin(), places.end());
  std::ranges::transform(codes, output.begin(),
                         [of = table.data() + 1](auto at) { return of[at]; });
}

Speller::Speller(std::span<const std::int32_t> codes, std::span<const std::int64_t> offsets,
                 std::span<const char> text)
    : codes_(codes), n_bytes_(kMove) {
  require(!offsets.empty() && offsets[0] >= 0 && std::ranges::is_sorted(offsets) &&
              offsets.back() <= std::ssize(text),
          "the offsets do not fit the text");
  for (const std::int64_t offset : offsets) levels_.offsets.push_back(offset - offsets[0]);
  levels_.text.assign(text.data() + offsets[0], text.data() + offsets.back()).append(kMove, '\0');
  require_levels(codes, offsets.size() - 1);
  std::size_t n_bytes = 0;
  for (const std::int32_t code : codes)
    n_bytes += levels_[static_cast<std::size_t>(code + 1)].size();
  n_bytes_ += n_bytes;
  n_missing_ = static_cast<std::size_t>(std::ranges::count(codes, -1));
}

void Speller::write(std::span<std::int64_t> offsets, std::span<char> text,
                    std::span<std::uint8_t> present) const {
  require(offsets.size() > codes_.size() && text.size() >= n_bytes_ &&
              8 * present.size() >= codes_.size(),
          "there is too little room");
  std::ranges::fill(present, 0xff);
  // Locals, since the compiler must assume that writing text changes any member.
  const char* const source = levels_.text.data();
  const std::int64_t* const starts = levels_.offsets.data() + 1;
  std::int64_t* end = offsets.data();
  std::int64_t at = *end = 0;
  for (const std::int32_t code : codes_) {
    const std::int64_t start = starts[code], size = starts[code + 1] - start;
    if (size <= std::int64_t{kMove})
      std::memcpy(text.data() + at, source + start, kMove);
    else
      std::memcpy(text.data() + at, source + start, static_cast<std::size_t>(size));
    *++end = at += size;
  }
  for (std::size_t row = 0; n_missing_ && row < codes_.size(); ++row)
    present[row / 8] ^= static_cast<std::uint8_t>((codes_[row] < 0) << row % 8);
}

}  // namespace medfast
