"""Imputation and one-hot encoding of vessel-years. No step uses the labels."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Self

import polars as pl
from pydantic import BaseModel, Field, model_validator

from leadline.core.frames import add_missing_columns
from leadline.core.typing import Floats
from leadline.fleets.domain.variables import CATEGORICAL_VARIABLES, POOLED
from leadline.fleets.options import MIN_FLEET_SIZE

MIN_FLAG_SHARE = 0.01  # of the rows; a rarer flag gets no column
UNKNOWN_FLAG_VALUE = 0.5  # the value of every flag column in a row with a rare flag

_FillValues = list[dict[str, str | float | None]]


class FeatureEncoder(BaseModel, frozen=True, validate_by_name=True, serialize_by_alias=True):
    """The levels of each categorical variable, and the imputation values. Aliases are the keys in `model.json`."""

    numeric_variables: Annotated[list[str], Field(alias="numbers")]
    levels: dict[str, list[str]]
    fleet_fill_values: Annotated[_FillValues, Field(alias="by_fleet")]
    gear_fill_values: Annotated[_FillValues, Field(alias="by_gear")]
    global_fill_values: Annotated[dict[str, str | float], Field(alias="overall")]
    pools_rare_flags: bool = True  # into one column, as published; otherwise they get UNKNOWN_FLAG_VALUE

    @model_validator(mode="after")
    def _validate_consistency(self) -> Self:
        types = dict.fromkeys(self.numeric_variables, float) | dict.fromkeys(self.levels.keys() & {"ais_type"}, str)
        if not (
            {"gear"} <= self.levels.keys() <= CATEGORICAL_VARIABLES.keys() - set(self.numeric_variables)
            and all(len(set(names)) == len(names) for names in (self.numeric_variables, *self.levels.values()))
            and all(levels for name, levels in self.levels.items() if name != "flag")
            and all(re.fullmatch("[0-9]{4}", year) for year in self.levels.get("year", []))
            and _are_fill_values_valid(self.fleet_fill_values, ["gear", "flag"], types)
            and _are_fill_values_valid(self.gear_fill_values, ["gear"], types)
            and _are_fill_values_valid([self.global_fill_values], [], types)
        ):
            raise ValueError("the variables, levels and fill values are inconsistent")
        return self

    @classmethod
    def fit(cls, rows: pl.DataFrame, variables: Sequence[str], *, pools_rare_flags: bool) -> Self:
        numeric_variables = [name for name in variables if name not in CATEGORICAL_VARIABLES]
        fill_values = {name: pl.col(name).cast(pl.Float64).median() for name in numeric_variables}
        if "ais_type" in variables:
            fill_values["ais_type"] = pl.col("ais_type").drop_nulls().mode().min()
        # A group's fill value needs several hulls, so that it cannot disclose the value of one vessel.
        rows = rows.with_columns(pl.col("hull").cast(pl.String).cast(pl.Categorical).to_physical())
        group_fill_values = {
            name: pl.when(pl.col("hull").filter(pl.col(name).is_not_null()).n_unique() >= MIN_FLEET_SIZE).then(value)
            for name, value in fill_values.items()
        }
        frequent_flag_rows = rows.filter(pl.len().over("flag") >= MIN_FLAG_SHARE * len(rows))
        levels = {
            name: sorted((frequent_flag_rows if name == "flag" else rows)[name].drop_nulls().unique().cast(pl.String))
            for name in dict.fromkeys(["gear", *variables])
            if name in CATEGORICAL_VARIABLES
        }
        return cls(
            numeric_variables=numeric_variables,
            levels=levels,
            fleet_fill_values=rows.group_by("gear", "flag").agg(**group_fill_values).sort("gear", "flag").to_dicts(),
            gear_fill_values=rows.group_by("gear").agg(**group_fill_values).sort("gear").to_dicts(),
            global_fill_values=rows.select(**fill_values).row(0, named=True) if fill_values else {},
            pools_rare_flags=pools_rare_flags,
        )

    def list_columns(self, variables: Collection[str]) -> list[str]:
        """List the numeric columns and the indicators, such as `gear=trawlers`. Only `flag` keeps its first level."""
        indicators = [
            f"{name}={level}"
            for name, levels in self.levels.items()
            for level in ([*levels, *[POOLED] * self.pools_rare_flags] if name == "flag" else levels[1:])
        ]
        return [column for column in (*self.numeric_variables, *indicators) if self.get_variable(column) in variables]

    def get_variable(self, column: str) -> str:
        return column if column in self.numeric_variables else column.partition("=")[0]

    def find_flag_indices(self, columns: Sequence[str]) -> list[int]:
        """Return the indices of the columns that can contain `UNKNOWN_FLAG_VALUE`."""
        return [i for i, name in enumerate(columns) if self.get_variable(name) == "flag" and not self.pools_rare_flags]

    def transform(self, rows: pl.DataFrame, columns: Sequence[str]) -> Floats:
        """Return the feature matrix. An unseen year maps to the nearest training year, and an unseen flag is rare."""
        rows = self._impute_missing(rows)
        if "year" in self.levels:
            trained_years = [int(year) for year in self.levels["year"]]
            nearest = {year: min(trained_years, key=lambda other: abs(other - year)) for year in rows["year"].unique()}
            rows = rows.with_columns(pl.col("year").replace_strict(nearest).cast(pl.String))
        is_frequent = pl.col("flag").is_in(self.levels.get("flag", []))
        rows = rows.with_columns(flag=pl.when(is_frequent).then("flag").otherwise(pl.lit(POOLED)))

        def encode_column(column: str) -> pl.Expr:
            name, _, level = column.partition("=")
            return pl.nth(rows.columns.index(column)) if column in self.numeric_variables else pl.col(name) == level

        features = rows.select(encode_column(name).cast(pl.Float32).alias(str(i)) for i, name in enumerate(columns))
        if_rare = pl.when(pl.lit(rows["flag"] == POOLED)).then(UNKNOWN_FLAG_VALUE)
        flag_columns = (if_rare.otherwise(str(i)).alias(str(i)) for i in self.find_flag_indices(columns))
        return features.with_columns(flag_columns).to_numpy(order="c")

    def _impute_missing(self, rows: pl.DataFrame) -> pl.DataFrame:
        dtypes = {name: pl.Float64 if name in self.numeric_variables else pl.String for name in self.global_fill_values}
        rows = add_missing_columns(rows, **dtypes).select("year", "gear", "flag", *dtypes).cast(pl.Schema(dtypes))
        for keys, records in ((["gear", "flag"], self.fleet_fill_values), (["gear"], self.gear_fill_values)):
            table = pl.DataFrame(records, schema=dict.fromkeys(keys, pl.String) | dtypes)
            fill_values = rows.select(keys).join(table, on=keys, how="left", maintain_order="left")
            rows = rows.with_columns(rows[name].fill_null(fill_values[name]) for name in dtypes)
        return rows.with_columns(rows[name].fill_null(value) for name, value in self.global_fill_values.items())


def _are_fill_values_valid(rows: Sequence[Mapping[str, object]], keys: list[str], types: Mapping[str, type]) -> bool:
    """Return whether `rows` are unique on `keys`, and have finite values of the expected `types`."""

    def has_type(value: object, expected_type: type) -> bool:
        return isinstance(value, expected_type) and not (isinstance(value, float) and not math.isfinite(value))

    return all(
        row.keys() == {*keys, *types}
        and all(has_type(row[key], str) for key in keys)
        and all(row[name] is None or has_type(row[name], expected_type) for name, expected_type in types.items())
        for row in rows
    ) and len({tuple(row[key] for key in keys) for row in rows}) == len(rows)
