"""The input of a run: new and changed files, data frames, and the rows of a SQL query."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from leadline.core.errors import InputError, SettingError
from leadline.core.options import InMemoryTable, TableOption
from leadline.core.tables.discovery import list_inbox_tables
from leadline.landings.services import parse_name_order
from leadline.review.landings.ingestion.import_log import ImportLog
from leadline.review.landings.models.tickets import Import, ImportStatus
from leadline.review.options import RunOptions

_ROWS_PER_BATCH = 50_000


class PendingImport(NamedTuple):
    source: TableOption
    record: Import
    replaced: Import | None = None  # the earlier reading of the same file


class _File(NamedTuple):
    position: int
    relative_path: str
    path: str  # absolute


class Inbox:
    """The sources that this run must read: the new and changed files, and any data frames.

    Attributes
    ----------
    baseline_files
        The ticket imports in the baseline that have no content, each with the current path of its file.
    """

    def __init__(self, options: RunOptions) -> None:
        self.log, self._reread = ImportLog(), options.reread
        self.notes: list[str] = []
        self.baseline_files: list[tuple[Import, Path]] = []
        self._digest_by_path: dict[str, str] = {}
        self.ticket_imports = self._plan_imports("tickets", options.tickets)
        self.ping_imports = self._plan_imports("pings", options.vms)

    def plan_table_import(self, kind: str, table: InMemoryTable, position: int) -> PendingImport:
        """Plan the import of a source that is not a file. Its record needs a `sha256` before `add_import`."""
        record = self.log.create_record(kind=kind, path=f"{table} {position + 1}", position=position)
        if table.option_name == "query":
            record.path = "query"
        record.series = next((x.series for x in self._list_history(kind) if x.path == record.path), record.series)
        return PendingImport(table, record)

    def add_import(self, item: PendingImport) -> bool:
        """Add `item` to the log, unless it is a frame that was undone or is unchanged. Returns whether it was added."""
        if not isinstance(item.source, Path):
            history = self._list_history(item.record.kind)
            undone = [record for record in history if record.status == ImportStatus.UNDONE]
            active = [x for x in history if x.series == item.record.series and x.status == ImportStatus.ACTIVE]
            if item.record.sha256 in {record.sha256 for record in (*undone, *active[-1:])}:
                return False
        self.log.add_record(item.record, item.replaced)
        return True

    def list_departed_files(self) -> list[Import]:
        """Return the latest import of each ticket file that is not among this run's files under the same path."""
        latest = {record.series: record for record in self._list_history("tickets") if record.stamp}
        return [record for record in latest.values() if record.path not in self._digest_by_path]

    def _list_history(self, kind: str) -> list[Import]:
        return [x for x in self.log.records if x.kind == kind and x.status != ImportStatus.REPLACED]

    def _plan_imports(self, kind: str, sources: Sequence[TableOption]) -> list[PendingImport]:
        history, files = [record for record in self._list_history(kind) if record.stamp], self._list_files(sources)
        latest_by_path, paths = {record.path: record for record in history}, {file.path for file in files}
        moved_by_name = {record.relative_path: record for record in history if record.path not in paths}
        record_by_digest = {record.sha256: record for record in history}
        stamps = {file.path: self._hash_file(file.path, latest_by_path.get(file.path)) for file in files}
        planned: dict[str, tuple[_File, Import | None, Import | None]] = {}  # of identical files, only the last
        for file in files:
            digest = self._digest_by_path[file.path]
            previous = latest_by_path.get(file.path) or moved_by_name.get(file.relative_path)
            known = previous if previous and previous.sha256 == digest else record_by_digest.get(digest)
            original = known or previous
            if kind == "tickets" and original and original.row_count is None:
                self.baseline_files.append((original, Path(file.path)))
            if known and known.status == ImportStatus.UNDONE:
                self.notes.append(f"{file.path}: was skipped, as import {known.id} was undone.")
            elif not known or (previous and self._is_restored(known, previous)):
                planned[digest] = file, previous, None
            elif self._reread:
                planned[digest] = file, previous, known
        pending = []
        for digest, (file, previous, replaced) in planned.items():
            record = self.log.create_record(kind=kind, stamp=stamps[file.path], sha256=digest, **file._asdict())
            record.series = previous.series if previous else record.series
            pending.append(PendingImport(Path(file.path), record, replaced))
        tables = ((index, source) for index, source in enumerate(sources) if isinstance(source, InMemoryTable))
        return [*pending, *(self.plan_table_import(kind, table, position) for position, table in tables)]

    def _is_restored(self, known: Import, previous: Import) -> bool:
        """Return whether the file of `previous` was changed to the content of `known`, as opposed to renamed."""
        if known.series != previous.series:
            return self._digest_by_path.get(known.path) == known.sha256
        versions = [x for x in self._list_history(known.kind) if x.series == known.series]
        return known is not previous and known is not [x for x in versions if x.status != ImportStatus.UNDONE][-1]

    def _list_files(self, sources: Sequence[TableOption]) -> list[_File]:
        """List the files in order. One that is named, and is also in a listed directory, has its own position."""
        roots = [(position, root) for position, root in enumerate(sources) if isinstance(root, Path)]
        files = {}
        for position, root in sorted(roots, key=lambda item: not item[1].is_dir()):
            paths, notes = list_inbox_tables([root])
            self.notes += notes
            for path in paths:
                relative_path = path.name if path == root else path.relative_to(root).as_posix()
                files[path.resolve()] = _File(position, relative_path, str(path.resolve()))
        return sorted(files.values(), key=lambda file: (file.position, parse_name_order(file.relative_path), file))

    def _hash_file(self, path: str, previous: Import | None) -> str:
        """Record the digest of the file at `path`, and return its stamp."""
        try:
            stamp = "{0.st_size} {0.st_mtime_ns}".format(Path(path).stat())
            if previous and previous.kind == "pings" and previous.stamp == stamp:  # these may be gigabytes
                self._digest_by_path[path] = previous.sha256
            else:
                with Path(path).open("rb") as stream:
                    self._digest_by_path[path] = hashlib.file_digest(stream, "sha256").hexdigest()
        except OSError as error:
            raise InputError(f"cannot be read ({error.strerror})", "Close it in other apps", file=path) from None
        return stamp


