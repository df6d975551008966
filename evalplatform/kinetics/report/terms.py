"""The words of a kinetics report that its reader may not know."""

from evalplatform.reports.blocks import Term

TERMS = (
    Term(
        "Km",
        "The concentration of substrate at which the enzyme works at half its top speed.",
    ),
    Term("Vmax", "The reaction's top speed, with substrate in excess."),
    Term("kcat", "The top speed per enzyme: how many molecules each one converts in a given time."),
    Term(
        "Ki",
        "How tightly an inhibitor binds; lower is tighter. Kic is for the free enzyme, Kiu for the "
        "enzyme with its substrate, and Ki,app for this assay's conditions.",
        "ki[cu]?",
    ),
    Term(
        "IC50",
        "The dose of an inhibitor that gives half of its full effect; lower is more potent.",
    ),
    Term(
        "Hill curve",
        "A curve whose steepness, h, is fitted too. Its half-way concentration is K½.",
        "hill (?:curve|equation)|k½",
    ),
    Term(
        "series",
        "The rates of one thing that was tested, such as an enzyme variant or a compound.",
        "series",
    ),
    Term(
        "reference",
        "The series whose constants the others' are divided by, to give fold changes.",
        "the reference",
    ),
    Term(
        "determined",
        "The data gives the constant both a lower and an upper bound.",
        "(?:un)?determined",
    ),
    Term("open side", "An end of an interval on which the data sets no bound."),
    Term(
        "held in simulation",
        "In simulated assays like this one, the intervals contained the true value often enough, "
        "and seldom lacked a bound.",
    ),
    Term(
        "coverage",
        "The share of simulated assays with an estimate whose interval contained the true value.",
        r"coverage(?!\.\w)",
    ),
    Term(
        "design",
        "A list of concentrations, with assumed constants and noise, from which assays are "
        "simulated.",
    ),
    Term("synthetic replicate", "One simulated assay, not a replicate well."),
    Term(
        "profile interval",
        "Every value of a constant that fits the rates nearly as well as the best one, once the "
        "other constants are fitted again.",
    ),
    Term(
        "caution",
        "A doubt about a fit that falls short of contradicting it. The constants may depend on it, "
        "so report it with them.",
    ),
    Term(
        "remedy",
        "The change that a failed test suggests, such as another rate law. Its fit is shown beside "
        "yours, and never replaces it.",
    ),
    Term(
        "envelope",
        "The range that spans a constant's intervals under every rate law and weighting tried.",
    ),
    Term("technical replicate", "A repeated well of one preparation. They share one fit."),
    Term(
        "independent replicate",
        "A separate preparation. Each is fitted alone, and their constants are then averaged.",
    ),
    Term("window", "The part of a well's curve from which its initial rate is taken."),
    Term("plate map", "The table that says what each well holds."),
)
