"""The function behind `otoliths read`."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
import polars as pl

from leadline.core.api import define_api_function
from leadline.core.errors import InputError
from leadline.core.io.output_validation import PathLike, TableSources, to_source_list, validate_output_table_path
from leadline.core.options import DateOrder, parse_options
from leadline.core.progress import Progress
from leadline.core.tables import write_table
from leadline.otoliths.domain.dataset import ScanSet
from leadline.otoliths.domain.measurements import get_canonical_name
from leadline.otoliths.domain.summaries import ReadSummary
from leadline.otoliths.options import TableOptions
from leadline.otoliths.pipeline.loading import load_scans
from leadline.otoliths.preprocessing.quality import exclude_defective_scans
from leadline.otoliths.preprocessing.spectra import build_grid
from leadline.otoliths.results import Read

_OPTIONAL_COLUMNS = ("fish", "species", "year", "scan_type", "instrument", "scan_date", "simulated")


@define_api_function(TableOptions)
def read(
    inputs: TableSources,
    *,
    out: PathLike | None = None,
    keep: str | Sequence[str] = (),
    wavenumbers: Sequence[int] = (8000, 3952),
    metadata: TableSources = (),
    references: TableSources = (),
    species: str | None = None,
    max_crystallised: float = 15,
    max_missing: float = 10,
    set_aside: PathLike | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    decimal: Literal["point", "comma"] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> Read:
    """Read scans and their metadata into one table of spectra.

    Parameters
    ----------
    inputs
        OPUS files, directories of them, or tables of spectra as paths, data frames or results.
    out
        The output table. If None, it is not written.

    Returns
    -------
    Read
        `table` has one row per scan that passes the quality rules.

    Raises
    ------
    InputError
        If an input is invalid, the metadata matches no scan, or no usable scan remains.
    SettingError
        If an option is invalid.
    OutputError
        If an output cannot be written, or would replace an input.
    """
    options = parse_options(TableOptions, locals())
    output_path = validate_output_table_path(out, sources := to_source_list(inputs), options)
    extra_names = [get_canonical_name(name) for name in options.keep]
    scans = exclude_defective_scans(load_scans(sources, build_grid(options.wavenumbers), extra_names, options))
    for name in set(extra_names) - set(scans.units):
        raise InputError(f"No table has values in a column called {name!r}", "Check --keep")
    table, fish = _build_table(scans), scans.frame.filter(~scans.is_reference)
    if options.set_aside:
        write_table(scans.exclusions, options.set_aside)
    if output_path:
        write_table(table, output_path)
    summary: ReadSummary = {
        "simulated": scans.simulated,
        "scans": len(scans),
        "fish": fish["fish"].n_unique(),
        "aged": fish.drop_nulls("age")["fish"].n_unique(),
        "references": len(scans) - len(fish),
        "notes": list(scans.notes),
    }
    return Read(summary, scans.exclusions, table)


def _build_table(scans: ScanSet) -> pl.DataFrame:
    frame = scans.frame.with_columns(simulated=pl.when("simulated").then(True))
    headers = {name: f"{name}_{unit}" if unit else name for name, unit in scans.units.items()}
    measurements = (pl.col(name).alias("day_of_year" if name == "day" else header) for name, header in headers.items())
    metadata = frame.select("id", "age", *measurements, *(name for name in _OPTIONAL_COLUMNS if frame[name].count()))
    covered = np.flatnonzero(~np.isnan(scans.spectra).all(axis=0))
    spectra = (pl.Series(f"wn{scans.wavenumbers[i]:.0f}", scans.spectra[:, i], nan_to_null=True) for i in covered)
    return metadata.hstack(list(spectra))
