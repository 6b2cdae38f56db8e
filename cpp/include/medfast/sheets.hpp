// Measuring the sheets of an xlsx or ods workbook in its XML, without building them.
#pragma once

#include <string_view>
#include <vector>

namespace medfast {

// Counts are doubles, so that no repeat count can overflow them.
struct SheetSize {
  // The last row and column that hold a value, and the cells that do.
  double n_rows = 0, n_columns = 0, n_filled = 0;
};

struct WorkbookSize {
  std::vector<SheetSize> sheets;
  // The cells' text, with shared and repeated texts counted for each cell that shows them.
  double n_text_bytes = 0;
  bool has_merged_cells = false;
  std::vector<double> shared_lengths;
};

// Adds one XML member of the archive to `size`. The shared strings must come before the sheets.
void measure_sheets(std::string_view xml, WorkbookSize& size);

}  // namespace medfast
