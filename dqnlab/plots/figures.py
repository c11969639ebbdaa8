"""Saving and showing figures, and the look that they share."""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from dqnlab import archive

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Drawing = Callable[["Figure"], None]  # draws on an empty figure, and sets its size

STYLE: Any = {
    "figure.constrained_layout.use": True,
    "font.size": 10,
    "axes.titlesize": 11,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.fontsize": 9,
    "legend.framealpha": 0.85,
    "legend.edgecolor": "none",
    "pdf.fonttype": 42,
}


def save(draw: Drawing, path: Path, dpi: int = 120) -> None:
    import matplotlib.figure  # here, since it takes a while and a training script may never draw

    with matplotlib.rc_context(STYLE):
        figure = matplotlib.figure.Figure()
        draw(figure)
        write(figure, path, dpi)


def write(figure: "Figure", path: Path, dpi: int = 120) -> None:
    with archive.replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:] or "png", dpi=dpi)


def can_show() -> bool:
    import matplotlib.pyplot as plt
    from matplotlib.backends import BackendFilter, backend_registry

    only_files = backend_registry.list_builtin(BackendFilter.NON_INTERACTIVE)
    return plt.get_backend().lower() not in only_files


def show(drawings: Iterable[Drawing]) -> None:
    """Show figures in windows or in the notebook, if there is somewhere to show them."""
    import matplotlib.pyplot as plt

    if not can_show():
        return
    with plt.rc_context(STYLE):
        for draw in drawings:
            draw(plt.figure())
        if "ipykernel" not in sys.modules:
            print("Close the picture to go on.", flush=True)
        plt.show()


def text(words: str) -> str:
    """A user's words as matplotlib must get them, to show them as they are.

    It takes $...$ for mathematics, and leaves a name with a leading underscore out of a legend.
    A letter that no installed font has is written as its code.
    """
    shown = "".join(x if x.isascii() or _find_font(x) else f"\\u{ord(x):04x}" for x in words)
    return " " * shown.startswith("_") + shown.replace("$", r"\$")


def _find_font(letter: str) -> bool:
    """Whether a font has this letter. That font then joins those of the figure being drawn."""
    import matplotlib

    family, families = _font_with(letter), matplotlib.rcParams["font.family"]
    if family and family not in families:
        matplotlib.rcParams["font.family"] = [*families, family]
    return bool(family)


@functools.cache
def _font_with(letter: str) -> str | None:
    from matplotlib import font_manager

    fonts = sorted(
        font_manager.fontManager.ttflist,
        key=lambda x: (x.name != "DejaVu Sans", "Sans" not in x.name, x.name),
    )
    for font in fonts:
        with contextlib.suppress(OSError, RuntimeError):  # a font that has gone, or has no outlines
            if "Last" not in font.name and font_manager.get_font(font.fname).get_char_index(
                ord(letter)
            ):
                return font.name
    return None


def smoothed(
    axes: "Axes", x: ArrayLike, y: ArrayLike, colour: str, label: str, window: int | None = None
) -> None:
    """A trailing mean, with the raw data faint behind it."""
    x, y = np.asarray(x, float), np.asarray(y, float)
    x, y = x[np.isfinite(y)], y[np.isfinite(y)]
    window = window or max(1, min(len(y) // 25, 500))
    sums = np.concatenate([[0], np.cumsum(y)])
    last = np.arange(1, len(y) + 1)
    first = np.maximum(last - window, 0)
    if window > 1:
        axes.plot(x, y, color=colour, alpha=0.2, linewidth=0.7)
        label = f"{label} (mean of {window})"
    mean = (sums[last] - sums[first]) / (last - first) if window > 1 else y
    axes.plot(x, mean, color=colour, label=label, marker="o" if len(y) < 4 else None)


def shade_span(axes: "Axes", start: float, end: float, label: str) -> None:
    axes.axvspan(start, end, color="grey", alpha=0.13, linewidth=0, label=label)


def count_axis(axes: "Axes", label: str = "steps") -> None:
    axes.set_xlabel(label)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.locator_params(axis="x", nbins=5, integer=True)


def cost_axis(axes: "Axes", costs: ArrayLike) -> None:
    axes.set_ylabel("cost (mean loss of a batch)")
    if np.any(np.asarray(costs) > 0):
        axes.set_yscale("log")
