import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from leadline import InputError, landings
from leadline.landings.domain.ticket_sources import parse_name_order


def build_lines(*rows, **columns):
    """Return the lines of `rows`, each a ticket, a species and a weight. `columns` are lists or constants."""
    lines = pl.DataFrame(rows, ["ticket", "species", "weight_kg"], orient="row")
    columns = {"date": "2023-03-09", "vessel": "B7"} | columns
    return lines.with_columns(**{k: pl.Series(v) if isinstance(v, list) else pl.lit(v) for k, v in columns.items()})


def get_totals(*tables, **options):
    return dict(landings.prepare(list(tables), **options).table["ticket", "total_kg"].rows())


@pytest.mark.parametrize(
    "columns",
    [
        {"version": [10, 10, 9]},
        {"REVISION_NUMBER": ["v1", "v1", None]},
        {"revision_date": ["2023-04-02", "2023-04-02", "2023-03-20"]},
        {"last_modified": ["2023-04-02 15:00:00", "2023-04-02 15:00:00", "2023-04-02 09:30:00"]},
        {"version": [2, 2, 1], "revision_date": ["2023-04-02", "2023-04-02", "2023-05-01"]},
        {"status": ["Current", "Current", "Superseded"]},
        {"version": [2, 2, 1], "date": ["2023-01-01", "2023-01-01", "2022-12-31"]},
    ],
    ids=str,
)
def test_prepare_latest_version_replaces_others_in_one_file_or_two(columns):
    lines = build_lines(("T", "SABL", 70), ("T", "LCOD", 5), ("T", "SABL", 900), **columns)
    assert get_totals(lines) == get_totals(lines[:2], lines[2:]) == get_totals(lines[2:], lines[:2]) == {"T": 75}


def test_prepare_later_file_without_version_column_replaces_numbered_version():
    assert get_totals(build_lines(("T", "SABL", 70), version=3), build_lines(("T", "SABL", 80))) == {"T": 80}


def test_prepare_latest_version_with_void_status_sets_ticket_aside():
    rows = ("T", "SABL", 70), ("T", "SABL", 70), ("U", "SABL", 80)
    assert get_totals(build_lines(*rows, version=[1, 2, 1], status=["final", "VOID", None])) == {"U": 80}


def test_prepare_unordered_version_text_raises_only_if_ticket_has_two():
    lines = build_lines(("T", "SABL", 70), ("U", "SABL", 80), version=["original", "amended"])
    assert get_totals(lines) == {"T": 70, "U": 80}
    with pytest.raises(InputError, match="column 'version': 'original' is not a version number"):
        get_totals(lines.with_columns(ticket=pl.lit("T")))


def test_prepare_printed_number_alone_revises_ticket_with_unique_id():
    full = build_lines(("1", "SABL", 70), ("2", "SABL", 80), ftid="P", date=["2023-03-09", "2021-03-01"])
    full, printed = full.rename({"ticket": "FISH_TICKET_ID"}), build_lines(("p", "SABL", 5)).rename({"ticket": "FTID"})
    assert get_totals(full, printed) == {"1": 5, "2": 80}
    assert get_totals(printed, full) == {"1": 70, "2": 80}
    assert get_totals(full[:1], printed, full[:1].with_columns(FISH_TICKET_ID=pl.lit("3"))) == {"1": 5, "3": 70}


def test_prepare_several_copies_with_no_shared_species_raise_unless_setting_is_given():
    first = build_lines(*((name, "SABL", 70) for name in "TUV"))
    second = build_lines(*((name, "LCOD", 5) for name in "TUV"))
    with pytest.raises(InputError, match=r"look split.*3 of them.*--repeated-tickets merge"):
        get_totals(first, second)
    assert set(get_totals(first, second, repeated_tickets="merge").values()) == {75}
    assert set(get_totals(first, second, repeated_tickets="replace").values()) == {5}
    assert get_totals(first, second[:2]) == {"T": 5, "U": 5, "V": 70}
    versions = first.with_columns(version=1), second.with_columns(version=2)
    assert set(get_totals(*versions).values()) == set(get_totals(*versions, repeated_tickets="merge").values()) == {5}


def test_prepare_one_ticket_across_file_boundary_or_with_dated_lines_raises():
    lines = build_lines(("T", "SABL", 70), ("U", "SABL", 80), ("U", "LCOD", 5), ("V", "SABL", 9))
    dated = lines.with_columns(updated_at=pl.format("2023-04-02 10:00:0{}", pl.int_range(4)))
    for tables in ([lines[:2], lines[2:]], [dated]):
        with pytest.raises(InputError, match="look split"):
            get_totals(*tables)
        assert get_totals(*tables, repeated_tickets="merge") == get_totals(lines)


@pytest.mark.parametrize("seed", range(2))
def test_prepare_merge_of_randomly_split_lines_equals_whole_file(seed):
    generator = random.Random(seed)
    species = {"SABL": "GRND", "LCOD": "GRND", "DCRB": "CRAB", "RCRB": "CRAB"}
    rows = [(f"T{generator.randrange(60)}", generator.choice([*species]), 100 + index) for index in range(300)]
    lines = build_lines(*rows, gear=generator.choices(["HKL", "POT", "TWL"], k=300), revenue=1.25)
    lines = lines.with_columns(species_group=pl.col("species").replace(species))
    parts = lines.with_columns(part=pl.Series(generator.choices(range(3), k=300))).partition_by("part")
    actual, expected = landings.prepare(parts, repeated_tickets="merge"), landings.prepare(lines)
    assert 0 < len(expected.table) < 50
    assert_frame_equal(actual.table.sort("ticket"), expected.table.sort("ticket"))


@pytest.mark.parametrize(
    ("earlier", "later", "is_ordered"),
    [
        ("part9.csv", "part10.csv", True),
        ("1-export.csv.bz2", "2-fix.csv", True),
        ("z_2023-12-31.csv", "a_20240102.csv", True),
        ("2023/12/a.csv", "2024/01/a.csv", True),
        ("Dec 2023.xlsx", "january_2024.xlsx", True),
        ("31-01-2024.csv", "13-02-2024.csv", True),
        ("2024-07.csv", "2024-07_v2.csv", True),
        ("03-04-2024.csv", "04-03-2024.csv", False),
        ("fix1.csv", "tickets_2024.csv", False),
        ("fix.csv", "tickets2.csv", False),
        ("a.csv", "b.csv", False),
    ],
)
def test_parse_name_order_orders_only_comparable_names(earlier, later, is_ordered):
    first, second = parse_name_order(earlier), parse_name_order(later)
    assert (second.is_after(first), first.is_after(second)) == (is_ordered, False)
