from datetime import date

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from leadline.fleets.preprocessing.hull_resolution import resolve_hulls

RECORD = st.fixed_dictionaries(
    {
        "mmsi": st.sampled_from(["412100001", "412100002", "412100003", None]),
        "imo": st.sampled_from(["9074729", "8814940", "9720354", "9074728", None, None]),
        "call_sign": st.sampled_from(["BZ1", "BZ2", None]),
        "name": st.sampled_from(["A", "B", None]),
        "first_seen": st.sampled_from([date(2012, 1, 1), date(2015, 1, 1), None]),
        "last_seen": st.sampled_from([date(2015, 1, 1), date(2020, 1, 1), None]),
    }
)


@given(st.lists(RECORD, min_size=1, max_size=14), st.randoms())
def test_resolve_hulls_any_order_never_merges_valid_imos(records, rng):
    schema = {name: pl.Date if "seen" in name else pl.String for name in records[0]}
    hulls = resolve_hulls(pl.DataFrame(records, schema))
    valid = hulls.filter(imo_status="valid")
    assert valid["hull"].n_unique() == valid["imo"].n_unique() == len(valid.unique(["hull", "imo"]))
    assert resolve_hulls(pl.DataFrame(rng.sample(records, len(records)) + records[:2], schema)).equals(hulls)
