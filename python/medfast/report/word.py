"""A report's page as a Word document.

The page is the only statement of a report's wording, so this reads its HTML, and any section that
keeps to headings, paragraphs, lists and figures needs nothing here.
"""

import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import docx
import lxml.html
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches, Mm, Pt, RGBColor
from docx.table import Table
from docx.text.paragraph import Paragraph

Element = Any  # lxml's, which has no types

TEXT_WIDTH = 6.7  # inches
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_STYLES = {"h1": "Title", "h2": "Heading 1", "h3": "Heading 2", "li": "List Bullet", "p": "Normal"}
_POINTS = {"Normal": 10, "Caption": 9, "Footer": 8, "Title": 20, "Heading 1": 14, "Heading 2": 11.5}
_W = nsdecls("w")


class Image(NamedTuple):
    """A plot as PNG, and its width in inches."""

    png: bytes
    width: float


class _Span(NamedTuple):
    text: str
    tags: frozenset[str]


def word_document(html: str, images: Sequence[Image]) -> bytes:
    """The page as a .docx file. `images` are its plots, in the order of their numbers."""
    page = lxml.html.fromstring(_NOT_IN_XML.sub(" ", html))
    for element in page.xpath("//svg | //h2/small"):
        element.drop_tree()
    writer = _Writer(images)
    writer.document.core_properties.title = page.findtext(".//title", "")[:255]
    writer.write(page.find(".//main"))
    file = io.BytesIO()
    writer.document.save(file)
    return file.getvalue()


class _Writer:
    def __init__(self, images: Sequence[Image]) -> None:
        self.images, self.document = images, docx.Document()
        self.numbers: Counter[str] = Counter()
        properties, section = self.document.core_properties, self.document.sections[0]
        properties.author = properties.comments = ""
        section.page_width, section.page_height = Mm(210), Mm(297)
        section.left_margin = section.right_margin = Inches((210 / 25.4 - TEXT_WIDTH) / 2)
        styles = self.document.styles
        for name, points in _POINTS.items():
            font = styles[name].font
            for themed in styles[name].element.xpath("w:rPr/w:rFonts"):  # it would overrule `name`
                themed.attrib.clear()
            font.name, font.size, font.color.rgb = "Arial", Pt(points), RGBColor(0, 0, 0)
        styles["Caption"].font.bold = False
        styles["Caption"].paragraph_format.space_before = Pt(10)
        styles["Caption"].paragraph_format.space_after = Pt(6)
        self.cell_style = styles.add_style("Table Text", styles["Normal"].type)
        self.cell_style.base_style, self.cell_style.font.size = styles["Normal"], Pt(8.5)
        spacing = self.cell_style.paragraph_format
        spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(1.5), Pt(1.5), 1

    def write(self, parent: Element) -> None:
        for element in parent.iterchildren("*"):
            if element.tag in _STYLES:
                self._paragraph(element, _STYLES[element.tag])
            elif "tiles" in element.classes:
                for tile in element:
                    tile[0].tail = ": "
                    self._paragraph(tile, "List Bullet")
            elif element.tag == "figcaption":
                self._caption(element)
            elif "data-plot" in element.attrib:
                self._plot(self.images[int(element.get("data-plot"))])
            elif element.tag == "table":
                self._table(element)
            elif element.tag == "pre":
                run = self.document.add_paragraph().add_run(element.text_content())
                run.font.name, run.font.size = "Consolas", Pt(8.5)
            elif element.tag == "footer":
                _fill(self.document.sections[0].footer.paragraphs[0], element)
            else:
                self.write(element)

    def _paragraph(self, element: Element, style: str) -> None:
        if element.text_content().strip():
            _fill(self.document.add_paragraph(style=style), element)

    def _caption(self, element: Element) -> None:
        kind = "Figure" if "plot" in element.getparent().classes else "Table"
        self.numbers[kind] += 1
        paragraph = self.document.add_paragraph(style="Caption")
        paragraph.add_run(f"{kind} {self.numbers[kind]}. ").bold = True
        paragraph.paragraph_format.keep_with_next = kind == "Table"
        _fill(paragraph, element)

    def _plot(self, image: Image) -> None:
        paragraph = self.document.add_paragraph()
        paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
        paragraph.paragraph_format.keep_with_next = True
        paragraph.paragraph_format.space_after = Pt(0)
        paragraph.add_run().add_picture(
            io.BytesIO(image.png), Inches(min(image.width, TEXT_WIDTH - 0.3))
        )

    def _table(self, element: Element) -> None:
        rows = element.findall(".//tr")
        n_columns = max(sum(map(_span_of, row)) for row in rows)
        table = self.document.add_table(0, n_columns)
        widths = _widths(rows, n_columns)
        _rule(table, widths)
        for source in rows:
            row, place = table.add_row(), 0
            is_head, cells = source.getparent().tag == "thead", row.cells
            marks = row._tr.get_or_add_trPr()
            marks.append(parse_xml(f"<w:cantSplit {_W}/>"))
            if is_head:
                marks.append(parse_xml(f"<w:tblHeader {_W}/>"))
            for item in source:
                cell, span = cells[place], _span_of(item)
                if span > 1:
                    cell.merge(cells[place + span - 1])
                self._cell(cell, item, is_head, is_text=place == 0 or "text" in item.classes)
                if len(rows) <= 20 and source is not rows[-1]:  # a short table stays on one page
                    cell.paragraphs[0].paragraph_format.keep_with_next = True
                place += span
        self.document.add_paragraph().paragraph_format.space_after = Pt(0)

    def _cell(self, cell: Any, item: Element, is_head: bool, is_text: bool) -> None:
        paragraph, kinds = cell.paragraphs[0], item.getparent().classes
        paragraph.style = self.cell_style
        if not is_text:
            paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
        elif "category" in kinds:
            paragraph.paragraph_format.left_indent = Pt(10)
        is_stacked = item.tag == "th" or "stacked" in item.classes
        _fill(paragraph, item, is_head or ("marked" in kinds and item.tag == "th"), is_stacked)
        if is_head:
            rule = f"<w:tcBorders {_W}>{_border('bottom')}</w:tcBorders>"
            cell._tc.get_or_add_tcPr().append(parse_xml(rule))


