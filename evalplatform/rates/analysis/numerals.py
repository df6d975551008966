"""A measure's numbers as sentences write them: shares in percent and points, scores as they are."""

from evalplatform.rates.analysis.scales import Scale
from evalplatform.reports.wording import UNDEFINED, number, percent, points, rounded_alike


def shown_factor(scale: Scale) -> float:
    return 100.0 if scale.in_points else 1.0


def _marked(text: str, scale: Scale, contrast: bool) -> str:
    if text == UNDEFINED:
        return text
    if contrast:
        return text if text == "0" or text.startswith("−") else f"+{text}"
    return f"{text}%" if scale.in_points else text


def alike(
    estimate: float | None, low: float | None, high: float | None, scale: Scale, *, contrast: bool
) -> list[str]:
    """An estimate and its bounds, to the interval's precision. A difference has its sign."""
    if low is None and high is None:
        return [plain(estimate, scale, contrast=contrast), UNDEFINED, UNDEFINED]
    values = (None if v is None else v * shown_factor(scale) for v in (estimate, low, high))
    return [_marked(text, scale, contrast) for text in rounded_alike(*values)]


def plain(value: float | None, scale: Scale, *, contrast: bool) -> str:
    if scale.in_points:
        return points(value) if contrast else percent(value)
    return _marked(number(value, 3), scale, contrast)


def with_unit(difference: str, scale: Scale) -> str:
    return f"{difference} points" if scale.in_points else difference


def size(difference: float, scale: Scale) -> str:
    """`4.2 points`, without a sign."""
    return with_unit(plain(abs(difference), scale, contrast=True).removeprefix("+"), scale)
