"""The function behind `landings score`."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Literal

import polars as pl

from leadline.core.api import define_api_function
from leadline.core.errors import SettingError
from leadline.core.io.output_validation import PathLike, TableSources, to_source_list, validate_output_table_path
from leadline.core.options import DateOrder, parse_options
from leadline.core.progress import Progress, track_task
from leadline.core.tables import TableSource, write_table
from leadline.landings.domain.summaries import FindingsSummary, ScoreSummary
from leadline.landings.io.model_store import read_model
from leadline.landings.io.vms import prefetch_pings
from leadline.landings.model.explanation import explain_flags
from leadline.landings.model.prediction import Classification, classify_tickets
from leadline.landings.model.trained_model import TrainedModel
from leadline.landings.options import ScoreOptions
from leadline.landings.pipeline.compatibility import validate_model_compatibility
from leadline.landings.pipeline.loading import LoadedTickets, drop_excluded_tickets, read_tickets_with_recipe
from leadline.landings.preprocessing.ticket_aggregation import select_carried_columns
from leadline.landings.results import Scored, Trained


@define_api_function(ScoreOptions)
def score(
    model: TrainedModel | Trained | PathLike,
    inputs: TableSources,
    *,
    out: PathLike | None = None,
    false_flag_rate: float | None = None,
    min_probability: float = 0.5,
    max_difference: float = 0.015,
    port_weights: Mapping[str, float] | None = None,
    learned_port_weights: bool = True,
    permits: TableSource | None = None,
    vms: TableSources = (),
    vessels: TableSource | None = None,
    exemptions: TableSource | None = None,
    state_waters: PathLike | Sequence[PathLike] = (),
    time_zone: str = "America/Los_Angeles",
    trip_days: int = 7,
    ping_minutes: float = 15.0,
    ping_minutes_from: date | str = date(2020, 9, 9),
    earlier_ping_minutes: float = 60.0,
    slow_factor: float = 1.5,
    max_silence_hours: float = 4.0,
    usual_days: int = 180,
    permit_rule: Literal["limited-entry", "all", "none"] = "limited-entry",
    permit_kinds: str | Sequence[str] = (),
    lapsed_days: int = 365,
    min_match: float = 0.5,
    set_aside: PathLike | None = None,
    repeated_tickets: Literal["replace", "merge"] | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    decimal: Literal["point", "comma"] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> Scored:
    """Compute each ticket's probabilities of federal waters, its two flags, and a reason or a note.

    With `permits` or `vms`, each likely-federal ticket also gets a finding and its evidence.

    Parameters
    ----------
    model
        A model directory, a `Model`, or the result of `train`.
    inputs
        Ticket lines or prepared tables, as paths, data frames or results of `prepare`.
    out
        Path of the output table. If None, it is not written.

    Returns
    -------
    Scored
        `table` has one row per ticket of the model's fishery.

    Raises
    ------
    InputError
        If a table is invalid, or a feed matches less than `min_match` of the tickets.
    ModelError
        If the model is damaged, or is incompatible with the tickets.
    SettingError
        If an option is invalid, or conflicts with another.
    OutputError
        If an output cannot be written, or would replace an input.
    """
    options, sources = parse_options(ScoreOptions, locals()), to_source_list(inputs)
    output_path = validate_output_table_path(out, sources, options)
    if not (options.permits or options.vms) and (options.vessels or options.exemptions):
        raise SettingError("--vessels and --exemptions need --permits or --vms", "Give one, or both")

    # Read and validate. The tickets come first, so that an incompatible model fails before a long VMS read ends.
    with prefetch_pings(options.vms, options) as ping_files:
        model = model.model if isinstance(model, Trained) else model
        model = model if isinstance(model, TrainedModel) else read_model(model)
        profile, min_kg = model.metadata.profile, model.metadata.min_species_kg
        unfiltered = read_tickets_with_recipe(sources, profile.recipe, options)
        loaded = validate_model_compatibility(drop_excluded_tickets(unfiltered), profile, model.variables, min_kg)
        feeds = None
        if options.permits or options.vms:
            from leadline.landings.pipeline import compliance  # imports GIS libraries

            feeds = compliance.read_compliance_input(unfiltered.landings, ping_files, options)

    # Compute.
    with track_task("Scoring"):
        classification = classify_tickets(model, loaded.landings, options)
        frame, findings = classification.frame, FindingsSummary()
        reasons = explain_flags(model, loaded.landings, (frame["likely_federal"] | frame["paper_rule"]).to_numpy())
        frame = frame.select(pl.exclude("note"), reasons, "note")
    if feeds:
        results, findings, notes = compliance.check_compliance(feeds, loaded.landings, classification, options)
        frame, loaded = frame.hstack(results), loaded.append_notes(*notes)
    carried = select_carried_columns(loaded.landings).drop(frame.columns, strict=False)
    table = pl.DataFrame([carried["ticket"], *frame, *carried.drop("ticket")])

    # Write.
    if options.set_aside:
        write_table(loaded.set_aside, options.set_aside)
    if output_path:
        write_table(table, output_path)
    return Scored(_build_summary(loaded, classification, findings), loaded.set_aside, table)


def _build_summary(loaded: LoadedTickets, classification: Classification, findings: FindingsSummary) -> ScoreSummary:
    return {
        "simulated": loaded.landings.simulated,
        "tickets": len(loaded.landings),
        "likely_federal": int(classification.frame["likely_federal"].sum()),
        "paper_rule": int(classification.frame["paper_rule"].sum()),
        "expected_false_flags": classification.expected_false_flags,
        "false_flags_range": classification.false_flags_range,
        "not_judged": classification.frame["note"].count(),
        "thresholds": classification.thresholds.to_summary(),
        **findings,
        "notes": list(loaded.notes),
        "warnings": classification.thresholds.get_warnings(),
    }
