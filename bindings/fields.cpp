#include "medfast/fields.hpp"

#include "binding.hpp"

namespace medfast::bindings {
namespace {

template <class T>
std::span<T> span_of(const py::buffer_info& bytes) {
  if (bytes.ndim != 1 || bytes.strides[0] != 1) throw py::value_error("expected bytes");
  return {static_cast<T*>(bytes.ptr), static_cast<std::size_t>(bytes.size) / sizeof(T)};
}

py::object split(const py::bytes& block, char separator, char quote, std::optional<char> mark,
                 std::vector<std::string> markers, const std::vector<std::uint8_t>& may_convert) {
  const FieldSyntax syntax{separator, quote, mark, std::move(markers)};
  auto found = run_native(std::nullopt, [&, text = std::string_view(block)](const Execution& how) {
    return split_fields(text, syntax, may_convert, how);
  });
  if (!found) return py::none();
  const py::capsule numbers = owner_of(std::move(found->numbers)),
                    codes = owner_of(std::move(found->codes));
  const auto n_rows = std::ssize(found->lines);
  py::list columns;
  for (const FieldColumn& column : found->columns) {
    if (column.numbers)
      columns.append(Array<double>(n_rows, column.numbers, numbers));
    else
      columns.append(py::make_tuple(Array<std::int32_t>(n_rows, column.codes, codes),
                                    to_array(column.levels.offsets),
                                    py::bytes(column.levels.text)));
  }
  return py::make_tuple(columns, to_array(found->lines), to_array(found->is_empty),
                        found->n_line_ends);
}

Array<std::int32_t> recoded(const Array<std::int32_t>& codes, const Array<std::int32_t>& places) {
  Array<std::int32_t> output(codes.size());
  const auto room = mutable_view(output);
  run_native(1, [&](const Execution&) { recode(view(codes), view(places), room); });
  return output;
}

// `allocate` gives one of Arrow's buffers, whose memory is reused and so need not be faulted in.
py::tuple spell(const Array<std::int32_t>& codes, const Array<std::int64_t>& level_offsets,
                const py::buffer& level_text, const py::function& allocate) {
  const py::buffer_info levels = level_text.request();
  const Speller speller = run_native(1, [&](const Execution&) {
    return Speller(view(codes), view(level_offsets), span_of<const char>(levels));
  });
  const py::buffer present = allocate((codes.size() + 7) / 8),
                   offsets = allocate(8 * (codes.size() + 1)), text = allocate(speller.n_bytes());
  const py::buffer_info room[] = {offsets.request(true), text.request(true), present.request(true)};
  run_native(1, [&](const Execution&) {
    speller.write(span_of<std::int64_t>(room[0]), span_of<char>(room[1]),
                  span_of<std::uint8_t>(room[2]));
  });
  return py::make_tuple(present, offsets, text, speller.n_missing());
}

const Binding binding([](py::module_& module) {
  module.def("fields_split", split, "block"_a, "separator"_a, "quote"_a, "decimal_mark"_a,
             "markers"_a, "may_convert"_a);
  module.def("fields_spell", spell, "codes"_a, "offsets"_a, "text"_a, "allocate"_a);
  module.def("fields_recode", recoded, "codes"_a, "places"_a);
});

}  // namespace
}  // namespace medfast::bindings
