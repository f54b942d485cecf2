"""Counts of excluded AIS positions by MMSI and reason. The reasons are values of `set_aside.csv`: do not reword."""

import polars as pl

NO_MMSI = "no MMSI"
NOT_A_SHIP = "base station or other non-ship"
NO_TIME = "unknown time"
NO_POSITION = "unknown position"
REPEAT = "repeat"
JUMP = "impossible jump"
SECOND_SHIP = "second ship on the MMSI"
MANY_SHIPS = "many ships on the MMSI"
REASONS = (NO_MMSI, NOT_A_SHIP, NO_TIME, NO_POSITION, REPEAT, JUMP, SECOND_SHIP, MANY_SHIPS)

_TIME_TYPES = dict.fromkeys(("first", "last"), pl.Datetime("us"))
_SCHEMA = pl.Schema({"mmsi": pl.Int64(), "reason": pl.String(), "positions": pl.Int64()} | _TIME_TYPES)
_MAX_PENDING_FRAME_COUNT = 50


def count_exclusions(positions: pl.DataFrame) -> pl.DataFrame:
    """Aggregate rows of `mmsi`, `time` and `reason` to a count and a time range per MMSI and reason."""
    groups = positions.group_by("mmsi", "reason")
    return groups.agg(positions=pl.len(), first=pl.min("time"), last=pl.max("time")).cast(_SCHEMA)


def sum_exclusions_by_reason(exclusions: pl.DataFrame) -> dict[str, int]:
    """Return the number of excluded positions for each reason that occurs, in the order of `REASONS`."""
    totals = dict(exclusions.group_by("reason").agg(pl.sum("positions")).rows())
    return {reason: totals[reason] for reason in REASONS if reason in totals}


class ExclusionCounter:
    """A running total of exclusions. Its memory grows with the number of MMSIs, not with the number of files."""

    def __init__(self) -> None:
        self._frames = [pl.DataFrame(schema=_SCHEMA)]

    def add_counts(self, counts: pl.DataFrame) -> None:
        self._frames.append(counts)
        if len(self._frames) > _MAX_PENDING_FRAME_COUNT:
            self._frames = [self.to_frame()]

    def to_frame(self) -> pl.DataFrame:
        groups = pl.concat(self._frames).group_by("mmsi", "reason")
        return groups.agg(pl.sum("positions"), pl.min("first"), pl.max("last")).sort("mmsi", "reason")
