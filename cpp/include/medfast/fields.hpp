// Splitting clean delimited text into columns of numbers, or of codes for their distinct texts.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "medfast/runtime.hpp"

namespace medfast {

// Spaces before a field are skipped, so a separator of ' ' stands for any run of spaces.
struct FieldSyntax {
  char separator = ',';
  char quote = '"';
  // If it is not known, only whole numbers are converted.
  std::optional<char> decimal_mark = '.';
  // What stands for a missing number, besides nothing.
  std::vector<std::string> markers;
};

// Texts in Arrow's layout.
struct Strings {
  std::vector<std::int64_t> offsets{0};
  std::string text;

  std::size_t size() const { return offsets.size() - 1; }
  std::string_view operator[](std::size_t at) const {
    return {text.data() + offsets[at], text.data() + offsets[at + 1]};
  }
};

struct FieldColumn {
  // A value or NaN for each row; null if the column is text.
  double* numbers = nullptr;
  // Each row's place among the levels, or -1 if it is empty; null if the column is numbers.
  std::int32_t* codes = nullptr;
  // The distinct texts, in the order in which they appear.
  Strings levels;
};

struct Fields {
  std::vector<FieldColumn> columns;
  // Each row's line, from 0. Blank lines are no rows.
  std::vector<std::int64_t> lines;
  // Whether each row has nothing in its fields, not even a marker.
  std::vector<std::uint8_t> is_empty;
  std::size_t n_line_ends = 0;
  // What the columns point into.
  std::unique_ptr<double[]> numbers;
  std::unique_ptr<std::int32_t[]> codes;
};

// The columns of `text`, or nothing if a row is not full or a quote is in doubt. A column becomes
// numbers if `may_convert` allows it and it has only markers and numbers that are no codes: no
// leading zeros, and no more than 15 digits in a whole number.
std::optional<Fields> split_fields(std::string_view text, const FieldSyntax& syntax,
                                   std::span<const std::uint8_t> may_convert,
                                   const Execution& execution = {});

// Replaces each code by its entry in `places`. -1 stays.
void recode(std::span<const std::int32_t> codes, std::span<const std::int32_t> places,
            std::span<std::int32_t> output);

// The way back from codes to a text for each row, in Arrow's layout.
class Speller {
 public:
  // Level i is text[offsets[i]] up to text[offsets[i + 1]].
  Speller(std::span<const std::int32_t> codes, std::span<const std::int64_t> offsets,
          std::span<const char> text);

  // The room that `write` needs for the text.
  std::size_t n_bytes() const { return n_bytes_; }
  std::size_t n_missing() const { return n_missing_; }

  // `offsets` has one entry more than there are codes, and `present` a bit for each code.
  void write(std::span<std::int64_t> offsets, std::span<char> text,
             std::span<std::uint8_t> present) const;

 private:
  std::span<const std::int32_t> codes_;
  // Level -1, which is empty, comes first.
  Strings levels_;
  std::size_t n_bytes_ = 0, n_missing_ = 0;
};

}  // namespace medfast
