import random

import pytest

from evalplatform import InputError
from evalplatform.trends.order import in_order


@pytest.mark.parametrize(
    ("column", "names"),
    [
        ("night", "2025-12-31|2026-01-02|2026-01-10"),
        ("night", "20251231-ffa1|20260102-0b2c|20260110-a"),
        ("night", "2026-1-2|2026-1-10|2026-10-1"),
        ("night", "2026-01-02T09:00:00+05:00|2026-01-02T06:00:00Z"),
        ("night", "2026-01-02T03-00-00|2026-01-02T15-00-00"),
        ("night", "31/12/2025|02/01/2026|10/01/2026|01/02/2026"),
        ("night", "12/31/2025|1/2/2026|1/10/2026|2/1/2026"),
        ("night", "31.12.25|02.01.26|01.02.26"),
        ("night", "31 Dec 2025|2 Jan 2026|1 Feb 2026"),
        ("night", "Dec 31, 2025|Jan 2, 2026|Feb 1, 2026"),
        ("date", "12262025|12312025|01012026|01032026"),
        ("run", "run_26122025|run_31122025|run_01012026"),
        ("date", "122625|123125|010126"),
        ("date", "12/31/2025 9:00 AM|12/31/2025 12:30 PM|12/31/2025 1:00 PM"),
        ("date", "run-2026-9-28|run-2026-10-2|run-2026-10-11"),
        ("date", "2026-04-07_T15-55-06|2026-04-07_T16-15-31"),
        ("run", "1.2.10|1.3.1|1.10.2"),
        ("date", "2026-01-02 9:00 AM|2026-01-02 1:00 PM"),
        ("week", "2025-W52|2026-W01|2026-W10"),
        ("month", "2025-12|2026-01|2026-10"),
        ("step", "0|8|512|63000|143000"),
        ("step", "step9|step10|step100"),
        ("step", "900|63k|1.5M"),
        ("step", "9,000|63,000|143,000"),
        ("epoch", "0.25|0.5|1|1.5"),
        ("version", "1.2|1.9|1.10|2.0"),
        ("run", "v1.9|v1.10|v2"),
        ("run", "1.9.3|1.10.0rc1|1.10.0|1.10.1"),
        ("run", "1.1|1.2|1.10"),
    ],
)
def test_runs_are_ordered_by_what_they_say(column, names):
    ordered = names.split("|")
    assert in_order(random.Random(0).sample(ordered, len(ordered)), column) == ordered


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("01/02/2026|02/01/2026|03/01/2026", "day, month and year"),
        ("1.2.11|1.3.10|1.4.12", "dates or versions"),
        ("25-12-28|26-01-01|26-01-02", "day, month and year"),
        ("Dec 31|Jan 2|Jan 3", "a whole date"),
        ("31/12|01/01|02/01", "a whole date"),
        ("13/01/2026|01/14/2026|15/01/2026", "a whole date"),
        ("1.9|1.11|1.12", "numbers or versions"),
        ("step1|step2|final", '"final" beside'),
        ("a1b2c3|9f8e7d|77aa01", "can't be put in order"),
        ("2026-01-02|20260102|2026-01-03", "came first"),
        ("|".join(map(str, range(5001))), "the limit is 5,000"),
    ],
)
def test_an_order_in_doubt_is_asked_about(names, message):
    with pytest.raises(InputError, match=message):
        in_order(names.split("|"), "run")
