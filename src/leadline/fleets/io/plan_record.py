"""The `.record.json` file of a plan: every round of the draw, with the seed that reproduces it."""

import datetime
import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Literal

import polars as pl
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from leadline.core.errors import InputError, OutputError
from leadline.core.io.atomic import recover_inputs, stage_directory
from leadline.core.io.locks import acquire_file_lock
from leadline.core.io.temporary import create_output_directory
from leadline.fleets.analysis.inspections.record import DECISION_SCHEMA, DrawRound, PlanRecord

_LOCK_TIMEOUT_S = 60


class _StoredDecision(TypedDict):
    vessel: str
    mmsi: str | None
    imo: str | None
    name: str | None
    port: str
    date: datetime.date
    flag: str | None
    gear: str | None
    fleet_share: Annotated[float, Field(ge=0, le=1)] | None
    basis: str
    chance: Annotated[float, Field(ge=0, le=1)] | None
    inspect: bool


class _StoredRound(BaseModel):
    seed: str | None = Field(pattern=r"^-?[0-9]{1,100}$")
    remaining_count: int = Field(alias="left", ge=0, lt=2**63)
    settings: dict[str, float]
    decisions: list[_StoredDecision] = Field(min_length=1)

    def to_round(self) -> DrawRound:
        return DrawRound(self.seed, self.remaining_count, self.settings, pl.DataFrame(self.decisions, DECISION_SCHEMA))


class _StoredRecord(BaseModel):
    format_version: Literal[1]
    expected_arrivals: int | None = Field(ge=1, le=10**9)
    until: datetime.date | None
    rounds: list[_StoredRound]


@contextmanager
def lock_plan_record(path: Path) -> Iterator[None]:
    """Hold the exclusive lock on the record at `path`. The lock of a killed process is released."""
    with ExitStack() as stack:
        try:
            stack.enter_context(create_output_directory(path.parent))
            stack.enter_context(acquire_file_lock(path.with_name(f".{path.name}.lock"), _LOCK_TIMEOUT_S))
        except TimeoutError:
            raise OutputError("is locked by another run", "Retry when that run ends", file=path) from None
        except OSError as error:
            raise OutputError(f"cannot be locked ({error.strerror or error})", "Check the path", file=path) from None
        recover_inputs([path])  # the previous holder may have been killed during its commit
        yield


def read_plan_record(path: Path) -> PlanRecord:
    """Read a record, and verify it by repeating each draw."""
    remedy = "Restore it from a backup: a new draw would change earlier decisions"
    try:
        stored = _StoredRecord.model_validate_json(path.read_text("utf-8-sig"))
    except (OSError, ValueError):
        raise InputError("is not a plan record, or is damaged", remedy, file=path) from None
    record = PlanRecord(stored.expected_arrivals, stored.until, tuple(map(_StoredRound.to_round, stored.rounds)))
    for number, draw_round in enumerate(record.rounds, 1):
        if not draw_round.draw_inspections().decisions.equals(draw_round.decisions):
            raise InputError(f"was changed: the seed of round {number} selects other arrivals", remedy, file=path)
    if record.collect_decisions().select("vessel", "port", "date").is_duplicated().any():
        raise InputError("was changed: an arrival has two decisions", remedy, file=path)
    return record


def write_plan_record(record: PlanRecord, path: Path) -> None:
    """Write JSON with one line per decision."""
    rounds = []
    for draw_round in record.rounds:
        round_fields = {"seed": draw_round.seed, "left": draw_round.remaining_count, "settings": draw_round.settings}
        decisions = draw_round.decisions.write_ndjson()[:-1].replace("\n", ",\n")
        rounds.append(_format_json_object(round_fields, "decisions", decisions))
    fields = {"format_version": 1, "expected_arrivals": record.expected_arrivals, "until": record.until}
    with stage_directory(path.parent) as staging_directory:
        content = _format_json_object(fields, "rounds", ",\n".join(rounds)) + "\n"
        (staging_directory / path.name).write_text(content, encoding="utf-8")


def _format_json_object(fields: Mapping[str, object], array_key: str, serialized_items: str) -> str:
    """Serialise `fields`, followed by an array of items that are already JSON."""
    return f"{json.dumps({**fields, array_key: []}, default=str).removesuffix(']}')}\n{serialized_items}\n]}}"
