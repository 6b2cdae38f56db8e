// Only tags are picked out. Whether the XML is well formed is left to the workbook's reader.
#include "medfast/sheets.hpp"

#include <algorithm>

namespace medfast {
namespace {

using Text = std::string_view;

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

bool is_in_name(char byte) { return byte >= 'A' || is_digit(byte) || byte == '-' || byte == ':'; }

// Cuts `text` just past `mark`, and gives what came before it. That is seldom more than a few
// bytes.
Text take_until(Text& text, char mark) {
  std::size_t at = 0;
  while (at < text.size() && text[at] != mark) ++at;
  const Text before = text.substr(0, at);
  text.remove_prefix(std::min(at + 1, text.size()));
  return before;
}

// Cuts `text` just before `end`, and gives what came before it.
Text take_section(Text& text, Text end) {
  const Text section = text.substr(0, text.find(end));
  text.remove_prefix(section.size());
  return section;
}

// Takes a name, and gives it without its namespace.
Text take_name(Text& text) {
  std::size_t begin = 0, end = 0;
  for (; end < text.size() && is_in_name(text[end]); ++end)
    if (text[end] == ':') begin = end + 1;
  const Text name = text.substr(begin, end - begin);
  text.remove_prefix(end);
  return name;
}

// Takes the rest of a tag, and calls visit(name, value) for each attribute.
template <class Visit>
void take_attributes(Text& text, Visit&& visit) {
  Text name;
  while (!text.empty() && text[0] != '>') {
    if (const char sign = text[0]; is_in_name(sign)) {
      name = take_name(text);
    } else {
      text.remove_prefix(1);
      if (sign == '"' || sign == '\'') visit(name, take_until(text, sign));
    }
  }
}

double number_in(Text text) {
  double number = 0;
  for (const char byte : text)
    if (is_digit(byte)) number = std::min(10 * number + (byte - '0'), 1e18);
  return number;
}

double column_in(Text place) {
  double column = 0;
  for (const char byte : place)
    if (byte >= 'A') column = std::min(26 * column + byte % 32, 1e18);
  return column;
}

// Follows the cells of both formats.
class Meter {
 public:
  explicit Meter(WorkbookSize& size) : size_(size) {}

  void tag(Text& xml) {
    const Text name = take_name(xml);
    Text place, type, count = "1";
    bool has_value = false;
    double n_bytes = 0;
    take_attributes(xml, [&](Text key, Text value) {
      if (key == "r")
        place = value;
      else if (key == "t")
        type = value;
      else if (key == "c" || key.ends_with("-repeated"))
        count = value;
      else if (key.ends_with("value") || key == "value-type" || key == "formula")
        has_value = true;
      if (key == "string-value") n_bytes = static_cast<double>(value.size());
    });
    if (name == "c") {
      column_ = place.empty() ? column_ + 1 : column_in(place);
      row_ = place.empty() ? row_ : number_in(place);
      mode_ = type == "s" ? kIndex : kCell;
    } else if (name == "v" || name == "is" || name == "p") {
      fill();
    } else if (name == "row" || name == "table-row") {
      row_repeats_ = number_in(count);
      row_ = place.empty() ? row_ + row_repeats_ : number_in(place);
      column_ = 0;
    } else if (name == "table-cell" || name == "covered-table-cell") {
      column_ += number_in(count);
      repeats_ = number_in(count) * row_repeats_;
      size_.n_text_bytes += repeats_ * n_bytes;
      if (has_value) fill();
    } else if (name == "s") {  // a run of spaces
      size_.n_text_bytes += repeats_ * number_in(count);
    } else if (name == "si") {
      size_.shared_lengths.push_back(0);
      mode_ = kShared;
    } else if (name == "table") {
      finish_sheet();
    } else if (name == "mergeCell") {
      size_.has_merged_cells = true;
    }
  }

  void text(Text text) {
    auto& shared = size_.shared_lengths;
    const auto length = static_cast<double>(text.size());
    if (mode_ == kShared)
      shared.back() += length;
    else if (mode_ == kIndex && number_in(text) < static_cast<double>(shared.size()))
      size_.n_text_bytes += shared[static_cast<std::size_t>(number_in(text))];
    else
      size_.n_text_bytes += repeats_ * length;
  }

  void finish_sheet() {
    if (sheet_.n_filled) size_.sheets.push_back(sheet_);
    sheet_ = {};
    row_ = 0;
  }

 private:
  void fill() {
    sheet_.n_rows = std::max(sheet_.n_rows, row_);
    sheet_.n_columns = std::max(sheet_.n_columns, column_);
    sheet_.n_filled += repeats_;
  }

  WorkbookSize& size_;
  SheetSize sheet_;
  double row_ = 0, column_ = 0, row_repeats_ = 1, repeats_ = 1;
  // What the text that comes next is: a cell's own, a shared one, or the index of a shared one.
  enum { kCell, kShared, kIndex } mode_ = kCell;
};

}  // namespace

void measure_sheets(std::string_view xml, WorkbookSize& size) {
  Meter meter(size);
  for (take_until(xml, '<'); !xml.empty();) {
    if (xml.starts_with("!--"))
      take_section(xml, "-->");
    else if (xml.starts_with("![CDATA["))
      meter.text(take_section(xml, "]]>"));
    else if (!xml.starts_with('/'))
      meter.tag(xml);
    take_until(xml, '>');
    if (const Text text = take_until(xml, '<'); !text.empty()) meter.text(text);
  }
  meter.finish_sheet();
}

}  // namespace medfast
