"""Bulk transfer between database tables and polars frames, without creating model instances."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
from django.db import connection, models
from django.db.models import QuerySet
from django.db.models.functions import Cast

_DTYPE_BY_FIELD_TYPE: dict[str, type[pl.DataType]] = {
    "BooleanField": pl.Boolean,
    "DateField": pl.Date,
    "FloatField": pl.Float64,
    "TextField": pl.String,
    "CharField": pl.String,
    "BinaryField": pl.Binary,
}
# These types are cast in SQL and converted by polars, which avoids the driver's per-value converters.
_SQL_CASTS: dict[type[pl.DataType], tuple[type[pl.DataType], "models.Field[Any, Any]"]] = {
    pl.Date: (pl.String, models.TextField()),
    pl.Boolean: (pl.Int8, models.IntegerField()),
}
_OPERATOR_BY_LOOKUP = {"": "=", "gte": ">=", "lte": "<="}
_ROWS_PER_BATCH = 5000
_MAX_PARAMETER_COUNT = 900  # below the limit of every SQLite version


def get_schema(model: type[models.Model]) -> dict[str, type[pl.DataType]]:
    """Return the polars type of each column. Keys and counts are Int64."""
    fields = model._meta.fields
    return {field.attname: _DTYPE_BY_FIELD_TYPE.get(field.get_internal_type(), pl.Int64) for field in fields}


def read_frame(queryset: QuerySet[Any], columns: Sequence[str], keys: pl.DataFrame | None = None) -> pl.DataFrame:
    """Read `columns` of `queryset`.

    With `keys`, `queryset` must be unfiltered, and a row is returned once for each row of `keys` that it matches.
    The columns of `keys` are named like Django lookups: `id`, `date__gte`, `date__lte`.
    """
    dtypes = get_schema(queryset.model)
    casts = {name: _SQL_CASTS[dtypes[name]] for name in columns if dtypes[name] in _SQL_CASTS}
    schema = {name: casts[name][0] if name in casts else dtypes[name] for name in columns}
    selected = (Cast(name, casts[name][1]) if name in casts else name for name in columns)
    sql, parameters = queryset.values_list(*selected).query.sql_with_params()
    batches = [pl.DataFrame(schema=schema)]
    with connection.cursor() as cursor:
        for statement in [(sql, parameters)] if keys is None else _build_key_joins(sql, keys):
            cursor.execute(*statement)
            while rows := cursor.fetchmany(_ROWS_PER_BATCH):
                batches.append(pl.DataFrame(rows, schema=schema, orient="row"))
    dates = (pl.col(name).str.to_date("%F") for name in casts if dtypes[name] == pl.Date)
    return pl.concat(batches, rechunk=True).with_columns(dates).cast({name: dtypes[name] for name in casts})


def insert_frame(model: type[models.Model], frame: pl.DataFrame, upsert_on: Sequence[str] = ()) -> None:
    """Insert the rows of `frame`, overwriting any stored row with the same values in the `upsert_on` columns."""
    names = [_quote_name(name) for name in frame.columns]
    sql = f"INSERT INTO {model._meta.db_table} ({', '.join(names)}) VALUES ({', '.join(['%s'] * len(names))})"
    if upsert_on:
        assignments = ", ".join(f"{name} = excluded.{name}" for name in names)
        sql += f" ON CONFLICT ({', '.join(map(_quote_name, upsert_on))}) DO UPDATE SET {assignments}"
    _execute_many(sql, frame)


def update_from_frame(model: type[models.Model], frame: pl.DataFrame) -> None:
    """Set the columns of `frame` in the stored row with each `id`."""
    assignments = ", ".join(f"{_quote_name(name)} = %s" for name in frame.columns if name != "id")
    sql = f"UPDATE {model._meta.db_table} SET {assignments} WHERE id = %s"
    _execute_many(sql, frame.select(pl.exclude("id"), "id"))


def remove_nul_characters(frame: pl.DataFrame) -> pl.DataFrame:
    """Remove NUL characters, which occur in fixed-width exports and which PostgreSQL rejects in text."""
    return frame.with_columns(pl.col(pl.String).str.replace_all("\0", "", literal=True))


def _build_key_joins(select_sql: str, keys: pl.DataFrame) -> Iterator[tuple[str, list[Any]]]:
    """Yield statements and parameters. CROSS JOIN makes SQLite loop over `keys` and use the table's index."""
    select_clause, _, table = select_sql.rpartition(" FROM ")
    condition = " AND ".join(
        f"{table}.{_quote_name(field)} {_OPERATOR_BY_LOOKUP[lookup]} requested.column{position}"
        for position, (field, _, lookup) in enumerate((name.partition("__") for name in keys.columns), 1)
    )
    placeholders = f"({', '.join(['%s'] * keys.width)})"
    for batch in remove_nul_characters(keys).drop_nulls().iter_slices(_MAX_PARAMETER_COUNT // keys.width):
        values_clause = f"(VALUES {', '.join([placeholders] * len(batch))}) AS requested"
        parameters = [value for row in batch.rows() for value in row]
        yield f"{select_clause} FROM {values_clause} CROSS JOIN {table} WHERE {condition}", parameters


def _quote_name(name: str) -> str:
    return connection.ops.quote_name(name)


def _execute_many(sql: str, frame: pl.DataFrame) -> None:
    frame = remove_nul_characters(frame).with_columns(pl.col(pl.Date).cast(pl.String))
    with connection.cursor() as cursor:
        for batch in frame.iter_slices(_ROWS_PER_BATCH):
            cursor.executemany(sql, batch.rows())
