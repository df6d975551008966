"""The papers that several kinds cite, and the list of those that a text cites."""

import re
from collections.abc import Mapping

SHARED_REFERENCES = {
    "Agresti and Caffo, 2000": (
        "Agresti A, Caffo B (2000). Simple and effective confidence intervals for proportions and "
        "differences of proportions result from adding two successes and two failures. The "
        "American Statistician 54:280–288."
    ),
    "Angelopoulos et al., 2023": (
        "Angelopoulos AN, Duchi JC, Zrnic T (2023). PPI++: efficient prediction-powered "
        "inference. arXiv:2311.01453."
    ),
    "Bell and McCaffrey, 2002": (
        "Bell RM, McCaffrey DF (2002). Bias reduction in standard errors for linear regression "
        "with multi-stage samples. Survey Methodology 28:169–181."
    ),
    "Benjamini and Hochberg, 1995": (
        "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and "
        "powerful approach to multiple testing. Journal of the Royal Statistical Society B "
        "57:289–300."
    ),
    "Benjamini and Yekutieli, 2001": (
        "Benjamini Y, Yekutieli D (2001). The control of the false discovery rate in multiple "
        "testing under dependency. Annals of Statistics 29:1165–1188."
    ),
    "Brunner and Munzel, 2000": (
        "Brunner E, Munzel U (2000). The nonparametric Behrens-Fisher problem: asymptotic theory "
        "and a small-sample approximation. Biometrical Journal 42:17–25."
    ),
    "Chen et al., 2021": (
        "Chen M et al. (2021). Evaluating large language models trained on code. arXiv:2107.03374."
    ),
    "Clopper and Pearson, 1934": (
        "Clopper CJ, Pearson ES (1934). The use of confidence or fiducial limits illustrated in "
        "the case of the binomial. Biometrika 26:404–413."
    ),
    "Dunn, 1961": (
        "Dunn OJ (1961). Multiple comparisons among means. Journal of the American Statistical "
        "Association 56:52–64."
    ),
    "Efron, 1987": (
        "Efron B (1987). Better bootstrap confidence intervals. Journal of the American "
        "Statistical Association 82:171–185."
    ),
    "Hayes and Krippendorff, 2007": (
        "Hayes AF, Krippendorff K (2007). Answering the call for a standard reliability measure "
        "for coding data. Communication Methods and Measures 1:77–89."
    ),
    "Hodges and Lehmann, 1963": (
        "Hodges JL, Lehmann EL (1963). Estimates of location based on rank tests. Annals of "
        "Mathematical Statistics 34:598–611."
    ),
    "Holm, 1979": (
        "Holm S (1979). A simple sequentially rejective multiple test procedure. Scandinavian "
        "Journal of Statistics 6:65–70."
    ),
    "Jackson et al., 2005": (
        "Jackson B, Scargle JD, Barnes D et al. (2005). An algorithm for optimal partitioning of "
        "data on an interval. IEEE Signal Processing Letters 12:105–108."
    ),
    "Kaplan and Meier, 1958": (
        "Kaplan EL, Meier P (1958). Nonparametric estimation from incomplete observations. "
        "Journal of the American Statistical Association 53:457–481."
    ),
    "Mogstad et al., 2024": (
        "Mogstad M, Romano JP, Shaikh AM, Wilhelm D (2024). Inference for ranks with applications "
        "to mobility across neighbourhoods and academic achievement across countries. Review of "
        "Economic Studies 91:476–518."
    ),
    "Student, 1908": ("Student (1908). The probable error of a mean. Biometrika 6:1–25."),
    "Waudby-Smith and Ramdas, 2024": (
        "Waudby-Smith I, Ramdas A (2024). Estimating means of bounded random variables by "
        "betting. Journal of the Royal Statistical Society B 86:1–27."
    ),
    "Welch, 1947": (
        "Welch BL (1947). The generalization of ‘Student’s’ problem when several different "
        "population variances are involved. Biometrika 34:28–35."
    ),
    "Yuen, 1974": (
        "Yuen KK (1974). The two-sample trimmed t for unequal population variances. Biometrika "
        "61:165–170."
    ),
}


def cited_in(text: str, references: Mapping[str, str]) -> list[str]:
    """The key `Holm, 1979` is cited as `(Holm, 1979)` or as `Holm (1979)`."""
    text = re.sub(r" \((\d{4})", r", \1", text)
    return sorted(full for key, full in references.items() if key in text)
