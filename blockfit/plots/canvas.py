"""The look that all plots share. They never rely on hue alone, and users' text is never read as mathematics."""

import io
import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Literal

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


def styled() -> AbstractContextManager[None]:
    """Figures are to be made and saved inside this."""
    import matplotlib

    return matplotlib.rc_context(_STYLE)


def render(draw: Callable[[], Figure], format: Format) -> bytes:
    """The figure as a file. The same figure gives the same bytes."""
    file = io.BytesIO()
    with styled():
        draw().savefig(file, format=format, metadata=_UNDATED[format])
    return file.getvalue()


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
    shown = "".join(character if character.isprintable() else " " for character in str(text))
    return shown if len(shown) <= most else f"{shown[: most // 2]}…{shown[-(most - 1 - most // 2) :]}"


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
