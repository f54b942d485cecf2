"""The same positions in each provider's layout and in each file format."""

import gzip
import subprocess
import sys
import zipfile
from datetime import timedelta

import polars as pl
import pytest
from fleets.api.features.scenarios import HOME_PORT, MAURITIAN_MMSI, REUNION_PORT, Ship

from leadline import InputError, OutputError, SettingError
from leadline.core.tables import write_table

TIME = pl.col("timestamp")
POSITIONS = (
    Ship(location=HOME_PORT, start="2024-03-01T20:00")
    .hold_position(2)
    .sail_to(REUNION_PORT, 18)
    .hold_position(2)
    .frame.with_columns(pl.col("lat", "lon").round(5))
)


@pytest.fixture(scope="module")
def expected(run_features):
    return run_features(POSITIONS).table


def test_features_both_marinecadastre_layouts_give_same_table(run_features, expected, tmp_path):
    legacy_layout = POSITIONS[:50].select(
        MMSI="mmsi",
        BaseDateTime=TIME.dt.to_string("%FT%T"),
        LAT="lat",
        LON="lon",
        SOG="speed",
        VesselName=pl.lit('A "B", C'),
        TransceiverClass=pl.lit("A"),
    )
    current_layout = POSITIONS[50:].select(
        "mmsi",
        base_date_time=TIME.dt.to_string("%F %T"),
        longitude="lon",
        latitude="lat",
        sog="speed",
        transceiver=pl.lit("B"),
    )
    write_table(legacy_layout, tmp_path / "AIS_2024_03_01.csv.zip")
    write_table(current_layout, tmp_path / "ais-2024-03-02.csv.zst")
    (tmp_path / "README.txt").write_text("About these files")
    assert run_features(tmp_path).table.equals(expected.with_columns(ais_type=pl.lit("B")))


def test_features_danish_archive_gives_same_table(run_features, expected, tmp_path):
    danish = POSITIONS.select(
        TIME.dt.to_string("%d/%m/%Y %T").alias("# Timestamp"),
        pl.lit("Class A").alias("Type of mobile"),
        *(
            pl.col(name).alias(header)
            for name, header in zip(
                POSITIONS.drop("timestamp").columns, ("MMSI", "Longitude", "Latitude", "SOG"), strict=True
            )
        ),
    )
    station = danish[:3].with_columns(pl.lit("Base Station").alias("Type of mobile"), MMSI=pl.lit(219000001, pl.Int64))
    with zipfile.ZipFile(tmp_path / "aisdk-2024-03.zip", "w") as archive:
        archive.writestr("aisdk-2024-03-01.csv", pl.concat([danish[:24], station, danish[:24]]).write_csv())
        archive.writestr("aisdk-2024-03-02.csv", danish[24:].write_csv(separator=";", decimal_comma=True))
    result = run_features(tmp_path / "aisdk-2024-03.zip", events=tmp_path)
    assert result.table.equals(expected.with_columns(ais_type=pl.lit("A")))
    assert result.summary["set_aside"] == {"base station or other non-ship": 3, "repeat": 24}
    assert pl.read_csv(tmp_path / "port_visits.csv")["start"][0] == "2024-03-01T20:00:00Z"


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("gfw.csv.gz", TIME.dt.to_string("%F %T UTC")),
        ("gfw.csv", TIME.dt.to_string("%F %T+00:00")),
        ("local.tsv.bz2", (TIME + timedelta(hours=4)).dt.to_string("%FT%T+04:00")),
        ("gfw.jsonl", TIME.dt.to_string("%FT%T%.6fZ")),
        ("epoch.jsonl.xz", TIME.dt.epoch("s")),
        ("zoned.parquet", TIME.dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Taipei")),
        ("packed.parquet.gz", TIME.cast(pl.Datetime("ns"))),
        ("sheet.xlsx", TIME.dt.to_string("%d %b %Y %I:%M %p")),
    ],
)
def test_features_other_formats_and_time_zones_give_same_table(run_features, expected, tmp_path, name, time):
    write_table(POSITIONS.with_columns(time).rename({"mmsi": "ssvid"}), tmp_path / name)
    assert run_features(tmp_path / name).table.equals(expected)


def test_features_separate_date_and_time_columns_give_same_table(run_features, expected, write):
    split_columns = POSITIONS.with_columns(Date=TIME.dt.to_string("%d.%m.%Y"), Time=TIME.dt.time()).drop("timestamp")
    assert run_features(write(split_columns.write_csv(time_format="%H:%M")), date_order="day-first").table.equals(
        expected
    )


def test_features_mapped_columns_and_date_order_give_same_table(run_features, expected, write):
    renamed = POSITIONS.select(
        Boat=pl.lit("VMS-07"), When=TIME.dt.to_string("%d/%m/%Y %H:%M"), Y="lat", X="lon", Fart="speed"
    )
    path = write("Positions, March\r\n\r\n" + renamed.write_csv(line_terminator="\r\n"), encoding="utf-16")
    options = {
        "columns": {"mmsi": "Boat", "timestamp": "When", "lat": "Y", "lon": "X", "speed": "Fart"},
        "vessels": write("Boat,flag\nVMS-07,Mauritius\n", "vessels.csv"),
        "psma": write("iso3,date\nMUS,6/5/16\nFRA,3/15/24\n", "psma.csv"),
    }
    with pytest.raises(InputError, match=r"row 4, column 'When'.*--date-order"):
        run_features(path, **options)
    assert run_features(path, date_order="day-first", **options).table.equals(
        expected.with_columns(mmsi=pl.lit("VMS-07"))
    )


