"""The coefficients of one or several fits, side by side, as a table for a paper."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from blockfit.errors import InputError
from blockfit.inference.coefficients import Coefficient, general_first

PaperFormat = Literal["markdown", "latex"]
PARTS = {"within": "Within blocks", "between": "Between blocks"}
METHODS = {"mle": "MLE", "mple": "MPLE", "cd": "CD", "exact": "exact MLE"}
DIFFERENT_DATA = "These fits are to different nodes or ties, so their likelihoods, AIC and BIC cannot be compared."
_SCORES = {"log_likelihood": "Log-likelihood", "aic": "AIC", "bic": "BIC"}
LEVELS = (0.05, 0.01, 0.001)
LATEX_WORDS = {"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum"}
LATEX_WORDS |= {"<": "textless", ">": "textgreater", "|": "textbar"}
LATEX_SIGNS = {"≤": r"\leq", "≥": r"\geq", "≠": r"\neq", "≈": r"\approx", "∞": r"\infty", "\N{MINUS SIGN}": "-"}
GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma sigma tau upsilon"
LATEX_SIGNS |= {
    chr(code): name if name == "o" else f"\\{name}"
    for code, name in enumerate(f"{GREEK} phi chi psi omega".split(), ord("\N{GREEK SMALL LETTER ALPHA}"))
}


class Row(NamedTuple):
    """A term, with each fit's coefficient for it, or the heading of a part of the models."""

    label: str
    coefficients: list[Coefficient | None] | None = None


def paper_table(fits: Mapping[str, Any], format: PaperFormat = "markdown", digits: int = 3) -> str:
    """A column for each fit under its name, with standard errors in parentheses. LaTeX needs the package booktabs.

    A fit, or its result as JSON, has `coefficients`, or else `within` and `between`, which have them.
    """
    if not fits or format not in ("markdown", "latex"):
        raise InputError("A table needs at least one fit, and the format markdown or latex.")
    parts = [_parts(name, fit) for name, fit in fits.items()]
    rows = []
    for heading in (heading for heading in ("", *PARTS.values()) if any(heading in part for part in parts)):
        terms = dict.fromkeys(term for part in parts for term in part.get(heading, ()))
        rows += [Row(heading)] if heading else []
        rows += [Row(term, [part.get(heading, {}).get(term) for part in parts]) for term in terms]
    notes = [
        f"{name}, {heading.lower() + ', ' if heading else ''}{term}: {coefficient.note}"
        for name, part in zip(fits, parts, strict=True)
        for heading, coefficients in part.items()
        for term, coefficient in coefficients.items()
        if coefficient.note
    ]
    return (_markdown if format == "markdown" else _latex)(
        list(fits), rows, about(fits), notes + cautions(fits), digits
    )


def about(fits: Mapping[str, Any]) -> dict[str, list[str]]:
    """The rows at the foot of a table: each fit's method, size and likelihood. Those that none has are left out."""

    def facts(fit: Any) -> dict[str, str]:
        method = _field(_field(fit, "within") or fit, "method")
        counts = {"Pairs": _total(fit, "n_pairs"), "Ties": _total(fit, "n_ties")}
        scores = {title: _field(fit, name) for name, title in _SCORES.items()}
        return (
            {"Method": METHODS.get(method, method or "")}
            | {title: f"{count:,}" if count else "" for title, count in counts.items()}
            | {title: "" if score is None else f"{score:,.1f}" for title, score in scores.items()}
        )

    columns = list(map(facts, fits.values()))
    return {title: cells for title in columns[0] if any(cells := [column[title] for column in columns])}


def cautions(fits: Mapping[str, Any]) -> list[str]:
    """Whether the fits are to different data, and then their own warnings."""
    sizes = {(_total(fit, "n_pairs"), _total(fit, "n_ties")) for fit in fits.values()} - {(0, 0)}
    hashes = {_field(_field(fit, "provenance"), "network_hash") for fit in fits.values()} - {None}
    warnings = [f"{name}: {warning}" for name, fit in fits.items() for warning in _field(fit, "warnings") or []]
    return [DIFFERENT_DATA] * (len(sizes) > 1 or len(hashes) > 1) + warnings


def _field(holder: Any, name: str) -> Any:
    return holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)


def _total(fit: Any, name: str) -> int:
    return sum(_field(holder, name) or 0 for holder in (fit, *(_field(fit, part) for part in PARTS)))


def _parts(name: str, fit: Any) -> dict[str, dict[str, Coefficient]]:
    holders = {"": fit} | {heading: _field(fit, part) for part, heading in PARTS.items()}
    lists = {heading: _field(holder, "coefficients") for heading, holder in holders.items()}
    parts = {heading: list(map(Coefficient.model_validate, found)) for heading, found in lists.items() if found}
    if not parts:
        raise InputError(f"'{name}' has no coefficients. Choose fits of a model with terms, such as hergm or ergm.")
    return {heading: {row.term: row for row in general_first(found)} for heading, found in parts.items()}


