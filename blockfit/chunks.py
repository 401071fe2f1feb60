"""Cut a kernel's work into calls that are short enough to be canceled between."""

from collections.abc import Iterator

from blockfit.progress import Progress

STEPS_A_CALL = 2_000_000


def chunks(count: int, steps: float, progress: Progress) -> Iterator[tuple[int, int]]:
    """Ranges that cover `count` items, which between them take about `steps` reads from memory."""
    size = max(1, int(count * STEPS_A_CALL / max(steps, STEPS_A_CALL)))
    for first in range(0, count, size):
        progress.check()
        yield first, min(first + size, count)
