"""Detection of totals, subtotals and statistics by their labels.

A label such as "Total" or "All species" is conclusive. One that can also be a name or a code, such as "Max", "SUM" or
"Total Eclipse", marks a summary only if the rest of its row describes no record.
"""

from collections.abc import Iterable, Mapping

import polars as pl

from leadline.core.tables.schema import Column

_TOTAL = (
    r"(grand[ _-]?|sub[ _-]?|sous-)?total(s|e|es|t)?|(sub|eind)?totaal|(gesamt|zwischen)?summe"
    r"|totali|totalsumma|delsumma|\bi ?alt\b|samtals|yhteensä|razem|celkem|toplam|jumlah|σύνολο"
    r"|gesamt(ergebnis)?|insgesamt|итого|всего|[合小総總总][計计]|합계"
)
_AVERAGE = r"averages?|avg|mean|median|mittelwert|durchschnitt|moyenne|promedio|gemiddelde|平均"
_SPREAD = r"maximum|minimum|st(d|andard)?\.? ?(dev(iation)?|err(or)?)p?|variance"
_SUMMARY = f"{_TOTAL}|{_AVERAGE}"
_SUM = "sum|summa|suma|somme|all|overall|combined"
_STATISTIC = rf"{_SUM}|max|min|count|m[eé]dia"
_ABBREVIATION = r"n|sd|std|se|cv|mode|range|\d\d%"  # SD, SE and CV are also countries
_DIMENSIONS = "species|fish|tickets?|vessels|ports|countries|flags|fleets|gears?|gear types|years|months|dealers|areas"
_ALL_SPECIES = (
    r"toutes( les)? esp[eè]ces|todas( las| as)? esp[eé]cies|tutte le specie|all[ae] (art(er|en)|soorten)|allar tegundir"
)
_QUANTITIES = "weight|catch|landings|landed|kg|lbs?|pounds|visits|ages?|g[eé]n[eé]ral|geral"
_QUALIFIER = rf"\s*(\(.*\)|:.*|\s(for|of|in|by|all|\d{{4}}|{_DIMENSIONS}|{_QUANTITIES})\b.*)?[\s.:=*]*"

_CONCLUSIVE_PATTERN = rf"(?i)^[\s*=-]*(\d{{4}} |overall )?({_SUMMARY}|{_SPREAD}){_QUALIFIER}$"
# As in "Suva Total" and "All species".
_GROUP_PATTERN = rf"(?i)\s({_SUMMARY}|ergebnis):?$|^\(?all ({_DIMENSIONS})( combined)?\)?:?$|^({_ALL_SPECIES}):?$"
_PHRASE_PATTERN = rf"(?i)(^|[\s_])({_TOTAL}|sum)[\s_]|[\s_]({_TOTAL}|sum):?$"
_COUNT_PATTERN = r"(?i)(^|\s)count:?$"
_STATISTIC_PATTERN = rf"(?i)^\(?({_STATISTIC})\)?{_QUALIFIER}$"
_ABBREVIATION_PATTERN = rf"(?i)^({_ABBREVIATION})[\s.:=]*$"
_WORD_PATTERN = rf"(?i)\b({_SUMMARY}|sum)\b"
_NO_VALUE_PATTERN = rf"{_CONCLUSIVE_PATTERN}|{_GROUP_PATTERN}|^\(?all\)?$"
SUM_PATTERN = rf"(?i)^\(?({_SUM})\)?:?$|^all \w+$"
# A superset of the patterns above, which is fast enough to apply to every value.
LABEL_PATTERN = (
    rf"(?i){_SUMMARY}|{_SPREAD}|{_ALL_SPECIES}|ergebnis|[\s_](sum|count)"
    rf"|^\(?({_STATISTIC}|{_ABBREVIATION})([\s_.:=*()]|$)"
)

Columns = Mapping[str, Column | None]  # by their names in the frame; an unused column maps to None


def is_measure(column: Column | None) -> bool:
    """Return whether a summary row can aggregate `column`. Years and coordinates identify a record instead."""
    return column is not None and column.kind == "number" and column.name not in ("year", "lat", "lon")