def _number(value: float | None, digits: int) -> str:
    """A value that would round to 0 keeps two figures."""
    if value is None:
        return "NA"
    return f"{value:.1e}" if 0 < abs(value) < 0.5 * 10**-digits else f"{value:.{digits}f}"


def _stars(coefficient: Coefficient) -> str:
    return "*" * sum(coefficient.p_value is not None and coefficient.p_value < level for level in LEVELS)


def _markdown(names: list[str], rows: list[Row], foot: dict[str, list[str]], notes: list[str], digits: int) -> str:
    def text(words: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|~&$^@#])", r"\\\1", " ".join(words.split()))

    def cell(one: Coefficient | None) -> str:
        if one is None or one.estimate is None:
            return "NA" if one else ""
        return f"{_number(one.estimate, digits)}{text(_stars(one))} ({_number(one.std_error, digits)})"

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(cells)} |"

    lines = [line(["Term", *map(text, names)]), line([":--", *["--:"] * len(names)])]
    for label, coefficients in rows:
        lines.append(
            line([text(label), *map(cell, coefficients)] if coefficients else [f"**{label}**", *[""] * len(names)])
        )
    lines += [line([title, *map(text, cells)]) for title, cells in foot.items()]
    legend = ", ".join(f"{text('*' * count)} p < {level}" for count, level in enumerate(LEVELS, 1))
    return "\n\n".join(["\n".join(lines), f"Standard errors in parentheses. {legend}.", *map(text, notes)]) + "\n"


def _latex(names: list[str], rows: list[Row], foot: dict[str, list[str]], notes: list[str], digits: int) -> str:
    def text(words: str) -> str:
        def escape(found: re.Match[str]) -> str:
            mark = found[0]
            # At the start of a row, a bare [ or * would belong to the line break before it.
            return (
                f"\\{LATEX_WORDS[mark]}{{}}" if mark in LATEX_WORDS else f"{{{mark}}}" if mark in "[]*" else f"\\{mark}"
            )

        plain = unicodedata.normalize("NFC", " ".join(words.split()))
        escaped = re.sub(r"[\\~^<>|&%$#_{}\[\]*]", escape, "".join(filter(str.isprintable, plain)))
        # TeX would join -- into a dash, and curl a straight quote.
        return re.sub(r"([-!?`',])(?=[-`',])", r"\1{}", escaped).replace('"', r"\texttt{\char34}")

    def number(value: float | None) -> str:
        plain = re.sub(r"e-0*(\d+)", r" \\times 10^{-\1}", _number(value, digits))
        return plain if value is None else f"${plain}$"

    def estimate(one: Coefficient | None) -> str:
        return "" if one is None else number(one.estimate) + (f"$^{{{_stars(one)}}}$" if _stars(one) else "")

    def error(one: Coefficient | None) -> str:
        return "" if one is None or one.estimate is None else f"({number(one.std_error)})"

    def line(*cells: str) -> str:
        return " & ".join(cells) + r" \\"

    def across(content: str, column: str = "l") -> str:
        return line(rf"\multicolumn{{{len(names) + 1}}}{{{column}}}{{{content}}}")

    lines = [rf"\begin{{tabular}}{{l{'c' * len(names)}}}", r"\toprule", line("Term", *map(text, names)), r"\midrule"]
    for label, coefficients in rows:
        if coefficients:
            lines += [line(text(label), *map(estimate, coefficients)), line("", *map(error, coefficients))]
        else:
            lines.append(across(rf"\textit{{{label}}}"))
    lines += [r"\midrule"] * bool(foot)
    lines += [line(title, *(text(cell).replace("-", "$-$") for cell in cells)) for title, cells in foot.items()]
    legend = ", ".join(f"$^{{{'*' * count}}}p<{level}$" for count, level in enumerate(LEVELS, 1))
    lines += [r"\bottomrule", across(rf"\footnotesize Standard errors in parentheses. {legend}.")]
    lines += [across(rf"\footnotesize {text(note)}", r"p{0.8\linewidth}") for note in notes]
    foreign = sorted({character for line in lines for character in line if not character.isascii()})
    return "\n".join([*map(_stand_in, foreign), *lines, r"\end{tabular}", ""])


def _stand_in(character: str) -> str:
    """pdfLaTeX stops at a character that the document has not set up. This defines it, only then, as a sign or code."""
    shown = rf"\ensuremath{{{LATEX_SIGNS[character]}}}" if character in LATEX_SIGNS else f"[U+{ord(character):04X}]"
    return rf"\expandafter\providecommand\csname u8:\detokenize{{{character}}}\endcsname{{{shown}}}%"
