import ast
import graphlib
import re
from collections import Counter
from dataclasses import fields
from pathlib import Path

import medfast
from medfast import options

# A part may import only from the layers after its own.
LAYERS = [
    {"__main__"},
    {"cli"},
    {"papers", "deployment"},
    {"comparison"},
    {"report"},
    {"study"},
    {"pipeline"},
    {"tables"},
    {"stats", "selection"},
    {"models"},
    {"data", "cancellation"},
    {"files", "runtime", "options"},
    {"errors", "_core", "__init__"},
    {"openmp"},
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}
ROOT = Path(medfast.__file__).parent
TREES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_text("utf-8"))
    for path in ROOT.rglob("*.py")
}


def imported_modules(tree):
    """Those of medfast, whether at the top, in a function or under TYPE_CHECKING."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for name in (prefix + alias.name for alias in node.names):
                if name.startswith("medfast."):
                    inner = name.removeprefix("medfast.")
                    paths = (inner, f"{inner}.__init__", inner.rpartition(".")[0])
                    yield from [path for path in paths if path in TREES or path == "_core"][:1]


IMPORTS = {module: set(imported_modules(tree)) for module, tree in TREES.items()}


def test_imports_run_one_way():
    edges = [(module, other) for module, others in IMPORTS.items() for other in others]
    parts = [(edge, *(name.partition(".")[0] for name in edge)) for edge in edges]
    assert len(edges) > 300
    assert [edge for edge, own, other in parts if own != other and DEPTH[other] <= DEPTH[own]] == []


def test_no_cycle_inside_a_package():
    assert len(list(graphlib.TopologicalSorter(IMPORTS).static_order())) >= len(TREES)


def test_one_class_name_means_one_thing():
    nodes = (node for tree in TREES.values() for node in tree.body)
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and name[0] != "_"] == []


def test_only_public_modules_of_libraries_are_imported():
    nodes = (node for tree in TREES.values() for node in ast.walk(tree))
    paths = [
        f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".")
        for node in nodes
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    ]
    others = [path for path in paths if not path.startswith("medfast")]
    assert "sklearn.base.clone" in others
    assert [path for path in others if "._" in path or ".internals" in path] == []


def test_no_message_says_to_install_medfast_from_an_index():
    sources = [path.read_text("utf-8") for path in ROOT.rglob("*.py")]
    advice = [found for text in sources for found in re.findall(r"pip install (.*)", text)]
    assert advice
    assert [words for words in advice if "medfast" in words] == []


def test_typed_keywords_are_the_options():
    table = {field.name for field in fields(options.TableOptions)} - {"target"}
    for kind in ("Read", "Table", "Study", "Compare"):
        own = {field.name for field in fields(getattr(options, f"{kind}Options"))} - {"target"}
        expected = own if kind == "Read" else own | table
        assert set(getattr(options, f"{kind}Keywords").__annotations__) == expected


def test_every_public_name_loads():
    assert all(callable(getattr(medfast, name)) for name in medfast.__all__)
