// Rows are found first. Threads then share them, converting numbers and noting where texts lie,
// and last share the text columns, to number their levels.
#include "medfast/fields.hpp"

#include <algorithm>
#include <atomic>
#include <limits>

#include "fields/levels.hpp"
#include "fields/numbers.hpp"
#include "runtime/buffer.hpp"
#include "runtime/check.hpp"
#include "runtime/parallel.hpp"

namespace medfast {
namespace {

constexpr double kOperationsPerByte = 3;
constexpr std::size_t kCellsPerTask = 1 << 12;
// These rows are split beforehand, to find most text columns before room is made for numbers.
constexpr std::size_t kTrialRows = 16;

template <class T>
std::unique_ptr<T[]> allocate(std::size_t count) {
  std::unique_ptr<T[]> memory(new T[count]);
  prefer_huge_pages(memory.get(), count * sizeof(T));
  return memory;
}

class Splitter {
 public:
  Splitter(std::string_view text, const FieldSyntax& syntax,
           std::span<const std::uint8_t> may_convert, const Execution& execution)
      : text_(text),
        syntax_(syntax),
        mark_(syntax.decimal_mark.value_or('\xff')),  // which UTF-8 never has
        job_(execution),
        is_number_(may_convert.begin(), may_convert.end()) {}

  std::optional<Fields> run() {
    find_rows();
    if (rows_.size() > (text_.size() + 1) / is_number_.size()) return std::nullopt;
    split_rows(std::min(rows_.size(), kTrialRows), 1);
    const int n_threads = job_.threads_for(kOperationsPerByte * static_cast<double>(text_.size()));
    do split_rows(rows_.size(), n_threads);
    while (is_clean_ && found_text_);
    job_.parallel_for(is_number_.size(), n_threads, [&](std::size_t column, int) {
      if (is_clean_ && !is_number_[column] && !encode(column)) is_clean_ = false;
    });
    return is_clean_ ? std::optional(std::move(fields_)) : std::nullopt;
  }

 private:
  struct Extent {
    std::uint32_t begin, size;
  };

  void find_rows() {
    const bool has_quotes = text_.find(syntax_.quote) != text_.npos;
    const std::string nothing{syntax_.separator, syntax_.quote, ' '};
    for (std::size_t begin = 0, end = 0; begin < text_.size(); begin = end) {
      const std::size_t line = fields_.n_line_ends;
      std::uint8_t n_quotes = 0;
      do {  // A row goes on while a quote is open.
        const std::size_t start = end, found = text_.find('\n', start);
        end = std::min(found, text_.size() - 1) + 1;
        fields_.n_line_ends += found != text_.npos;
        if (has_quotes)
          for (const char byte : text_.substr(start, end - start))
            n_quotes += byte == syntax_.quote;
      } while (n_quotes % 2 && end < text_.size());
      std::string_view row = text_.substr(begin, end - begin);
      row.remove_suffix(row.ends_with('\n'));
      row.remove_suffix(row.ends_with('\r'));
      if (row.find_first_not_of(' ') == row.npos) continue;
      rows_.push_back(row);
      fields_.lines.push_back(static_cast<std::int64_t>(line));
      fields_.is_empty.push_back(row.find_first_not_of(nothing) == row.npos);
    }
  }

  void split_rows(std::size_t n_rows, int n_threads) {
    const std::size_t n_columns = is_number_.size();
    const auto n_numbers =
        static_cast<std::size_t>(std::count(is_number_.begin(), is_number_.end(), true));
    fields_.numbers = allocate<double>(n_rows * n_numbers);
    fields_.codes = allocate<std::int32_t>(n_rows * (n_columns - n_numbers));
    extents_ = allocate<Extent>(n_rows * (n_columns - n_numbers));
    fields_.columns.resize(n_columns);
    for (std::size_t column = 0, numbers = 0, texts = 0; column < n_columns; ++column) {
      const bool converts = is_number_[column];
      fields_.columns[column].numbers = converts ? fields_.numbers.get() + numbers : nullptr;
      fields_.columns[column].codes = converts ? nullptr : fields_.codes.get() + texts;
      (converts ? numbers : texts) += n_rows;
    }
    found_text_ = false;
    job_.parallel_blocks(n_rows, std::max<std::size_t>(kCellsPerTask / n_columns, 16), n_threads,
                         [&](std::size_t first, std::size_t last, int) {
                           if (is_clean_ && !split_run(first, last)) is_clean_ = false;
                         });
  }

  // Fields are found along the rows, and then converted down the columns: two tight loops.
  bool split_run(std::size_t first, std::size_t last) {
    const std::size_t n_rows = last - first, n_columns = is_number_.size();
    const auto found = allocate<Extent>(n_rows * n_columns);
    for (std::size_t row = 0; row < n_rows; ++row)
      if (!find_fields(rows_[first + row], &found[row], n_rows)) return false;
    for (std::size_t column = 0; column < n_columns; ++column) {
      const std::span extents(&found[column * n_rows], n_rows);
      if (double* const numbers = fields_.columns[column].numbers; !numbers) {
        std::ranges::copy(extents, text_extents(column) + first);
      } else if (is_number_[column] && !convert(extents, numbers + first)) {
        is_number_[column] = false;
        found_text_ = true;
      }
    }
    return true;
  }

