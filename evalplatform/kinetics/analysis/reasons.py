"""What speaks against a fit, in a sentence that ends with what to do."""

import json
import math
from collections.abc import Mapping
from typing import Any

from evalplatform.errors import quote
from evalplatform.kinetics.analysis.assay import KEY, WELL
from evalplatform.kinetics.analysis.fit_diagnostics import MOST_CURVE_ERROR, Objection
from evalplatform.kinetics.analysis.models import MICHAELIS_MENTEN, SYMBOLS, Model
from evalplatform.kinetics.reading.units import Units
from evalplatform.kinetics.settings import UNNAMED
from evalplatform.reports.wording import capitalised, number, p_value, percent

CHECK_OF_CAUSE = {
    "sign": "signal_rises",
    "enzyme": "enzyme_below_km",
    "window": "rates_initial",
    "slopes": "rates_initial",
    "wells": "rates_initial",
    "blank": "blank_is_zero",
    "column": "columns_unrelated",
    "stray": "no_stray_rate",
    "shape": "shape_fits",
    "bend": "shape_fits",
    "exact": "shape_fits",
    "noise": "noise_fits",
    "growing-sds": "noise_fits",
    "exact-sds": "noise_fits",
    "misfit": "curve_fits",
}
"""In the order in which they are told."""
REPLICATE_COLUMN = ""
"""The replicates' own ids, among the columns that could explain the residuals."""


def _toml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _amount(value: float, unit: str | None) -> str:
    return f"{value:.4g} {unit}" if unit else f"{value:.4g}"


def _without(km: float, model: Model, units: Units) -> str:
    if math.isnan(km):
        return ""
    return f"; without it {SYMBOLS[model.constants[0]]} is {_amount(km, units.substrate)}"


def _shape(objection: Objection, model: Model) -> str:
    law, test = objection.facts["law"], f"p = {p_value(objection.p)}"
    if math.isfinite(hill := objection.facts.get("hill", math.nan)):
        test = f"h = {number(hill, 3)}, {test}"
    name = "A Hill curve" if law.name == "hill" else capitalised(law.title)
    verb = "Add" if model is MICHAELIS_MENTEN else "Set"
    return f'{name} fits better ({test}). {verb} model = "{law.name}".'


def _noise(objection: Objection) -> str:
    weights = objection.facts["weights"]
    manner = "grow with the rate" if weights == "relative" else "be of one size at every rate"
    if objection.holds is None:
        return (
            f'The noise may {manner}, though too few rates show it. Compare weights = "{weights}".'
        )
    if weights == "relative":
        return 'The noise grows with the rate. Add weights = "relative".'
    return 'The noise does not grow with the rate. Set weights = "none".'


def _stray(objection: Objection, model: Model, units: Units) -> str:
    row: Mapping[str, Any] = objection.facts["row"]
    place, where = "", []
    if row.get(WELL):
        place, where = f" (well {row[WELL]})", [f"well = {_toml(row[WELL])}"]
    elif row.get("source_row") is not None:
        place = f" ({row['source_file']}, row {row['source_row']})"
        ids = [name for name in KEY if row[name] not in (None, UNNAMED)]
        where = [f"source_row = {row['source_row']}", *(f"{n} = {_toml(row[n])}" for n in ids)]
    if objection.facts["several_files"]:
        where.append(f"source_file = {_toml(row['source_file'])}")
    refitted = _without(objection.facts["km"], model, units)
    stray = (
        f"The rate {row['rate']:.4g} at {_amount(row['substrate'], units.substrate)}{place} is far "
        f"from the others (p = {p_value(objection.p)}){refitted}. It was kept."
    )
    if not where:
        return stray
    rule = f"where = {{ {', '.join(where)} }}"
    return f"{stray} If you know of a fault, add an [[exclude]] table with its reason and {rule}."


def _column(objection: Objection) -> str:
    column, test = objection.facts["column"], f"p = {p_value(objection.p)}"
    if column == REPLICATE_COLUMN:
        return (
            f"Whole replicates lie above or below the curve ({test}), so their rates are not "
            'independent. Add replicates = "independent".'
        )
    return (
        f"The unused column {quote(column)} explains the residuals ({test}), so several curves "
        f"were pooled. Add series = {_toml(column)} under [columns]; or, if it is an inhibitor's "
        f'concentration, inhibitor = {_toml(column)} there and model = "mixed" above.'
    )


def reason(objection: Objection, model: Model, units: Units) -> str:
    facts, test = objection.facts, f"p = {p_value(objection.p)}"
    match objection.cause:
        case "shape":
            return _shape(objection, model)
        case "noise":
            return _noise(objection)
        case "growing-sds":
            return f'The given SDs grow with the rate ({test}). Add weights = "relative".'
        case "exact-sds":
            return (
                "The SDs are taken as exact. If each is from a few repeats, the intervals are too "
                'narrow: give their number as a column n, or use weights = "relative".'
            )
        case "stray":
            return _stray(objection, model, units)
        case "column":
            return _column(objection)
        case "exact":
            return (
                "The rates lie within 0.03% of the curve, as computed ones do, and what is left "
                "does not behave as noise."
            )
        case "bend":
            return (
                f"The rates bend away from the curve as substrate rises ({test}), and no other "
                "model here accounts for it. Look at the residuals, and narrow the range of levels."
            )
        case "misfit":
            return (
                f"The curve misses the level means by more than repeats differ ({test}). Check "
                "the dilutions, and that the repeats were pipetted separately."
            )
        case "blank":
            return (
                f"The rate without substrate is {_amount(facts['blank'], units.rate)}, "
                f"{number(abs(facts['blank']) / facts['noise'], 2)} times the noise"
                f"{_without(facts['km'], model, units)}. If that blank is in every rate, add "
                "subtract_blank = true."
            )
        case "sign":
            return (
                "Most rates are negative. If the signal falls as the reaction runs, as with NADH, "
                f"its sign must be turned: set sign = {facts['sign']}."
            )
        case "enzyme":
            relation = "exceeds" if facts["share"] > 1 else f"is {percent(facts['share'], 0)} of"
            return (
                f"The enzyme concentration {relation} the fitted {SYMBOLS[model.constants[0]]}, so "
                "it binds much of the substrate and the model doesn't hold. Measure again with "
                "the enzyme below a tenth of it, or correct enzyme.value."
            )
        case "window":
            change = percent(abs(math.expm1(min(facts["shift"], 5))), 0)
            return (
                f"The curves are not straight within the window: their initial slopes would move "
                f"{facts['parameter']} by about {change}. Change progress.window, or remove it."
            )
        case "slopes":
            return (
                f"The curves are too noisy or too short for their slopes to give Km within "
                f"{percent(MOST_CURVE_ERROR, 0)}. Read more often; and give a slow reaction "
                "more enzyme or time, a fast one less enzyme."
            )
    if objection.holds is None:
        return f"{facts['reason']} The window that was set is taken to hold it."
    return f"{facts['reason']} Use less enzyme, read for longer, or set progress.window."