def test_features_zero_timestamp_is_excluded(run_features, expected):
    epoch_frame = pl.concat(
        [POSITIONS.with_columns(TIME.dt.epoch("s")), POSITIONS[:1].with_columns(timestamp=pl.lit(0, pl.Int64))]
    )
    result = run_features(epoch_frame)
    assert result.table.equals(expected) and result.summary["set_aside"] == {"unknown time": 1}


@pytest.mark.parametrize("labels", [(True, False), ("Yes", "NO"), ("1", "0"), (0.667, 0.333)])
def test_features_boolean_fishing_score_is_accepted(compute_first_row, labels):
    yes, no = map(pl.lit, labels)
    frame = POSITIONS.with_columns(
        is_fishing=pl.when(pl.int_range(pl.len()).is_between(50, 55)).then(yes).otherwise(no)
    )
    assert compute_first_row(frame)["fishing_hours"] == 1


def test_features_float32_mmsi_raises(run_features):
    with pytest.raises(InputError, match=r"column 'mmsi'.*32-bit floats"):
        run_features(POSITIONS.cast({"mmsi": pl.Float32}))


def test_features_pandas_frame_and_glob_give_same_table(run_features, expected, tmp_path):
    pd = pytest.importorskip("pandas")
    POSITIONS[60:].write_parquet(tmp_path / "part [1].parquet")
    assert run_features(pd.DataFrame(POSITIONS[:60].to_dict(as_series=False)), tmp_path / "part*").table.equals(
        expected
    )


def test_features_directory_with_lists_and_outputs_reads_only_positions(run_features, expected, write, tmp_path):
    with zipfile.ZipFile(tmp_path / "days.zip", "w") as archive:
        for name, part in (("1.csv.gz", POSITIONS[:9]), ("2.csv.gz", POSITIONS[9:])):
            archive.writestr(name, gzip.compress(part.write_csv().encode()))
    options = {"out": tmp_path / "table.csv", "events": tmp_path / "events", "vessels": write("mmsi\n1\n", "list.csv")}
    assert all(run_features(tmp_path, **options).table.equals(expected) for _ in range(2))


def test_features_header_only_file_is_skipped_with_note(run_features, expected, write):
    result = run_features(POSITIONS, write("mmsi,timestamp,lat,lon\n"))
    assert result.table.equals(expected) and "These files contain no positions" in repr(result)


VALID_CSV = POSITIONS.write_csv(datetime_format="%F %T")


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "is empty"),
        ("mmsi,timestamp,lat,lon\n", "a.csv", "no positions under the header"),
        (VALID_CSV.replace("lat", "northing"), "a.csv", r"has no 'lat' column.*--columns\.lat"),
        (
            VALID_CSV + f"{MAURITIAN_MMSI},2024-03-03 00:00:00,14,north,0\n",
            "a.csv",
            r"row 135, column 'lat': 'north' is not a number",
        ),
        (
            VALID_CSV + f"{MAURITIAN_MMSI},2024-03-03 00:00:00,14,5400000,0\n",
            "a.csv",
            r"row 135, column 'lat'.*above 999",
        ),
        (VALID_CSV + "6.45E+08,2024-03-03 00:00:00,14,0,0\n", "a.csv", "a spreadsheet rounded"),
        (gzip.compress(VALID_CSV.encode())[:-40], "a.csv.gz", "cannot be read"),
        (VALID_CSV, "a.parquet", "cannot be read"),
        (VALID_CSV, "a.zip", "cannot be read"),
        ('{"mmsi": 1, "lat": ', "a.jsonl", "cannot be read"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_features_invalid_file_raises_and_writes_nothing(run_features, write, tmp_path, content, name, message):
    path = write(content, name)
    with pytest.raises(InputError, match=message):
        run_features(path, out=tmp_path / "table.csv", events=tmp_path / "events")
    assert list(tmp_path.iterdir()) == [path]


def test_features_invalid_options_raise_before_processing(run_features, write, tmp_path):
    path = write(VALID_CSV)
    with pytest.raises(InputError, match="has no column 'SOG', which is mapped to fishing_score"):
        run_features(path, columns={"fishing_score": "SOG"})
    with pytest.raises(SettingError, match="names 'velocity'"):
        run_features(path, columns={"velocity": "speed"})
    with pytest.raises(OutputError, match="already an input"):
        run_features(tmp_path, out=path)
    with pytest.raises(OutputError, match="cannot write here"):
        run_features(path, scratch=path)
    with pytest.raises(OutputError, match="cannot write here"):
        run_features(write("never read", "bad.csv"), events=path / "events")
    with pytest.raises(InputError, match="no such file"):
        run_features(tmp_path / "*.gz")


def test_cli_features_valid_input_writes_table_definitions_and_events(geography_options, expected, write, tmp_path):
    geography_arguments = [
        str(argument) for name, path in geography_options.items() for argument in (f"--{name}", path)
    ]
    command = [
        sys.executable,
        "-m",
        "leadline",
        "fleets",
        "features",
        write(VALID_CSV, "ais.csv"),
        *geography_arguments,
    ]
    process = subprocess.run(
        [*command, "--events", "events", "--out", "out/years.parquet"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "2 port visits, 1 voyages" in process.stdout and not process.stderr
    assert pl.read_parquet(tmp_path / "out" / "years.parquet").equals(expected)
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"years.parquet", "years.parquet.definitions.json"}
    assert {path.stem for path in (tmp_path / "events").iterdir()} == {
        "port_visits",
        "voyages",
        "loitering",
        "encounters",
        "gaps",
        "set_aside",
    }