def _fill(paragraph: Paragraph, element: Element, bold: bool = False, stack: bool = False) -> None:
    """Write the element's text, with its white space as a browser would show it."""
    spans, after_space = list(_spans(element, frozenset())), True
    for text, tags in spans:
        text = re.sub(r"[ \t\r\n]+", " ", text)
        text = text.lstrip(" ") if after_space else text
        if not text:
            continue
        after_space = text.endswith(" ")
        if "small" in tags and stack and paragraph.runs:
            text = f"\n{text}"
        run = paragraph.add_run(text)
        run.bold = ("b" in tags or (bold and "small" not in tags)) or None
        run.italic = "em" in tags or None
        if "small" in tags and stack:
            run.font.size = Pt(7)
        if "code" in tags:
            run.font.name = "Consolas"


def _spans(element: Element, tags: frozenset[str]) -> Iterator[_Span]:
    text = element.text or ""
    # A page tells an interval from its value by size, and a paper by brackets.
    is_interval = element.tag == "small" and element.getparent().tag in ("td", "div")
    yield _Span(f"({text})" if is_interval and text[:1] not in ("", "(") else text, tags)
    for child in element.iterchildren("*"):
        yield from _spans(child, tags | {child.tag})
        yield _Span(child.tail or "", tags)


def _span_of(cell: Element) -> int:
    return int(cell.get("colspan", 1))


def _widths(rows: list[Element], n_columns: int) -> list[float]:
    """Each column's inches, in proportion to its longest line, within limits."""
    lengths = [6] * n_columns
    for row in (row for row in rows if len(row) == n_columns):
        for place, cell in enumerate(row):
            lines = list(cell.itertext())
            if row.getparent().tag == "thead":
                lines = cell.text_content().split()
            elif cell.tag == "td" and "stacked" not in cell.classes:
                lines = [cell.text_content()]
            limit = 50 if "text" in cell.classes else 24
            lengths[place] = max(lengths[place], *(min(len(line), limit) + 4 for line in lines), 0)
    return [TEXT_WIDTH * length / sum(lengths) for length in lengths]


def _rule(table: Table, widths: list[float]) -> None:
    """Fix the columns' widths, and rule the table above and below, as journals do."""
    borders = parse_xml(f"<w:tblBorders {_W}>{_border('top')}{_border('bottom')}</w:tblBorders>")
    table.autofit = False
    sides = "".join(f'<w:{side} w:w="45" w:type="dxa"/>' for side in ("left", "right"))
    (layout,) = table._tbl.xpath("w:tblPr/w:tblLayout")  # Word wants these three in order
    layout.addprevious(borders)
    layout.addnext(parse_xml(f"<w:tblCellMar {_W}>{sides}</w:tblCellMar>"))
    for column, width in zip(table.columns, widths, strict=True):
        column.width = Inches(width)


def _border(side: str) -> str:
    return f'<w:{side} w:val="single" w:sz="6" w:color="000000"/>'
