"""The figures of comparisons and studies. Every band and bar is a 95% interval over seeds.

A study's fit one column of a journal, and read in grey as well as in colour.
"""

import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from dqnlab.intervals import interval, mean_of_known, paired
from dqnlab.palette import BLUE, COLOURS, ORANGE, amount
from dqnlab.plots.curves import MARKERS
from dqnlab.plots.figures import cost_axis, count_axis, shade_span, text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ARM_COLOURS, ARM_MARKERS = (ORANGE, BLUE), "os"
Series = Mapping[str, np.ndarray]  # by name: [seeds, points]
Group = dict[str, dict[str, np.ndarray]]  # measure, then arm; a row for each seed


def draw_comparison(
    figure: "Figure",
    title: str,
    group: Group,
    landmark: tuple[str, float] | None,
    halfway: float,
    verdict: str,
) -> None:
    """`landmark` is the name and the true value of a state whose value is known."""
    figure.set_size_inches(13, 7.6)
    (value, mark, bias), (cost, differ, score) = figure.subplots(2, 3)
    headline(figure, title, verdict)
    cost_axis(cost, list(group["cost"].values()))
    for arm, colour in zip(group["q"], ARM_COLOURS, strict=True):
        steps, q, earned = group["step"][arm][0], group["q"][arm], group["true_value"][arm]
        band(value, steps, q, colour, f"{arm}: max Q")
        band(value, steps, earned, colour, f"{arm}: really earned", "--")
        band(mark, steps, group["landmark_q"][arm] if landmark else q - earned, colour, arm)
        band(cost, steps, group["cost"][arm], colour, arm)
        band(differ, steps, 100 * group["disagreement"][arm], colour, arm)
    value.set(title="Q above what is earned is overestimation", ylabel="discounted return")
    if landmark:
        mark.axhline(
            landmark[1],
            color="black",
            linestyle=":",
            label=f"true best value: {landmark[1]:.3g}",
        )
        mark.set(title=f"Q at {landmark[0]}, against its true value", ylabel="max Q")
    else:
        mark.axhline(0, color="black", linestyle=":", label="no bias")
        mark.set(title="The gap between the two, over training", ylabel="max Q minus return earned")
    cost.set_title("Cost: lower does not mean better play")
    differ.set(
        title="How often the rules pick different next actions", ylabel="% of a batch's rows"
    )
    differ.set_ylim(bottom=0)
    for axes, label in ((value, "bias is averaged here"), (mark, "")):
        shade_span(axes, halfway, steps[-1], label)
    for axes in (value, mark, cost, differ):
        count_axis(axes)
        axes.legend()
    seed_by_seed(bias, group["bias"], "Bias", "max Q minus return earned")
    bias.axhline(0, color="black", linestyle=":")
    seed_by_seed(score, group["score"], "Play", "reward of the final greedy agent")


def draw_variation(
    figure: "Figure",
    title: str,
    name: str,
    values: Sequence[str],
    biases: Series,
    scores: Series,
    verdict: str,
) -> None:
    figure.set_size_inches(13, 4.8)
    bias, difference, score = figure.subplots(1, 3)
    headline(figure, title, verdict)
    x, arms = np.arange(len(values)), list(biases)
    for axes, series in ((bias, biases), (score, scores)):
        for i, (arm, seeds) in enumerate(series.items()):
            points(axes, x + (-0.04, 0.04)[i], seeds, ARM_COLOURS[i], arm, ARM_MARKERS[i] + "-")
        axes.legend()
    points(difference, x, np.subtract(*biases.values()), "black", "", "o-")
    bias.set(title="Bias: above 0 is overestimation", ylabel="max Q minus return earned")
    difference.set(
        title="The paired difference: clear if its bar misses 0", ylabel=text(" minus ".join(arms))
    )
    score.set(
        title="Play: less bias is not always better", ylabel="reward of the final greedy agent"
    )
    for axes in (bias, difference):
        axes.axhline(0, color="black", linestyle=":")
    for axes in (bias, difference, score):
        axes.set_xticks(x, map(text, values))
        axes.set_xlabel(text(name))


