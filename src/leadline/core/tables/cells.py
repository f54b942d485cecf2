"""A column under conversion, with the location data that its error messages need."""

from dataclasses import dataclass

import polars as pl

from leadline.core.errors import InputError
from leadline.core.tables.schema import Column


@dataclass(frozen=True)
class Cells:
    """The `values` of one column, with their row numbers, file name and header."""

    column: Column
    values: pl.Series
    rows: pl.Series
    file: str
    header: str

    def raise_for_invalid_values(
        self, is_invalid: pl.Series, problem: str, remedy: str = "Correct it", error_type: type[InputError] = InputError
    ) -> None:
        """Raise for the first value where `is_invalid` is true. `problem` is a predicate, such as "is not a year"."""
        if len(indices := is_invalid.arg_true()):
            value, row = self.values[indices[0]], self.rows[indices[0]]
            value = f"{value:.15g}" if isinstance(value, float) else value
            subject = "an empty cell" if value is None else repr(str(value)[:60])
            count_note = f" (one of {len(indices):,} such values)" if len(indices) > 1 else ""
            raise error_type(f"{subject} {problem}{count_note}", remedy, file=self.file, row=row, column=self.header)

    def raise_for_missing_values(self) -> None:
        if null_count := self.values.null_count():
            problem = "required value is missing" + (f" (one of {null_count:,} such rows)" if null_count > 1 else "")
            row = self.rows.filter(self.values.is_null())[0]
            raise InputError(problem, "Fill it or remove the row", file=self.file, row=row, column=self.header)
