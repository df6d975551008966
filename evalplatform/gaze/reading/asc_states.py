"""What the lines between the samples of an EyeLink ASC file say."""

import polars as pl

from evalplatform.gaze.settings import SIDES
from evalplatform.inputs.numbers import ROW

STATED = (
    *("stated_rate_hz", "validation_error_deg", "position_unit"),
    *("screen_left_px", "screen_top_px", "screen_width_px", "screen_height_px"),
)
_LINE = pl.col("line")
_NUMBER = r"(-?\d+(?:[.,]\d+)?)"
_MESSAGE = rf"^MSG\s+{_NUMBER}\s+(?:([-+]?\d+)\s+(?:\s*))?(\S.*?)\s*$"


def _number(text: pl.Expr) -> pl.Expr:
    return text.str.replace(",", ".", literal=True).cast(pl.Float64)


def relevant(others: pl.DataFrame) -> pl.DataFrame:
    """Fixations and saccades are most lines, and change nothing."""
    return others.filter(
        _LINE.str.contains(r"^(MSG|START|END|SAMPLES|EVENTS)\s") | (pl.col(ROW) == 0)
    )


def messages(others: pl.DataFrame) -> pl.DataFrame:
    """`MSG 1064 24 text` was written at 1064, and happened at 1040."""
    parts = others.select(ROW, _LINE.str.extract_groups(_MESSAGE).struct.unnest()).drop_nulls("3")
    offset = pl.col("2").cast(pl.Float64).fill_null(0)
    return parts.select(ROW, timestamp=_number(pl.col("1")) - offset, message="3")


def blinks(others: pl.DataFrame, side: str) -> pl.DataFrame:
    found = others.filter(_LINE.str.starts_with("EBLINK")).select(
        _LINE.str.extract_groups(rf"^EBLINK\s+{side[0].upper()}\s+{_NUMBER}\s+{_NUMBER}")
    )
    return found.unnest("line").drop_nulls().select(_number(pl.all()))


def _in_force(value: pl.Expr) -> pl.Expr:
    return value.forward_fill().backward_fill()


def _screen() -> dict[str, pl.Expr]:
    """GAZE_COORDS are those of the positions. DISPLAY_COORDS serve in a file without any."""
    corners = {}
    for index, name in enumerate(("left", "top", "right", "bottom"), start=1):
        corners[name] = pl.coalesce(
            _in_force(_number(pl.col(kind).struct.field(str(index))))
            for kind in ("GAZE", "DISPLAY")
        )
    return {
        "screen_left_px": corners["left"],
        "screen_top_px": corners["top"],
        "screen_width_px": corners["right"] - corners["left"] + 1,
        "screen_height_px": corners["bottom"] - corners["top"] + 1,
    }


def _validation_error(valid_eyes: str) -> pl.Expr:
    """The worse eye in use; null if one of them has not been validated."""
    sides = [valid_eyes] if valid_eyes in SIDES else list(SIDES)
    in_use = [pl.when(side).then(f"{side} error") for side in sides]
    lacking = pl.any_horizontal(pl.col(side) & pl.col(f"{side} error").is_null() for side in sides)
    return pl.when(~lacking).then(pl.max_horizontal(in_use))


def states(lines: pl.DataFrame, valid_eyes: str) -> pl.DataFrame:
    """What holds from each of the `relevant` lines up to the next."""
    starts, ends = _LINE.str.starts_with("START"), _LINE.str.starts_with("END")
    declares = starts | _LINE.str.starts_with("SAMPLES")
    rate = _LINE.str.extract(rf"^(?:SAMPLES|EVENTS)\s.*\sRATE\s+{_NUMBER}")
    kind = _LINE.str.extract(r"^SAMPLES\s+(GAZE|HREF|PUPIL)")
    validation = r"!CAL\s+VALIDATION\s.*\s{}\s+\S+\s+ERROR\s+" + _NUMBER
    four = r"[\s,]+".join([r"(-?\d+(?:\.\d+|,\d\d\b)?)"] * 4)
    found = lines.select(
        ROW,
        written=_number(_LINE.str.extract(rf"^(?:MSG|START|END)\s+{_NUMBER}")),
        block=starts.cum_sum().cast(pl.Int64),
        is_open=pl.when(starts | ends).then(starts).forward_fill().fill_null(False),
        is_declared=declares.cum_sum() > 0,
        stated_rate_hz=_in_force(pl.when(_number(rate) > 0).then(_number(rate))),
        position_unit=pl.when(_in_force(kind) != "GAZE")
        .then(pl.lit("other"))
        .otherwise(pl.lit("px")),
        **{
            side: _in_force(pl.when(declares).then(_LINE.str.contains(rf"\s{side.upper()}\b")))
            for side in SIDES
        },
        **{
            f"{side} error": _number(
                _LINE.str.extract(validation.format(side.upper()))
            ).forward_fill()
            for side in SIDES
        },
        **{k: _LINE.str.extract_groups(rf"\s{k}_COORDS[\s=]+{four}") for k in ("GAZE", "DISPLAY")},
    )
    found = found.with_columns(validation_error_deg=_validation_error(valid_eyes), **_screen())
    return found.drop("GAZE", "DISPLAY")
