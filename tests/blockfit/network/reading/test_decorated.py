"""Titles, totals, notes and styles of numbers never change a network."""

import random

import pytest

from blockfit.network.reading.questions import AmbiguityError
from tests.blockfit.network.reading.helpers import answered, csv, question, read, ties, values, workbook

NAMES = ["ana", "Ben Ito", "cleo", "Dov", "eli", "fay", "Gil Ray", "hana", "ivo", "jun", "kai", "lev", "Max", "noa"]
RING = [[one, other] for one, other in zip(NAMES, NAMES[1:] + NAMES[:1], strict=True)]
TITLES = [
    ["Advice network"],
    ["Advice in the second term of the year"],
    ["Advice", 2023],
    ["Advice", "Spring"],
    ["Exported:", "2024-03-01"],
    ["Table 3", "Who asks whom for help"],
    ["Erhebung", "Klasse 7b", "Mai"],
    [],
]
NOTES = [
    ["Source: our own survey"],
    ["* joined in March"],
    ["Two pupils were ill that day."],
    ["Note", "counts are weekly"],
    ["Compiled by", "the school office staff"],
    ["n = 14"],
]
SUMMARIES = ["Total", "Grand total", "TOTAL:", "Sum", "Summe", "Average", "Mean", "Mittelwert", "Count"]
STYLES = [
    lambda number: number,
    lambda number: f"{number:.2f}",
    lambda number: f"{number:,}",
    lambda number: f"{number:,}".replace(",", "."),
    lambda number: f"{number:,}".replace(",", "\N{NARROW NO-BREAK SPACE}"),
    lambda number: f"{number:,.1f}".translate(str.maketrans(",.", ".,")),
]


def clean_tables(generator):
    """The ties, as an edge list or as nominations, and the nodes. One node has no tie."""
    ids = generator.choice([NAMES, list(range(1, 15)), [f"s{number:02}" for number in range(14)]])
    named = {ego: generator.sample([one for one in ids[:-1] if one != ego], 2) for ego in ids[:-1]}
    layout = generator.choice(["pairs", "weights", "nominations"])
    if layout == "nominations":
        header = generator.choice(
            [["ego", "alter1", "alter2"], ["Pupil", "Best friend", "Next friend"], "Wer Erst Dann"]
        )
        rows = [[ego, *alters] for ego, alters in named.items()]
    else:
        header = generator.choice([["source", "target", "weight"], ["Student", "Friend", "Count"], "Geber Nehmer n"])
        rows = [[ego, one, generator.randrange(500, 5000)] for ego, alters in named.items() for one in alters]
    header = header.split() if isinstance(header, str) else header
    edges = [row[:2] if layout == "pairs" else row for row in [header, *rows]]
    nodes = [[one, generator.choice(["red", "blue"]), generator.randrange(800, 3000)] for one in ids]
    header = [generator.choice(["id", "Pupil", "Kind"]), "house", "income"]
    return edges, [header, *nodes], layout


def decorated(rows, generator, has_numbers):
    style, body = generator.choice(STYLES), rows[1:]
    column = [row[-1] for row in body] if has_numbers else [1] * len(body)
    below = [[]] * generator.randrange(2)
    for label in generator.sample(SUMMARIES, generator.randrange(3)):
        figure = (
            round(sum(column) / len(column)) if label[0] in "AM" else len(body) if label == "Count" else sum(column)
        )
        below.append([label, *[None] * (len(rows[0]) - 2), style(figure)])
    below += [[]] * generator.randrange(2) + generator.sample(NOTES, generator.randrange(3))
    body = [[*row[:-1], style(row[-1])] for row in body] if has_numbers else body
    rows = [*generator.sample(TITLES, generator.randrange(3)), rows[0], *body, *below]
    # Between commas, a point is a decimal point.
    separator = generator.choice([";", "\t", None] + [","] * (style(1000) != "1.000"))
    return csv(rows, separator) if separator else workbook(Sheet1=rows)


def readings(files, options, depth=0):
    """Every network that some answers lead to."""
    try:
        network, _ = read(*files, **options)
    except AmbiguityError as error:
        for choice in error.question.choices if depth < 7 else []:
            yield from readings(files, options | choice.fields, depth + 1)
    except ValueError:
        assert depth, "a file was refused without a question"
    else:
        yield (ties(network), network.ids.to_list(), values(network)), depth


