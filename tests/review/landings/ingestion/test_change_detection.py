import polars as pl
from review.helpers import FORMAT_DIRECTORIES, connect_database, extract_database

from leadline.landings.services import ComplianceChecker
from leadline.review.landings.ingestion.change_detection import InputChanges
from leadline.review.landings.models.tickets import ComplianceInput, Ticket
from leadline.review.options import RunOptions


def test_input_changes_renewed_permits_withdraw_flags(clients, run_job, fishery, tmp_path):
    lapsed_count = Ticket.objects.filter(flagged=True, finding="no_permit").count()
    pl.read_csv(fishery / "permits.csv").with_columns(end=None).write_csv(tmp_path / "permits.csv")
    assert run_job(permits=tmp_path / "permits.csv").counts["withdrawn"] == lapsed_count > 0


def test_input_changes_fingerprint_and_schemas_equal_format_2(fishery, tmp_path):
    """Otherwise the first run after an upgrade would recheck every ticket, or fail to compare the tables."""
    tables = {name: fishery / f"{name}.csv" for name in ("permits", "vessels", "exemptions")}
    checker = ComplianceChecker(RunOptions(**tables, state_waters=(fishery / "state_waters.gpkg",), jobs=1))
    with connect_database(extract_database(FORMAT_DIRECTORIES[1], tmp_path)):
        expected = dict(ComplianceInput.objects.values_list())
        ComplianceInput.objects.all().delete()
        InputChanges(checker).save_inputs()
        actual = dict(ComplianceInput.objects.values_list())
    assert actual.keys() == expected.keys() and actual.pop("setting") == expected["setting"]
    for name, content in actual.items():
        assert list(pl.read_ipc(content).schema.items()) == list(pl.read_ipc(expected[name]).schema.items())
