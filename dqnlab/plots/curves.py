"""Curves of reward, cost and Q: a run's, several runs', and those of `plot_cost` and `plot_q`."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dqnlab import archive
from dqnlab.palette import BLUE, COLOURS, GREEN, ORANGE
from dqnlab.plots import figures
from dqnlab.plots.figures import cost_axis, count_axis, shade_span, smoothed, text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Tables = Mapping[str, Mapping[str, np.ndarray]]  # by table, then by column
MARKERS = "os^DvPX*<>h"
NAMES = ("episodes", "learning", "truth", "tests")


class Bias(NamedTuple):
    value: float
    start: float  # the steps over which it is averaged
    end: float


def draw_curves(
    figure: Figure, tables: Tables, title: str, test_label: str, bias: Bias, footer: str
) -> None:
    reward, cost, value = _panels(figure, [tables])
    episodes, learning, truth, tests = (tables[name] for name in NAMES)
    figure.suptitle(text(title), x=0.005, ha="left", weight="bold")
    smoothed(reward, episodes["step"], episodes["reward"], GREEN, "reward")
    if len(tests["step"]):
        reward.plot(tests["step"], tests["score"], "k.", markersize=4, label=test_label)
    smoothed(cost, learning["step"], learning["cost"], BLUE, "cost")
    smoothed(value, truth["step"], truth["q"], ORANGE, "estimate: max Q", window=1)
    smoothed(value, truth["step"], truth["true_value"], "black", "truth: return earned", window=1)
    value.lines[-1].set_linestyle("--")
    value.fill_between(truth["step"], truth["q"], truth["true_value"], color=ORANGE, alpha=0.1)
    if not math.isnan(bias.value):
        shade_span(value, bias.start, bias.end, f"bias, the mean gap here: {bias.value:+.3g}")
    bottom, top = value.get_ylim()
    value.set_ylim(top=top + 0.3 * (top - bottom))  # room for the legend
    if footer:
        figure.supxlabel(footer, x=0.005, ha="left", size=10)
    if not len(episodes["step"]):
        reward.text(0.5, 0.5, "none has ended yet", ha="center", transform=reward.transAxes)
    for axes in (reward, cost, value):
        axes.legend()


def draw_overlay(figure: Figure, runs: Mapping[str, Tables]) -> None:
    """Several runs' curves on the same axes."""
    all_tables = list(runs.values())
    reward, cost, value = _panels(figure, all_tables)
    for i, tables in enumerate(all_tables):
        episodes, learning, truth, _ = tables.values()
        colour = COLOURS[i % len(COLOURS)]
        smoothed(reward, episodes["step"], episodes["reward"], colour, "")
        smoothed(cost, learning["step"], learning["cost"], colour, "")
        value.plot(truth["step"], truth["true_value"], color=colour, linestyle="--")
        value.plot(truth["step"], truth["q"], color=colour)
        if len(runs) > len(COLOURS):  # colours repeat, so each run has a marker as well
            for axes in (reward, cost, value):
                marker = MARKERS[(i + i // len(MARKERS)) % len(MARKERS)]
                axes.lines[-1].set(marker=marker, markevery=(i / len(runs) / 4, 0.25), markersize=6)
    columns = max(1, min(4, 140 // (max(map(len, runs)) + 8)))
    figure.set_size_inches(12.5, 3.9 + 0.22 * math.ceil(len(runs) / columns))
    figure.legend(value.lines[1::2], [*map(text, runs)], loc="outside lower center", ncols=columns)
    value.plot([], [], "k-", label="estimate: max Q")
    value.plot([], [], "k--", label="truth: return earned")
    value.legend()


def _panels(figure: Figure, runs: list[Tables]) -> list[Axes]:
    figure.set_size_inches(12.5, 3.9)
    reward, cost, value = panels = figure.subplots(1, 3, sharex=True)
    reward.set(title="Reward while training: is it playing better?", ylabel="reward of an episode")
    cost.set_title("Cost: the gap to a moving target, not a score")
    cost_axis(cost, np.concatenate([tables["learning"]["cost"] for tables in runs]))
    value.set(title="Q above the truth is overestimation", ylabel="discounted return")
    for axes in panels:
        count_axis(axes)
    return list(panels)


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
    with figures.style():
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
