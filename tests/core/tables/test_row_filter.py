import random

import pytest

from leadline import InputError
from leadline.core.tables import ROW, Column, Schema, read_table
from leadline.fleets.domain import schemas as fleets
from leadline.landings.domain import schemas as landings
from leadline.otoliths.domain.schemas import BASE_SCHEMA

READS = Schema("fish", (Column("first", "number"), Column("second", "number")))
# The schema, header and data rows of each table.
TABLES = {
    "lines": (
        landings.LINES,
        "ticket,date,vessel,port,species,species_name,weight_kg",
        ["T1,2023-05-14,B7,AST,SABL,Sablefish,70", "T1,2023-05-14,B7,AST,LCOD,Lingcod,31"],
    ),
    "permits": (landings.PERMITS, "vessel,kind,start,end", ["B7,trawl,2023-01-01,", "B8,pot,2023-01-01,2023-12-31"]),
    "vessels": (landings.VESSELS, "vessel,name,length_m", ["B7,Tern,11", "B8,Skua,14"]),
    "ports": (landings.PORTS, "port,lat,lon", ["AST,46.2,-123.8", "NEW,44.6,-124.1"]),
    "pings": (landings.PINGS, "vessel,time,lat,lon", ["B7,2023-05-14 10:00:00,46,-124"]),
    "visits": (fleets.VISITS, "country,port,flag,visits", ["PER,Callao,CHN,12", "PER,Paita,KOR,7"]),
    "countries": (fleets.VISITS, "country,visits", ["PER,12", "CHL,7"]),
    "years": (fleets.VESSEL_YEARS, "name,mmsi,year,flag,gear,crew_size", ["Tern,412000001,2020,CHN,trawlers,20"]),
    "cases": (fleets.CASES, "name,imo,year", ["Tern,9074729,2020", "Skua,,2021"]),
    "fish": (BASE_SCHEMA, "id,species,age,length_cm", ["F1,SABL,4,51", "F2,SABL,9,63"]),
    "reads": (READS, "year,specimen,type,first,second", [f"2020,F{i},Fork,{i},{i + 2}" for i in range(1, 8)]),
    "ages": (READS, "first,second", [f"{i},{2 * i}" for i in (1, 2, 3, 5, 8, 12)]),
}


def count_rows(write_file, table, extra_rows):
    """Return how many of `extra_rows` are read as data."""
    schema, header, rows = TABLES[table]
    frame = read_table(write_file("\n".join([header, *rows, *extra_rows.split("|")])), schema).frame
    assert frame[ROW].head(len(rows)).to_list() == list(range(2, len(rows) + 2))
    return len(frame) - len(rows)


@pytest.mark.parametrize(
    ("table", "rows"),
    [
        *(
            ("lines", f"T1,2023-05-14,B7,AST,{label},,100")
            for label in ("All species", "TICKET TOTAL", "Subtotal:", "Total rockfish", "Average", "合計", "Total (kg)")
        ),
        ("lines", "T1,2023-05-14,B7,AST,ALL,All species,100"),
        ("lines", "T1,2023-05-14,B7,AST,Sum,,101"),
        ("lines", "T1,2023-05-14,B7,AST,All groundfish,,101"),
        *(("lines", f"T1,2023-05-14,B7,AST,{label},,100") for label in ("TOTAL_WEIGHT", "Ticket sum", "Grand-Total")),
        ("visits", "PER Count,2,,1"),
        ("fish", ",,6.5,57"),
        ("lines", "T1 Total,,,,,,101|Grand Total,,,,,,101"),
        ("lines", ",,,AST Total,,,101"),
        ("lines", ",,,,,,101"),
        ("lines", "Max,2023-05-14,,,,,70|Count,2,2,2,2,2,2"),
        ("lines", "Average,#DIV/0!,,,,,50.5"),
        ("lines", "```"),
        ("permits", "Total,2,,"),
        ("vessels", "Mean,,12.5|Max,,14"),
        ("pings", "Total,1,,"),
        ("visits", ",,,19"),
        ("visits", "PER,,,19|,,,19"),
        ("visits", "PER,All ports,All flags,19"),
        ("visits", "PER,Total,,18"),
        ("visits", "Razem,,,19"),
        ("visits", "Total Peru,,,18"),
        ("visits", "Max,,,12|Min,,,7|Sum,,,19"),
        ("countries", ",19"),
        ("countries", "All countries,20"),
        ("years", "Average,,,,,20"),
        ("fish", "Mean,SABL,6.5,57|Max,SABL,9,63|SD,SABL,3.5,8.5"),
        ("fish", "n,,2,2|Std. dev.,,3.5,8.5|Mean of 2021 survey,,6.5,57"),
        ("fish", ",Total,13,"),
        ("reads", "2020,Average,,4,6|2020,Max,,7,9"),
        ("reads", ",,Median,4,6"),
        ("reads", ",,,28,42"),
        ("ages", "5.2,10.3"),
        ("ages", "31,62"),
    ],
)
def test_read_table_summary_rows_are_skipped(write_file, table, rows):
    assert count_rows(write_file, table, rows) == 0


