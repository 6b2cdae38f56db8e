#include "medfast/sheets.hpp"

#include "binding.hpp"

namespace medfast::bindings {
namespace {

py::tuple measure(const py::iterable& members) {
  WorkbookSize size;
  for (const py::handle member : members)
    measure_sheets(std::string_view(member.cast<py::bytes>()), size);
  py::list sheets;
  for (const SheetSize& sheet : size.sheets)
    sheets.append(py::make_tuple(sheet.n_rows, sheet.n_columns, sheet.n_filled));
  return py::make_tuple(sheets, size.n_text_bytes, size.has_merged_cells);
}

const Binding binding([](py::module_& module) {
  module.def("sheets_measure", measure, "members"_a);
});

}  // namespace
}  // namespace medfast::bindings
