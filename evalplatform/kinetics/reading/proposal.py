"""What `evalplatform add` makes of files that hold rates."""

import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from evalplatform.errors import quote_list
from evalplatform.inputs.headers import fold, without_unit
from evalplatform.inputs.numbers import is_missing
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.tables import TableFile, open_table
from evalplatform.kinetics.reading.layouts import (
    HEADERS,
    is_unnamed,
    is_wide,
    plain_header,
    series_name,
)
from evalplatform.kinetics.reading.units import concentration_unit, header_unit, rate_unit
from evalplatform.pipeline.proposal import Choice, Match, Proposal, column_setting, fitting_headers
from evalplatform.reports.wording import count

_IDS = {
    "series": (
        *("series", "enzyme", "variant", "mutant", "construct", "protein", "sample"),
        *("state", "condition", "treatment", "group"),
    ),
    "replicate": ("replicate", "rep", "repeat", "preparation", "prep", "batch"),
}
_SUMMARIES = ("mean", "average", "avg", "sd", "stdev", "std", "se", "sem", "error", "cv", "n")
_NUMBERED = re.compile(r"(.+?)[\s_.\-]+(?:rep(?:licate)?[\s_.\-]*|r|#)?\d{1,2}", re.IGNORECASE)


def _substrate_column(header: Sequence[str]) -> str | Choice | None:
    molar = [name for name in header if concentration_unit(header_unit(name) or "")]
    if len(molar) == 1 and not fitting_headers(header, HEADERS["substrate"]):
        return molar[0]
    return column_setting(header, "substrate", HEADERS["substrate"], required=True)


def _rate_column(header: Sequence[str]) -> str | Choice | None:
    """None for a wide table."""
    if not is_wide(header):
        return column_setting(header, "rate", HEADERS["rate"], required=True)
    with_unit = [name for name in header if rate_unit(header_unit(name) or "")]
    return with_unit[0] if len(with_unit) == 1 else None


def _values(tables: Sequence[TableFile], header: object) -> list[str]:
    found = (
        table.read(text={"value": name})["value"].str.strip_chars().drop_nulls()
        for table in tables
        if isinstance(header, str) and (name := table.find(header, setting="columns"))
    )
    return sorted({value for values in found for value in values.unique() if value})


def _text_columns(table: TableFile, headers: Sequence[str]) -> list[str]:
    """The columns that have values, none of which starts like a number."""
    cells = table.read(text={str(index): header for index, header in enumerate(headers)})
    texts = []
    for index, header in enumerate(headers):
        values = cells.select(
            pl.col(str(index)).filter(~is_missing(pl.col(str(index))))
        ).to_series()
        if len(values) and not values.str.contains(r"^\s*[-+−]?[.,]?\d").any():
            texts.append(header)
    return texts


def _unit_settings(substrate: object, rates: Sequence[object]) -> tuple[dict[str, Any], list[str]]:
    settings: dict[str, Any] = {}
    understood = []
    for name, headers, parse, example in (
        ("substrate", [substrate], concentration_unit, "µM"),
        ("rate", rates, rate_unit, "µM/min"),
    ):
        text = next((u for h in headers if isinstance(h, str) and (u := header_unit(h))), None)
        if text is None:
            settings[name] = Choice(f"the {name}'s unit, which the headers don't give", example)
        else:
            settings[name if parse(text) else f"{name}_label"] = parse(text) or text
            understood.append(f"{name} in {parse(text) or text}")
    return settings, understood


def _grouping(names: Sequence[str]) -> dict[str, Any]:
    """`WT 1` and `WT 2` may be replicates, or two enzymes: that is the user's to say."""
    groups: dict[str, list[str]] = {}
    for name in names:
        if found := _NUMBERED.fullmatch(name):
            groups.setdefault(found[1], []).append(name)
    question = "columns that are replicates of one series; otherwise each is a series"
    example = {stem: {"columns": members} for stem, members in groups.items() if len(members) > 1}
    return {"series": Choice(question, example)} if example else {}


def _series_choices(series: Sequence[str], has_replicates: bool) -> dict[str, Any]:
    choices: dict[str, Any] = {}
    if len(series) > 1:
        question = f"the series that the others are compared with, one of {quote_list(series)}"
        choices["reference"] = Choice(question, series[0])
    if has_replicates:
        choices["replicates"] = Choice(
            'whether replicates are "technical" (one preparation; pooled, as by default) or '
            '"independent" (separate preparations; fitted one by one)',
            "independent",
        )
    question = "the concentration of active enzyme, for kcat; it needs the rate's unit"
    return choices | {"enzyme": Choice(question, {"value": 10, "unit": "nM"})}


def _sources(files: Sequence[SourceFile], names_series: bool) -> dict[str, Any]:
    if names_series or len(files) == 1:
        return {"files": [file.name for file in files]}
    label = {"series": Choice("this file's series; files with the same name here are pooled")}
    return {"sources": [{"path": file.name, "labels": label} for file in files]}


def propose(files: Sequence[SourceFile]) -> Proposal | None:
    expected = [*HEADERS["substrate"], *HEADERS["rate"], *_IDS]
    first = open_table(files[0], expected)
    header = first.header
    substrate, rate = _substrate_column(header), _rate_column(header)
    columns: dict[str, Any] = {"substrate": substrate, "rate": rate}
    if isinstance(substrate, Choice) and not fitting_headers(header, HEADERS["substrate"]):
        question = f"for a long table, the column of rates, one of {quote_list(header, 30)}"
        columns["rate"] = rate or Choice(question, header[-1])
        return Proposal(
            {**_sources(files, True), "columns": columns}, ["format: table"], Match.NONE
        )
    tables = [first, *(open_table(file, expected) for file in files[1:])]
    columns |= {n: column_setting(header, n, names, required=False) for n, names in _IDS.items()}
    others = [h for h in header if h not in columns.values() and not is_unnamed(first, h)]
    texts = _text_columns(first, others) if others else []
    if columns["series"] is None and texts:
        question = f"the column that tells series apart, if one of {quote_list(texts)} does"
        # Unanswered, a long table's series would be pooled into one curve.
        splits = rate is not None and any(len(_values(tables, name)) > 1 for name in texts)
        if splits:
            question += "; if none does, delete the line"
        columns["series"] = Choice(question, None if splits else texts[0])
    series, rates, grouping = _values(tables, columns["series"]), [rate], {}
    if rate is None:
        aside = {*texts, *fitting_headers(others, _SUMMARIES)}
        columns["keep"] = [name for name in others if name in aside] or None
        names = [series_name(plain_header(h, header)) for h in others if h not in aside]
        rates = [h for h in others if series_name(h) != h]
        grouping = {} if series else _grouping(names)
        repeated = bool(series or grouping) or len(set(names)) < len(names)
        series = series or list(dict.fromkeys(names))
    else:
        repeated = columns["replicate"] is not None
    units, understood = _unit_settings(substrate, rates)
    settings = {
        **_sources(files, bool(series)),
        **_series_choices(series, repeated),
        **grouping,
        "columns": {name: value for name, value in columns.items() if value is not None},
        "units": units,
    }
    named = (
        f"{count(len(series), 'series', 'series')}: {quote_list(series)}"
        if series
        else "one series"
    )
    # A wide table is only a first column and numbers, so its substrate must be unmistakable.
    says_so = any("substrate" in fold(without_unit(name)) for name in header)
    certain = rate is not None or says_so or isinstance(units.get("substrate"), str)
    layout = "wide" if rate is None else "long"
    return Proposal(
        settings,
        [f"format: {layout} table", named, *understood],
        Match.USUAL if certain else Match.POSSIBLE,
    )
