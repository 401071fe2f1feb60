import shutil
import subprocess
import unicodedata
from types import SimpleNamespace

import pytest
from markdown_it import MarkdownIt

from blockfit import InputError
from blockfit.export.paper_tables import DIFFERENT_DATA, paper_table
from blockfit.inference.coefficients import Coefficient
from tests.harness.servers import require

EDGES = Coefficient(term="edges", estimate=-2.34567, std_error=0.1, p_value=0.0001)
AGE = Coefficient(term="nodecov.age", estimate=0.00002, std_error=0.00001, p_value=0.045)
SEPARATED = Coefficient(term="triangle", estimate=None, note="No triangles.")


def test_fits_stand_side_by_side_with_their_parts_apart():
    first = SimpleNamespace(within=SimpleNamespace(coefficients=[EDGES, AGE]), between=None)
    second = {"within": {"coefficients": [SEPARATED.model_dump()]}, "between": {"coefficients": [EDGES.model_dump()]}}
    assert paper_table({"A": first, "B": second}).replace("\\*", "*").splitlines() == [
        "| Term | A | B |",
        "| :-- | --: | --: |",
        "| **Within blocks** |  |  |",
        "| edges | -2.346*** (0.100) |  |",
        "| nodecov.age | 2.0e-05* (1.0e-05) |  |",
        "| triangle |  | NA |",
        "| **Between blocks** |  |  |",
        "| edges |  | -2.346*** (0.100) |",
        "",
        "Standard errors in parentheses. * p < 0.05, ** p < 0.01, *** p < 0.001.",
        "",
        "B, within blocks, triangle: No triangles.",
    ]


def test_a_table_says_how_each_fit_was_made_and_what_is_doubtful():
    first = {
        "coefficients": [EDGES],
        "method": "mle",
        "n_pairs": 4950,
        "n_ties": 80,
        "log_likelihood": -12.34,
        "aic": 26.68,
    }
    part = {"coefficients": [EDGES], "method": "mple", "n_pairs": 2000, "n_ties": 30}
    fits = {"A": first, "B": {"within": part, "between": part, "warnings": ["Nodes were dropped."]}}
    lines = paper_table(fits).splitlines()
    assert lines[7:12] == [
        "| Method | MLE | MPLE |",
        "| Pairs | 4,950 | 4,000 |",
        "| Ties | 80 | 60 |",
        "| Log-likelihood | -12.3 |  |",
        "| AIC | 26.7 |  |",
    ]
    assert lines[-3:] == [DIFFERENT_DATA, "", "B: Nodes were dropped."]
    assert DIFFERENT_DATA not in paper_table({"A": first, "B": first})
    assert r"Log-likelihood & $-$12.3 &  \\" in paper_table(fits, "latex")


def test_latex_puts_standard_errors_below():
    lines = paper_table({"A": {"coefficients": [EDGES, AGE]}}, "latex", digits=2).splitlines()
    assert lines[4:7] == [
        r"edges & $-2.35$$^{***}$ \\",
        r" & ($0.10$) \\",
        r"nodecov.age & $2.0 \times 10^{-5}$$^{*}$ \\",
    ]


def test_a_terms_name_stays_text():
    fits = {"<b>": {"coefficients": [Coefficient(term="[a](b)|\\input{x}_50%\n&", estimate=1)]}}
    page = MarkdownIt().enable("table").render(paper_table(fits))
    assert ">[a](b)|\\input{x}_50% &amp;</td>" in page
    assert "<b>" not in page
    assert r"{[}a{]}(b)\textbar{}\textbackslash{}input\{x\}\_50\% \& & $1.000$ \\" in paper_table(fits, "latex")


def test_a_result_without_coefficients_is_refused():
    with pytest.raises(InputError, match="'counts' has no coefficients"):
        paper_table({"counts": {"statistics": {}}})


def test_latex_compiles_whatever_the_names_and_prints_them_as_they_are(tmp_path):
    require(shutil.which("pdflatex") and shutil.which("pdftotext"), "texlive-latex-recommended and poppler-utils")
    plain = ["[a]*b", "\\input{x}|50%&#$", 'a--b"c"<d>', "!`e"]
    terms = [
        Coefficient(term=term, estimate=1) for term in (*plain, "~^_", "Zoe\N{COMBINING DIAERESIS}", "β≥65", "東京")
    ]
    fits = {"*Köln": {"within": {"coefficients": [EDGES, AGE, SEPARATED]}}, "[B]": {"coefficients": terms}}
    document = r"\documentclass{article}\usepackage{booktabs}\begin{document}%s\end{document}"
    (tmp_path / "paper.tex").write_text(document % paper_table(fits, "latex"))
    latex = subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, input=b"", capture_output=True)
    assert latex.returncode == 0, latex.stdout[-1000:]
    page = subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], cwd=tmp_path, text=True)
    printed = unicodedata.normalize("NFC", page).replace(" ", "").replace("\N{LEFT SINGLE QUOTATION MARK}", "`")
    for words in (*plain, "Zoë", "β≥65", "[U+6771][U+4EAC]", "*Köln", "2.346", "Withinblocks", "Notriangles."):
        assert words in printed
