"""Run medfast and its peers on the same work and print the tables of ratios, in Markdown.

    python -m bench [FEATURE ...] [-k CELLS]

A feature is a file bench_<feature>.py, a library is a function test_<library> in it, and a cell is
one of that function's parameter sets. The file's docstring heads its table. Each library gets a
process of its own, because an idle thread pool slows its neighbours.
"""

import argparse
import ast
import importlib.metadata
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import medfast
from bench.data import SEED

FOLDER = Path(__file__).parent
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
PEERS = {
    "scikit-learn",
    "scikit-learn-intelex",
    "lightgbm",
    "xgboost-cpu",
    "ydf",
    "faiss-cpu",
    "scipy",
    "numpy",
    "pandas",
    "hmmlearn",
    "dynamax",
    "pyswarms",
    "pygmo",
    "glum",
    "adelie",
    "interpret-core",
    "fasterrisk",
    "scikit-survival",
    "lifelines",
    "shap",
}


def libraries(module):
    functions = (node for node in module.body if type(node) is ast.FunctionDef)
    return [node.name.removeprefix("test_") for node in functions if node.name.startswith("test_")]


def run(path, library, cells):
    """One library's results from pytest-benchmark, or None if the run failed."""
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / "results.json"
        command = [sys.executable, "-m", "pytest", "-q", f"{path}::test_{library}", "-k", cells]
        process = subprocess.run(
            [*command, f"--benchmark-json={output}", "-p", "no:cacheprovider"],
            env={name: value for name, value in os.environ.items() if name not in UNSET},
            cwd=scratch,
            capture_output=True,
            text=True,
        )
        if process.returncode not in (0, 5):  # 5: no cell was selected
            print(process.stdout, process.stderr, file=sys.stderr)
            return None
        return json.loads(output.read_text() or "{}") if output.exists() else {}


def figures(result):
    took = 1000 * result["stats"]["median"]
    text = f"{took:,.0f}" if took >= 100 else f"{took:.3g}"
    peak = result["extra_info"].get("peak_mb")
    return text if peak is None else f"{text} ({peak:,.0f} MB)"


def print_table(docstring, cells):
    """Print times, the ratio to the fastest peer, and missed targets. Returns the last."""
    title, _, notes = docstring.partition("\n")
    print(f"\n## {title.removesuffix('.')}\n")
    if notes:
        print(notes.strip(), end="\n\n")
    names = list(dict.fromkeys(name for results in cells.values() for name in results))
    print(f"| cell | {' | '.join(names)} | ratio | short of |")
    print("|---|" + "--:|" * (len(names) + 1) + "---|")
    ratios, reported, misses = [], [], []
    for cell, results in cells.items():
        if not (ours := results.get("medfast")):
            continue
        peers = {
            name: (
                result["stats"]["median"] / ours["stats"]["median"],
                result["extra_info"]["target"],
            )
            for name, result in results.items()
            if name != "medfast" and result["extra_info"]["peer"]
        }
        missed = [f"{goal}× {name}" for name, (ratio, goal) in peers.items() if ratio < goal]
        row = [figures(results[name]) if name in results else "" for name in names]
        if peers:
            ratios.append(min(ratio for ratio, _ in peers.values()))
        ratio = f"{ratios[-1]:.1f}×" if peers else ""
        print(f"| {cell} | {' | '.join(row)} | {ratio} | {', '.join(missed)} |")
        if missed:
            misses.append(cell)
        if "reported" in ours["extra_info"]:
            reported.append(f"{cell} {ours['extra_info']['reported']:g} s")
    if reported:
        print(f"\nThe paper's times, on other hardware: {', '.join(reported)}.")
    if len(ratios) > 1:
        print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.1f}×")
    sys.stdout.flush()
    return misses


def print_setting(processor, misses, failed):
    facts = medfast.info()
    installed = {package.name: package.version for package in importlib.metadata.distributions()}
    versions = ", ".join(f"{name} {installed[name]}" for name in sorted(PEERS & set(installed)))
    print(f"\n## This run\n\n- Processor: {processor}, {facts['isa']}, {facts['threads']} threads")
    print(f"- `MEDFAST_BENCH_SEED={SEED}`\n- Peers: {versions}")
    print(f"- Short of a target: {'; '.join(misses) or 'no cell'}")
    if failed:
        print(f"- Failed to run: {'; '.join(failed)}")


def main():
    paths = {path.stem.removeprefix("bench_"): path for path in sorted(FOLDER.glob("bench_*.py"))}
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__.splitlines()[0])
    parser.add_argument("features", nargs="*", metavar="FEATURE", help=", ".join(paths))
    parser.add_argument("-k", dest="cells", default="", help="a pytest expression to pick cells")
    options = parser.parse_args()
    if unknown := set(options.features) - set(paths):
        parser.error(f"no such feature: {', '.join(unknown)}")
    failed, processor, misses = [], "unknown", []
    print("# Benchmark results\n\nMedian milliseconds, by [this method](benchmarks.md).")
    for feature in options.features or paths:
        module = ast.parse(paths[feature].read_text())
        cells = defaultdict(dict)
        for library in libraries(module):
            results = run(paths[feature], library, options.cells)
            if results is None:
                failed.append(f"{feature}, {library}")
            for result in (results or {}).get("benchmarks", []):
                cells[result["param"] or feature][library] = result
                cpu = results["machine_info"]["cpu"]
                processor = f"{cpu.get('brand_raw')} (family {cpu.get('family')})"
        misses += [f"{feature}, {cell}" for cell in print_table(ast.get_docstring(module), cells)]
    print_setting(processor, misses, failed)
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
