"""The works that the methods of a hazards study cite, beside those that kinds share."""

REFERENCES = {
    "DeMillo et al., 1978": (
        "DeMillo RA, Lipton RJ, Sayward FG (1978). Hints on test data selection: help for the "
        "practicing programmer. Computer 11(4):34–41."
    ),
    "McNemar, 1947": (
        "McNemar Q (1947). Note on the sampling error of the difference between correlated "
        "proportions or percentages. Psychometrika 12:153–157."
    ),
}
