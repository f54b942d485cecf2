import pytest
from review.helpers import read_export


def test_compute_overview_totals_match_scored_table(clients, scored_table):
    overview, flagged = read_export(clients["viewer"], "overview"), scored_table.filter("flagged")

    def get_values(title, **filters):
        return overview.filter(table=title, **filters)["value"]

    assert get_values("Flags by month").sum() == len(flagged) == get_values("Review outcomes").sum()
    for title in ("Flags by port", "Flags by vessel length", "Flags by distance to deep water"):
        assert get_values(title, measure="Flags").sum() == len(flagged)
        assert get_values(title, measure="Tickets").sum() == len(scored_table)
    flag_counts = flagged["vessel"].value_counts()["count"].sort(descending=True)
    expected_means = [flag_counts.mean(), flag_counts[3:].mean()]
    assert get_values("Flags per vessel", row="Mean").to_list() == pytest.approx(expected_means, abs=1e-3)
    assert get_values("Revenue", row="Flagged", measure="Revenue").item() == round(flagged["revenue"].sum())
    sablefish_share = get_values("Species", row="sablefish", measure="Flagged, %").item()
    assert 80 < sablefish_share < get_values("Species", measure="Flagged, %").sum() <= 100.01