def headline(figure: "Figure", title: str, verdict: str) -> None:
    figure.suptitle(text(title), x=0.005, ha="left", weight="bold", size=13)
    key = "Bands and bars are 95% intervals of the mean; faint marks are single seeds."
    width = int(figure.get_figwidth() * 13)
    footer = "\n".join([*textwrap.wrap(verdict, width), key])
    figure.supxlabel(text(footer), x=0.005, ha="left", size=10)


def band(
    axes: "Axes", x: ArrayLike, seeds: np.ndarray, colour: str, label: str, style: str = "-"
) -> None:
    if axes.get_yscale() == "log":  # the geometric mean, whose interval stays above 0
        mean, low, high = np.exp(interval(np.log(np.maximum(seeds, 1e-30))))
    else:
        mean, low, high = interval(seeds)
    if style == "-":
        axes.plot(x, seeds[:20].T, color=colour, alpha=0.12, linewidth=0.6)
    axes.fill_between(x, low, high, color=colour, alpha=0.22, linewidth=0)
    axes.plot(x, mean, style, color=colour, label=text(label))


def points(
    axes: "Axes", x: ArrayLike, seeds: np.ndarray, colour: str, label: str, style: str
) -> None:
    mean, low, _ = interval(seeds)
    axes.plot(x, seeds.T, ".", color=colour, alpha=0.25)
    axes.errorbar(x, mean, mean - low, fmt=style, color=colour, capsize=4, label=text(label))


def seed_by_seed(axes: "Axes", arms: dict[str, np.ndarray], what: str, unit: str) -> None:
    axes.plot([0, 1], list(arms.values()), color="grey", alpha=0.4, linewidth=0.8, marker=".")
    for x, values, colour, marker in zip(
        (-0.15, 1.15), arms.values(), ARM_COLOURS, ARM_MARKERS, strict=True
    ):
        mean, low, _ = interval(values)
        axes.errorbar([x], [mean], [mean - low], fmt=marker, color=colour, capsize=5)
    axes.set_xticks([0, 1], map(text, arms))
    mean, low, _ = paired(arms)
    margin = f" ± {mean - low:.3g}" if np.isfinite(low) else ""
    axes.set(xlim=(-0.4, 1.4), ylabel=unit, xlabel="each line joins the two runs of a seed")
    axes.set_title(f"{what}: paired difference {mean:.3g}{margin}")


WIDTH, SIZE = 3.5, 8  # inches, and the text's points
DASHES = ((1, 1.5), (5, 2), (5, 1.5, 1, 1.5), (2, 3), (9, 2))
Style = dict[str, Any]  # matplotlib's keywords


def draw_learning(
    figure: "Figure",
    steps: Mapping[str, np.ndarray],
    arms: Series,
    baselines: Mapping[str, float],
    kept: Mapping[str, float],  # if some runs kept an earlier agent than their last
    label: str,
) -> None:
    axes, edges = figure.subplots(), []
    shade = min(0.15, 0.5 / len(arms))  # so that many bands on top of each other stay pale
    for i, (name, seeds) in enumerate(arms.items()):
        mean, low, high = interval(seeds)
        edges += [np.median(low), np.median(high)]
        style: Style = _style(i) | {"markevery": (i % 3, 3)}
        axes.fill_between(steps[name], low, high, color=style["color"], alpha=shade, linewidth=0)
        axes.plot(steps[name], mean, label=text(name), **style)
        if name in kept:
            axes.plot(1.05 * steps[name][-1], kept[name], "*", color=style["color"], markersize=6)
    if kept:
        axes.plot([], [], "*", color="grey", label="kept agents")
    # The first steps, with their wide intervals, would leave no room to see where the arms end.
    means = np.concatenate([x.mean(axis=0)[x.shape[1] // 8 :] for x in arms.values()])
    far = _far_off(baselines, means)
    for i, (name, level) in enumerate(baselines.items()):
        axes.axhline(level, label=text(name) + far.get(name, ""), **_baseline_style(i))
    shown = np.array(
        [*means, *edges, *kept.values(), *(x for name, x in baselines.items() if name not in far)]
    )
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
    far = _far_off(baselines, np.ravel(list(arms.values())))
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
    if np.isnan(arms).all():
        return {}
    levels = {name: mean_of_known(np.ravel(x)) for name, x in baselines.items()}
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
