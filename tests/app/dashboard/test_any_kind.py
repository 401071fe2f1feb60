"""Forms and results follow from the schemas, so these tests hold for kinds that are yet to be written."""

import json
from typing import Literal

import pytest
from playwright.sync_api import expect
from pydantic import Field

from app.dashboard.outline import Estimates, Fact, Table, outline_of
from app.dashboard.rendering import _TEMPLATES, decimal, odds, shown
from app.kinds import KINDS
from blockfit.analyses.base import Result
from blockfit.inference.coefficients import Coefficient
from blockfit.schema import Common, Schema
from tests.app.dashboard.steps import faults_of_layout, go, wait_for_plots

SHOW_FORM = """async ([root, values]) => {
    const { fieldsOf, valuesOf } = await import("/static/js/forms/fields.js");
    const offer = (name) => [values[name] ?? []].flat().map((id) => [id, id]);
    const fields = fieldsOf(root, values, { root, offer });
    document.querySelector("main").replaceChildren(...fields.map((field) => field.element));
    window.formValues = () => valuesOf(fields);
}"""


class Answers(Schema):
    loops: bool
    """Could a loop make sense? Think of it."""


class Circle(Schema):
    shape: Literal["circle"] = "circle"
    radius: float


class Square(Schema):
    shape: Literal["square"] = "square"
    side: float


class Novel(Schema):
    answers: Answers
    figure: Circle | Square = Field(discriminator="shape")
    ids: list[str | int]
    counts: list[int]
    pairs: list[tuple[str, str]]
    matrix: list[list[float]]
    size: int | Literal["auto"]
    sides: list[Square] = Field(default_factory=list)
    weights: dict[str, float] | None = None


def test_every_example_survives_its_form(page):
    page.set_viewport_size({"width": 380, "height": 800})
    for name, kind in KINDS.items():
        go(page, f"#/new/{name}", kind.heading)
        assert not faults_of_layout(page), name
        for spec in map(kind.spec.model_validate, kind.examples):
            page.evaluate(SHOW_FORM, [kind.spec.model_json_schema(), spec.model_dump(mode="json")])
            read = kind.spec.model_validate(page.evaluate("formValues()"))
            assert repr(read).replace("'", "") == repr(spec).replace("'", "")  # a label such as 1 comes as text


def test_a_form_for_shapes_that_no_kind_has(page):
    page.evaluate(SHOW_FORM, [Novel.model_json_schema(), {}])
    page.get_by_role("group", name="Could a loop make sense?").get_by_label("no").check()
    page.get_by_role("combobox", name="Figure").select_option("Square")
    page.get_by_label("Side", exact=True).fill("2.5")
    typed = {"Ids": '007, a b, "Ng, Al"', "Matrix": "1, 2\n3 4e-2\n", "Size": "Auto", "Weights": '{"a": 1}'}
    for label, text in (typed | {"Counts": "2-4, 9", "Pairs": "1 11\nAl Ng, 2"}).items():
        page.get_by_label(label).fill(text)
    assert page.evaluate("formValues()") == {
        "answers": {"loops": False},
        "figure": {"shape": "square", "side": 2.5},
        "ids": ["007", "a b", "Ng, Al"],
        "counts": [2, 3, 4, 9],
        "pairs": [["1", "11"], ["Al Ng", "2"]],
        "matrix": [[1, 2], [3, 0.04]],
        "size": "auto",
        "weights": {"a": 1},
    }


def test_a_result_is_sorted_by_the_shapes_of_its_values():
    class Part(Schema):
        n_steps: Common[int]
        rates: list[Coefficient]

    class Found(Result):
        converged: bool = False
        count: int = 0
        absent: float | None = None
        verdict: str = "All is as it should be here."
        matrix: list[list[float]] = Field(default=[[0.5, 0.1], [0.2, 0.4]])
        by_name: dict[str, float] = Field(default={"my_name": 1.5})
        sides: list[Square] = Field(default=[Square(side=2)])
        part: Part = Part(n_steps=3, rates=[Coefficient(term="rate", estimate=1)])

    outline = outline_of(Found())
    assert outline.figures == [Fact("Number of steps", 3), Fact("Converged", False), Fact("Count", 0)]
    assert outline.sentences == [Fact("Verdict", Found().verdict)]
    assert [(part.title, part.coefficients) for part in outline.estimates] == [("Rates", Found().part.rates)]
    assert outline.rest.tables == [
        Table("Matrix", ["", "1", "2"], [[1, 0.5, 0.1], [2, 0.2, 0.4]]),
        Table("By name", ["Name", "Value"], [["my_name", 1.5]]),
        Table("Sides", ["Shape", "Side"], [["square", 2]]),
    ]


def test_numbers_keep_their_size_and_a_cut_list_says_so():
    assert [decimal(value) for value in (0, -1.23456, 4e-7, None)] == ["0.000", "-1.235", "4.0e-07", "\N{EN DASH}"]
    assert [odds(value) for value in (0, -10, 5, 1000)] == ["1.00", "4.54e-05", "148", "\N{EN DASH}"]
    assert shown(list(range(1030))).endswith("29, and 1,000 more")
    assert (shown([[1, 2], [3, 4]]), shown([[0.5] * 12] * 12)) == (
        "1, 2; 3, 4",
        "12 rows, which are in the result's JSON",
    )


def test_a_rate_has_no_odds_ratio():
    rows = [Coefficient(term="rate", estimate=2, std_error=1), Coefficient(term="effect", estimate=1, std_error=1, z=1)]
    html = _TEMPLATES.get_template("parts.html").module.estimates(Estimates("", rows, "", ""))
    assert (odds(2) in html, odds(1) in html) == (False, True)


@pytest.mark.validation
def test_every_examples_result_has_a_page_and_a_report(page, user, pupils):
    ids = {"example": pupils}
    for stand_in, example in {"example-panel": "waves", "example-clubs": "clubs"}.items():
        ids[stand_in] = user.post("/v1/examples", json={"name": example}).json()["id"]
    for name, kind in KINDS.items():
        for example in kind.examples:
            text = json.dumps(example)
            for stand_in, real in ids.items():
                text = text.replace(f'"{stand_in}"', f'"{real}"')
            job, _ = user.run(**json.loads(text))
            ids.setdefault(f"example-{name}", job)
            go(page, f"#/jobs/{job}", kind.heading)
            expect(page.locator("#curl")).to_be_visible()
            wait_for_plots(page)
            assert user.get(f"/v1/jobs/{job}/report").is_success
