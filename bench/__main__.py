"""Run medfast and its peers on the same work and print the tables of ratios, in Markdown.

    python -m bench [FEATURE ...] [--quick] [-k CELLS]

A feature is a file bench_<feature>.py. Each class in it is a table, headed by its docstring, with
a row for each of its `cells` and a column for each method test_<library>. Each library gets a
process of its own, because an idle thread pool slows its neighbours.
"""

import argparse
import ast
import importlib.metadata
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

import cpuinfo

import medfast
from bench.data import SEED
from bench.markdown import Cells, Timing, misses, table

FEATURES = {
    path.stem.removeprefix("bench_"): path
    for path in sorted(Path(__file__).parent.glob("bench_*.py"))
}
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
#: A column of one of these names runs with no higher instruction set.
INSTRUCTION_SETS = ("avx2", "baseline")
PEERS = (
    "adelie dynamax faiss-cpu fasterrisk glum hmmlearn interpret-core lifelines lightgbm numpy "
    "pandas pyarrow pygmo pyswarms scikit-learn scikit-learn-intelex scikit-survival scipy shap "
    "xgboost-cpu ydf"
)


@dataclass
class Run:
    """What pytest is asked, and all that went amiss."""

    arguments: list[str]
    short: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    missing: set[str] = field(default_factory=set)

    def print_feature(self, path: Path) -> None:
        classes = [node for node in ast.parse(path.read_text()).body if type(node) is ast.ClassDef]
        tests, tables = defaultdict(list), defaultdict(lambda: defaultdict(dict))
        for owner in classes:
            for method in owner.body:
                if type(method) is ast.FunctionDef and method.name.startswith("test_"):
                    tests[method.name[5:]].append(f"{path}::{owner.name}::{method.name}")
        for library, names in tests.items():
            self._time(library, names, tables)
        for owner in classes:
            if cells := tables.get(owner.name):
                title, _, notes = (ast.get_docstring(owner) or "").partition("\n")
                print(table(title.removesuffix("."), notes.strip(), cells), flush=True)
                self.short += [f"{title.removesuffix('.')}: {cell}" for cell in misses(cells)]

    def _time(self, library: str, tests: list[str], tables: dict[str, Cells]) -> None:
        variables = {name: value for name, value in os.environ.items() if name not in UNSET}
        if library in INSTRUCTION_SETS:
            variables["MEDFAST_ISA"] = library
        with tempfile.TemporaryDirectory() as scratch:
            command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests]
            command += [*self.arguments, "--junitxml=times.xml", "-o", "junit_family=legacy"]
            process = subprocess.run(command, env=variables, cwd=scratch, capture_output=True)
            if process.returncode not in (0, 5):  # 5: no cell was selected
                sys.stderr.buffer.write(process.stdout + process.stderr)
                self.failed.append(f"{Path(tests[0].split('::')[0]).stem}, {library}")
            if not (report := Path(scratch) / "times.xml").exists():
                return
            for case in ElementTree.parse(report).iter("testcase"):
                for record in case.iter("property"):
                    cells = tables[case.attrib["classname"].rpartition(".")[2]]
                    timing = Timing(**json.loads(record.attrib["value"]))
                    cells[record.attrib["name"]][library] = timing
                reasons = (skip.attrib["message"] for skip in case.iter("skipped"))
                self.missing |= {why[6:] for why in reasons if why.startswith("needs ")}

    def print_setting(self, minutes: float) -> None:
        facts, cpu = medfast.info(), cpuinfo.get_cpu_info()
        installed = {each.name.lower(): each.version for each in importlib.metadata.distributions()}
        peers = ", ".join(
            f"{name} {installed[name]}" for name in PEERS.split() if name in installed
        )
        lines = {
            "Processor": f"{cpu.get('brand_raw')} (family {cpu.get('family')}), {facts['isa']}, "
            f"{facts['threads']} threads",
            "medfast": f"{medfast.__version__}, `MEDFAST_BENCH_SEED={SEED}`, {minutes:.0f} min",
            "Peers": peers,
            "Left out for want of": "; ".join(sorted(self.missing)),
            "Failed in some cell": "; ".join(self.failed),
            "Short of a target": "".join(f"\n  - {cell}" for cell in self.short) or "no cell",
        }
        print("\n## This run\n")
        for name, text in lines.items():
            if text:
                print(f"- {name}: {text}".replace(" \n", "\n"))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__.splitlines()[0])
    parser.add_argument("features", nargs="*", metavar="FEATURE", help=", ".join(FEATURES))
    parser.add_argument("--quick", action="store_true", help="a few cells of each feature")
    parser.add_argument("-k", dest="cells", default="", help="a pytest expression to pick cells")
    options = parser.parse_args()
    if unknown := set(options.features) - set(FEATURES):
        parser.error(f"no such feature: {', '.join(unknown)}")
    start, run = time.monotonic(), Run(["-k", options.cells, *["--quick"] * options.quick])
    print("# Benchmark results\n\nMedian milliseconds, by [this method](benchmarks.md).")
    for feature in options.features or FEATURES:
        run.print_feature(FEATURES[feature])
    if not (options.features or options.quick or options.cells):
        subprocess.run([sys.executable, "-m", "bench.many_cores"], check=True)
    run.print_setting((time.monotonic() - start) / 60)
    return int(bool(run.failed))


if __name__ == "__main__":
    sys.exit(main())
