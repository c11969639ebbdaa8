"""A study's figures. They fit one column of a journal, and read in grey as well as in colour."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from dqnlab.intervals import interval
from dqnlab.palette import COLOURS, amount
from dqnlab.plots.curves import MARKERS
from dqnlab.plots.figures import text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

WIDTH, SIZE = 3.5, 8  # inches, and the text's points
DASHES = ((1, 1.5), (5, 2), (5, 1.5, 1, 1.5), (2, 3), (9, 2))
Style = dict[str, Any]  # matplotlib's keywords
Series = Mapping[str, np.ndarray]  # by name: [seeds, points]


def draw_learning(
    figure: "Figure",
    steps: Mapping[str, np.ndarray],
    arms: Series,
    baselines: Mapping[str, float],
    label: str,
) -> None:
    axes, edges = figure.subplots(), []
    shade = min(0.15, 0.5 / len(arms))  # so that many bands on top of each other stay pale
    for i, (name, seeds) in enumerate(arms.items()):
        mean, low, high = interval(seeds)
        edges += [np.median(low), np.median(high)]
        style: Style = _style(i) | {"markevery": (i % 5, 5)}
        axes.fill_between(steps[name], low, high, color=style["color"], alpha=shade, linewidth=0)
        axes.plot(steps[name], mean, label=text(name), **style)
    # The first steps, with their wide intervals, would leave no room to see where the arms end.
    means = np.concatenate([x.mean(axis=0)[x.shape[1] // 8 :] for x in arms.values()])
    far = _far_off(baselines, means)
    for i, (name, level) in enumerate(baselines.items()):
        axes.axhline(level, label=text(name) + far.get(name, ""), **_baseline_style(i))
    shown = np.array([*means, *edges, *(x for name, x in baselines.items() if name not in far)])
    low, high = np.nanmin(shown), np.nanmax(shown)
    margin = 0.12 * (high - low) or 1
    axes.set_ylim(low - margin, high + margin)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.locator_params(axis="x", nbins=4)
    _finish(figure, axes, "training steps", label)


def draw_against(
    figure: "Figure", name: str, values: Sequence[str], arms: Series, baselines: Series, label: str
) -> None:
    """A measure against the setting that was varied."""
    axes, x = figure.subplots(), _positions(values)
    order = np.argsort(x)
    far = _far_off(baselines, np.concatenate([seeds.ravel() for seeds in arms.values()]))
    for series, style in ((arms, _style), (baselines, _baseline_style)):
        for i, (policy, seeds) in enumerate(series.items()):
            mean, low, _ = interval(seeds[:, order] * (np.nan if policy in far else 1))
            bars, name_shown = np.nan_to_num(mean - low), text(policy) + far.get(policy, "")
            axes.errorbar(
                x[order], mean, bars, capsize=2, elinewidth=0.6, label=name_shown, **style(i)
            )
    axes.set_xticks(x, [text(value) for value in values])
    _finish(figure, axes, name, label)


def _far_off(baselines: Mapping[str, ArrayLike], arms: np.ndarray) -> dict[str, str]:
    """A baseline so far away that it would flatten all else gets a note in the legend instead."""
    levels = {name: float(np.mean(np.asarray(x))) for name, x in baselines.items()}
    low, high = np.nanmin(arms), np.nanmax(arms)
    room = 10 * max(high - low, 0.1 * max(abs(low), abs(high))) or np.inf
    return {
        name: f" (at {amount(x)})"
        for name, x in levels.items()
        if not low - room <= x <= high + room
    }


def _positions(values: Sequence[str]) -> np.ndarray:
    """Numbers stand to scale, unless that would crowd them. Words stand evenly apart."""
    try:
        x = np.array(values, float)
    except ValueError:
        return np.arange(len(values))
    return x if np.diff(np.sort(x)).min() > 0.1 * np.ptp(x) else np.argsort(np.argsort(x))


def _style(i: int) -> Style:
    colour, marker = COLOURS[i % len(COLOURS)], MARKERS[i % len(MARKERS)]
    face = "white" if i % 2 else colour
    return dict(color=colour, marker=marker, markerfacecolor=face, markersize=3.5, linewidth=1)


def _baseline_style(i: int) -> Style:
    return dict(color="black", dashes=DASHES[i % len(DASHES)], linewidth=0.9)


def _finish(figure: "Figure", axes: "Axes", x_label: str, y_label: str) -> None:
    names = axes.get_legend_handles_labels()[1]
    columns = max(1, min(3, 48 // (max(map(len, names)) + 5)))
    figure.set_size_inches(WIDTH, 2.4 + 0.16 * -(-len(names) // columns))
    axes.set_xlabel(text(x_label), size=SIZE)
    axes.set_ylabel(text(y_label), size=SIZE)
    axes.tick_params(labelsize=SIZE - 1)
    axes.yaxis.get_offset_text().set_fontsize(SIZE - 1)
    figure.legend(loc="outside upper center", ncols=columns, fontsize=SIZE - 1, columnspacing=1)