def build_label_condition(frame: pl.DataFrame, name: str, columns: Columns) -> pl.Expr:
    """Return whether the text column `name` labels a row as a summary. `frame` has rows with no label."""
    column, matches = columns[name], pl.col(name).str.contains
    others = {key: other for key, other in columns.items() if key != name and other}
    required = [key for key, other in others.items() if other.required and not other.open_ended]
    is_incomplete = pl.any_horizontal(False, *_build_no_value_tests(frame, required))
    if column and column.kind == "id" and column.non_null:  # a ticket number or an MMSI is never a word
        is_label = matches(f"{_CONCLUSIVE_PATTERN}|{_GROUP_PATTERN}|{_PHRASE_PATTERN}|{_STATISTIC_PATTERN}")
        return is_label | (matches(f"{_WORD_PATTERN}|{_ABBREVIATION_PATTERN}") & is_incomplete)

    has_required_column = any(other and other.required for other in columns.values())
    has_ids = _has_ids(frame[name], can_be_words=not has_required_column and (column is None or column.kind == "id"))
    descriptors = [key for key, other in others.items() if _is_descriptor(other, frame[key])]
    lacks_descriptors = pl.all_horizontal(True, *_build_no_value_tests(frame, descriptors))
    is_bare = lacks_descriptors & (bool(descriptors) or has_ids)
    has_average = matches(f"(?i)^({_AVERAGE})$").any() & has_ids
    is_statistic = (matches(_STATISTIC_PATTERN) | (matches(_ABBREVIATION_PATTERN) & has_ids)) & (is_bare | has_average)
    is_phrase = matches(_WORD_PATTERN) & is_bare & (is_incomplete if has_required_column else has_ids)
    is_conclusive = _build_conclusive_condition(frame, name, column, others, is_incomplete)
    if column and column.name == "name":
        is_conclusive &= lacks_descriptors
    is_summary = is_conclusive | is_statistic | is_phrase
    # Any other unused column can describe a method, as in a length type of "Total".
    return is_summary if column or name == "0" or has_ids else is_summary & pl.col("0").is_null()


def _has_ids(values: pl.Series, *, can_be_words: bool) -> bool:
    """Return whether `values` are ids, and not names: most contain a digit or, if `can_be_words`, none repeats."""
    distinct = values.unique().drop_nulls()
    is_unique = len(values) > 1 and len(distinct) == values.count()
    return 2 * distinct.str.contains(r"\d").sum() > len(distinct) or (can_be_words and is_unique)


def _build_conclusive_condition(
    frame: pl.DataFrame, name: str, column: Column | None, others: Mapping[str, Column], is_incomplete: pl.Expr
) -> pl.Expr:
    matches = pl.col(name).str.contains
    measures = (pl.col(key).is_not_null() for key, other in others.items() if is_measure(other))
    has_measure = pl.any_horizontal(False, *measures)
    is_conclusive = matches(_CONCLUSIVE_PATTERN)
    if column and column.required and column.kind == "id":  # a vessel can be identified by its name
        return is_conclusive
    if frame[name].count():  # "All gears" on every row describes the export
        is_conclusive |= matches(_GROUP_PATTERN) & has_measure
    if column and column.required and column.name == "species":
        # No species has one of these names. A short one can be a code, if its letter case is that of the other codes.
        has_upper_case_codes = frame[name].equals(frame[name].str.to_uppercase())
        is_code = matches("^[A-Z]{3}$" if has_upper_case_codes else "^[A-Za-z]{3}$")
        is_conclusive |= matches(rf"(?i)^({_SUM}):?$") & ~is_code & has_measure
    if column and column.required:
        return is_conclusive | matches(_COUNT_PATTERN) | (matches(_PHRASE_PATTERN) & has_measure)
    is_conclusive |= matches(_COUNT_PATTERN) & is_incomplete
    ids = {key: other for key, other in others.items() if other.kind == "id"}
    if name == "0" and not (column and column.name == "name") and not any(other.required for other in ids.values()):
        return is_conclusive
    # In a row that has its own id, an optional column can contain any name, or a permit for "All species".
    lacks_id = pl.all_horizontal(True, *_build_no_value_tests(frame, ids))
    return is_conclusive & ((lacks_id & (has_measure | is_incomplete | (name == "0"))) | (is_incomplete & has_measure))


def _is_descriptor(column: Column, values: pl.Series) -> bool:
    """Return whether a record normally has a value in `column`, and a summary row does not."""
    if column.required:
        return not is_measure(column)
    return column.kind in ("text", "id") and 2 * values.count() >= len(values)


def _build_no_value_tests(frame: pl.DataFrame, names: Iterable[str]) -> list[pl.Expr]:
    """For each of the columns `names`, return whether it is null or contains a label such as "All"."""
    return [
        pl.col(name).str.contains(_NO_VALUE_PATTERN).fill_null(True)
        if frame.schema[name] == pl.String
        else pl.col(name).is_null()
        for name in names
    ]
