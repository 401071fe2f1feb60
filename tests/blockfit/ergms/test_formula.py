from dataclasses import replace

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import blockfit
from blockfit import InputError, Network
from blockfit.ergms.model import build_model
from blockfit.ergms.terms import TERMS

NETWORK = Network.from_ties(
    5, [0, 0, 1, 2, 3], [1, 2, 2, 3, 4], directed=False, grade=[9, 10, 9, 7, 10], sex=["m", "F", "F", "m", "m"]
)


@pytest.mark.parametrize(
    ("formula", "names"),
    [
        ("net ~ edges # the intercept\n + triangle()", ["edges", "triangle"]),
        ("~ kstar(c(2L, 3)) + degree1.5", ["kstar2", "kstar3", "degree1.5"]),
        ("nodefactor('grade')", ["nodefactor.grade.9", "nodefactor.grade.10"]),
        ("nodefactor(~`grade`, levels = I(c(10, 7)))", ["nodefactor.grade.10", "nodefactor.grade.7"]),
        ('nodefactor("grade", levels = -(1:2))', ["nodefactor.grade.10"]),
        ('nodefactor("sex", levels = "F")', ["nodefactor.sex.F"]),
        ('nodemix("sex", levels2 = TRUE)', ["mix.sex.F.F", "mix.sex.F.m", "mix.sex.m.m"]),
        ("gwesp(1/4, T) + gwdegree(fixed = TRUE, decay = 0)", ["gwesp.fixed.0.25", "gwdeg.fixed.0"]),
        ("degrange(from = c(1, 3), to = c(3, Inf))", ["deg1to3", "deg3+"]),
        ('nodematch("sex") * absdiff("grade")', ["nodematch.sex", "absdiff.grade", "nodematch.sex:absdiff.grade"]),
        ("N(~edges, ~log(n) - 1) + N(~triangle, ~I(1/n))", ["N(log(n))~edges", "N(1)~triangle", "N(I(1/n))~triangle"]),
        ('nodefactor(attrname="grade", base=2)', ["nodefactor.grade.7", "nodefactor.grade.10"]),
        ('nodematch("grade", TRUE, 2) + gwesp(alpha=1, fix=T, 30)', ["nodematch.grade.9", "gwesp.fixed.1"]),
        ('nodefactor("grade", levels=-LARGEST)', ["nodefactor.grade.7", "nodefactor.grade.10"]),
        ("nodefactor(~grade >= 10) + nodecov(~(grade-1)^2)", ["nodefactor.grade>=10.TRUE", "nodecov.(grade-1)^2"]),
        ('nodefactor("grade" %>% COLLAPSE_SMALLEST(2, "few"))', ["nodefactor.grade.few"]),
        ("mm(sex ~ grade > 8, levels2=-(1:3))", ["mm[sex=m,grade>8=TRUE]"]),
        ('nodemix("sex", levels2=rbind(c("same", ""), c("", "same")))', ["mix.sex.same"]),
        ('F(~edges, ~absdiff("grade") <= 1) + S(~edges, ~1:3)', ['F(absdiff("grade")<=1)~edges', "S(1:3)~edges"]),
        ("offset(edges) + sociality(nodes = 5)", ["offset(edges)", "sociality5"]),
    ],
)
def test_statistics_are_named_as_in_r(formula, names):
    assert list(blockfit.statistics(NETWORK, formula)) == names


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("edges + triangel", "Did you mean 'triangle'"),
        ('nodematch("Grade")', "Did you mean 'grade'"),
        ("nodematch(grade)", "put it in quotes"),
        ("nodematch(\u201cgrade\u201d)", "straight quotes"),
        ("edges +", "ends too early"),
        ("", "ends too early"),
        ("mutual", "for directed networks"),
        ("gwesp(-1, fixed=TRUE)", "decay"),
        ("kstar", "missing a required argument"),
        ('degree(1, per="sex")', "no argument 'per'"),
        ("tripercent", "R's term 'tripercent' is not supported"),
        ("b1degree(1)", "for two-mode networks"),
        ('diff("grade")', "order of the nodes"),
        ('nodecov(~system("ls"))', "not run as R code"),
        ("nodecov(~log(grade - 7))", "undefined"),
        ("F(~edges, ~triangle)", "dyad-independent term with one statistic"),
        ("S(~edges, ~grade)", "true or false"),
        ('Sum(list(~edges, ~nodefactor("grade")), "both")', "same number"),
        ("memory", "in a tergm"),
        ('nodecov("sex")', "holds text"),
        ('nodefactor("grade", levels=9)', r"I\(c\(7, 8\)\)"),
        ('edgecov("distance")', "table of pairs"),
        ("edges + edges", "twice"),
        ("edges - triangle", "not a term"),
        ('triangle:nodematch("sex")', "dyad-independent"),
        ('kstar(system("ls"))', "not run as R code"),
        ("degree(1:1e12)", "too long"),
        ("N(~edges, ~log(n - 5))", "no finite value"),
        ("(" * 21 + "edges" + ")" * 21, "nests"),
        ("edges+" * 5000, "characters"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_formula_names_its_fault(formula, cause):
    with pytest.raises(InputError, match=cause):
        blockfit.statistics(NETWORK, formula)


PIECES = [
    "edges",
    "nodematch",
    "nodefactor",
    "nodemix",
    "degree",
    "degrange",
    "gwesp",
    "N",
    "offset",
    "c",
    "I",
    "log",
    "(",
    "(",
    "(",
    ")",
    ")",
    ")",
    ",",
    ",",
    "+",
    "+",
    "-",
    ":",
    "*",
    "^",
    "~",
    "=",
    "levels",
    "levels2",
    "diff",
    "fixed",
    "TRUE",
    "NULL",
    "Inf",
    "n",
    "0",
    "1",
    "2",
    "0.5",
    "1e999",
    "'sex'",
    "'grade'",
    "'F'",
]
ARGUMENTS = st.lists(st.sampled_from(PIECES[9:]), max_size=6).map(" ".join)
BEGINNINGS = ["", "'sex', ", "'sex', levels=", "~edges, ~", "~grade ", "~sex ", "1, ", "~edges, "]
CALLS = st.builds("{}({}{})".format, st.sampled_from([*PIECES[:9], *TERMS]), st.sampled_from(BEGINNINGS), ARGUMENTS)


@settings(derandomize=True, max_examples=600, deadline=None)
@given(st.one_of(CALLS, st.lists(st.sampled_from(PIECES), max_size=9).map(" ".join), st.text(max_size=20)))
def test_any_text_gives_a_model_or_a_clear_error(formula):
    try:
        names = build_model(NETWORK, formula).statistics.names
    except InputError as error:
        names = [str(error)]
    assert names
    assert all(names)


class TestMissingValues:
    network = replace(NETWORK, attributes={"team": pl.Series(["a", None, None, "a", "a"])})

    def test_are_refused_by_default_with_the_nodes(self):
        with pytest.raises(InputError, match="'team' is missing for the nodes '2', '3'"):
            blockfit.statistics(self.network, 'nodematch("team")')

    @pytest.mark.parametrize(("missing", "counts"), [("drop", [1, 1]), ("never_match", [5, 1]), ("level", [5, 2])])
    def test_follow_the_rule_asked_for_and_say_so(self, missing, counts):
        found = blockfit.analyse(
            "statistics", network_id=self.network, formula='edges + nodematch("team")', missing=missing
        )
        assert list(found.statistics.values()) == counts
        assert "2 nodes that lack 'team'" in found.warnings[0]

    def test_never_join_the_baseline_level(self):
        with pytest.raises(InputError, match="'drop' or 'level'"):
            blockfit.statistics(self.network, 'nodefactor("team", levels=TRUE)', missing="never_match")
