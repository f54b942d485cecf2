import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leadline import InputError, SettingError, landings
from leadline.landings.simulation.tickets import simulate_trips

PACFIN_EXPORT = """\
FISH_TICKET_ID,LANDING_DATE,VESSEL_NUM,PACFIN_SPECIES_CODE,MANAGEMENT_GROUP_CODE,PACFIN_GROUP_GEAR_CODE,\
FLEET_CODE,REMOVAL_TYPE_CODE,LANDED_WEIGHT_LBS,EXVESSEL_REVENUE
01,04-NOV-21,V1,SSPN,GRND,HKL,OA,C,15,10
01,04-NOV-21,V1,SSP1,GRND,HKL,OA,C,15,10.5
01,04-NOV-21,V1,CBZN,GRND,HKL,OA,C,10,1
02,04-NOV-21,v1 ,SABL,GRND,POT,LE,C,100,
03,04-NOV-21,UNKNOWN,CBZN,GRND,HKL,OA,C,5,1
04,04-NOV-21,UNKNOWN,SABL,GRND,HKL,OA,C,40,1
04,04-NOV-21,UNKNOWN,DCRB,CRAB,HKL,OA,C,30,1
04,04-NOV-21,UNKNOWN,CHNK,SAMN,HKL,OA,C,30,1
05,04-NOV-21,V1,SABL,GRND,TWL,LE,C,900,1
06,04-NOV-21,V2,DCRB,CRAB,POT,OA,C,90,1
06,04-NOV-21,V2,LCOD,GRND,POT,OA,C,80,1
07,04-NOV-21,V3,SABL,GRND,HKL,TI,C,90,1
08,04-NOV-21,V4,SABL,GRND,HKL,OA,R,90,1
09,04-NOV-21,V5,SABL,GRND,HKL,OA,C,,1
10,04-NOV-21,V6,SABL,GRND,HKL,OA,C,50,1
10,04-NOV-21,V7,SABL,GRND,HKL,OA,C,50,1
"""
PLAIN_HEADER = "ticket,date,vessel,species,weight_kg\n"


def to_approx_pounds(column):
    return pytest.approx((column / 0.45359237).to_list(), abs=1e-4)


def test_prepare_pacfin_export_gives_expected_table_and_exclusions(write, tmp_path):
    result = landings.prepare(write(PACFIN_EXPORT), min_species_kg=10, set_aside=tmp_path / "aside.csv")
    table = result.table
    assert table["ticket"].to_list() == ["01", "02", "03", "04"]
    assert to_approx_pounds(table["SSPN"]) == [30, 0, 0, 0]  # summed with its nominal code before the limit applies
    assert "CBZN" not in table.columns
    assert to_approx_pounds(table["total_kg"]) == [40, 100, 5, 100]
    assert to_approx_pounds(table["day_total_kg"]) == [140, 140, 5, 100]
    assert table["revenue"].to_list() == [21.5, None, 1, 3]
    assert table.select("year", "month").unique().rows() == [(2021, 11)]
    assert pl.read_csv(tmp_path / "aside.csv").select("row", "reason").rows() == [
        (10, "gear is not HKL or POT"),
        (11, "GRND is not the largest share"),
        (13, "tribal landing"),
        (14, "research catch"),
        (15, "a line has no species or no weight"),
        (16, "its lines disagree on date, vessel, port or label"),
    ]


def test_prepare_default_options_keeps_small_weights(write):
    assert to_approx_pounds(landings.prepare(write(PACFIN_EXPORT)).table["CBZN"]) == [10, 0, 5, 0]


def test_prepare_custom_filters_selects_other_fishery(write):
    table = landings.prepare(write(PACFIN_EXPORT), gears="all", species_group="crab").table
    assert table["ticket"].to_list() == ["06"]


def test_prepare_missing_filter_column_skips_filter_with_note(write):
    result = landings.prepare(write(PLAIN_HEADER + "1,2024-01-02,A,cod,5\n"))
    assert len(result.table) == 1
    assert "gear filter was skipped" in str(result) and "groundfish filter was skipped" in str(result)


