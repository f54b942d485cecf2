"""Each fish's age, interval and review flags. No fish's age depends on the rest of the batch."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from leadline.core.typing import Bools, Floats
from leadline.otoliths.domain.dataset import ScanSet
from leadline.otoliths.model.compatibility import build_ignore_mask, validate_scales
from leadline.otoliths.model.trained_model import TrainedModel
from leadline.otoliths.options import PredictOptions

_FISH_PER_CHUNK = 5000
_WIDTH_LIMITS_YEARS = (4, 10)

# The flags under which a fish's error cannot be estimated, and their notes. The summary counts them in `doubts`.
UNKNOWN_ERROR_FLAGS = {
    "defect": pl.col("defect"),
    "unlike": pl.lit("the scan is unlike the training scans"),
    "new_instrument": pl.format("scanned on {}, which is new to the model", "instrument"),
    "drifting": pl.lit("scanned on a day when the reference otoliths had drifted"),
    "implausible": pl.format("implausible, and not used: {}", "implausible_values"),
    "no_skill": pl.lit("the model showed no skill"),
}
REVIEW_FLAGS = {**UNKNOWN_ERROR_FLAGS, "too_wide": pl.lit("the interval is too wide to use")}


def predict_ages(scans: ScanSet, model: TrainedModel, is_drifting: Bools, options: PredictOptions) -> pl.DataFrame:
    """Return a row per fish, with a boolean column `flag_<name>` for each of `REVIEW_FLAGS`."""
    # A defective scan is used, and flagged, only if its fish has no valid scan.
    is_defective = pl.col("defect").is_not_null()
    is_used = ~scans.evaluate_mask(is_defective & ~is_defective.all().over("fish"))
    scans, is_drifting = scans.filter_rows(is_used), is_drifting[is_used]
    fish, names, metadata = scans.aggregate_by_fish(), model.covariates, model.metadata
    provided = np.where(build_ignore_mask(options.ignore, model), np.nan, fish.get_measurements(names))
    is_implausible = metadata.plausible.is_implausible(provided)
    validate_scales(provided, is_implausible, fish, model)
    measurements = np.where(is_implausible, np.nan, provided)

    chunks = (slice(start, start + _FISH_PER_CHUNK) for start in range(0, len(fish), _FISH_PER_CHUNK))
    log_ages = (model.predict_log_ages(fish.spectra[rows], measurements[rows]) for rows in chunks)
    table = pl.concat(map(model.postprocessor.build_estimate_table, log_ages))
    table = model.training_hashes.restore_estimates(scans, provided, table)
    table = model.out_of_fold.add_interval_columns(table, np.isnan(measurements), options.level)

    known_instruments = metadata.instruments if metadata.wavenumbers else []
    is_new = scans.evaluate_mask(~pl.col("instrument").is_in(known_instruments)) & bool(known_instruments)
    is_novel = model.novelty.is_novel(scans.spectra) if model.novelty else False
    scan_flags = scans.frame.select("fish", "instrument", flag_new_instrument=is_new, flag_drifting=is_drifting)
    # If a fish was scanned on several instruments, one that is new to the model is reported.
    instrument = pl.col("instrument").sort_by("flag_new_instrument", descending=True, maintain_order=True).first()
    by_fish = scan_flags.with_columns(flag_unlike=is_novel).group_by("fish", maintain_order=True)
    max_width = pl.col("predicted_age").clip(*_WIDTH_LIMITS_YEARS) if options.max_width is None else options.max_width
    return (
        fish.frame.drop(fish.units)
        .hstack(table)
        .with_columns(
            *by_fish.agg(instrument, pl.col("^flag_.*$").any()),
            missing_names=_format_measurements(np.isnan(provided), names),
            implausible_values=_format_measurements(is_implausible, names, provided),
            flag_defect=is_defective & bool(metadata.wavenumbers or "otolith_weight" in names),
            flag_implausible=is_implausible.sum(axis=1) > 0,
            flag_no_skill=not metadata.skilful,
            flag_too_wide=pl.col("age_high") - pl.col("age_low") > max_width,
        )
    )


def _format_measurements(mask: Bools, names: Sequence[str], values: Floats | None = None) -> pl.Series:
    """Return, for each row, the names and optionally the values of its masked measurements, or null."""
    texts: list[str | None] = [None] * len(mask)
    for row in np.flatnonzero(mask.any(axis=1)):
        columns = np.flatnonzero(mask[row]).tolist()
        texts[row] = ", ".join(names[i] if values is None else f"{names[i]} {values[row, i]:g}" for i in columns)
    return pl.Series(texts, dtype=pl.String)


def add_review_columns(table: pl.DataFrame) -> pl.DataFrame:
    """Add `needs_reader` and `note` to a table that has `picked` and `check_sample`."""
    in_sample_note = pl.lit("a training scan with other measurements, so its age flatters the model")
    out_of_fold_note = pl.lit("a training fish: this is its out-of-fold age")
    notes = [
        *(pl.when(f"flag_{name}").then(note) for name, note in REVIEW_FLAGS.items()),
        pl.when("picked").then(pl.lit("picked for the reading budget")),
        pl.when("check_sample").then(pl.lit("in the random check sample")),
        pl.format("aged without {}", "missing_names"),
        pl.when("out_of_fold").then(out_of_fold_note).when("trained_on").then(in_sample_note),
    ]
    note = pl.concat_str(notes, separator="; ", ignore_nulls=True).replace("", None)
    return table.with_columns(needs_reader=pl.any_horizontal("picked", "^flag_.*$"), note=note)
