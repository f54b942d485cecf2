"""Selection of the fish to send to a reader, and evaluation of a batch on its random check sample."""

import hashlib
import math

import numpy as np
import polars as pl

from leadline.otoliths.domain.agreement_statistics import compute_mean_interval
from leadline.otoliths.domain.summaries import CheckCounts, CompletedCheck, PendingCheck
from leadline.otoliths.model.out_of_fold import OutOfFoldEstimates
from leadline.otoliths.model.prediction import UNKNOWN_ERROR_FLAGS
from leadline.otoliths.options import PredictOptions
from leadline.otoliths.preprocessing.design_matrix import to_log_age
from leadline.otoliths.training.metrics import compute_detailed_scores

_DEFAULT_CHECK_SIZE, _MIN_READ_COUNT = 20, 10
_BIAS_TOLERANCE = 0.03  # relative to age + 2; a smaller bias fails no batch, however many fish are read
_MIN_READ_FRACTION = 0.8  # of a check sample, since some otoliths are unreadable
_MIN_CENSUS_FRACTION = 0.95  # of a batch, for its reads to be treated as a census


def add_selection_columns(table: pl.DataFrame, options: PredictOptions) -> pl.DataFrame:
    """Add `picked` and `check_sample`.

    Only unread fish are picked: first those whose error is unknown, then those with the largest expected error.
    The check sample is drawn from all new fish, picked or read or not, so that it is unbiased. It is drawn by a hash
    of each fish's id, so that it is unchanged when the command is run again with the reads.
    """
    random_keys = [hashlib.sha256(f"{options.seed} {fish}".encode()).hexdigest() for fish in table["fish"]]
    is_unread = pl.col("age").is_null()
    has_unknown_error = pl.any_horizontal(f"flag_{name}" for name in UNKNOWN_ERROR_FLAGS)
    priority = pl.struct(is_unread, has_unknown_error, "expected_error", "estimate", "random_key")
    if (check_size := options.check) is None:
        default_size = 0 if options.budget is None else max(_DEFAULT_CHECK_SIZE, math.ceil(options.budget / 4))
        check_size = min(default_size, math.ceil(len(table) / 4))
    is_drawn = pl.when(~pl.col("trained_on")).then("random_key").rank("ordinal") <= check_size
    return table.with_columns(random_key=pl.Series(random_keys)).with_columns(
        picked=is_unread & (priority.rank("ordinal", descending=True) <= (options.budget or 0)),
        check_sample=(pl.col("check_sample") if table["check_sample"].any() else is_drawn).fill_null(False),
    )


def evaluate_batch(table: pl.DataFrame, out_of_fold: OutOfFoldEstimates, level: float) -> PendingCheck | CompletedCheck:
    """Evaluate the batch on its check sample only. The picked fish have larger errors, and would bias the result."""
    new_fish = table.filter(~pl.col("trained_on"))
    is_census = len(new_fish) > 0 and new_fish["read_age"].count() >= _MIN_CENSUS_FRACTION * len(new_fish)
    read = (sample := new_fish if is_census else new_fish.filter("check_sample")).drop_nulls("read_age")
    other_count = new_fish["read_age"].count() - len(read)
    counts = CheckCounts(
        of="batch" if is_census else "check sample", size=len(sample), read=len(read), other_reads=other_count
    )
    if len(read) < max(_MIN_READ_COUNT, _MIN_READ_FRACTION * len(sample)):
        return {**counts, "passed": None}
    scores, expected_mae = compute_detailed_scores(read), float(read["expected_error"].to_numpy().mean())
    training_bias = np.mean(to_log_age(out_of_fold.estimates[0]) - to_log_age(out_of_fold.ages))
    log_errors = to_log_age(read["estimate"].to_numpy()) - to_log_age(read["read_age"].to_numpy())
    bias = compute_mean_interval(log_errors - training_bias)
    failures = {
        "the intervals hold too few of the read ages": scores["coverage"]["high"] < level - 0.02,
        "the errors are larger than they were in training": (scores["mae_interval"]["low"] or 0) > 1.25 * expected_mae,
        "the predicted ages are too old": (bias["low"] or 0) > _BIAS_TOLERANCE,
        "the predicted ages are too young": (bias["high"] or 0) < -_BIAS_TOLERANCE,
    }
    problems = list(filter(failures.get, failures))
    return {**counts, **scores, "expected_mae": expected_mae, "problems": problems, "passed": not problems}
