"""Time every command, function and page; or run the accuracy studies and other benchmarks by name."""

import argparse
import importlib
import os
import platform
import tempfile
from pathlib import Path

from benchmarks import speed
from benchmarks.job import SIZES


def import_modules(suffix):
    paths = sorted(Path(__file__).parent.glob(f"*_{suffix}.py"))
    return {path.stem.rpartition("_")[0]: importlib.import_module(f"benchmarks.{path.stem}") for path in paths}


def main():
    parts = {name: module.generate_jobs for name, module in import_modules("jobs").items()}
    studies = {
        name: study
        for suffix in ("accuracy", "studies")
        for module in import_modules(suffix).values()
        for name, study in module.STUDIES.items()
    }
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"parts: {' '.join(parts)}; studies: {' '.join(studies)}")
    parser.add_argument("--size", action="append", choices=SIZES, help="only this size")
    parser.add_argument("--only", action="append", metavar="WORD", help="only this command, such as score")
    parser.add_argument("--out", type=Path, help="write the table here, each command's sizes together")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - {*parts, *studies}:
        parser.error(f"unknown: {' '.join(unknown)}; see --help")

    print(f"{os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}")
    tables = []
    for name in arguments.names or parts:
        if name in studies:
            print(f"\n{name}: {studies[name].__doc__}", flush=True)
            with tempfile.TemporaryDirectory() as directory:
                studies[name](Path(directory))
            continue
        print("", name, speed.format_row(speed.HEADER), sep="\n", flush=True)
        rows = speed.measure_jobs(parts[name], arguments.size or SIZES, arguments.only)
        tables.append(f"### {name}\n\n{speed.format_tables(rows)}\n")
        if arguments.out:
            arguments.out.write_text("\n".join(tables), encoding="utf-8")


if __name__ == "__main__":
    main()
