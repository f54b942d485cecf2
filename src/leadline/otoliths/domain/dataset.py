"""In-memory scans, source tables and age reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from leadline.core.errors import InputError
from leadline.core.formatting import format_first_values
from leadline.core.provenance import is_simulated
from leadline.core.typing import Bools, Floats, Ints
from leadline.otoliths.domain.measurements import SEX_VALUES
from leadline.otoliths.domain.scan_names import IS_FISH

EXCLUSION_SCHEMA = pl.Schema({"file": pl.String, "row": pl.Int64, "id": pl.String, "reason": pl.String})
METADATA_SCHEMA = pl.Schema(
    dict.fromkeys(("id", "fish", "species", "scan_type", "instrument"), pl.String())
    | {"defect": pl.String()}  # the quality rule that the otolith fails
    | {"year": pl.Int64, "age": pl.Int64, "scan_date": pl.Date, "check_sample": pl.Boolean, "simulated": pl.Boolean}
)


def format_exclusion_notes(exclusions: pl.DataFrame) -> list[str]:
    groups = exclusions.group_by("reason", maintain_order=True).agg("id").rows()
    return [f"Set aside {len(ids):,} ({reason}): {format_first_values(ids)}." for reason, ids in groups]


@dataclass(frozen=True)
class ScanSet:
    """A row of metadata and a spectrum for each scan."""

    frame: pl.DataFrame  # `file`, `row`, the columns of METADATA_SCHEMA, and the measurements
    spectra: Floats  # NaN outside a scan's range; no columns if there are no spectra
    wavenumbers: Floats
    units: Mapping[str, str | None]  # of each measurement in `frame`; None if no header stated one
    notes: tuple[str, ...]
    exclusions: pl.DataFrame

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def simulated(self) -> bool:
        return is_simulated(self.frame)

    @property
    def simulated_column(self) -> list[pl.Expr]:
        """The marker column for tables derived from simulated scans; empty for real scans."""
        return [pl.lit(True).alias("simulated")] * self.simulated

    @property
    def is_reference(self) -> Bools:
        return self.evaluate_mask(~IS_FISH)

    @property
    def is_partial(self) -> Bools:
        return np.asarray(np.isnan(self.spectra).any(axis=1))

    def evaluate_mask(self, condition: pl.Expr) -> Bools:
        return self.frame.select(condition.fill_null(False)).to_series().to_numpy()

    def select_wavenumbers(self, columns: slice) -> Self:
        return replace(self, spectra=self.spectra[:, columns], wavenumbers=self.wavenumbers[columns])

    def filter_rows(self, mask: Bools) -> Self:
        return replace(self, frame=self.frame.filter(mask), spectra=self.spectra[mask])

    def append_notes(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def exclude_rows(self, condition: Bools | pl.Expr, reason: str | pl.Expr) -> Self:
        """Move the matching scans to `exclusions`. Raises `InputError` if no scan would remain."""
        mask = self.evaluate_mask(condition) if isinstance(condition, pl.Expr) else condition
        if not mask.any():
            return self
        reason = pl.lit(reason) if isinstance(reason, str) else reason
        excluded = self.frame.filter(mask).select("file", "row", "id", reason=reason)
        notes = format_exclusion_notes(excluded)
        if mask.all():
            raise InputError(f"No usable scan remains. {' '.join(notes[:3])}", "Check the inputs")
        return replace(self.filter_rows(~mask), exclusions=pl.concat([self.exclusions, excluded])).append_notes(*notes)

    def get_measurements(self, names: Sequence[str]) -> Floats:
        """Return a numeric column for each of `names`, with NaN for missing values."""
        values = np.full((len(self), len(names)), np.nan)
        for index, name in enumerate(names):
            if name in self.units:
                column = self.frame[name]
                numbers = column.replace_strict(SEX_VALUES, default=None) if name == "sex" else column
                values[:, index] = numbers.cast(pl.Float64).to_numpy()
        return values

    def get_fish_indices(self) -> Ints:
        """Return, for each scan, the row of its fish in `aggregate_by_fish`."""
        ranks = self.frame.select("fish").with_row_index().select(pl.col("index").min().over("fish").rank("dense"))
        return ranks.to_series().to_numpy().astype(np.int64) - 1

    def aggregate_by_fish(self) -> Self:
        """Return one row per fish, with the mean of its scans and their count in `scans`."""
        numeric_names = [name for name in self.units if name != "sex"]
        other_names = [name for name in self.frame.columns if name not in ("fish", *numeric_names)]
        frame = self.frame.group_by("fish", maintain_order=True).agg(
            *(pl.col(name).mean() for name in numeric_names),
            *(pl.col(name).drop_nulls().first() for name in other_names),
            scans=pl.len().cast(pl.Int64),
        )
        if len(frame) == len(self):
            return replace(self, frame=frame)
        sums = np.zeros((len(frame), self.spectra.shape[1]))
        np.add.at(sums, self.get_fish_indices(), self.spectra)
        return replace(self, frame=frame, spectra=(sums / frame["scans"].to_numpy()[:, None]).astype(np.float32))


@dataclass(frozen=True)
class SourceTable:
    """The rows of one source, with canonical column names and units."""

    name: str
    frame: pl.DataFrame
    spectra: Floats | None
    units: dict[str, str | None]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class AgeReads:
    names: list[str]
    ages: Floats  # (fish, read); NaN where unread. Every fish has at least two reads
    readers: pl.DataFrame  # one column per read, or no columns
    simulated: bool
    notes: tuple[str, ...]
    exclusions: pl.DataFrame
