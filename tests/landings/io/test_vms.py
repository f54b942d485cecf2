from datetime import date

import polars as pl
import pytest

from leadline import InputError
from leadline.core.options import ReadOptions
from leadline.core.tables import chunked_reader
from leadline.landings.io.vms import read_pings


def test_read_pings_registration_and_feed_key_prefers_registration(write):
    pings = write("VESSEL_ID,DOCNUM,UTCDATETIME,LAT,LON\n1,512,2024-03-31 10:00,44,-124\n")
    assert read_pings(pings, ReadOptions())[0].ids.to_list() == ["512"]


def test_read_pings_ambiguous_first_block_infers_date_order_from_later_block(write, monkeypatch):
    monkeypatch.setattr(chunked_reader, "CHARACTERS_PER_BLOCK", 100)
    rows = ["DOCNUM,UTCDATETIME,LAT,LON", *(f"77,3/{day}/2024 10:00,44,-124" for day in range(1, 20))]
    pings, notes = read_pings(write("\n".join(rows)), ReadOptions())
    days = pl.Series(pings.time // 86_400).cast(pl.Date)
    assert days.to_list() == [date(2024, 3, day) for day in range(1, 20)] and "19 VMS pings" in notes[0]
    with pytest.raises(InputError, match="--date-order"):
        read_pings(write("\n".join(rows[:12])), ReadOptions())


def test_read_pings_renamed_columns_lists_them_in_note(write):
    path = write("DOCNUM,time,lat,lon\n512,2024-03-31 10:00,44,-124\n", "a; took b.csv")
    assert read_pings(path, ReadOptions())[1] == [f"{path}: 1 VMS pings; columns: vessel = DOCNUM, time, lat, lon."]