def test_prepare_repeated_legacy_number_gets_composite_id(write):
    lines = ["7,C,2020-05-01,LGL", "7,O,2020-05-01,JIG", "7,O,2021-05-01,FPT", "8,O,2021-05-01,POL"]
    text = "FTID,AGID,TDATE,GRID,DRVID,SPID,LWT_LBS\n" + "".join(f"{line},A,SABL,50\n" for line in lines)
    assert landings.prepare(write(text)).table["ticket"].to_list() == ["7-C-2020", "7-O-2020", "7-O-2021", "8"]


def test_prepare_revised_ticket_replaces_earlier_one(write):
    first = write(PLAIN_HEADER + "1,2024-01-02,A,cod,5\n1,2024-01-02,A,ling,9\n2,2024-01-02,A,cod,1\n", "a.csv")
    revised = write(PLAIN_HEADER + "1,2024-01-02,A,cod,7\n", "b.csv")
    table = landings.prepare([first, revised]).table
    assert table.select("ticket", "cod", "day_total_kg").rows() == [("2", 1, 8), ("1", 7, 8)]


def test_prepare_species_spellings_are_merged(write):
    names = [*["Black Rockfish"] * 3, "black rockfish", "NOM. BLACK ROCKFISH", "black bass", "month"]
    path = write(PLAIN_HEADER + "".join(f"1,2024-01-02,A,{name},5\n" for name in names))
    table = landings.prepare(path, merge_species={"Black Bass": "black rockfish"}).table
    assert table.select("Black Rockfish", "month (species)", "month").rows() == [(30, 5, 1)]


def test_prepare_punctuation_as_species_excludes_ticket(write):
    result = landings.prepare(write(PLAIN_HEADER + "1,2024-01-02,A,cod,5\n2,2024-01-02,A,?,5\n"))
    assert result.set_aside.select("ticket", "reason").rows() == [("2", "a line has no species or no weight")]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"columns": {"port": "Harbor"}}, InputError, "has no column 'Harbor'"),
        ({"columns": {"harbour": "x"}}, SettingError, "mapping names 'harbour'"),
        ({"gears": "NET"}, InputError, "Every ticket was set aside"),
        ({"hauls": "h.csv"}, SettingError, "needs --state-waters"),
        ({"min_species_kg": -1}, SettingError, "--min-species-kg is -1"),
        ({"min_species_kg": "much"}, SettingError, "cannot be 'much'"),
        ({"haul": "h.csv"}, TypeError, "unexpected keyword argument 'haul'"),
    ],
)
def test_prepare_invalid_option_raises(write, options, error, message):
    with pytest.raises(error, match=message):
        landings.prepare(write(PACFIN_EXPORT), **options)


@given(st.integers(0, 1000))
def test_prepare_shuffled_lines_gives_same_table_and_weights(seed):
    lines = simulate_trips(60, observed=False, seed=seed).lines
    result = landings.prepare(lines)
    shuffled = landings.prepare(lines.sample(fraction=1, shuffle=True, seed=seed)).table
    assert shuffled.sort("ticket").equals(result.table.sort("ticket"))
    assert len(result.table) + len(result.set_aside) == lines["FISH_TICKET_ID"].n_unique()
    assert to_approx_pounds(result.table[list(result.recipe.species)].sum_horizontal()) == [
        lines.filter(FISH_TICKET_ID=int(ticket))["LANDED_WEIGHT_LBS"].sum() for ticket in result.table["ticket"]
    ]


def test_prepare_exact_tie_in_pounds_keeps_ticket():
    """Groundfish on fixed gear are exactly half of each ticket, however the pounds are split over lines."""
    rows = [
        (f"{a}-{b}", *line)
        for a in range(1, 30)
        for b in range(1, 30)
        for line in [("cod", "GRND", "HKL", a), ("ling", "GRND", "HKL", b), ("crab", "CRAB", "NET", a + b)]
    ]
    lines = pl.DataFrame(rows, ["ticket", "species", "species_group", "gear", "weight_lb"], orient="row")
    assert len(landings.prepare(lines.with_columns(date=pl.date(2024, 1, 2))).table) == 29 * 29
