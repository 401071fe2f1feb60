import re
from pathlib import Path


def test_the_manual_s_example_runs(capsys):
    manual = (Path(__file__).parents[2] / "docs" / "library.md").read_text()
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], {})
    printed = capsys.readouterr().out
    assert "Within 12 blocks" in printed
    assert "'triangle':" in printed
