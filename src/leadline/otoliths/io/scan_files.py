"""Discovery of the scan files and tables among a command's inputs, and batch reading of the scans."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from leadline.core.errors import InputError
from leadline.core.formatting import format_first_values
from leadline.core.progress import track_task
from leadline.core.tables import TableSource
from leadline.core.tables.compression import CODECS
from leadline.core.tables.discovery import TABLE_SUFFIXES, expand_pattern, list_files
from leadline.core.typing import Floats
from leadline.otoliths.domain.dataset import EXCLUSION_SCHEMA, SourceTable
from leadline.otoliths.io.opus import InvalidScanError, Scan, read_scan
from leadline.otoliths.preprocessing.spectra import resample_spectra

SIMULATED_INSTRUMENT = "Simulated"
MAX_SCAN_COUNT = 500_000
_SCANS_PER_CHUNK = 250  # bounds the number of spectra in memory at their original resolution
_TABLE_SUFFIXES = (*TABLE_SUFFIXES, *CODECS, ".tab")
_UNJOINED_TABLE_PROBLEM = "is a table, and is joined only if given with --metadata"
_SCAN_SCHEMA = pl.Schema(dict.fromkeys(("file", "id", "species", "instrument"), pl.String) | {"scan_date": pl.Date})


def classify_inputs(
    inputs: Sequence[TableSource], excluded: Sequence[TableSource]
) -> tuple[list[Path], list[TableSource]]:
    """Split `inputs` into candidate scan files and tables, omitting the paths in `excluded`.

    A table inside an input directory is read only if it is also an input itself.
    """
    scan_paths: dict[str, Path] = {}
    tables: list[TableSource] = []
    used_keys = {_normalise_path(source) for source in excluded if isinstance(source, Path)}
    for source in inputs:
        if not isinstance(source, str | os.PathLike):
            tables.append(source)
            continue
        for path in expand_pattern(Path(source)):
            key = _normalise_path(path)
            if path.is_dir():
                scan_paths |= {_normalise_path(file): file for file in list_files(path)}
            elif path.suffix.lower() not in _TABLE_SUFFIXES:
                scan_paths[key] = path
            elif key not in used_keys:
                used_keys.add(key)
                tables.append(path)
            if len(scan_paths) > MAX_SCAN_COUNT:
                problem = f"takes the run over the limit of {MAX_SCAN_COUNT:,} scans"
                raise InputError(problem, "Split the scans between several runs", file=path)
    return [path for key, path in scan_paths.items() if key not in used_keys], tables


def _normalise_path(path: Path) -> str:
    """Return a key that is equal for all spellings of `path`. Avoids file system calls, which are slow on a network."""
    return os.path.normcase(os.path.abspath(path))  # noqa: PTH100


def read_scans(paths: Sequence[Path], grid: Floats) -> tuple[SourceTable, pl.DataFrame]:
    """Return the valid scans among `paths`, resampled to `grid`, and a table of the excluded files."""
    rows: list[tuple[object, ...]] = []
    exclusions = []
    spectra = np.empty((len(paths), len(grid)), dtype=np.float32)
    with track_task("Reading scans", len(paths)) as advance_task:
        for start in range(0, len(paths), _SCANS_PER_CHUNK):
            scans_by_grid: dict[tuple[float, ...], dict[int, Scan]] = defaultdict(dict)
            for path in paths[start : start + _SCANS_PER_CHUNK]:
                advance_task()
                # A name from another system may not be valid Unicode.
                file, name = (text.encode(errors="replace").decode() for text in (str(path), path.name))
                try:
                    scan = read_scan(path)
                except InvalidScanError as error:
                    problem = _UNJOINED_TABLE_PROBLEM if path.suffix.lower() in _TABLE_SUFFIXES else error.problem
                    exclusions.append((file, None, name, f"the file {problem}"))
                else:
                    scans_by_grid[len(scan.wavenumbers), *scan.wavenumbers[[0, 1, -1]].tolist()][len(rows)] = scan
                    rows.append((file, name, _parse_species(scan.sample), scan.instrument, scan.day))
            for scans in scans_by_grid.values():  # scans with the same wavenumbers are interpolated in one call
                absorbance = np.array([scan.absorbance for scan in scans.values()])
                spectra[list(scans)] = resample_spectra(scans[min(scans)].wavenumbers, absorbance, grid)
    frame = pl.DataFrame(rows, _SCAN_SCHEMA, orient="row")
    frame = frame.with_columns(simulated=pl.col("instrument").str.starts_with(SIMULATED_INSTRUMENT))
    instruments = frame["instrument"].fill_null("an unnamed instrument").unique(maintain_order=True)
    notes = (f"Read {len(frame):,} OPUS scans, from {format_first_values(instruments)}.",) if rows else ()
    table = SourceTable("the scans", frame, spectra[: len(rows)], {}, notes)
    return table, pl.DataFrame(exclusions, EXCLUSION_SCHEMA, orient="row")


def _parse_species(sample_name: str) -> str | None:
    """NOAA's labs enter the sample name as NAME;SPECIES;Otolith."""
    _, *fields = sample_name.split(";")
    return fields[0] if len(fields) == 2 and fields[0] and fields[1].lower() == "otolith" else None
