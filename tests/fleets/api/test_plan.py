import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from leadline import InputError, OutputError, SettingError, fleets
from leadline.fleets.analysis.inspections import planning
from leadline.fleets.io import plan_record
from leadline.fleets.simulation import vessels as simulation

STORED_RECORD_PATH = Path(__file__).parents[1] / "plan.record.json"


RATINGS = pl.DataFrame(
    {"flag": ["XAA", "XBB", "XCC"], "gear": "squid_jigger", "year": 2024, "high_risk_share": [0.8, 0.4, 0.0]}
)


def make_arrivals(count=200):
    """Four flags in turn, of which XDD is unrated; two ports; and four ships a day."""
    number = np.arange(count)
    return pl.DataFrame(
        {
            "mmsi": (700200000 + number).astype(str),
            "port": np.where(number % 8 < 4, "Suva", "Apia"),
            "date": [date(2025, 1, 1) + timedelta(int(day)) for day in number // 4],
            "flag": np.resize(["XAA", "XBB", "XCC", "XDD"], count),
            "gear": "squid_jigger",
        }
    )


@pytest.fixture
def run_plan(tmp_path):
    return lambda rows, inspections=30, **options: fleets.plan(
        RATINGS, rows, inspections=inspections, **{"out": tmp_path / "plan.csv", **options}
    )


def test_plan_probabilities_follow_risk_with_reserve(run_plan):
    planned = run_plan(make_arrivals())
    table = planned.table
    assert dict(table.select("flag", "chance").unique().rows()) == {"XAA": 0.32, "XBB": 0.16, "XCC": 0.06, "XDD": 0.06}
    assert table["inspect"].sum() == 30 and table["mmsi"].equals(make_arrivals()["mmsi"])
    assert table.filter(flag="XDD").select("fleet_share", "basis").unique().rows() == [(None, "unrated")]
    allocation = planned.allocation
    assert (allocation["inspections"] - allocation["expected"]).abs().max() < 1
    assert dict(allocation.group_by("port").agg(pl.col("inspections").sum()).rows()) == {"Suva": 15, "Apia": 15}


def test_plan_default_seed_is_new_secret_and_reproducible_from_record(run_plan, tmp_path):
    first, second = run_plan(make_arrivals()), run_plan(make_arrivals(), out=tmp_path / "other.csv")
    assert not first.table["inspect"].equals(second.table["inspect"])
    path = tmp_path / "plan.csv.record.json"
    seed = json.loads(path.read_text())["rounds"][0]["seed"]
    assert int(seed) > 2**64 and seed not in repr(first) + str(first.summary) + (tmp_path / "plan.csv").read_text()
    assert run_plan(make_arrivals(), out=None, record=path).table.equals(first.table)
    assert run_plan(make_arrivals().reverse(), out=None, seed=int(seed)).table.reverse().equals(first.table)
    path.write_text(path.read_text().replace('"inspect":true', '"inspect":false', 1))
    with pytest.raises(InputError, match="was changed"):
        run_plan(make_arrivals())


@pytest.mark.parametrize("pacing", [{"expected_arrivals": 200}, {"until": "2025-02-19"}])
@pytest.mark.parametrize("cumulative", [True, False])
def test_plan_reruns_spread_inspections_and_keep_decisions(run_plan, pacing, cumulative):
    table = run_plan(make_arrivals().head(4), seed=1, **pacing).table
    for end in range(18, 201, 14):
        previous = table
        table = run_plan(make_arrivals()[0 if cumulative else end - 14 : end], seed=1).table.sort("mmsi")
        assert table.head(len(previous)).equals(previous)
    assert table["inspect"].sum() == 30 and 11 <= table.head(100)["inspect"].sum() <= 19
    assert table["chance"].min() > 0


def test_plan_single_low_risk_arrival_gets_low_probability(run_plan):
    run_plan(make_arrivals().head(40), expected_arrivals=200)
    low, high = (run_plan(make_arrivals()[index]).table["chance"][0] for index in (42, 44))
    assert high > 4 * low > 0


def test_plan_exhausted_budget_leaves_arrivals_undrawn(run_plan):
    first = run_plan(make_arrivals().head(100), 10).table
    exhausted = run_plan(make_arrivals(), 10)
    assert (
        exhausted.summary["waiting"] == 100 and exhausted.table.head(100).equals(first) and "Raise" in repr(exhausted)
    )
    extended = run_plan(make_arrivals(), 25).table
    assert extended.head(100).equals(first) and extended.tail(100)["inspect"].sum() == 15
    assert run_plan(make_arrivals(), 5).table.equals(extended)


def test_plan_arrival_after_period_is_not_drawn(run_plan):
    rows = make_arrivals(20).with_columns(date=pl.when(mmsi="700200003").then(date(2052, 1, 1)).otherwise("date"))
    planned = run_plan(rows, until=date(2025, 2, 19))
    assert (planned.summary["drawn"], planned.summary["waiting"]) == (3, 1) and "after the period" in repr(planned)


def test_plan_changed_notice_or_rating_keeps_decision(run_plan, tmp_path):
    first = run_plan(make_arrivals()).table
    slipped = make_arrivals().with_columns(pl.col("date") + timedelta(2), pl.col("port").str.to_uppercase())
    rerun = fleets.plan(RATINGS.with_columns(high_risk_share=1), slipped, inspections=90, out=tmp_path / "plan.csv")
    assert rerun.table.drop("date", "port").equals(first.drop("date", "port"))
    second_call = make_arrivals().head(1).with_columns(pl.col("date") + timedelta(1))
    assert run_plan(pl.concat([make_arrivals(), second_call]), 31).summary["new"] == 1


def test_plan_concurrent_runs_are_serialised(run_plan, tmp_path, monkeypatch):
    """Each run waits for the other after reading the record. With the lock, both waits must fail."""
    barrier = threading.Barrier(2, timeout=0.5)
    extend_plan = planning.extend_plan

    def wait_then_extend(*arguments):
        with pytest.raises(threading.BrokenBarrierError):
            barrier.wait()
        return extend_plan(*arguments)

    monkeypatch.setattr(planning, "extend_plan", wait_then_extend)
    with ThreadPoolExecutor(2) as pool:
        halves = list(pool.map(partial(run_plan, expected_arrivals=200), make_arrivals().iter_slices(100)))
    combined = run_plan(make_arrivals())
    assert combined.summary["new"] == 0 and combined.table["inspect"].sum() == 30
    assert all(half.table.join(combined.table, on=["mmsi", "inspect"], how="anti").is_empty() for half in halves)


def test_plan_lock_timeout_raises(run_plan, tmp_path, monkeypatch):
    monkeypatch.setattr(plan_record, "_LOCK_TIMEOUT_S", 0.01)
    with (
        plan_record.lock_plan_record(tmp_path / "plan.csv.record.json"),
        pytest.raises(OutputError, match="another run"),
    ):
        run_plan(make_arrivals())
    assert not (tmp_path / "plan.csv").exists()


def test_plan_stored_record_gives_stored_decisions(run_plan, tmp_path):
    stored = shutil.copy(STORED_RECORD_PATH, tmp_path)
    planned = run_plan(make_arrivals(1), 4, out=None, record=stored)
    assert planned.summary["new"] == 0 and planned.table["inspect"].sum() == 4


def test_plan_output_without_record_raises_and_can_be_imported(run_plan, tmp_path):
    first = run_plan(make_arrivals().head(100), 10).table
    (tmp_path / "plan.csv.record.json").unlink()
    with pytest.raises(OutputError, match="without its record"):
        run_plan(make_arrivals())
    extended = pl.concat(
        [pl.read_csv(tmp_path / "plan.csv", infer_schema=False), make_arrivals().tail(100).cast(str)], how="diagonal"
    )
    table = run_plan(extended, 20, out=tmp_path / "next.csv").table
    assert table.head(100).equals(first) and table["inspect"].sum() == 20


@pytest.mark.parametrize(("count", "inspections", "expected_count"), [(1, 1, 1), (5, 99, 5), (5, 0, 0), (3000, 7, 7)])
def test_plan_extreme_sizes_draws_expected_count(run_plan, count, inspections, expected_count):
    assert run_plan(make_arrivals(count), inspections).table["inspect"].sum() == expected_count


def test_plan_duplicate_or_incomplete_arrivals_are_validated(run_plan, write):
    rows = ["1,,Suva,5 Jan 2025,XAA,", "1,,SUVA,2025-01-05 14:00,XAA,", ",Sea Star,Suva,6 Jan 2025,,squid"]
    table = run_plan(write("\n".join(["MMSI,Vessel name,Port,ETA,Flag,Gear", *rows])), 1).table
    assert table.select("mmsi", "name", "basis").rows() == [("1", None, "flag alone"), (None, "Sea Star", "unrated")]
    for row, message in {
        ",,Suva,2025-01-05,XAA,": "does not identify a vessel",
        "1,,Suva,2025-01-05,XBB,": "twice",
    }.items():
        with pytest.raises(InputError, match=message):
            run_plan(write("\n".join(["mmsi,name,port,date,flag,gear", rows[0], row])))
    for options in ({"inspections": -1}, {"reserve": 2}, {"until": "2052-01-01", "out": None}):
        with pytest.raises(SettingError):
            run_plan(make_arrivals(), **options)


def test_plan_reflagged_group_keeps_former_rating(run_plan, write):
    records = simulation.simulate_identities(simulation.simulate_vessels(100), date(2024, 6, 1))
    rows = make_arrivals(4).with_columns(mmsi=pl.Series(["700100000", "700099999", "1", "2"]), flag=pl.lit("XGG"))
    planned = run_plan(rows, 2, identity=write(records.write_csv()))
    assert planned.table["basis"].to_list() == ["former fleet"] * 2 + ["unrated"] * 2
    assert planned.table["chance"].to_list() == [0.8, 0.8, 0.2, 0.2]
    assert "5 hulls moved from XAA to XGG" in repr(planned)
