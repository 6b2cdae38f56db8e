"""A report as the files that a journal asks for: each figure by itself, and a Word document."""

import importlib.util
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from medfast.errors import InputError
from medfast.files import check_output

if TYPE_CHECKING:
    from medfast.report.page import Page

DOCUMENT = "report.docx"
_OURS = re.compile(r"report\.docx|figure-\d+-.*\.(pdf|png)", re.IGNORECASE)


def check_export(folder: str | os.PathLike[str] | None) -> None:
    """Refuse now, not after the work, an export that cannot or must not be written."""
    if folder is None:
        return
    if importlib.util.find_spec("docx") is None:
        raise InputError("--export needs python-docx: pip install python-docx")
    if not os.fspath(folder):
        raise InputError("--export needs the name of a folder")
    path = Path(folder).expanduser()
    if path.is_dir():
        if taken := sorted(filter(_OURS.fullmatch, os.listdir(path))):
            raise InputError(
                f"--export: {folder} already holds {taken[0]}, and nothing is overwritten. "
                "Name another folder."
            )
        check_output(path / DOCUMENT)
    elif os.path.lexists(path):
        raise InputError(f"--export: {folder} is not a folder")
    else:
        check_output(next(p for p in (path, *path.absolute().parents) if p.parent.exists()))


def export_page(page: "Page", folder: str | os.PathLike[str]) -> list[Path]:
    """Write all of the files or none, and return their paths."""
    from medfast.report.canvas import to_file
    from medfast.report.word import Image, word_document

    contents: dict[str, bytes] = {}
    images = []
    for number, (title, figure) in enumerate(page.figures, 1):
        # A title may hold a user's text, of which only plain words reach the file's name.
        stem = f"figure-{number:02}-" + "-".join(re.findall("[a-z0-9]+", title.lower()))[:40]
        contents |= {f"{stem}.{kind}": to_file(figure, kind) for kind in ("pdf", "png")}
        images.append(Image(contents[f"{stem}.png"], figure.get_figwidth()))
    contents[DOCUMENT] = word_document(page.html, images)

    path, written = Path(folder).expanduser(), []
    path.mkdir(parents=True, exist_ok=True)
    try:
        for name, content in contents.items():
            with (path / name).open("xb") as file:
                written.append(path / name)
                file.write(content)
    except BaseException:
        for partial in written:
            partial.unlink(missing_ok=True)
        raise
    return written
