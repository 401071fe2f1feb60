"""The look that all plots share. They never rely on hue alone, and users' text is never read as mathematics."""

import io
import math
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Literal

from blockfit.plots.fonts import OWN, family_with, is_truetype

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
else:
    Axes = Figure = Any

Format = Literal["svg", "png", "pdf"]

INK, GREY, PALE, ACCENT, FILL = "#1f2933", "#7b8794", "#d9dee3", "#0072b2", "#a8cfe6"
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"]  # Okabe and Ito's
MARKERS = "os^Dv"
DASHES = ["-", "--", ":", "-."]

_STYLE: Any = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 9),
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "blockfit",
    "pdf.fonttype": 42,
    "savefig.dpi": 170,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), INK),
}
_UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


def render(draw: Callable[[], Figure], format: Format) -> bytes:
    """The figure as a file. The same figure gives the same bytes."""
    drawn(draw, file := io.BytesIO(), format)
    return file.getvalue()


def drawn(draw: Callable[[], Figure], file: str | Path | IO[bytes] | None, format: str) -> Figure:
    """The figure in our style and in fonts that have its characters, which is also saved if there is a file."""
    import matplotlib

    with matplotlib.rc_context(_STYLE | {"savefig.format": format}), warnings.catch_warnings():
        if format == "svg":  # its text is drawn by whatever shows it
            warnings.filterwarnings("ignore", "Glyph .* missing from")
        if not all(map(is_truetype, _add_fonts(whole := draw()))):
            matplotlib.rcParams["pdf.fonttype"] = 3
        if file is not None:
            whole.savefig(file, metadata=_UNDATED.get(format))
    return whole


def _add_fonts(whole: Figure) -> set[str]:
    """Returns the families that its text needs beside the usual one."""
    from matplotlib.text import Text

    texts = whole.findobj(Text)
    characters = {character for text in texts for character in text.get_text()}
    if further := {family_with(character) or OWN for character in characters} - {OWN}:
        for text in texts:
            text.set_fontfamily([OWN, *sorted(further), "sans-serif"])
    return further


def figure(width: float = 6.5, height: float = 4) -> Figure:
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained")


def panel(title: str, x_label: str, y_label: str, width: float = 6.5, height: float = 4) -> tuple[Figure, Axes]:
    """A figure of one labelled panel. Sizes are in inches."""
    whole = figure(width, height)
    return whole, whole.add_subplot(title=title, xlabel=x_label, ylabel=y_label)


def panels(count: int, columns: int = 2, width: float = 4.4, height: float = 2.9) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels, each of the given size."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    whole = figure(max(6.5, width * columns), height * rows + (count == 1))
    return whole, [whole.add_subplot(rows, columns, place + 1) for place in range(count)]


def label(text: object, most: int = 44) -> str:
    """A user's text, shortened in the middle if need be."""
    whole = str(text)
    shown = whole if len(whole) <= most else f"{whole[: most // 2]}…{whole[-(most - 1 - most // 2) :]}"
    return "".join(map(_legible, shown))


def _legible(character: str) -> str:
    """One that no font has is shown by its code, since a row of boxes would make different labels look the same."""
    import matplotlib

    if not character.isprintable():
        return " "
    is_drawn = matplotlib.rcParams["savefig.format"] == "svg" or family_with(character)
    return character if is_drawn else f"<{ord(character):04X}>"


def whole_numbers(axis: Any) -> None:
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator(nbins=8, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))


def plain_numbers(axis: Any) -> None:
    """For long numbers, and for a logarithmic axis, whose own labels would be mathematics."""
    axis.set_major_formatter(lambda value, _: f"{value:,.0f}" if 1 <= abs(value) < 1e7 else f"{value:.3g}")
    axis.set_minor_formatter("")


def shades() -> Any:
    """From pale to dark blue, and never white, which stands for none."""
    from matplotlib.colors import LinearSegmentedColormap

    return LinearSegmentedColormap.from_list("shades", ["#d3e6f3", ACCENT, "#06213d"])


def heat_map(axes: Axes, values: Any, meaning: str, **placement: Any) -> None:
    """Positive values on a logarithmic scale from pale to dark, with its key; zeros stay white."""
    from matplotlib.colors import LogNorm

    positive = values[values > 0]
    low, high = (positive.min(), positive.max()) if positive.size else (1, 1)
    scale = LogNorm(min(low, high / 10), high)
    image = axes.imshow(values, norm=scale, cmap=shades(), interpolation="nearest", **placement)
    plain_numbers(axes.figure.colorbar(image, label=f"{meaning} (white: none)", shrink=0.8).ax.yaxis)
    axes.spines[:].set_visible(True)