def execute_ticket_query(options: RunOptions) -> pl.DataFrame | None:
    """Return the rows of `options.query` as strings for the table reader, or None if there are none. Never commits."""
    import sqlalchemy

    source = options.source or os.environ.get("LEADLINE_SOURCE")
    if not source or not options.query:
        raise SettingError("--query needs a source database", "Set --source or LEADLINE_SOURCE")
    try:
        url = sqlalchemy.make_url(source)
    except (sqlalchemy.exc.ArgumentError, ValueError):
        remedy = "Write it as DIALECT+DRIVER://USER:PASSWORD@HOST/NAME"
        raise SettingError("--source is not a database URL", remedy) from None
    redacted_url = url.set(query={}).render_as_string(hide_password=True)
    if url.get_backend_name() == "sqlite" and not Path(url.database or "").is_file():
        raise InputError("there is no such file", "Check --source", file=redacted_url)
    try:
        with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect() as connection:
            result = connection.execution_options(no_parameters=True).exec_driver_sql(options.query)
            schema, batches = dict.fromkeys(result.keys(), pl.String), []
            if len(schema) < len(result.keys()):
                raise InputError("the query returns duplicate column names", "Rename one", file=redacted_url)
            for rows in result.partitions(_ROWS_PER_BATCH):
                columns = [[None if cell is None else str(cell) for cell in cells] for cells in zip(*rows, strict=True)]
                batches.append(pl.DataFrame(columns, schema, orient="col"))
    except ImportError as error:
        raise SettingError(f"--source needs the driver {error.name}", "Install it in Leadline's environment") from None
    except sqlalchemy.exc.SQLAlchemyError as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"the query failed ({cause})", "Check --source and --query", file=redacted_url) from None
    return pl.concat(batches) if batches else None
