"""The pictures behind `plot_cost` and `plot_q`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from dqnlab import archive
from dqnlab.palette import COLOURS
from dqnlab.plots import figures
from dqnlab.plots.figures import cost_axis, count_axis, smoothed, text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

File = str | os.PathLike[str] | None
MOST_LINES = 20  # more replaces than this are marked only by ticks


@contextmanager
def picture(name: str, path: File, axes: Axes | None, label: str | None) -> Iterator[Axes]:
    """Axes to draw on. Afterwards they are saved, or shown if the caller is adding nothing."""
    import matplotlib.figure
    import matplotlib.pyplot as plt

    is_alone = axes is None and label is None and path is None
    if is_alone and not figures.can_show():
        path = archive.new_folder("plot") / f"{name}.png"
        print(f"There is no display, so the picture is in {path}")
    with plt.rc_context(figures.STYLE):
        # pyplot keeps its figures open, so one that only goes to a file is made without it.
        axes = axes or (matplotlib.figure.Figure() if path else plt.figure()).subplots()
        yield axes
        if path:
            figures.write(axes.figure.figure, Path(path))
        elif is_alone:
            figures.show([])


def draw_cost(axes: Axes, costs: Sequence[float], replaces: Sequence[int], label: str) -> None:
    colour = _curve(axes, costs, label, "Cost is the gap to a moving target, not a score")
    cost_axis(axes, costs)
    if len(replaces) > 1:
        axes.set_title("Cost is not a score: its target moves at each replace", loc="left")
        row = 0.03 * len(axes.collections)  # each agent's ticks have a row of their own
        axes.vlines(
            replaces,
            *((0, 1) if len(replaces) <= MOST_LINES else (row, row + 0.03)),
            transform=axes.get_xaxis_transform(),
            color=colour,
            linestyle=":" if len(replaces) <= MOST_LINES else "-",
            linewidth=1,
            label=f"{text(label)}: replaces",
        )
    axes.legend()


def draw_q(axes: Axes, q: Sequence[float], label: str) -> None:
    _curve(axes, q, label, "What the agent expects to earn")
    axes.set_ylabel("mean of max Q over a batch")
    axes.legend()


def _curve(axes: Axes, values: Sequence[float], label: str, title: str) -> str:
    """In the first colour that the axes do not have yet, which is returned."""
    used = [line.get_color() for line in axes.lines]
    colour = min(COLOURS, key=used.count)
    smoothed(axes, np.arange(len(values)) + 1, values, colour, text(label))
    count_axis(axes, "updates")
    axes.set_title(title, loc="left")
    return colour
