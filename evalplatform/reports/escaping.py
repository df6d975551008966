"""Keeping users' text as text in spreadsheets, Markdown, LaTeX, terminals and file names."""

import re
import unicodedata

_GREEK = {
    letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
}
_SYMBOLS = {"≤": "leq", "≥": "geq", "≈": "approx", "≠": "neq", "∞": "infty"}
_LATEX = {
    # pdfLaTeX stops at these characters, which are common in the names of systems.
    **{c: rf"$\{name.capitalize() if c.isupper() else name}$" for c, name in _GREEK.items()},
    **{character: rf"$\{name}$" for character, name in _SYMBOLS.items()},
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "−": "$-$",
    "–": "--",
}


def for_terminal(text: str) -> str:
    """Control characters spelled out, but for line ends."""
    if text.replace("\n", "").isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def _one_line(text: str) -> str:
    return for_terminal(" ".join(text.split()))


def for_spreadsheet(text: str) -> str:
    """A leading apostrophe where a spreadsheet would run the text as a formula."""
    starts_formula = text.lstrip()[:1] in tuple("=+-@") or text[:1] in ("\t", "\r")
    return "'" + text if starts_formula and not re.fullmatch(r"-?\d+(\.\d+)?", text) else text


def for_markdown(text: str) -> str:
    return re.sub(r"([\\`*_{}\[\]<>#|!~&$])", r"\\\1", _one_line(text))


def for_latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in _one_line(text))


def for_file_name(text: str) -> str:
    """Lower-case letters, digits and hyphens. Different texts may give the same name."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"[^a-z0-9]+", "-", plain.lower()).strip("-")[:80] or "unnamed"
