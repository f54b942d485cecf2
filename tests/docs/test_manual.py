"""Runs every command and example in the docs, on simulated files of the names that they use."""

import csv
import hashlib
import shutil
from pathlib import Path

import polars as pl
import pyogrio
import pytest
from fleets.api.pull.stand_in import TOKEN, StandIn

from docs import manual
from leadline.core.tables import write_table
from leadline.demo import datasets
from leadline.demo import fleets as demo_fleets
from leadline.fleets.simulation import vessels as simulate
from leadline.otoliths.simulation.scans import simulate_fish, write_batch

PAGES = {
    "landings": "ticket_files",
    "findings": "trained_ticket_files",
    "monthly-job": "trained_ticket_files",
    "settings": "no_files",
    "app": "database",
    "team": "database",
    "fleets": "fleet_files",
    "python": "fleet_files",
    "fleets-method": "mcdonalds_files",
    "fleets-tracks": "service_and_files",
    "cluster": "cluster_and_files",
    "otoliths": "scan_files",
}


@pytest.mark.parametrize("page", PAGES)
def test_run_page_documented_examples_succeed(page, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    manual.run_page(f"docs/{page}.md", request.getfixturevalue(PAGES[page]) or manual.PageSetup(), monkeypatch)


def test_pages_with_examples_are_all_listed():
    pages = [path for path in manual.ROOT.glob("docs/*.md") if manual.has_steps(f"docs/{path.name}")]
    assert {path.stem for path in pages} == set(PAGES)


def copy_files(directory, **names):
    """Each keyword is a file name in `directory`, with `_` for its dot. Its value lists the target names."""
    for source_name, target_names in names.items():
        source = next(path for path in directory.iterdir() if path.name.replace(".", "_") == source_name)
        for name in target_names.split():
            Path(name).parent.mkdir(exist_ok=True)
            if source.suffix == ".gpkg" and not name.endswith(".gpkg"):
                meta, _, shapes, values = pyogrio.raw.read(source)
                pyogrio.raw.write(name, shapes, values, meta["fields"], crs=meta["crs"], geometry_type="Unknown")
            else:
                (shutil.copytree if source.is_dir() else shutil.copyfile)(source, name)


@pytest.fixture
def no_files():
    pass


@pytest.fixture
def dataset_server(github, data, tmp_path_factory, monkeypatch):
    """Serve the real files to `data fetch` locally. Returns a function that substitutes an unavailable file."""
    for row in csv.DictReader((data / "SOURCES.tsv").read_text("utf-8").splitlines(), delimiter="\t"):
        github.files["/{github_repo}/{commit}/{path}".format(**row)] = (data / row["file"]).read_bytes()
    manifest_directory = shutil.copytree(datasets.SOURCES_DIRECTORY, tmp_path_factory.mktemp("fetch") / "pins")
    monkeypatch.setattr(datasets, "SOURCES_DIRECTORY", manifest_directory)
    monkeypatch.setattr(datasets, "GITHUB_URL", github.address)

    def substitute_file(name, file, frame):
        text, content = (manifest_directory / f"{name}.tsv").read_text("utf-8"), frame.write_csv().encode()
        row = next(row for row in csv.DictReader(text.splitlines(), delimiter="\t") if row["file"] == file)
        github.files["/{repository}/{commit}/{path}".format(**row)] = content
        pin = f"sha256:{hashlib.sha256(content).hexdigest()}"
        (manifest_directory / f"{name}.tsv").write_text(text.replace(row["hash"], pin), "utf-8")

    return substitute_file


@pytest.fixture
def ticket_files(fishery, dataset_server, data):
    copy_files(fishery, observed_tickets_csv="observed.csv", new_tickets_csv="new.csv", federal_waters_gpkg="eez.shp")
    copy_files(fishery, state_waters_gpkg="ca.shp or.shp", contours_gpkg="contours.shp")
    for kind in "xy":  # the paper's training tickets are unavailable, so half of its test tickets replace them
        table = pl.read_csv(data / "landings/watson2023/published" / f"{kind}_test.csv", infer_schema=False)
        dataset_server("watson2023", f"published/{kind}_train.csv", table.head(1000))
    filled = {"hauls_csv": "hauls.csv", "ports_csv": "ports.csv", "new_tickets_csv": "tickets.csv"}
    return manual.PageSetup(fill_templates=lambda: copy_files(fishery, **filled))


@pytest.fixture
def trained_ticket_files(fishery):
    copy_files(fishery, model="model", new_tickets_csv="new.csv inbox/new.csv", vms_csv="vms.csv vms/new.csv")
    copy_files(fishery, state_waters_gpkg="state.shp ca.shp or.shp wa.geojson", new_hauls_csv="hauls.csv")
    copy_files(fishery, permits_csv="permits.csv", exemptions_csv="exemptions.csv", vessels_csv="vessels.csv")


@pytest.fixture
def database(fishery):
    copy_files(fishery, review_sqlite3="review.sqlite3")


@pytest.fixture(scope="module")
def fleets_demo(tmp_path_factory):
    return demo_fleets.run_fleets_demo(tmp_path_factory.mktemp("demo"), seed=0).folder


@pytest.fixture
def fleet_files(fleets_demo):
    copy_files(fleets_demo, identity_csv="records.csv", later_cases_csv="new_cases.csv", positions="ais")
    for name in ("cases", "ports", "psma", "arrivals", "vessels", "vessel_years"):
        copy_files(fleets_demo, **{f"{name}_csv": f"{name}.csv"})
    copy_files(fleets_demo, eez_gpkg="eez.gpkg")
    copy_files(fleets_demo / "events", port_visits_csv="visits.csv")


@pytest.fixture
def mcdonalds_files(dataset_server):
    """McDonald's training table is unavailable, so a simulated one with its case columns replaces it."""
    vessels = simulate.simulate_vessels(500)
    table = simulate.simulate_vessel_years(vessels, range(2017, 2019))
    cases = simulate.simulate_cases(vessels, 12, 2018).select("mmsi", source_id="source", year=pl.lit(2017))
    table = table.join(cases, on=["mmsi", "year"], how="left")
    dataset_server(
        "mcdonald2021", "s1_training_final.csv", table.with_columns(offender=pl.col("source_id").is_not_null())
    )
    simulate.simulate_cases(vessels, 30, 2020, seed=1).write_csv("later_cases.csv")


@pytest.fixture
def service_and_files(fleet_files, dataset_server, monkeypatch):
    service, vessels = (
        StandIn(),
        [(flag, digits * 10**6 + i) for flag, digits in (("CHN", 412), ("TWN", 416)) for i in range(100, 125)],
    )
    service.page = 100
    for flag, mmsi in vessels:
        service.add_vessel(
            (f"v{mmsi}", mmsi, flag, "2019-01-01", "2023-01-01"), gear="SQUID_JIGGER", length=mmsi % 70 + 9
        )
        for day in (f"{year}-0{month}-01" for year in (2021, 2022) for month in range(1, 2 + mmsi % 4)):
            service.add_visit(f"v{mmsi}", day, 48, "SUVA", "FJI")
            service.add_event("fishing", f"v{mmsi}", f"{day[:8]}10", 9, shore=mmsi % 900)
            service.effort.append((f"v{mmsi}", f"{day[:8]}10", mmsi % 19 + 1))
    monkeypatch.setenv("GFW_API_BASE_URL", service.address)
    monkeypatch.setenv("GFW_API_ACCESS_TOKEN", TOKEN)
    pl.DataFrame(
        [(mmsi, 2021, f"report {mmsi % 3}") for _, mmsi in vessels[:12]], ["mmsi", "year", "source"], orient="row"
    ).write_csv("cases.csv")
    arrivals = pl.DataFrame(vessels * 2, ["flag", "mmsi"], orient="row")
    arrivals.with_columns(
        port=pl.lit("SUVA"), gear=pl.lit("squid_jigger"), date=pl.date(2023, 1 + pl.int_range(100) // 25, 5)
    ).write_csv("arrivals.csv")
    yield manual.PageSetup({"published.csv": "table.csv", "rebuilt.csv": "table.csv"})
    service.close()


@pytest.fixture
def cluster_and_files(fleet_files, tmp_path):
    from distributed import LocalCluster

    (tmp_path / "scratch").mkdir()
    with LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        yield manual.PageSetup({"tcp://10.0.0.1:8786": cluster.scheduler_address, "/shared": tmp_path.as_posix()})


@pytest.fixture
def scan_files(dataset_server):
    aged, new = simulate_fish(150, years=(2022,)), simulate_fish(60, seed=1, years=(2023,))
    for sample, prefix in ((aged, ""), (new, "new_")):
        write_batch(Path(f"{prefix}scans"), sample, day_count=3)
        write_table(sample.fish.select("id", "otolith_weight_g"), Path(f"{prefix}workbook.xlsx"))
    survey = pl.concat([aged.fish, new.fish.with_columns(age=None)], how="vertical_relaxed")
    survey.drop("id", "true_age", "otolith_weight_g").rename({"fish": "specimen_id"}).write_csv("survey.csv")
    reads = aged.fish.select(first_read="age", second_read=pl.col("true_age").round())
    reads.with_columns(first_reader=pl.lit("A"), second_reader=pl.lit("B")).write_csv("double_reads.csv")
