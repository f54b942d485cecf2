import csv
import hashlib

import polars as pl
import pytest

from leadline import InputError, SettingError, demo, landings
from leadline.demo import datasets

WATSON_MANIFEST = datasets.SOURCES_DIRECTORY / "watson2023.tsv"


def read_manifest(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


def test_fetch_west_coast_saves_pinned_files_and_reuses_valid_ones(github, data, tmp_path):
    rows = [row for row in read_manifest(data / "SOURCES.tsv") if "west_coast" in row["file"]]
    github.files = {"/{github_repo}/{commit}/{path}".format(**row): (data / row["file"]).read_bytes() for row in rows}
    demo.fetch("west-coast", out=tmp_path, mirror=github.address)
    saved = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in tmp_path.iterdir()}
    assert saved == {row["file"].rpartition("/")[2]: row["sha256"] for row in rows}

    github.asked.clear()
    (tmp_path / "ports.csv").write_text("corrupted")
    demo.fetch("west-coast", out=tmp_path, mirror=github.address)
    assert len(github.asked) == 1 and (tmp_path / "ports.csv").read_text().startswith("port_code")


def test_fetch_watson2023_writes_prepared_tables(github, data, tmp_path, monkeypatch):
    """The real training files are unavailable, so the test files replace them, pinned by blob id."""
    published, pins = data / "landings" / "watson2023" / "published", WATSON_MANIFEST.read_text()
    for row in read_manifest(WATSON_MANIFEST):
        content = (published / row["path"].replace("train", "test")).read_bytes()
        github.files["/{repository}/{commit}/{path}".format(**row)] = content
        if "train" in row["path"]:
            blob = hashlib.sha1(f"blob {len(content)}\0".encode() + content).hexdigest()
            pins = pins.replace(row["hash"], f"git-blob:{blob}")
    monkeypatch.setattr(datasets, "SOURCES_DIRECTORY", tmp_path)
    (tmp_path / WATSON_MANIFEST.name).write_text(pins)
    directory = demo.fetch("watson2023", out=tmp_path / "out", mirror=github.address).folder
    actual, expected = pl.read_csv(directory / "test.csv"), pl.read_csv(published.parent / "wide.csv")
    assert actual.drop("ticket", "port").equals(expected.drop("ticket", "port"))
    assert actual["port"].n_unique() == expected["port"].n_unique()
    assert len(landings.group(directory / "train.csv").table) == 2126


@pytest.mark.parametrize(("served", "message"), [(True, "hash differs"), (False, "cannot be downloaded")])
def test_fetch_wrong_or_missing_file_saves_nothing(github, tmp_path, served, message):
    if served:
        github.files = {
            "/{repository}/{commit}/{path}".format(**row): b"other" for row in read_manifest(WATSON_MANIFEST)
        }
    with pytest.raises(InputError, match=message):
        demo.fetch("watson2023", out=tmp_path / "out", mirror=github.address)
    assert not list(tmp_path.iterdir())


def test_fetch_unknown_name_lists_known_names(github):
    with pytest.raises(SettingError, match="watson2023 or west-coast"):
        demo.fetch("cod", mirror=github.address)
