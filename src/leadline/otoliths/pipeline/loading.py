"""Loading a command's inputs and metadata into a `ScanSet`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from leadline.core.errors import InputError
from leadline.core.formatting import format_first_values
from leadline.core.tables import Schema, TableSource
from leadline.core.typing import Floats
from leadline.otoliths.domain import scan_names
from leadline.otoliths.domain.dataset import METADATA_SCHEMA, ScanSet, SourceTable, format_exclusion_notes
from leadline.otoliths.domain.scan_names import IS_FISH
from leadline.otoliths.domain.schemas import build_fish_schema
from leadline.otoliths.io.fish_tables import read_fish_table
from leadline.otoliths.io.scan_files import classify_inputs, read_scans
from leadline.otoliths.options import ScanOptions
from leadline.otoliths.preprocessing.metadata_join import format_unit_notes, join_metadata, resolve_units

_MAX_SCANS_PER_BARCODE = 40  # a stability study scans two otoliths monthly for a year
_MAX_SCANS_PER_STEM = 8  # for scans with no barcode, whose names differ only in their extension


def load_scans(inputs: Sequence[TableSource], grid: Floats, covariates: Sequence[str], options: ScanOptions) -> ScanSet:
    """Read scans and tables, and join their metadata. The recognised measurements and `covariates` are kept."""
    schema = build_fish_schema(covariates, options)
    sources, excluded_files = _read_sources(inputs, schema, grid, options)
    # If any input has spectra, the inputs without spectra are metadata tables.
    spectral_sources = [source for source in sources if source.spectra is not None]
    metadata = [source for source in sources if spectral_sources and source.spectra is None]
    metadata += [read_fish_table(source, schema, grid[:0], options) for source in options.metadata]
    sources = spectral_sources or sources
    units = resolve_units(tables := [*sources, *metadata])
    template = pl.DataFrame(schema={"file": pl.String, "row": pl.Int64, **METADATA_SCHEMA})
    frame = pl.concat([template, *(_add_id_columns(source.frame) for source in sources)], how="diagonal")
    frame, join_notes, unmatched = join_metadata(frame, metadata)
    frame = _resolve_fish(frame, options).select(*template.columns, *units)
    notes = [note for table in tables for note in table.notes]
    notes += [*format_unit_notes(tables, units), *format_exclusion_notes(excluded_files), *join_notes]
    arrays = [source.spectra for source in sources if source.spectra is not None]
    spectra = np.concatenate(arrays) if arrays else np.empty((len(frame), 0), dtype=np.float32)
    exclusions = pl.concat([excluded_files, unmatched])
    scans = ScanSet(frame, spectra, grid[: spectra.shape[1]], units, tuple(notes), exclusions)
    if len(scans.wavenumbers):
        has_variance = np.fmax.reduce(spectra, axis=1) > np.fmin.reduce(spectra, axis=1)
        scans = scans.exclude_rows(~has_variance, "the spectrum is empty or flat")
    for name in filter(frame.__contains__, ("age", "length")):  # two values for one fish indicate mislabelled scans
        values = pl.col(name).filter(IS_FISH)
        has_conflict = IS_FISH & (values.max() > 1.001 * values.min()).over("fish")
        scans = scans.exclude_rows(has_conflict, f"scans with one name or barcode differ in {name}")
    return scans


def _read_sources(
    inputs: Sequence[TableSource], schema: Schema, grid: Floats, options: ScanOptions
) -> tuple[list[SourceTable], pl.DataFrame]:
    """Return the contents of `inputs` and `options.references`, and a table of the excluded files."""
    references = classify_inputs(options.references, options.metadata)
    samples = classify_inputs(inputs, [*options.metadata, *options.references, *references[0]])
    sources, excluded_files = [], []
    reference_type = {"scan_type": pl.lit(scan_names.REFERENCE_TYPES[0])}
    for (paths, tables), overrides in ((samples, {}), (references, reference_type)):
        contents = [read_fish_table(table, schema, grid, options) for table in tables]
        scans, excluded = read_scans(paths, grid)
        excluded_files.append(excluded)
        for source in (scans, *contents):
            if len(source.frame):
                sources.append(replace(source, frame=source.frame.with_columns(**overrides)))
    exclusions = pl.concat(excluded_files)
    if not sources:
        problem = " ".join(["There is no scan or table to read.", *format_exclusion_notes(exclusions)])
        raise InputError(problem, "Give OPUS files, a directory of them, or a table of spectra")
    return sources, exclusions


def _add_id_columns(frame: pl.DataFrame) -> pl.DataFrame:
    """Give every row an `id`, and add its stem, its origin and the fields that it encodes."""
    if is_table := "row" in frame:
        location = pl.format("{} row {}", pl.col("file").str.replace(r"^.*[\\/]", ""), "row")
        frame = frame.with_columns(id=pl.coalesce(*(name for name in ("id", "fish") if name in frame), location))
    parsed = scan_names.parse_scan_names(frame["id"])
    # A table's ids 17.1 and 17.2 may be two fish. They are treated as file names only if other ids end in .0.
    are_file_names = not is_table or frame["id"].str.contains(r"[^\d.].*\.0+1?$").any()
    scan_type = pl.col("scan_type").str.to_uppercase() if "scan_type" in frame else pl.lit(None, pl.String)
    stem = pl.col("id").str.replace(scan_names.EXTENSION_PATTERN, "")
    return frame.with_columns(
        # OPUS runs on Windows, where names are case-insensitive: a.0 and A.1 have the same stem.
        id_stem=stem.first().over(stem.str.to_uppercase()) if are_file_names else "id",
        origin=pl.col("file") if is_table else pl.col("file").str.replace(r"[^\\/]*$", ""),
        scan_type=pl.coalesce(scan_type, parsed["scan_type"]),
        **{f"named_{name}": parsed[name] for name in ("fish", "species", "year")},
    )


def _resolve_fish(frame: pl.DataFrame, options: ScanOptions) -> pl.DataFrame:
    """Resolve each scan's fish, year and species from the joined metadata and the file name."""
    _validate_repeat_scans(frame.filter(IS_FISH, pl.col("fish").is_null(), pl.col("named_fish").is_null()))
    frame = frame.with_columns(
        fish=pl.coalesce("fish", "named_fish", "id_stem"),
        year=pl.coalesce("year", "named_year"),
        species=pl.lit(options.species) if options.species else pl.coalesce("named_species", "species"),
        scan_type=pl.col("scan_type").str.to_uppercase(),
    )
    species_names = {text: scan_names.normalise_species(text) for text in frame["species"].drop_nulls().unique()}
    is_reused = IS_FISH & (pl.col("year").drop_nulls().n_unique().over("fish") > 1) & pl.col("year").is_not_null()
    unique_fish = pl.when(is_reused).then(pl.format("{}-{}", "fish", "year")).otherwise("fish")
    frame = frame.with_columns(pl.col("species").replace(species_names), fish=unique_fish)
    scan_counts = frame.filter(IS_FISH)["fish"].value_counts()
    for barcode, count in scan_counts.filter(pl.col("count") > _MAX_SCANS_PER_BARCODE).rows():
        remedy = 'Give each fish a unique barcode, or name another column with --columns.fish "YOUR HEADER"'
        raise InputError(f"{count:,} scans have the barcode {barcode!r}: too many for one fish", remedy)
    return frame


def _validate_repeat_scans(frame: pl.DataFrame) -> None:
    """Scans with no barcode and the same stem are one fish. Raise `InputError` if the match may be accidental."""
    stems = frame.group_by("id_stem", "year", maintain_order=True).agg(pl.col("origin").unique().sort(), pl.len())
    remedy = "Give each fish a unique name, or a barcode in a column called fish"
    for stem, _, origins, _ in stems.filter(pl.col("origin").list.len() > 1).head(1).rows():
        raise InputError(f"{stem!r} occurs in {format_first_values(origins)}, and may be one fish or several", remedy)
    for stem, _, origins, count in stems.filter(pl.col("len") > _MAX_SCANS_PER_STEM).head(1).rows():
        raise InputError(f"{count:,} scans are called {stem!r}: too many for one fish", remedy, file=origins[0])
