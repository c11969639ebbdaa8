"""Saving and showing figures, and the look that they share."""

import functools
import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from dqnlab import archive

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Drawing = Callable[["Figure"], None]  # draws on an empty figure, and sets its size

MOST_POINTS = 4_000  # of a curve. A picture has fewer pixels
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
# matplotlib takes each letter from the first of these that has it.
FONTS = (
    "DejaVu Sans",
    *("Microsoft YaHei", "Malgun Gothic", "Nirmala UI", "Leelawadee UI"),  # on Windows
    *("Hiragino Sans GB", "Arial Unicode MS"),  # on macOS
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Source Han Sans SC", "SimHei"),
    *("WenQuanYi Zen Hei", "WenQuanYi Micro Hei", "Droid Sans Fallback"),
)


@contextmanager
def style() -> Iterator[None]:
    import matplotlib  # here, since it takes a while and a training script may never draw

    families = dict.fromkeys([*matplotlib.rcParams["font.family"], *_fonts()])
    remarks = logging.getLogger("matplotlib.font_manager")  # that some of those have no bold
    with matplotlib.rc_context({**STYLE, "font.family": list(families)}), ExitStack() as restore:
        restore.callback(remarks.setLevel, remarks.level)
        remarks.setLevel(logging.ERROR)
        yield


def save(draw: Drawing, path: Path, dpi: int = 120) -> None:
    from matplotlib.figure import Figure

    with style():
        figure = Figure()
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
    with style():
        for draw in drawings:
            draw(plt.figure())
        if "ipykernel" not in sys.modules:
            print("Close the picture to go on.", flush=True)
        plt.show()


def text(words: str) -> str:
    """A user's words as matplotlib must get them, to show them as they are.

    It takes $...$ for mathematics, and leaves a name with a leading underscore out of a legend.
    A letter that none of the fonts has is written as its code, since all would be equal boxes.
    """
    shown = "".join(x if x.isascii() or ord(x) in _letters() else f"\\u{ord(x):04x}" for x in words)
    shown = shown.replace("$", r"\$")
    return f" {shown}" if shown.startswith("_") else shown


@functools.cache
def _letters() -> set[int]:
    from matplotlib.font_manager import findfont, get_font

    return {code for name in _fonts() for code in get_font(findfont(name)).get_charmap()}


@functools.cache
def _fonts() -> list[str]:
    from matplotlib.font_manager import get_font_names

    return [name for name in FONTS if name in get_font_names()]


def smoothed(
    axes: "Axes", x: ArrayLike, y: ArrayLike, colour: str, label: str, window: int | None = None
) -> None:
    """A trailing mean, with the raw data faint behind it."""
    x, y = np.asarray(x, float), np.asarray(y, float)
    if not (is_known := np.isfinite(y)).all():
        x, y = x[is_known], y[is_known]
    window = window or max(1, min(len(y) // 25, 500))
    shown = np.linspace(0, len(y) - 1, min(len(y), MOST_POINTS)).round().astype(int)
    mean = y[shown]
    if window > 1:
        axes.plot(*_outline(x, y, shown), color=colour, alpha=0.2, linewidth=0.7)
        label = f"{label} (mean of {window})"
        sums = np.cumsum(y)
        before = np.where(shown >= window, sums[np.maximum(shown - window, 0)], 0)
        mean = (sums[shown] - before) / np.minimum(shown + 1, window)
    axes.plot(x[shown], mean, color=colour, label=label, marker="o" if len(y) < 4 else None)


def _outline(x: np.ndarray, y: np.ndarray, shown: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """If not all are shown, a point stands for those up to the next: their lowest and highest."""
    if len(shown) == len(y):
        return x, y
    ends = [np.minimum.reduceat(y, shown), np.maximum.reduceat(y, shown)]
    return x[shown].repeat(2), np.ravel(ends, "F")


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
