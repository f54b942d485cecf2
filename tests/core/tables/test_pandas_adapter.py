from datetime import date, datetime

import numpy as np
import pytest

from leadline import InputError
from leadline.core.tables import Column, Schema, read_table

pd = pytest.importorskip("pandas")

KINDS = {"id": "id", "name": "text", "kg": "number", "day": "date", "time": "time", "ok": "boolean"}
SCHEMA = Schema("rows", tuple(Column(name, kind) for name, kind in KINDS.items()))


def read_columns(frame):
    return read_table(frame, SCHEMA).frame.drop("_row").to_dict(as_series=False)


def test_from_pandas_any_dtype_preserves_values_and_nulls():
    frame = pd.DataFrame(
        {
            "id": pd.array([2**60 + 1, None], dtype="Int64"),
            "name": pd.Categorical([None, "b"]),
            "kg": [np.nan, 1.5],
            "day": [date(2024, 3, 31), None],
            "time": pd.to_datetime([None, "2024-03-31 17:45"]),
            "ok": pd.array([True, None], dtype="boolean"),
            "unused": [[1], {"a": 2}],
        }
    )
    assert read_columns(frame) == {
        "id": [str(2**60 + 1), None],
        "name": [None, "b"],
        "kg": [None, 1.5],
        "day": [date(2024, 3, 31), None],
        "time": [None, datetime(2024, 3, 31, 17, 45)],
        "ok": [True, None],
    }


def test_from_pandas_zoned_time_preserves_local_date_and_instant():
    times = pd.to_datetime(["2024-03-31 23:30-08:00"])
    columns = read_columns(pd.DataFrame({"day": times, "time": times}))
    assert columns == {"day": [date(2024, 3, 31)], "time": [datetime(2024, 4, 1, 7, 30)]}


def test_from_pandas_named_index_and_mixed_cells_are_read():
    frame = pd.DataFrame({"kg": [1, "2.5"]}, index=pd.Index(["001", "002"], name="id"))
    assert read_columns(frame) == {"id": ["001", "002"], "kg": [1, 2.5]}


def test_from_pandas_duplicate_header_raises():
    with pytest.raises(InputError, match="appears twice"):
        read_columns(pd.DataFrame([[1, 2]], columns=["kg", "kg"]))
