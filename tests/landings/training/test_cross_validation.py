import polars as pl

from leadline.landings.training.cross_validation import find_trip_groups


def test_find_trip_groups_shared_trip_or_vessel_day_links_tickets():
    tickets = pl.DataFrame(
        {
            "ticket": list("abcdef"),
            "trip": ["1", "1;2", "2", "3", None, None],
            "vessel": ["x", None, "y", "Y", None, None],
            "date": ["d"] * 6,
        }
    )
    assert find_trip_groups(tickets).tolist() == [0, 0, 0, 0, 1, 2]
