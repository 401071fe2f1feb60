import re
import subprocess
import sys
from pathlib import Path


def test_the_manual_s_example_runs(capsys):
    manual = (Path(__file__).parents[2] / "docs" / "library.md").read_text()
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], {})
    printed = capsys.readouterr().out
    assert "Within 12 blocks" in printed
    assert "'triangle':" in printed


def test_importing_is_light_and_the_function_ergm_hides_no_package():
    script = (
        "import sys, blockfit.ergms.fit; assert not {'numpy', 'polars'} & set(sys.modules);"
        "from blockfit import *; assert not {'numba', 'matplotlib', 'scipy'} & set(sys.modules);"
        "import blockfit.ergms.model as m; assert callable(blockfit.ergm) and m.Model"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2]).returncode == 0
