"""Comparing the compliance rules and reference tables with those of the previous run."""

import hashlib
import io
from dataclasses import fields

import polars as pl
import shapely

from leadline.landings.options import ComplianceRules
from leadline.landings.services import ComplianceChecker
from leadline.review.bulk_sql import insert_frame, read_frame
from leadline.review.landings.models.tickets import ComplianceInput, Ticket

_SPAN_SCHEMA = pl.Schema({"vessel_key": pl.String, "start": pl.Date, "end": pl.Date})  # a null bound is unbounded
_FINGERPRINT_KEY = "setting"
_REGISTER_COLUMNS = ["vessel", "ids", "name", "length_m", "start", "end"]  # in their stored order


def serialize_rules(rules: ComplianceRules) -> dict[str, str]:
    """Return the fields of `ComplianceRules`, and none of a subclass's, such as `jobs`."""
    return {field.name: str(getattr(rules, field.name)) for field in fields(ComplianceRules)}


def load_stored_tables() -> dict[str, pl.DataFrame]:
    """Return the reference tables of the latest run. The fingerprint names them, as older rows may remain."""
    stored = dict(read_frame(ComplianceInput.objects.all(), ["name", "content"]).rows())
    names = stored.pop(_FINGERPRINT_KEY, b"").decode().rpartition("[")[2]
    return {name: pl.read_ipc(content) for name, content in stored.items() if repr(name) in names}


class InputChanges:
    """The difference between the stored `ComplianceInput` rows and the inputs of this run.

    `fingerprint` is stored, and any change to its text makes the next run recheck every ticket.
    """

    def __init__(self, checker: ComplianceChecker) -> None:
        stored = ComplianceInput.objects.filter(name=_FINGERPRINT_KEY).first()
        stored_fingerprint = bytes(stored.content).decode() if stored else ""
        self.stored_tables = load_stored_tables()
        self.had_state_waters = bool(stored) and " None [" not in stored_fingerprint
        tables = dict(checker.reference_tables)
        if "register" in tables:
            tables["register"] = tables["register"][_REGISTER_COLUMNS]
        self.checker, self._current = checker, tables
        waters_hash = checker.state_waters and hashlib.sha256(shapely.normalize(checker.state_waters).wkb).hexdigest()
        self.fingerprint = f"{serialize_rules(checker.options) | {'min_match': ''}} {waters_hash} {list(self._current)}"
        self.affects_all = stored_fingerprint != self.fingerprint
        self._previous = tables if self.affects_all else self.stored_tables
        self._changed = {name: table for name, table in self._current.items() if not table.equals(self._previous[name])}

    def __bool__(self) -> bool:
        return self.affects_all or bool(self._changed)

    def find_changed_spans(self) -> pl.DataFrame:
        """Return the vessel id of each added or removed row, with the dates on which the row can affect a finding."""
        spans = [pl.DataFrame(schema=_SPAN_SCHEMA)]
        for name, current in self._changed.items():
            versions = [self._previous[name], current]
            if name == "register":  # order matters, since a vessel's last row provides its name
                versions = [table.with_columns(position=pl.int_range(pl.len()).over("vessel")) for table in versions]
            rows = pl.concat(table.unique() for table in versions).unique(keep="none")
            rows = rows.rename({"ids": "id"}).explode("id") if name == "register" else rows
            end = pl.col("end") + pl.duration(days=self.checker.options.lapsed_days)
            spans.append(rows.select(pl.col("id").alias("vessel_key"), "start", end))
        return pl.concat(spans)

    def find_coverage_changes(self) -> pl.Series:
        """Return the days that exactly one of the previous and current permit tables covers."""
        dates = Ticket.objects.filter(date__isnull=False).order_by("date").values_list("date", flat=True)
        if "permits" not in self._changed or not (first_date := dates.first()):
            return pl.Series(dtype=pl.Date)
        days = pl.date_range(first_date, dates.last() or first_date, eager=True)
        return self.checker.find_permit_coverage_changes(self._previous["permits"], days)

    def expand_aliases(self, spans: pl.DataFrame) -> pl.DataFrame:
        """Copy each span to every id that the previous or current vessel register links to its `vessel_key`."""
        if "register" not in self._current:
            return spans
        registers = pl.concat(tables["register"]["vessel", "ids"] for tables in (self._previous, self._current))
        aliases = registers.explode("ids").rename({"ids": "vessel_key"}).unique()
        linked = spans.join(aliases, "vessel_key").drop("vessel_key").join(aliases, "vessel")
        return pl.concat([spans, linked[spans.columns]]).unique()

    def save_inputs(self) -> None:
        contents = {_FINGERPRINT_KEY: self.fingerprint.encode()}
        for name, table in (self._current if self.affects_all else self._changed).items():
            table.write_ipc(buffer := io.BytesIO(), compression="zstd")
            contents[name] = buffer.getvalue()
        rows = pl.DataFrame({"name": list(contents), "content": list(contents.values())})
        insert_frame(ComplianceInput, rows, upsert_on=["name"])
