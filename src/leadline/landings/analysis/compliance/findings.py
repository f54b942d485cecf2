"""One finding per trip, from its VMS status, its permit status and its exemptions.

Statuses and evidence text are stored in review databases and compared between runs. Never reword them.
"""

import polars as pl

from leadline.core.errors import InputError
from leadline.landings.options import ComplianceRules

FINDINGS = {
    "no_vms": "No VMS",
    "vms_fault": "VMS fault",
    "no_permit": "No permit",
    "exempt": "Exempt",
    "compliant": "Compliant",
    "stayed_inside": "Stayed inside",
    "unknown": "Unknown",
}
VIOLATIONS = ("no_vms", "vms_fault", "no_permit")
MIN_JOIN_SIZE = 10  # vessels needed to distinguish a failed join from real violations; half as many if none matches

StatusRule = tuple[pl.Expr, str, str | pl.Expr]  # condition, status, evidence


def apply_first_rule(rules: list[StatusRule], column: str) -> list[pl.Expr]:
    """Return `column` and `<column>_evidence`, from the first of `rules` whose condition holds."""
    statuses = (pl.when(condition).then(pl.lit(status)) for condition, status, _ in rules)
    texts = (pl.when(condition).then(pl.lit(text) if isinstance(text, str) else text) for condition, _, text in rules)
    return [pl.coalesce(statuses).alias(column), pl.coalesce(texts).alias(f"{column}_evidence")]


def add_findings(trips: pl.DataFrame) -> pl.DataFrame:
    """Add the `finding` that each trip has if it was in federal waters."""
    vms, permit, needs_vms = pl.col("vms"), pl.col("permit"), ~pl.col("waives_vms")
    conditions = {
        "stayed_inside": vms == "inside",
        "no_vms": needs_vms & (vms == "none"),
        "vms_fault": needs_vms & vms.is_in(["silent", "fault"]),
        "no_permit": ~pl.col("waives_permit") & permit.is_in(["lapsed", "missing"]),
        "exempt": pl.col("exemption").is_not_null(),
        "unknown": (vms == "unknown") | (permit == "unknown"),
    }
    findings = (pl.when(condition).then(pl.lit(name)) for name, condition in conditions.items())
    return trips.with_columns(finding=pl.coalesce(*findings, pl.lit("compliant")))


def format_evidence() -> pl.Expr:
    exemption = pl.format("Exemption in force: {}.", "exemption")
    return pl.concat_str("vms_evidence", "permit_evidence", exemption, separator=" ", ignore_nulls=True)


def validate_joins(trips: pl.DataFrame, rules: ComplianceRules) -> list[str]:
    """Return a note on each feed's match rate, and raise if it is below `rules.min_match` overall or in a month.

    Most federal trips are lawful, so a low rate indicates a fault in the files. `trips` must have `likely_federal`.
    """
    is_federal, vms, permit = pl.col("likely_federal"), pl.col("vms"), pl.col("permit")
    joins = {
        "that name a vessel are in the vessel list or in a feed": (
            pl.col("listed").is_not_null(),
            pl.col("listed") | vms.is_in(["tracked", "inside", "fault", "silent"]) | (permit == "held"),
        ),
        "that are likely federal and within the VMS feed have pings": (
            is_federal & (vms != "unknown") & ~pl.col("waives_vms"),
            ~vms.is_in(["none", "silent"]),
        ),
        "that are likely federal and need a permit are in the permits file": (
            is_federal & permit.is_in(["held", "lapsed", "missing"]) & ~pl.col("waives_permit"),
            permit != "missing",
        ),
    }
    notes = []
    for description, (should_match, is_matched) in joins.items():
        rows = trips.filter(should_match & pl.col("vessel").is_not_null()).with_columns(matched=is_matched)
        months = rows.sort("date").group_by(pl.col("date").dt.strftime(" of %B %Y").alias("month"), maintain_order=True)
        for (period,), subset in [(("",), rows), *months]:
            match_count = int(subset["matched"].sum())
            min_size = MIN_JOIN_SIZE if match_count else MIN_JOIN_SIZE // 2
            if subset["vessel"].n_unique() >= min_size and match_count < rules.min_match * len(subset):
                examples = ", ".join(subset.filter(~pl.col("matched"))["vessel"].unique().sort().head(3))
                raise InputError(
                    f"Only {match_count:,} of the {len(subset):,} tickets{period} {description}; {examples} do not",
                    "Check that the file is complete and uses the same ids, or link the ids with --vessels. "
                    "If this match rate is correct, lower --min-match",
                )
        if len(rows):
            notes.append(f"{rows['matched'].sum():,} of the {len(rows):,} tickets {description}.")
    return notes
