"""Stopping a run whose reference tables are missing, empty or truncated."""

import polars as pl

from leadline.core.errors import InputError
from leadline.review.landings.ingestion import events
from leadline.review.landings.ingestion.change_detection import InputChanges
from leadline.review.options import RunOptions

_OPTION_BY_TABLE = {"permits": "permits", "exemptions": "exemptions", "register": "vessels"}
_MAX_LOST_FRACTION = 0.25  # of a table's rows
_MIN_LOST_COUNT = 3  # fewer lost rows stop a run only if it would withdraw a flag


def validate_reference_tables(inputs: InputChanges, options: RunOptions) -> None:
    """Raise if an input of the previous run is absent, or has lost much of its rows."""
    if inputs.had_state_waters and not options.state_waters and "state_waters" not in options.allow_removal:
        raise _build_error("state_waters", "was given to the previous run, and not to this one", options)
    for name, previous in inputs.stored_tables.items():
        if (option := _OPTION_BY_TABLE[name]) in options.allow_removal:
            continue
        if not getattr(options, option):
            raise _build_error(option, "was given to the previous run, and not to this one", options)
        row_count = len(inputs.checker.reference_tables.get(name, ()))
        lost_count = previous.n_unique() - row_count
        if not row_count or (lost_count >= _MIN_LOST_COUNT and lost_count > _MAX_LOST_FRACTION * previous.n_unique()):
            raise _build_error(
                option, f"has {row_count:,} rows, and had {len(previous):,} in the previous run", options
            )


def validate_withdrawals(inputs: InputChanges, changes: pl.DataFrame, options: RunOptions) -> None:
    """Raise if rows that a table has lost could be why `changes` withdraws a flag."""
    withdrawn = changes.filter(events.IS_WITHDRAWN, ~events.IS_REVISED, "likely_federal")
    for name, previous in inputs.stored_tables.items() if len(withdrawn) else ():
        if (option := _OPTION_BY_TABLE[name]) in options.allow_removal or name == "exemptions":
            continue  # a lost exemption can only raise a flag
        key, tables = "vessel" if name == "register" else "id", (previous, inputs.checker.reference_tables[name])
        before, after = (table.unique().group_by(key).len() for table in tables)
        lost_ids = before.join(after, key, "left").filter(pl.col("len") > pl.col("len_right").fill_null(0))[key]
        spans = inputs.expand_aliases(lost_ids.to_frame("vessel_key"))
        is_unknown = (pl.col("finding") == "unknown") & (pl.col("finding_before") == "no_permit")
        is_affected = pl.col("vessel_key").is_in(spans["vessel_key"].implode()) | is_unknown
        # The last row of a truncated file may be incomplete, and so have changed rather than gone.
        affected = withdrawn.filter(is_affected | (after["len"].sum() < before["len"].sum()))
        current = tables[1][previous.columns]
        if len(affected) and len(lost := previous.join(current, previous.columns, "anti", nulls_equal=True)):
            problem = (
                f"lacks rows that it had in the previous run, such as one of vessel {lost[key][-1]}, and this run "
                f"would withdraw {len(affected):,} flags, such as that of ticket {affected['number'][0]}"
            )
            raise _build_error(option, problem, options)


def _build_error(option: str, problem: str, options: RunOptions) -> InputError:
    remedy = (
        f"Nothing was changed. Give it in full or, if the removal is intended, run once with --allow-removal {option}"
    )
    return InputError(f"--{option.replace('_', '-')} {problem}", remedy, file=getattr(options, option))
