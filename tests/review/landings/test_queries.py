import random

import polars as pl
import pytest
from review.helpers import (
    PASSWORD,
    connect_database,
    list_flagged_tickets,
    list_row_labels,
    read_export,
    sign_in_admin,
    sqlite_only,
)
from review.landings.release_helpers import build_preview_url

from leadline import landings, review
from leadline.review.landings.models.tickets import Ticket
from leadline.review.landings.queries import TICKET_ORDER, VESSEL_ORDER, allocate_false_flags


def test_ticket_query_each_filter_selects_matching_tickets(clients, scored_table):
    example, col = scored_table.filter("flagged").row(0, named=True), pl.col
    conditions = {
        "": pl.lit(True),
        "from=2024-06-01&to=2024-06-30": col("date").dt.month() == 6,
        "port=mos": col("port") == "MOS",
        f"vessel={example['vessel'].lower()}": col("vessel") == example["vessel"],
        f"dealer={example['dealer']}": col("dealer") == example["dealer"],
        f"q={example['ticket']}+{example['port']}": col("ticket") == example["ticket"],
        "finding=stayed_inside": col("finding") == "stayed_inside",
        "finding=any": col("likely_federal"),
        "status=open&assignee=-": col("flagged"),
        "p_forest_min=0.6&p_boosting_max=0.9": (col("p_forest") >= 0.6) & (col("p_boosting") <= 0.9),
        "p_difference_min=0.2&p_federal_max=0.7": (col("p_difference") >= 0.2) & (col("p_federal") <= 0.7),
    }
    for query, condition in conditions.items():
        expected = scored_table.filter(condition)["ticket"].sort().to_list()
        assert expected and read_export(clients["viewer"], "tickets", query)["ticket"].sort().to_list() == expected, (
            query
        )
    queue, columns = read_export(clients["viewer"], "queue").sort("ticket"), ["ticket", "finding", "reason", "evidence"]
    assert queue[columns].equals(scored_table.filter("flagged").sort("ticket")[columns])


def test_paginate_rows_each_sort_matches_export_order(clients):
    client = clients["viewer"]
    for name in TICKET_ORDER.columns:
        expected = read_export(client, "queue", f"sort=-{name}")["ticket"][:100].to_list()
        first_page, second_page = (list_row_labels(client, f"/?sort=-{name}{page}") for page in ("", "&page=2"))
        assert first_page + second_page == expected, name
    assert read_export(client, "tickets", "sort=p_difference")["p_difference"].is_sorted()
    assert read_export(client, "tickets", "sort=vessel")["vessel"].drop_nulls().is_sorted()
    for name in VESSEL_ORDER.columns:
        expected = read_export(client, "vessels", f"sort={name}")["vessel"][:50].to_list()
        assert list_row_labels(client, f"/vessels?sort={name}") == expected


@pytest.mark.parametrize(
    "query", ["from=03/04/2024", "threshold=nan", "sort=search_text", "prot=MOS", "q=%00", "page=0"]
)
def test_ticket_query_invalid_filter_returns_400_and_no_rows(clients, query):
    vessel = list_flagged_tickets(1)[0].vessel
    for url in ("/", "/tickets", "/vessels", f"/vessels/{vessel}", "/overview", "/export/queue.csv", "/counts"):
        response = clients["viewer"].get(f"{url}?{query}")
        assert response.status_code == 400 and "data-row" not in response.text, url


def test_count_flags_by_port_overrides_match_score_and_store_nothing(
    clients, fishery, compliance_options, scored_table
):
    def get_counts(query):
        return clients["viewer"].get(f"/counts?{query}").json()

    tickets = fishery / "new_tickets.csv"
    expected = landings.score(fishery / "model", tickets, false_flag_rate=0.02, **compliance_options).summary
    assert (
        get_counts("rate=2")["flags"] == expected["flagged"] == len(read_export(clients["viewer"], "queue", "rate=2"))
    )
    assert get_counts("rate=2")["expected"] == pytest.approx(expected["expected_false_findings"])
    sweep = [get_counts(f"threshold={threshold}") for threshold in (0.5, 0.8, 0.95, 1)]
    for key in ("flags", "expected"):
        assert [counts[key] for counts in sweep] == sorted({counts[key] for counts in sweep}, reverse=True)
    default, lowered = ({row["port"]: row for row in get_counts(query)["ports"]} for query in ("", "threshold.MOS=0.5"))
    assert all(lowered["MOS"][key] > default["MOS"][key] for key in ("flags", "expected"))
    assert lowered | {"MOS": None} == default | {"MOS": None}
    assert get_counts("threshold=0.5&port=ARE")["flags"] == 0  # too few observed tickets for a threshold
    assert Ticket.objects.filter(flagged=True).count() == scored_table["flagged"].sum()


def test_ticket_query_no_port_dealer_or_revenue_renders_pages(fishery, compliance_options, tmp_path):
    columns = ["FISH_TICKET_ID", "LANDING_DATE", "VESSEL_NUM", "PACFIN_SPECIES_CODE", "LANDED_WEIGHT_LBS", "SIMULATED"]
    lines = pl.read_csv(fishery / "new_tickets.csv")[columns]
    lines.write_csv(tmp_path / "tickets.csv")
    labels = pl.read_csv(fishery / "truth.csv").select(FISH_TICKET_ID="ticket", label="zone").head(1200)
    landings.train(lines.join(labels, "FISH_TICKET_ID"), out=tmp_path / "model", max_steps=2, tuning_rounds=1, jobs=1)
    path = tmp_path / "review.sqlite3"
    outcome = review.run(
        database=path, model=tmp_path / "model", tickets=tmp_path / "tickets.csv", **compliance_options
    )
    review.add_user("admin", PASSWORD, database=path)
    with connect_database(path):
        client, ticket_id = sign_in_admin(), list_flagged_tickets(1)[0].id
        for url in ("/?rate=1", "/tickets?sort=port", "/vessels", "/overview", f"/tickets/{ticket_id}"):
            assert client.get(url).status_code == 200, url
        assert client.get("/counts?threshold=0.5").json()["flags"] > outcome.counts["flags"] > 0
        assert "everything is withheld" in client.get(build_preview_url(1, 12)).text


def test_allocate_false_flags_random_counts_sum_to_capped_total():
    rng = random.Random(0)
    for _ in range(500):
        counts, estimates = [rng.randrange(4) for _ in range(3)], [rng.choice([0, 4]) * rng.random() for _ in range(3)]
        allocated = allocate_false_flags(counts, estimates)
        assert sum(allocated) == pytest.approx(min(sum(counts), sum(estimates)))
        assert all(0 <= value <= count + 1e-9 for value, count in zip(allocated, counts, strict=True))


@sqlite_only
def test_count_flags_by_port_with_hauls_matches_score_and_adds_up(clients, run_job, fishery, simulation):
    def get_expected(query=""):
        return clients["viewer"].get(f"/counts?{query}").json()["expected"]

    run_job(hauls=fishery / "new_hauls.csv")
    assert get_expected() == pytest.approx(simulation.scored.summary["expected_false_findings"])
    assert get_expected("to=2024-02-29") + get_expected("from=2024-03-01") == pytest.approx(get_expected())
    observed = set(Ticket.objects.filter(observed="state").values_list("number", flat=True))
    assert observed and observed.isdisjoint(read_export(clients["viewer"], "queue", "threshold=0.5")["ticket"])
