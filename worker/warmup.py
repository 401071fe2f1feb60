"""Compiles the kernels, and says how far it has got."""

import time

from app.examples import run_examples
from app.kinds import KINDS
from app.processes import end_with_parent

if __name__ == "__main__":
    end_with_parent()
    print("Compiling the kernels. This happens once, and takes a minute or two.", flush=True)
    started = time.monotonic()
    for done, kind in enumerate(run_examples(), 1):
        print(f"  {done}/{len(KINDS)} {kind} ({time.monotonic() - started:.0f} s)", flush=True)
