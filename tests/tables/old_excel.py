"""A writer of the least that an xls file needs, since no maintained library writes one."""

import struct

_END, _FREE = 0xFFFFFFFE, 0xFFFFFFFF


def record(kind, layout="", *values, tail=b""):
    body = struct.pack(f"<{layout}", *values) + tail
    return struct.pack("<HH", kind, len(body)) + body


def workbook_stream(cells, extra=b""):
    """One sheet, whose `cells` map a row and a column to a number or an ASCII text."""
    texts = list(dict.fromkeys(cell for cell in cells.values() if isinstance(cell, str)))
    shared = b"".join(struct.pack("<HB", len(text), 0) + text.encode() for text in texts)
    start = record(0x809, "HH12x", 0x600, 5)
    end = record(0xFC, "II", len(texts), len(texts), tail=shared) + record(0xA)
    sheet = record(0x809, "HH12x", 0x600, 0x10) + extra
    for (row, column), cell in cells.items():
        if isinstance(cell, str):
            sheet += record(0xFD, "HHHI", row, column, 0, texts.index(cell))
        else:
            sheet += record(0x203, "HHHd", row, column, 0, cell)
    entry = record(0x85, "IHBB", len(start) + 16 + len(end), 0, 4, 0, tail=b"Data")
    return start + entry + end + sheet + record(0xA)


def compound_file(stream):
    """The sectors hold the allocation table, the directory and then `stream`, of up to 63 kB."""
    n_sectors = max(-(-len(stream) // 512), 8)
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack(
        "<16x5H10x9I", 0x3E, 3, 0xFFFE, 9, 6, 1, 1, 0, 4096, _END, 0, _END, 0, 0
    )
    table = struct.pack(f"<{n_sectors + 2}I", 0xFFFFFFFD, _END, *range(3, n_sectors + 2), _END)
    entries = [("Root Entry", 5, 1, _END, 0), ("Workbook", 2, _FREE, 2, 512 * n_sectors)]
    directory = b"".join(
        struct.pack("<64sHBx", name.encode("utf-16-le"), 2 * len(name) + 2, kind)
        + struct.pack("<3I36xIQ", _FREE, _FREE, *rest)
        for name, kind, *rest in entries
    )
    sectors = [header.ljust(512, b"\xff"), table.ljust(512, b"\xff"), directory.ljust(512, b"\0")]
    return b"".join(sectors) + stream.ljust(512 * n_sectors, b"\0")
