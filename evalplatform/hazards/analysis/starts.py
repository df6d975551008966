"""Whether two episodes of one task and seed began alike, and so may be paired."""

import polars as pl

from evalplatform.hazards.tables import START_COLUMN

_OWN, _PARTNERS = pl.col(START_COLUMN), pl.col(f"{START_COLUMN}_baseline")
STARTS_DIFFER = (_OWN != _PARTNERS).fill_null(False)
START_IS_ASSUMED = _OWN.is_null() | _PARTNERS.is_null()