@pytest.mark.parametrize(
    ("table", "rows"),
    [
        ("lines", "T2,2023-05-15,TOTAL ECLIPSE,Max,SUM,Sum,101"),
        ("lines", "T1,2023-05-14,B7,AST,SUM,,31|T1,2023-05-14,B7,AST,ALL,Warty dory,8"),
        ("lines", "T2,2023-05-15,TOTAL,AST,SABL,,5|T3,2023-05-15,GOLDEN MEAN,,SABL,,5"),
        ("lines", "T2,2023-05-15,TOTAL ECLIPSE,AST,SABL,,"),
        ("lines", "T1,2023-05-14,B7,AST,All other rockfish,,101"),
        ("lines", "N,2023-05-15,B7,AST,MAX,,5|SE 1234,2023-05-15,B7,AST,MIN,,5"),
        ("lines", "T2,2023-05-15,,AST,SABL,Sablefish,101"),
        ("permits", "TOTAL ECLIPSE,,,2023-12-31|MAX,,2023-01-01,|B9,All species,2023-01-01,|B9,Total,,2023-12-31"),
        ("vessels", "B9,Total,25|B10,Max,|TOTAL ECLIPSE,,9|GOLDEN MEAN,,9"),
        ("ports", "Max,47.8,-101.3"),
        ("pings", "MAX,2023-05-14 10:00:00,46,-124|TOTAL ECLIPSE,2023-05-14 10:00:00,46,-124"),
        ("visits", "USA,Max,CHN,19"),
        ("visits", "USA,Max,,3|SE,,,4|NGA,Total Terminal,,2"),
        ("visits", "PER,Callao,,19"),
        ("countries", "SE,3|CV,4|,5"),
        ("years", "TOTAL,412000002,2020,CHN,trawlers,20|MIN TAI,412000003,2020,,,"),
        ("cases", "TOTAL ECLIPSE,,2020|Total,9074731,2020"),
        ("fish", "F3,SUM,13,114|F4,,5,50"),
        ("reads", "2020,F8,Total,4,6|2020,F9,Max,4,6"),
        ("ages", "5,10"),
    ],
)
def test_read_table_names_that_resemble_summaries_are_kept(write_file, table, rows):
    assert count_rows(write_file, table, rows) == len(rows.split("|"))


@pytest.mark.parametrize(("species", "line_count"), [("All", 2), ("Sum", 2), ("SUM", 4)])
def test_read_table_totals_of_one_line_are_skipped_unless_code(write_file, species, line_count):
    lines = [f"T{weight},2023-05-14,{name},{weight}" for weight in (70, 31) for name in ("SABL", species)]
    path = write_file("\n".join(["ticket,date,species,weight_kg", *lines]))
    assert len(read_table(path, landings.LINES).frame) == line_count


@pytest.mark.parametrize("seed", range(25))
def test_read_table_unlabelled_subtotals_are_skipped_and_unknown_flags_kept(write_file, seed):
    rng = random.Random(seed)
    groups, expected = [], []
    for country in ("PER", "CHL", "ECU")[: rng.randint(2, 3)]:
        counts = [rng.randint(1, 4000) for _ in range(rng.randint(2, 5))]
        rows = [
            f"{country};P{i};{rng.choice(['CHN', ''])};{count:,},0".replace(",", ".", count > 999)
            for i, count in enumerate(counts)
        ]
        groups += [*rows, *[f"{country};;;{sum(counts)}"] * (seed % 3 > 0)]
        expected += counts
    lines = [*groups, f";;;{sum(expected)}"][:: rng.choice([1, -1])]
    table = read_table(write_file("\n".join(["country;port;flag;visits", *lines])), fleets.VISITS)
    assert sorted(table.frame["visits"]) == sorted(expected)
    assert table.skipped_row_count == len(lines) - len(expected)


@pytest.mark.parametrize("error", ["#N/A", "#VALUE!", "#NAME?", "#NV", "#¡DIV/0!", "#N/D", "#ЗНАЧ!", "####", "Err:502"])
@pytest.mark.parametrize("column", ["vessel", "kind", "end"])
def test_read_table_spreadsheet_error_raises_with_location(write_file, error, column):
    cells = {"vessel": "B8", "kind": "pot", "start": "2023-01-01", "end": "", column: error}
    path = write_file(f"vessel,kind,start,end\nB7,pot,2023-01-01,\n{','.join(cells.values())}\n")
    with pytest.raises(InputError, match=f"row 3, column '{column}': .* is a spreadsheet error"):
        read_table(path, landings.PERMITS)


def test_read_table_hash_in_name_and_error_in_unused_column_are_accepted(write_file):
    path = write_file("remark,vessel,name\n#N/A,#12,#1 Son\n#REF!,B7,Tern\xa0II\n")
    assert read_table(path, landings.VESSELS).frame.drop(ROW).rows() == [("#12", "#1 Son"), ("B7", "Tern II")]


def test_read_table_scientific_id_with_all_digits_is_restored(write_file):
    path = write_file("vessel,name\n4.12345678E+08,Tern\nB7,Skua\n")
    assert read_table(path, landings.VESSELS).frame["vessel"].to_list() == ["412345678", "B7"]


@pytest.mark.parametrize(
    "label", ["Toutes espèces", "Todas las especies", "Alle arter", "I alt", "Samtals", "Yhteensä", "Suma", "Sum"]
)
def test_read_table_species_total_in_any_language_is_skipped_whatever_its_weight(write_file, label):
    assert count_rows(write_file, "lines", f"T1,2023-05-14,B7,AST,{label},,250") == 0
