"""Measurements of the fleets commands that do not fit the speed table."""

import time

import numpy as np
import polars as pl

from benchmarks.fleets_inputs import YEARS, simulate_paper_sized_data, write_positions
from benchmarks.job import Job
from benchmarks.measure import DATA_DIRECTORY, measure_process
from leadline import fleets
from leadline.core.tables import write_table
from leadline.fleets.domain.variables import VARIABLE_LABELS
from leadline.fleets.model.encoding import FeatureEncoder
from leadline.fleets.model.prediction import predict_scores
from leadline.fleets.options import TrainOptions
from leadline.fleets.preprocessing.case_matching import VesselDataset
from leadline.fleets.training.bagged_forest import fit_forest
from leadline.fleets.training.feature_selection import CorrelationFilter
from leadline.fleets.training.trainer import FINAL_FOREST_SIZES


def _score_with_scikit_learn(x, is_case):
    from joblib import Parallel, delayed
    from sklearn.ensemble import RandomForestClassifier

    def score_bag(number):
        unlabelled = np.random.default_rng([0, number]).choice(np.flatnonzero(~is_case), is_case.sum(), replace=False)
        rows = np.concatenate([np.flatnonzero(is_case), unlabelled])
        forest = RandomForestClassifier(1000, min_samples_split=11, random_state=number)
        return forest.fit(x[rows], is_case[rows]).predict_proba(x)[:, 1]

    return np.mean(Parallel(-1)(delayed(score_bag)(number) for number in range(100)), axis=0)


def _compare_forests(title, table, is_case):
    rows, is_case = VesselDataset.from_frame(table, None).rows, table.select(is_case).to_series().to_numpy()
    variables = [name for name in VARIABLE_LABELS if name in rows]
    encoder = FeatureEncoder.fit(rows, variables, pools_rare_flags=True)
    columns = encoder.list_columns(variables)
    dropped = CorrelationFilter.fit(encoder.transform(rows, columns), columns).select_dropped(
        TrainOptions().near_constant
    )
    x = encoder.transform(rows, [name for name in columns if name not in dropped])
    start = time.perf_counter()
    reference_scores = _score_with_scikit_learn(x, is_case)
    seconds = time.perf_counter() - start
    print(f"  {title}, {len(x):,} rows of {x.shape[1]} columns: scikit-learn {seconds:.1f} s")
    for method, size in FINAL_FOREST_SIZES.items():
        start, rng = time.perf_counter(), np.random.default_rng(0)
        forest, _ = fit_forest(x, np.flatnonzero(is_case), np.flatnonzero(~is_case), size, rng)
        scores = predict_scores(forest, x)
        elapsed_seconds, correlation = time.perf_counter() - start, np.corrcoef(scores, reference_scores)[0, 1]
        print(
            f"    {method}: {elapsed_seconds:.2f} s, {seconds / elapsed_seconds:.0f}x; r = {correlation:.4f}",
            flush=True,
        )


def measure_forest_speed(directory):
    """fitting and scoring, against 100 bags of 1,000 trees in scikit-learn on all cores"""
    _, table, cases = simulate_paper_sized_data()
    _compare_forests("simulated", table, pl.col("mmsi").is_in(cases["mmsi"].implode()) & (pl.col("year") == YEARS[-1]))
    table = pl.read_csv(DATA_DIRECTORY / "fleets" / "vessel_years.csv", schema_overrides={"mmsi": pl.String})
    cases = pl.read_csv(DATA_DIRECTORY / "fleets" / "mcdonald2021" / "s3_suspected_forced_labor_database.csv")
    case_keys = cases.select(pl.col("mmsi").cast(pl.String), "year").to_struct()
    _compare_forests("real", table, pl.struct("mmsi", "year").is_in(case_keys.implode()))


def _measure_features(positions, count, options, title):
    cost = measure_process("-m", "leadline", *Job("fleets features", title, (positions,), options).build_arguments())
    print(f"  {count:,} positions, {title}: {cost}; {count / cost.seconds:,.0f} a second", flush=True)


def _compile_kernels(directory):
    fleets.features(directory / "positions", **write_positions(directory, 2, 20, 30)[1])


def measure_feature_scaling(directory):
    """`features` with its events, from Parquet: 100 million positions, and 10 million hourly ones"""
    _compile_kernels(directory)
    for vessel_count, days, minutes in ((3850, 90, 5), (1150, 365, 60)):
        count, options = write_positions(directory, vessel_count, days, minutes)
        title = f"{vessel_count:,} vessels every {minutes} minutes"
        _measure_features(directory / "positions", count, options | {"events": directory / "events"}, title)


def measure_daily_files(directory):
    """a year of daily .csv.zst files in MarineCadastre's layout, on threads and on two Dask workers"""
    from distributed import LocalCluster

    _compile_kernels(directory)
    count, options = write_positions(directory, 380, 365, 20)
    unused = {"cog": 280.5, "heading": 511, "vessel_name": "SIMULATED", "imo": "IMO0000000"}
    unused |= {"call_sign": "WXY1234", "vessel_type": 30, "status": 0, "length": 25, "width": 7}
    unused |= {"draft": 2.5, "cargo": 30, "transceiver": "A"}
    names = {"lat": "latitude", "lon": "longitude", "speed": "sog", "timestamp": "base_date_time"}
    positions = pl.read_parquet(directory / "positions")
    for (day,), rows in positions.group_by(day=pl.col("timestamp").dt.date()):
        rows = rows.with_columns(pl.col("timestamp").dt.to_string("%F %T")).rename(names)
        rows = rows.with_columns(pl.lit(value).alias(name) for name, value in unused.items())
        write_table(rows, directory / "days" / f"{day}.csv.zst")
    _measure_features(directory / "days", count, options, "on threads")
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        options["cluster"] = cluster.scheduler_address
        _measure_features(directory / "days", count, options, "on Dask (excluding the memory of its workers)")


STUDIES = {
    "fleets-forest": measure_forest_speed,
    "tracks-growth": measure_feature_scaling,
    "tracks-daily": measure_daily_files,
}
