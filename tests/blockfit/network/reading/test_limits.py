import gzip
import io
import tracemalloc

import numpy as np
import polars as pl
import pytest

from tests.blockfit.network.reading.helpers import R_FILES, ods, read, refusal, workbook, zipped

SMALL = {"max_bytes": 1_000_000, "max_nodes": 1000, "max_ties": 1000}


def parquet(table):
    table.write_parquet(data := io.BytesIO())
    return data.getvalue()


def npz(**arrays):
    np.savez(data := io.BytesIO(), **arrays)
    return data.getvalue()


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: "1 2\n" * 300_000, "1,000,000 bytes"),
        (lambda: "1 2\n" * 1001, "1,000 ties"),
        (lambda: "".join(f"{node} -{node}\n" for node in range(1, 600)), "1,000 nodes"),
        (lambda: "1,2\n" * 900 + "1," * 10_000, "cells"),
        (lambda: gzip.compress(b"1 2\n" * 8_000_000, 1), "1,000,000 bytes"),
        (lambda: zipped({"a.csv": "1 2\n" * 8_000_000}), "1,000,000 bytes"),
        (lambda: zipped({f"{number}.gz": gzip.compress(b"0" * 400_000) for number in range(9)}), "1,000,000 bytes"),
        (lambda: workbook(Sheet1=[["x" * 30_000]] * 100), "1,000,000 bytes"),
        (lambda: parquet(pl.select(source=pl.repeat(1, 5_000_000), target=2)), "1,000 ties"),
        (lambda: parquet(pl.select(source=pl.repeat("x" * 10_000, 900), target=2)), "1,000,000 bytes"),
        (lambda: "[" + "[1,2]," * 9000 + "[1,2]]", "1,000 ties"),
    ],
)
def test_input_past_a_limit_is_refused_in_little_memory(make, words):
    content = make()
    tracemalloc.start()
    message = refusal(content, directed=True, limits=SMALL)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert words in message
    assert peak < 20e6


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("*Vertices 999999999999\n", "limit of 20,000,000 nodes"),
        ("dl n=999999999 data:\n1", "limit of 20,000,000 nodes"),
        ("dl n=9999999 data:\n1", "the header means"),
        ("%%MatrixMarket matrix coordinate real general\n999999999 999999999 1\n1 2 1\n", "limit"),
        ("%%MatrixMarket matrix coordinate real general\n9 9 99999999\n1 2 1\n", "the header claims"),
        ("%%MatrixMarket matrix array real general\n999999 999999\n1\n", "limit"),
        (npz(format="coo", shape=[10**12, 10**12], data=[1], row=[0], col=[1]), "limit"),
        (workbook(Sheet1={0: ["a", "b"], 1_048_575: [None] * 16_383 + ["far"]}), "limit"),
        (ods(10**6, Sheet1=[[1] * 90]), "limit"),
        (R_FILES / "sequence.rds", "limit"),
        (R_FILES / "deep.rds", "nested too deeply"),
        ("[" * 100_000, "nested too deeply"),
        ("<graphml>" + "<a>" * 100_000, "nested too deeply"),
        ("graph [ " + "a [ " * 100_000, "cannot be read as GML"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"1 2")))), "nested too deeply"),
        ("," * 100_000, "columns"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_small_file_that_claims_too_much_is_refused(content, words):
    assert words in refusal(content, directed=True)


def test_input_at_the_limits_is_read():
    text = "from,to\n1,2\n2,3\n3,1\n" + "\n" * 30
    assert read(text, directed=True, limits={"max_bytes": 1000, "max_nodes": 3, "max_ties": 3})[0].n_edges == 3
