import bz2
import gzip
import lzma
from datetime import datetime

import numpy as np
import pytest

from blockfit.network.reading import numbering
from tests.blockfit.network.reading.helpers import noted, read, refusal, ties, values, zipped

CLEAN = "source,target\nZoë,Ann Lee\nAnn Lee,007\n007,7\n"
TIES = [("007", "7"), ("Ann Lee", "007"), ("Zoë", "Ann Lee")]
SPELLINGS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned": '  source     target\n  Zoë        "Ann Lee"\n  "Ann Lee"  007\n  007\t7\n',
    "spaces after commas": 'source, target\nZoë, "Ann Lee"\n"Ann Lee", 007 \n007, 7\n',
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.encode("utf-16"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "separate accents": CLEAN.replace("ë", "e\u0308", 1),
    "titles": "Friends, first year\nExported,2024\n\n" + CLEAN,
    "wide title": "Friends,of,the,first,year\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "comments": "# Friends\n% of 2024\n" + CLEAN + "# the end\n",
    "header in a comment": "# " + CLEAN,
    "empty rows": CLEAN.replace("\n007", "\n\n,\n  \n007") + ",\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "no header": CLEAN.partition("\n")[2],
    "two files joined": CLEAN.replace("\n007", "\n\ufeffsource,target\n007"),
    "footer": CLEAN + "\nSource: survey, 2024\nAsk the office for more\n",
    "markdown": "| from | to |\n|---|:--|\n| Zoë | Ann Lee |\n| Ann Lee | 007 |\n| 007 | 7 |\n",
    "numbered rows": "No,Pupil,Pal\n1,Zoë,Ann Lee\n2,Ann Lee,007\n3,007,7\n",
    "reversed columns": "TO,From\nAnn Lee,Zoë\n007,Ann Lee\n7,007",
    "numbered names": CLEAN.replace("source,target", "author1,author2"),
    "write.csv": '"","from","to"\n"1","Zoë","Ann Lee"\n"2","Ann Lee","007"\n"3","007","7"\n',
    "write.table": '"from" "to"\n"1" "Zoë" "Ann Lee"\n"2" "Ann Lee" "007"\n"3" "007" "7"\n',
    "networkx": '"Zoë" "Ann Lee" {}\n"Ann Lee" 007 {}\n007 7 {}\n',
    "stray quote": 'source,target,remark\nZoë,Ann Lee,5" tall\nAnn Lee,007,\n007,7,"a\nb"\n',
    "long remarks": 'from\tto\tbio\nZoë\tAnn Lee\t"a, b\nc, d\ne, f\ng, h\ni, j"\nAnn Lee\t007\t\n007\t7\t\n',
    "totals": "source,target,n\nZoë,Ann Lee,1\nAnn Lee,007,1\n007,7,1\nTotal,,3\n",
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped({"a/": "", "a/x.csv": CLEAN, "__MACOSX/a/._x.csv": "\0", "README.md": "Friends"}),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_an_edge_list_reads_the_same_however_it_was_saved(spelling):
    network, _ = read(SPELLINGS[spelling], directed=True)
    assert ties(network) == TIES
    assert network.ids.to_list() == ["007", "7", "Ann Lee", "Zoë"]


@pytest.mark.parametrize(
    "ids",
    [
        ["007", "7", "+7", "7.0"],
        ["0", "-0", "00", "1"],
        ["007", "7", "8", "9"],
        ["5", "70", "0", "2000000000"],
        ["5", "70", "0", "-1"],
        ["NA", "null", "None", "NaN"],
        [str(2**53 + step) for step in range(4)],
        ["#a", "#b", "room#1", "%c"],
        ["ann", "Ann", "ANN", "Total"],
        ["3", "2000000000", "10", "4294967299"],
    ],
)
@pytest.mark.parametrize("with_nodes", [False, True])
def test_ids_are_text_exactly_as_typed(ids, with_nodes):
    expected = [(ids[0], ids[1]), (ids[1], ids[2]), (ids[3], ids[0])]
    text = "from,to\n" + "".join(f"{one},{other}\n" for one, other in expected)
    network, _ = read(text, "\n".join(["id", *ids]) if with_nodes else None, directed=True)
    assert ties(network) == sorted(expected)


def test_a_header_of_unusual_names_is_told_from_the_rows_below():
    ring = "".join(f"{one},{other}\n" for one, other in zip("abcdefghij", "bcdefghija", strict=True))
    for header in ("miller,baker\n", "0,1\n", ""):
        assert read(header + ring, directed=True)[0].n_edges == 10
    network, _ = read("Student,Best friend\nann,bo\n", "Pupil,House\nann,red\nbo,blue\n", directed=True)
    assert (ties(network), values(network)) == ([("ann", "bo")], {"House": ["red", "blue"]})


def test_usual_names_among_the_data_are_no_header():
    assert read("the,cat\ncat,sat\nfrom,to\nto,the\n", directed=True)[0].n_edges == 4
    network, _ = read("from,to\nann,bo\n", "pupil,role,age\ncy,writer,1\nann,actor,2\nbo,writer,3\n", directed=True)
    assert network.n_nodes == 3


def test_a_first_row_of_hashtags_is_no_comment():
    assert ties(read("#a,#b\n#b,#c\n", directed=True)[0]) == [("#a", "#b"), ("#b", "#c")]


def test_whole_numbers_are_in_order_and_the_arrays_are_as_kernels_need_them():
    network, _ = read("10 2\n9 2\n2 1\n", directed=False)
    assert network.ids.to_list() == ["1", "2", "9", "10"]
    assert (network.sources.tolist(), network.targets.tolist(), network.records) == ([0, 1, 1], [1, 2, 3], None)
    assert all(ends.dtype == np.int32 and ends.flags.carray for ends in (network.sources, network.targets))


def test_whole_numbers_read_the_same_with_or_without_the_fast_path():
    rows = np.random.default_rng(1).integers(0, [300, 300, 3], (1000, 3))
    edges = "from,to,count\n" + "\n".join(",".join(map(str, row)) for row in rows)
    nodes = "id,group\n" + "".join(f"{node},{node % 7}\n" for node in range(320, -1, -1))
    for table in (None, nodes):
        fast, slow = (
            read(edges, table, directed=False)[0],
            read(edges + "\n\n", table and table + "\n", directed=False)[0],
        )
        assert (fast.ids.to_list(), ties(fast), values(fast)) == (slow.ids.to_list(), ties(slow), values(slow))
    assert "row 1002: the node '999'" in refusal(edges + "\n1,999,1", nodes, directed=False)


@pytest.mark.parametrize("hashed_from", [0, numbering.HASHED_FROM])
def test_thousands_of_text_ids_each_find_their_own_node(monkeypatch, hashed_from):
    monkeypatch.setattr(numbering, "HASHED_FROM", hashed_from)
    ends = np.random.default_rng(1).integers(0, 20_000, (30_000, 2))
    rows = [(f"user{one}", f"user{other}") for one, other in ends]
    text = "from,to\n" + "".join(f"{one},{other}\n" for one, other in rows)
    nodes = "id\n" + "".join(f"user{node}\n" for node in range(20_000))
    assert ties(read(text, directed=True)[0]) == ties(read(text, nodes, directed=True)[0]) == sorted(rows)
    assert "row 30002: the node 'user'" in refusal(text + "user1,user\n", nodes, directed=True)


def test_the_report_accounts_for_every_row():
    network, report = read("Title\nfrom,to,weight\n1,2,1\n2,1,3\n\n3,3,1\n4,5,2\n1,2,1\n5,6,0\n", directed=False)
    assert (network.n_nodes, network.n_edges, len(network.records)) == (6, 2, 5)
    counts = report.rows_read, report.duplicate_edges, report.self_loops, report.zero_weights, report.skipped_rows
    assert counts == (6, 2, 1, 1, 2)
    assert noted(report, "'from' as source, 'to' as target, 'weight' as weight")


def test_undirected_ties_given_both_ways_are_no_multigraph():
    network, report = read("from,to\na,b\nb,c\nb,a\nc,b\n", directed=False)
    assert (network.n_edges, network.records, report.mirrored_edges) == (2, None, 2)
    assert ties(read("from,to,n\na,b,2\nb,a,2\n", directed=False)[0]) == [("a", "b", 2)]
    assert ties(read("from,to,n\na,b,2\nb,a,3\n", directed=False)[0]) == [("a", "b", 2), ("a", "b", 3)]
    assert len(read("from,to,wave\na,b,1\nb,a,2\n", directed=False)[0].records) == 2


def test_gephis_column_gives_each_ties_direction():
    network, _ = read("Source,Target,Type\na,b,Directed\nb,c,Undirected\n")
    assert ties(network) == [("a", "b"), ("b", "c"), ("c", "b")]


def test_columns_are_chosen_by_name_or_number():
    text = "year,buyer,seller,tons,value\n2020,a,b,5,7\n"
    network, report = read(text, directed=True, source_column="Seller", target_column="buyer", weight_column="4")
    assert ties(network) == [("b", "a", 5, 2020)]
    assert noted(report, "left out the ties' 'value'")
    assert ties(read(text, directed=True, time_column="none", wave_column="year")[0]) == [("a", "b", 7, 2020)]


@pytest.mark.parametrize(
    ("text", "columns", "first"),
    [
        ("1 2 0,5\n2 3 1,5\n", ["weight"], (0.5,)),
        ("from to n\na b 0,5\nb c 1,5\n", ["weight"], (0.5,)),
        ("1;2;1.234,5\n2;3;1\n", ["weight"], (1234.5,)),
        ('from,to,n\n1,2,"1,234.5"\n', ["weight"], (1234.5,)),
        ("1 2 1082040961\n2 3 1082040962\n", ["time"], (1082040961,)),
        ("% asym\n1 2 3\t1082040961\n2 3 1\t1082040962\n", ["weight", "time"], (3, 1082040961)),
        ("1 2 {'weight': 2.5}\n2 3 {'colour': 'red', 'weight': 1}\n", ["weight"], (2.5,)),
        ("from,to,wave\n1,2,spring\n", ["wave"], ("spring",)),
    ],
)
def test_weights_waves_and_times(text, columns, first):
    records = read(text, directed=True)[0].records
    assert (records.columns[2:], records.row(0)[2:]) == (columns, first)


@pytest.mark.parametrize(
    ("spelling", "hour"),
    [
        *((day, 0) for day in ["2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31.01.2024", "31-Jan-24"]),
        *((day, 0) for day in ["31 January 2024", "Jan 31, 2024", "Wednesday, January 31st, 2024"]),
        *((time, 14) for time in ["2024-01-31 14:00", "2024-01-31T14:00:00.000Z", "2024-01-31T15:00:00+01:00"]),
        *((time, 14) for time in ["1/31/2024 2:00 PM", "Wed, 31 Jan 2024 09:00:00 -0500"]),
    ],
)
def test_dates_in_their_usual_spellings(spelling, hour):
    network, _ = read(f"from\tto\tdate\na\tb\t{spelling}\n", directed=True)
    assert network.records["time"].to_list() == [datetime(2024, 1, 31, hour)]


def test_one_clear_date_or_the_option_settles_the_others():
    text = "from,to,date\na,b,01/02/2024\n"
    assert read(text + "a,c,13/02/2024", directed=True)[0].records["time"][0] == datetime(2024, 2, 1)
    assert read(text, directed=True, date_order="month_first")[0].records["time"][0] == datetime(2024, 1, 2)


def test_a_file_for_each_wave():
    expected = [("a", "b", 1), ("a", "b", 2), ("b", "c", 2)]
    first, second = "from,to\na,b\n", "from,to\na,b\nb,c\n"
    assert ties(read([first, second], directed=True)[0]) == expected
    assert ties(read(zipped({"wave10.csv": second, "wave9.csv": first}), directed=True)[0]) == expected
    assert "set `select` to 'likes.csv'" in refusal(zipped({"likes.csv": first, "dislikes.csv": second}), directed=True)


def test_another_encoding_is_named():
    network, _ = read("from,to\nЮлия,Юля\n".encode("cp1251"), directed=True, encoding="cp1251")
    assert ties(network) == [("Юлия", "Юля")]


def test_ids_that_look_damaged_are_pointed_out():
    assert noted(read("from,to\nAnn,bo\nann,cy\n", directed=True)[1], "'Ann', 'ann'")


def test_ids_with_an_exponent_are_the_numbers_that_they_spell():
    text = "from,to\n1e+05,2.000e+00\n100000,1.2E+01\n2,1e5\n"
    network, report = read(text, "id\n2\n12\n1e+05\n1e5\n", directed=True)
    assert ties(network) == [("100000", "12"), ("100000", "2"), ("2", "1e5")]
    assert noted(report, "'1e+05'")
    assert read(text, directed=True, literal_codes=True)[0].n_nodes == 6


@pytest.mark.parametrize("units", ["-,-,-", ",,kg", "(id),(id),(count)", "<int>,<int>,<dbl>"])
def test_a_row_of_units_is_no_tie_and_no_node(units):
    network, report = read(
        f"from,to,n\n{units}\n1,2,5\n2,3,1\n", f"id,a,b\n{units}\n1,1,1\n2,1,2\n3,1,3\n", directed=True
    )
    assert ties(network) == [("1", "2", 5), ("2", "3", 1)]
    assert (values(network), report.skipped_rows) == ({"a": [1, 1, 1], "b": [1, 2, 3]}, 2)


def test_a_first_row_that_only_resembles_units_is_data():
    assert read("from,to\n[a],[b]\n[b],[c]\n[c],[d]\n", directed=True)[0].n_edges == 3
    assert read("from,to\nann,bo\n1,2\n2,3\n", directed=True, keep_rows="2")[0].n_edges == 3
    assert read("from,to\nann,bo\n", "id,age\ncy,unknown\nann,1\nbo,2\n", directed=True)[0].n_nodes == 3


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "ties.txt: the file is empty"),
        ("from,to\n", "no ties and no nodes"),
        ("a\nb\n", "two columns of ids"),
        ("from,to\n\na,b\nc,\n", "ties.txt, row 4: the row with 'c' has no 'to'"),
        ("from,to\na,b\nLee, Ann,c\n", "row 3: the cell 'c' has no column name"),
        ("from,to\n1,2,5\n2,3,7\n", "row 2: the cell '5' has no column name"),
        ('from,to\na,b\n"c,d\ne,f\n', "row 3: a quotation mark"),
        ("from,to\nwho,whom\n1,2\n2,3\n", "row 2: 'who', 'whom' could be a title, units"),
        ("miller,baker\nann,bo\n", "row 1: 'miller', 'baker' could be column names or data"),
        ("from,to,to\na,b,c\n", "several columns are named 'to'"),
        ("from,to,weight\na,b,1\nb,c,-1\n", "row 3: the weight '-1' is negative"),
        ("from,to,sign\na,b,1\nb,c,-1\n", "row 3: the weight '-1' is negative"),
        ("from,to,weight\na,b,1\nb,c,NA\n", "row 3: the weight 'NA' is missing"),
        ("from,to,weight\na,b,1\nb,c,99\n", "row 3: '99' stands apart from the other weights"),
        ("from,to,weight\na,b,many\n", "row 2: the weight 'many' is not a number"),
        ("from;to;weight\na;b;1,234\n", "row 2: '1,234' is ambiguous"),
        ("from,to,date\na,b,01/02/2024\n", "row 2: the date '01/02/2024' is ambiguous"),
        ("from,to,date\na,b,13/02/2024\na,c,02/14/2024\n", "row 3: the time '02/14/2024'"),
        ("from,to,wave\na,b,1\na,c,\n", "row 3: the wave '' is missing"),
        ("from,to\na,b\nb,#N/A\n", "row 3: '#N/A' is a spreadsheet's error"),
        ("a likes b\nb likes c\n", "all of the columns '1', '2', '3'"),
        ("".join(f"{100 + step} {step % 9} {step % 7}\n" for step in range(30)), "all of the columns"),
        ("from,to\nZoë,b\n".encode() + "Zoë,c\n".encode("cp1252"), "row 2: 'ZoÃ«' is another id in a second encoding"),
        ("from,to\n12,1.23457E+17\n", "row 2: the id '1.23457E+17' is a rounded number"),
        ("from,to\n12,1.23E+05\n", "row 2: the id '1.23E+05' is a rounded number"),
        ("user_id,movie_id\n1,2\n2,1\n", "two-mode"),
        ("1 2 3\n2 3\n3 1 2 4\n4 1\n", "`layout` to nominations"),
        (b"\x80\x04\x95", "pickle"),
        (b"a,b\n\0\1\2", "row 2: there is a NUL"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cannot be read as an archive"),
    ],
)
def test_a_refusal_names_the_file_the_row_and_the_cause(text, words):
    assert words in refusal(text, directed=True)


def test_options_settle_what_is_ambiguous():
    assert "`directed`" in refusal("from,to\na,b\n")
    assert "Did you mean 'from'" in refusal("from,to\na,b\n", directed=True, source_column="form")
    with pytest.raises(ValueError, match="no encoding"):
        read("from,to\na,b\n", directed=True, encoding="klingon")
    assert ties(read("miller,baker\nann,bo\n", directed=True, header=True)[0]) == [("ann", "bo")]
    assert read("miller,baker\nann,bo\n", directed=True, header=False)[0].n_edges == 2
    assert ties(read("from;to;n\na;b;1,234\n", directed=True, decimal_mark="point")[0]) == [("a", "b", 1234)]
    assert ties(read("1 2 1\n2 3 99\n", directed=True, literal_codes=True)[0])[1] == ("2", "3", 99)
