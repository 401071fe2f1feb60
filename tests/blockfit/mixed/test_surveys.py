import numpy as np
import polars as pl
import pytest

import blockfit
from blockfit import InputError

GROUPS = "group,size\nnurses,500\ncafé staff,2000\nhidden,\n"
WIDE = "respondent,weight,own_group,nurses,café staff,hidden\nann,1.5,nurses,2,0,1\nbo,2,,,3,0\ncy,1,,0,0,0\n"
LONG = (
    "respondent,group,count,weight,own_group\nbo,café staff,3,2,\nann,hidden,1,1.5,nurses\nbo,nurses,,2,\n"
    "ann,nurses,2,1.5,nurses\ncy,hidden,0,1,\n"
)


@pytest.fixture
def read(tmp_path):
    def read(counts, groups=GROUPS, **options):
        for name, content in (("counts.csv", counts), ("groups.csv", groups)):
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return blockfit.read_survey(tmp_path / "counts.csv", tmp_path / "groups.csv", **options)

    return read


def assert_is_the_survey(survey):
    assert survey.ids.to_list() == ["ann", "bo", "cy"]
    assert survey.counts.toarray().tolist() == [[2, 0, 1], [0, 3, 0], [0, 0, 0]]
    assert np.argwhere(survey.missing.toarray()).tolist() == [[1, 0]]
    assert (survey.weights.tolist(), survey.own_groups.tolist()) == ([1.5, 2, 1], [0, -1, -1])
    np.testing.assert_equal(survey.sizes, [500, 2000, np.nan])


@pytest.mark.parametrize(
    ("counts", "options"),
    [
        (WIDE, {}),
        (LONG, {}),
        (WIDE.replace(",", ";").replace("1.5", "1,5").replace("\n", "\r\n").encode("cp1252"), {}),
        (("Survey of 2020\n\n" + WIDE.replace(",", "\t")).encode("utf-16"), {}),
        (WIDE.replace("2,,,3", "2,NA,NA,3.0"), {}),
        (WIDE.replace("2,,,3", "2,,-99,3"), {"missing_values": "-99"}),
        (WIDE.replace("respondent,weight", "who,wt"), {"id_column": "who", "weight_column": "wt"}),
    ],
)
def test_a_survey_reads_the_same_however_it_was_saved(read, counts, options):
    assert_is_the_survey(read(counts, **options))


def test_workbooks_and_its_own_tables_read_the_same(read, tmp_path):
    assert_is_the_survey(blockfit.read_survey(*read(WIDE).tables().values()))
    pl.read_csv(WIDE.encode()).write_excel(tmp_path / "counts.xlsx")
    assert_is_the_survey(blockfit.read_survey(tmp_path / "counts.xlsx", tmp_path / "groups.csv"))


@pytest.mark.parametrize(
    ("counts", "groups", "cause"),
    [
        (WIDE.replace(",3,", ",-99,"), GROUPS, "row 3: '-99' under 'café staff'.*`missing_values`"),
        (WIDE.replace(",3,", ",2.5,"), GROUPS, "not a whole number"),
        (WIDE.replace(",3,", ",many,"), GROUPS, "'many'"),
        (WIDE.replace("cy,", "bo,"), GROUPS, "row 4: the respondent 'bo' has a row above"),
        (WIDE.replace("cy,1", "cy,0"), GROUPS, "weight '0' is not a positive number"),
        (WIDE, GROUPS.replace("nurses", "nurse"), "no column for the group 'nurse'. Did you mean 'nurses'"),
        (WIDE, GROUPS.replace("500", "0"), "'0' under 'size'"),
        (WIDE, GROUPS + "nurses,4\n", "the group 'nurses' has a row above"),
        (WIDE, "a,b\nc,1\n", "needs the columns `group` and `size`"),
        (WIDE.split("\n")[0], GROUPS, "no rows"),
        (LONG + "bo,nurses,1,2,\n", GROUPS, "has a count for this group above"),
        (LONG + "bo,priests,1,2,\n", GROUPS, "no group 'priests'"),
        (LONG + "bo,hidden,1,7,\n", GROUPS, "another weight"),
    ],
)
def test_a_fault_is_named(read, counts, groups, cause):
    with pytest.raises(InputError, match=cause):
        read(counts, groups)


def test_capitals_totals_and_long_names_change_nothing(read):
    header, _, rows = WIDE.partition("\n")
    assert_is_the_survey(read(f"{header.upper()}\n{rows}Total,4.5,,2,3,1\n", GROUPS + "\nTotal,2500\n"))
    assert_is_the_survey(read(LONG.replace("nurses", "Nurses")))
    name = "people who sleep in the street"
    assert_is_the_survey(read(WIDE.replace("hidden", name), GROUPS.replace("hidden", name)))


@pytest.mark.parametrize("separator", ",;")
def test_a_size_with_a_point_is_never_taken_a_thousand_times_too_small(read, separator):
    groups = GROUPS.replace("500", "5.000").replace("2000", "2.000").replace(",", separator)
    with pytest.raises(InputError, match="`decimal_mark`"):
        read(WIDE, groups)
    assert read(WIDE, groups, decimal_mark="comma").sizes[:2].tolist() == [5000, 2000]


@pytest.mark.parametrize("size", ["8,250,000", "8.250.000", "8 250 000", "82,50,000", "8250000"])
def test_a_population_may_have_its_digits_grouped(read, size):
    assert read(WIDE, population_size=size).population_size == 8_250_000