@pytest.mark.parametrize("seeds", [range(40), pytest.param(range(40, 1500), marks=pytest.mark.validation)], ids=len)
def test_a_decorated_table_gives_the_same_network_or_a_question_that_leads_to_it(seeds):
    n_unasked = 0
    for seed in seeds:
        generator = random.Random(seed)
        edges, nodes, layout = clean_tables(generator)
        options = {"directed": True} | ({"layout": "nominations"} if layout == "nominations" else {})
        files = [decorated(edges, generator, layout == "weights"), decorated(nodes, generator, True)]
        # Without a node table, nothing else would catch a row that is taken for a tie.
        n_files = generator.choice([1, 2, 2])
        ((expected, _),) = readings([csv(edges), csv(nodes)][:n_files], options | {"header": True})
        depth = next((depth for found, depth in readings(files[:n_files], options) if found == expected), None)
        assert depth is not None, seed
        n_unasked += not depth
    assert n_unasked > len(seeds) / 4


@pytest.mark.parametrize(
    ("above", "below"),
    [
        ([["Advice", 2023], ["Pupil", "Adviser"]], []),
        ([["Advice, second term"], [], ["Geber", "Nehmer"]], []),
        ([["from", "to"]], [["Total", 14]]),
        ([["from", "to"]], [[], ["Count", 14], ["* ill that day"], ["Two others left the school early"]]),
    ],
)
def test_plain_titles_totals_and_notes_need_no_question(above, below):
    network, report = read(workbook(Sheet1=[*above, *RING, *below]), directed=True)
    assert (ties(network), report.skipped_rows) == (sorted(map(tuple, RING)), len(above) + len(below) - 1)


def test_a_title_above_nominations_and_an_average_below_nodes():
    rows = [
        ["Who do you sit with?"],
        ["Child", "Left", "Right"],
        *([a, b, NAMES[at - 1]] for at, (a, b) in enumerate(RING)),
    ]
    nodes = [["id", "house", "age"], *([name, "red", 9 + at % 2] for at, name in enumerate(NAMES)), ["Mean", None, 9.5]]
    network, _ = read(csv(rows), csv(nodes), directed=True, layout="nominations")
    assert (network.ids.to_list(), network.n_edges, values(network)["age"][-1]) == (NAMES, 28, 10)


def test_a_matrix_loses_its_averages_and_notes():
    rows = [[None, *"abc", "Mean"], ["a", 0, 3, 0, 1], ["b", 0, 0, 3, 1], ["c", 3, 0, 0, 1], ["Mean", 1, 1, 1, 1]]
    assert read(csv([*rows, [], ["Counted in May"]]))[0].ids.to_list() == ["a", "b", "c"]


def test_rows_in_doubt_are_shown_and_either_answer_is_followed():
    text = csv([["from", "to"], *RING[:7], ["Subtotal", "ring"], *RING[7:] * 3])
    asked = question(text, directed=True)
    assert (asked.rows.numbers, asked.rows.rows) == ([9], [["Subtotal", "ring"]])
    assert answered("no data", text, directed=True).n_nodes == 14
    assert answered("It is data", text, directed=True).n_nodes == 16


def test_two_rows_that_could_be_the_header_are_a_question():
    text = csv([["Advice", "Spring"], ["Geber", "Nehmer"], *RING])
    assert answered("Row 2", text, directed=True).n_nodes == 14


@pytest.mark.parametrize("last", [["Total", "ana"], ["ana", "Mean"], ["oz", "pia"]])
def test_an_odd_name_or_a_pair_of_newcomers_is_still_a_tie(last):
    assert read(csv([["from", "to"], *RING, last]), directed=True)[0].n_edges == 15


@pytest.mark.parametrize(
    ("rows", "separator", "expected"),
    [
        ([[900, "1,5"], ["1.000", "2,25"]], ";", [900, 1000]),
        ([["1.125", "0.5"], ["2.375", "0.25"]], ";", [1.125, 2.375]),
        ([["1.000", "x"], ["2.500", "y"]], ",", [1, 2.5]),
        ([["1.000", "x"], ["1.000.000", "y"]], ";", [1000, 1_000_000]),
        ([[900, "x"], [1.125, "y"]], None, [900, 1.125]),
    ],
)
def test_a_file_may_settle_its_decimal_mark(rows, separator, expected):
    rows = [["id", "income", "other"], ["a", *rows[0]], ["b", *rows[1]]]
    nodes = csv(rows, separator) if separator else workbook(Sheet1=rows)
    assert values(read("from,to\na,b\n", nodes, directed=True)[0])["income"] == expected


@pytest.mark.parametrize("nodes", ["id;x\na;2.500\nb;1.000\n", "id,x\na,900\nb,1.000\n", "id\tx\na\t3\nb\t1.000\n"])
def test_a_point_before_three_digits_is_otherwise_a_question(nodes):
    asked = question("from,to\na,b\n", nodes, directed=True)
    for choice, value in zip(asked.choices, (1, 1000), strict=True):
        assert values(read("from,to\na,b\n", nodes, directed=True, **choice.fields)[0])["x"][1] == value
