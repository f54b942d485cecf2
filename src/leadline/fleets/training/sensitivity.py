"""Cross-validation runs under different labelling assumptions, feature sets and seeds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from leadline.core.errors import InputError
from leadline.core.ml.metrics import compute_proportion_interval
from leadline.core.typing import Floats
from leadline.fleets.domain.summaries import RunMetrics
from leadline.fleets.domain.variables import VESSEL_CHARACTERISTICS
from leadline.fleets.model.encoding import FeatureEncoder
from leadline.fleets.options import TrainOptions
from leadline.fleets.preprocessing.labels import is_case
from leadline.fleets.training.bagged_forest import ForestSize
from leadline.fleets.training.cross_validation import CrossValidationResult, ThresholdRule, assign_folds, cross_validate
from leadline.fleets.training.evaluation.stratified_auc import add_strata, estimate_auc
from leadline.fleets.training.feature_selection import CorrelationFilter

_MAX_YEARS_BEFORE, _SEED_COUNT = 6, 5
MAX_SENSITIVITY_ROWS = 100_000  # unlabelled rows; beyond this, the number of cases determines every standard error


@dataclass(frozen=True)
class RunConfig:
    """The assumptions of one cross-validation run."""

    years_before: int
    include_listed_years: bool
    use_characteristics: bool
    seed: int


@dataclass(frozen=True)
class TrainingData:
    """The labelled rows, and their feature matrix before feature selection."""

    rows: pl.DataFrame
    encoder: FeatureEncoder
    x: Floats
    columns: list[str]
    drop_reasons: dict[bool, dict[str, str]]  # by `use_characteristics`, then by column

    @classmethod
    def from_frame(cls, rows: pl.DataFrame, variables: Sequence[str], options: TrainOptions) -> Self:
        encoder = FeatureEncoder.fit(rows, variables, pools_rare_flags=options.method == "paper")
        drop_reasons: dict[bool, dict[str, str]] = {True: {}}
        if columns := encoder.list_columns(variables):
            x = encoder.transform(rows, columns)
            correlation_filter = CorrelationFilter.fit(x, columns, encoder.find_flag_indices(columns))
            drop_reasons[True] = correlation_filter.select_dropped(options.near_constant)
        if len(drop_reasons[True]) == len(columns):
            raise InputError("No variable varies enough for training", "Provide a table with more variables")
        if any(name in VESSEL_CHARACTERISTICS for name in columns):
            reasons = dict.fromkeys(VESSEL_CHARACTERISTICS, "a vessel characteristic")
            reasons |= correlation_filter.select_dropped(options.near_constant, VESSEL_CHARACTERISTICS)
            drop_reasons |= {False: reasons} if set(columns) - reasons.keys() else {}
        # Every run groups and sorts by these columns, which is faster for Enum than for String.
        keys = (rows[name].cast(pl.Enum(rows[name].unique().sort())) for name in ("hull", "flag", "gear"))
        rows = rows.select(*keys, "year", "is_reported", "is_listed", "years_to_report", "source_group", "tags")
        return cls(rows, encoder, x, columns, drop_reasons)

    def subsample_unlabelled(self, seed: int) -> Self:
        """Keep every reported hull, and a random sample of the others with about `MAX_SENSITIVITY_ROWS` rows."""
        is_reported, hulls = self.rows["is_reported"].to_numpy(), self.rows["hull"].to_physical().to_numpy()
        if (unlabelled_count := np.sum(~is_reported)) <= MAX_SENSITIVITY_ROWS:
            return self
        random_keys = np.random.default_rng([seed, 2]).random(int(hulls.max()) + 1)
        is_sampled = is_reported | (random_keys[hulls] < MAX_SENSITIVITY_ROWS / unlabelled_count)
        return replace(self, rows=self.rows.filter(is_sampled), x=self.x[is_sampled])

    def select_columns(self, config: RunConfig) -> list[str]:
        return [name for name in self.columns if name not in self.drop_reasons[config.use_characteristics]]

    def build_sample(self, config: RunConfig) -> tuple[pl.DataFrame, Floats]:
        """Return the rows, with `case` and `fold`, and their features. A reported hull's other years are excluded."""
        label = is_case(config.years_before, include_listed_years=config.include_listed_years)
        is_used = self.rows.select(label | ~pl.col("is_reported")).to_series()
        rows = self.rows.with_columns(case=label).filter(is_used)
        column_indices = [self.columns.index(name) for name in self.select_columns(config)]
        x = self.x.take(column_indices, axis=1).compress(is_used.to_numpy(), axis=0)
        return rows.with_columns(fold=assign_folds(rows, config.seed)), x


def list_sensitivity_runs(data: TrainingData, main_config: RunConfig) -> list[RunConfig]:
    """List runs for one to six years before the report, with and without characteristics, and for four more seeds."""
    configs, previous_case_count = [], 0
    for years_before in range(1, _MAX_YEARS_BEFORE + 1):
        cases = data.rows.filter(is_case(years_before, include_listed_years=False))
        if len(cases) > previous_case_count and cases["source_group"].n_unique() > 1:
            configs += [RunConfig(years_before, False, variant, main_config.seed) for variant in data.drop_reasons]
            previous_case_count = len(cases)
    return [*configs, *(replace(main_config, seed=main_config.seed + offset) for offset in range(1, _SEED_COUNT))]


def run_cross_validation(
    data: TrainingData, config: RunConfig, size: ForestSize, threshold: ThresholdRule, return_result: bool
) -> tuple[CrossValidationResult | None, RunMetrics]:
    """Return the scores and forests of one run, if `return_result` is true, and its metrics."""
    rows, x = data.build_sample(config)
    labels, flag_indices = rows["case"].to_numpy(), data.encoder.find_flag_indices(data.select_columns(config))
    result = cross_validate(rows, x, flag_indices, size, config.seed, threshold)
    scored = add_strata(rows.with_columns(score=result.scores))
    return result if return_result else None, RunMetrics(
        years_before=config.years_before,
        all_listed=config.include_listed_years,
        traits=config.use_characteristics,
        seed=config.seed,
        cases=int(labels.sum()),
        threshold=result.threshold,
        recall=compute_proportion_interval(int(result.is_flagged[labels].sum()), int(labels.sum())),
        share_flagged=float(result.is_flagged.mean()),
        vessels_flagged=rows["hull"].filter(result.is_flagged).n_unique() / rows["hull"].n_unique(),
        auc=estimate_auc(scored, "overall").to_interval(),
        within_fleet_auc=estimate_auc(scored, "fleet").to_interval(),
    )
