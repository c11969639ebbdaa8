"""The pictures behind `plot_cost` and `plot_q`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from dqnlab import archive
from dqnlab.palette import BLUE, ORANGE
from dqnlab.plots.figures import cost_axis, count_axis, save, show, smoothed

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def show_history(values: Sequence[float], kind: str, path: str | os.PathLike[str] | None) -> None:
    """An agent's `cost_his` or `q_his`: on the screen if it can be, and otherwise in a file."""

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        if kind == "cost":
            smoothed(axes, np.arange(len(values)) + 1, values, BLUE, "cost")
            cost_axis(axes, values)
            axes.set_title("Cost jumps when the target moves; it is not a score")
        else:
            smoothed(axes, np.arange(len(values)) + 1, values, ORANGE, "max Q")
            axes.set(ylabel="mean of max Q over a batch", title="What the agent expects to earn")
        count_axis(axes, "updates")
        axes.legend()

    if path is not None:
        save(draw, Path(path))
    elif not show([draw]):
        file = archive.new_folder("plot") / f"{kind}.png"
        save(draw, file)
        print(f"There is no display, so the picture is in {file}")
