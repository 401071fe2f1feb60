"""Time Blockfit through HTTP beside its peers, and print a Markdown table."""

import argparse
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from benchmarks import block_models, change, nulls, peers
from benchmarks.running import SHARED
from blockfit.threads import thread_count

ROWS = peers.ROWS | block_models.ROWS | nulls.ROWS | change.ROWS

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)}; by default all")
rows = parser.parse_args().rows or list(ROWS)
if unknown := set(rows) - set(ROWS):
    parser.error(f"there is no row {', '.join(unknown)}")
if not SHARED.exists():
    sys.exit("The benchmarks read their networks from a folder `shared` beside the checkout, and there is none.")

print(f"{thread_count()} threads;", ", ".join(f"{name} {version(name)}" for name in ("ergmx", "numba", "numpy")))
print("\n| work | Blockfit | peer (ergmx unless named) | ratio |\n|---|---|---|---|")
with tempfile.TemporaryDirectory() as scratch:
    for name in rows:
        for cells in ROWS[name](Path(scratch)):
            print("|", " | ".join(cells), "|", flush=True)