  bool find_fields(std::string_view row, Extent* output, std::size_t stride) const {
    const char *at = row.data(), *const end = at + row.size();
    const char *const start = text_.data(), *const limit = start + text_.size();
    const char separator = syntax_.separator, quote = syntax_.quote;
    words::Finder separators(at, end, limit, separator);
    for (std::size_t n_left = is_number_.size();; output += stride) {
      const char* stop = separators.next();
      if (at == end || *at == ' ' || *at == quote) [[unlikely]] {
        while (at < end && *at == ' ') ++at;
        if (at == end && separator == ' ') return false;
        const char* closed = at;
        for (; closed < end && *closed == quote; ++closed)
          if ((closed = std::find(closed + 1, end, quote)) == end) return false;
        while (stop < closed) stop = separators.next();
        if (closed > at && stop != closed) return false;
      }
      *output = {static_cast<std::uint32_t>(at - start), static_cast<std::uint32_t>(stop - at)};
      // Empty fields may follow the last.
      if (--n_left == 0)
        return std::all_of(stop, end, [&](char byte) { return byte == separator; });
      if (stop == end) return false;
      at = stop + 1;
    }
  }

  Extent* text_extents(std::size_t column) const {
    return extents_.get() + (fields_.columns[column].codes - fields_.codes.get());
  }

  std::string_view unquoted(std::string_view field) const {
    return field.starts_with(syntax_.quote) ? field.substr(1, field.size() - 2) : field;
  }

  // Whether each field is a number, in quotes or not, or is missing.
  bool convert(std::span<const Extent> extents, double* value) const {
    const char *const start = text_.data(), *const limit = start + text_.size();
    const char mark = mark_;
    for (const auto [begin, size] : extents) {
      if (size - 1 >= 8 ||
          !read_short_number(words::load(start + begin, limit), size, mark, *value)) {
        const std::string_view field = unquoted({start + begin, size});
        if (!read_number(field, mark, *value)) {
          if (!field.empty() && !std::ranges::count(syntax_.markers, field)) return false;
          *value = std::numeric_limits<double>::quiet_NaN();
        }
      }
      ++value;
    }
    return true;
  }

  bool encode(std::size_t column) {
    const char *const start = text_.data(), *const end = start + text_.size();
    const char quote = syntax_.quote;
    Strings levels;
    LevelIndex index(levels);
    std::string plain;
    std::int32_t n_levels = 0, *output = fields_.columns[column].codes;
    for (const auto [begin, size] : std::span(text_extents(column), rows_.size())) {
      std::string_view text(start + begin, size);
      const char* limit = end;
      const bool is_quoted = text.starts_with(quote);
      if (is_quoted && (text = unquoted(text)).find(quote) != text.npos) [[unlikely]] {
        plain.clear();
        for (std::size_t at = 0; at < text.size(); at += text[at] == quote ? 2 : 1)
          plain += text[at];
        text = plain;
        limit = plain.data() + plain.size();
      }
      if ((*output++ = text.empty() ? -1 : index.code(text, limit)) == n_levels) [[unlikely]] {
        ++n_levels;
        if (!is_one_cell(text, is_quoted)) return false;
      }
    }
    fields_.columns[column].levels = std::move(levels);
    return true;
  }

  // A line end belongs in quotes, and not before as many separators as a row has, which a quote
  // that was never closed would swallow.
  bool is_one_cell(std::string_view text, bool is_quoted) const {
    for (std::size_t at = 0; (at = text.find('\r', at)) != text.npos;)
      if (!text.substr(++at).starts_with('\n')) return false;
    const std::size_t line_end = text.find('\n');
    if (line_end == text.npos) return true;
    return is_quoted && std::ranges::count(text.substr(line_end), syntax_.separator) + 1 <
                            std::ssize(is_number_);
  }

  const std::string_view text_;
  const FieldSyntax& syntax_;
  const char mark_;
  Job job_;
  std::vector<std::atomic<bool>> is_number_;
  std::atomic<bool> is_clean_ = true, found_text_ = false;
  std::vector<std::string_view> rows_;
  std::unique_ptr<Extent[]> extents_;
  Fields fields_;
};

}  // namespace

std::optional<Fields> split_fields(std::string_view text, const FieldSyntax& syntax,
                                   std::span<const std::uint8_t> may_convert,
                                   const Execution& execution) {
  require(!may_convert.empty(), "there must be a column");
  require(text.size() < std::numeric_limits<std::int32_t>::max(), "the text is too long");
  return Splitter(text, syntax, may_convert, execution).run();
}

}  // namespace medfast
