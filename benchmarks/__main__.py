"""Time Blockfit beside its peers and on its own, and print Markdown tables."""

import argparse
import itertools
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from benchmarks import (
    block_models,
    change,
    designs,
    everything,
    files,
    likelihood,
    modes_and_counts,
    nulls,
    peers,
    realism,
)
from benchmarks.running import SHARED, Row
from blockfit.threads import thread_count

BESIDE_PEERS = (
    peers.ROWS | likelihood.ROWS | modes_and_counts.ROWS | block_models.ROWS | designs.ROWS | nulls.ROWS | change.ROWS
)
ROWS = {name: Row(("work", "Blockfit", "peer", "ratio"), lines) for name, lines in BESIDE_PEERS.items()}
ROWS |= realism.ROWS | everything.ROWS | files.ROWS

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)}; by default all")
rows = parser.parse_args().rows or list(ROWS)
if unknown := set(rows) - set(ROWS):
    parser.error(f"there is no row {', '.join(unknown)}")
if not SHARED.exists():
    sys.exit("The benchmarks read their networks from a folder `shared` beside the checkout, and there is none.")

print(f"{thread_count()} threads;", ", ".join(f"{name} {version(name)}" for name in ("ergmx", "numba", "numpy")))
with tempfile.TemporaryDirectory() as scratch:
    for header, chosen in itertools.groupby((ROWS[name] for name in rows), lambda row: row.header):
        print("\n|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
        for row in chosen:
            for cells in row.lines(Path(scratch)):
                print("|", " | ".join(cells), "|", flush=True)
