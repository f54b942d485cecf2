import shutil
import subprocess

import polars as pl
import pytest
from review.helpers import (
    NEARSHORE_SPECIES,
    RESULT_COLUMNS,
    build_command,
    build_commit_hook,
    dump_tables,
    read_results,
)

from leadline import InputError, ModelError, landings
from leadline.review.landings.models.reviews import Event


@pytest.fixture
def run_arguments(fishery, compliance_options, inbox):
    options = {"model": fishery / "model", "tickets": inbox, **compliance_options}
    return ["landings", "run", *(f"--{name.replace('_', '-')}={value}" for name, value in options.items())]


def test_run_results_equal_landings_score(database, scored_table):
    stored, expected = read_results(database), scored_table.sort("ticket")
    assert stored["number"].to_list() == expected["ticket"].to_list()
    stored = stored.with_columns(finding=pl.when("likely_federal").then("finding"))
    assert stored[RESULT_COLUMNS[1:5]].equals(expected[RESULT_COLUMNS[1:5]])


def test_run_same_input_changes_nothing(database, run_job, fishery, inbox):
    original_tables = dump_tables(database)
    assert not run_job().changed and not run_job(tickets=fishery / "new_tickets.csv").changed
    shutil.copy(fishery / "new_tickets.csv", inbox / "renamed.csv")
    assert not run_job().changed
    assert dump_tables(database) == original_tables


def test_run_batches_out_of_order_equal_single_run(database, create_database, run_job, ticket_lines, fishery, inbox):
    pings, incremental_database = pl.read_csv(fishery / "vms.csv", infer_schema=False), create_database()
    (vms_directory := inbox.with_name("vms")).mkdir()
    periods = {"b": ("2024-05", "2024-09"), "c": ("2024-09", "2026"), "a": ("2023", "2024-05")}
    for index, (name, period) in enumerate(periods.items()):
        batch = pings.filter(pl.col("UTCDATETIME").is_between(*map(pl.lit, period)))
        batch.write_parquet(vms_directory / f"{name}.parquet")
        ticket_lines.filter(pl.col("FISH_TICKET_ID").cast(int) % 7 // 3 == index).write_csv(inbox / f"{name}.csv")
        run_job(database=incremental_database, vms=vms_directory)
    assert read_results(incremental_database).equals(read_results(database))


def test_run_killed_before_commit_changes_nothing(database, run_job, ticket_lines, inbox, run_arguments):
    original_tables = dump_tables(database)
    ticket_lines.with_columns(**NEARSHORE_SPECIES).write_csv(inbox / "revised.csv")
    command = build_command(
        *run_arguments, "--database", database, "--repeated-tickets=replace", prelude=build_commit_hook("os._exit(9)")
    )
    assert subprocess.run(command).returncode == 9
    assert dump_tables(database) == original_tables
    counts = run_job(repeated_tickets="replace").counts
    assert counts["withdrawn"] > 50 and counts["new"] == 0


def test_run_two_processes_on_new_database_store_once(database, create_database, fishery, inbox, run_arguments):
    new_database = create_database()
    shutil.copy(fishery / "new_tickets.csv", inbox)
    command = build_command(*run_arguments, "--database", new_database)
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    assert sorted("nothing was changed" in process.communicate()[0] for process in processes) == [False, True]
    assert [process.returncode for process in processes] == [0, 0]
    assert read_results(new_database).equals(read_results(database))
    assert len(dump_tables(new_database)[Event]) == len(dump_tables(database)[Event])


def test_run_invalid_second_file_raises_and_stores_nothing(database, run_job, ticket_lines, inbox):
    original_tables = dump_tables(database)
    ticket_lines.with_columns(**NEARSHORE_SPECIES).write_csv(inbox / "a.csv")
    ticket_lines.with_columns(LANDED_WEIGHT_LBS=pl.lit("heavy")).write_csv(inbox / "b.csv")
    with pytest.raises(InputError, match=r"b\.csv, row 2"):
        run_job()
    assert dump_tables(database) == original_tables


def test_run_real_model_on_simulated_database_raises(run_job, fishery, tmp_path):
    manifest_path = shutil.copytree(fishery / "model", tmp_path / "real") / "model.json"
    manifest = manifest_path.read_text().replace("manifest_sha256", "ignored_key")
    manifest_path.write_text(manifest.replace('"simulated": true', '"simulated": false'))
    assert not landings.load_model(manifest_path.parent).metadata.profile.simulated
    with pytest.raises(ModelError, match="holds simulated tickets"):
        run_job(model=manifest_path.parent)
