import ast
from pathlib import Path

import medfast

# A part may import only from the layers after its own.
LAYERS = [
    {"__main__"},
    {"cli"},
    {"papers", "deployment"},
    {"study"},
    {"report"},
    {"evaluation"},
    {"tables", "selection"},
    {"models"},
    {"data"},
    {"files", "runtime", "options"},
    {"errors", "_core", "__init__"},
    {"openmp"},
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for package, *rest in ((prefix + name.name).split(".") for name in node.names):
                if package == "medfast" and rest and rest[0] in DEPTH:
                    yield rest[0]


def test_imports_run_one_way():
    root = Path(medfast.__file__).parent
    backwards = [
        f"{path.relative_to(root)} imports {other}"
        for path in root.rglob("*.py")
        for part in [path.relative_to(root).parts[0].removesuffix(".py")]
        for other in imported_parts(path)
        if other != part and DEPTH[other] <= DEPTH[part]
    ]
    assert backwards == []


def test_every_public_name_loads():
    assert all(callable(getattr(medfast, name)) for name in medfast.__all__)
