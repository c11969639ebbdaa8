"""Overestimation with no net at all: two cases from the literature, thousands of runs at once."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from dqnlab import archive
from dqnlab.archive import Data
from dqnlab.errors import InputError
from dqnlab.plots.comparisons import ARM_COLOURS, band, headline, points, seed_by_seed
from dqnlab.plots.figures import Drawing, count_axis, shade_span
from dqnlab.records import folder
from dqnlab.settings import valid
from dqnlab.studies import report
from dqnlab.studies.comparison import ComparisonSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ARMS = ("natural", "double")
RUNS_PER_SEED = 1_000
ACTION_COUNTS = [2**power for power in range(1, 11)]


def max_of_noise(rng: np.random.Generator, actions: int, noise: float) -> tuple[float, float]:
    """Van Hasselt, Guez and Silver 2016, Figure 1: the natural and the double estimate's bias.

    Every action is truly worth 0, and each estimate of it is off by normal noise.
    """
    one, other = rng.normal(0, noise, (2, 2 * RUNS_PER_SEED, actions))
    return one.max(axis=1).mean(), other[np.arange(len(one)), one.argmax(axis=1)].mean()


def expected_max(actions: int) -> float:
    """The mean of the largest of so many standard normal numbers, by integration."""
    from scipy import stats

    return float(stats.norm.expect(lambda x: x * actions * stats.norm.cdf(x) ** (actions - 1)))


def maximization_bias(
    rng: np.random.Generator, double: bool, actions: int, noise: float, episodes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Sutton and Barto, Example 6.7. For each episode: how often left is taken, and the bias.

    From A, right ends with 0, and left leads to B, where every action ends with N(-0.1, noise).
    So left is a mistake, but the largest of B's noisy estimates makes it look good.
    """
    exploration = step_size = 0.1
    left, runs = 0, np.arange(RUNS_PER_SEED)
    q_a, q_b = (np.zeros((1 + double, len(runs), n)) for n in (2, actions))  # [table, run, action]

    def best(q: np.ndarray) -> np.ndarray:  # with ties broken at random
        return np.asarray(
            (rng.random(q.shape) * (q == q.max(axis=1, keepdims=True))).argmax(axis=1)
        )

    def choose(q: np.ndarray) -> np.ndarray:
        explore = rng.random(len(runs)) < exploration
        return np.where(explore, rng.integers(q.shape[2], size=len(runs)), best(q.sum(axis=0)))

    lefts, biases = np.zeros((2, episodes))
    for episode in range(episodes):
        at_a, at_b = choose(q_a), choose(q_b)
        went_left = at_a == left
        i, j = (rng.random((2, len(runs))) * len(q_a)).astype(int)  # the tables that learn
        target = went_left * q_b[i - 1, runs, best(q_b[i, runs])]
        q_a[i, runs, at_a] += step_size * (target - q_a[i, runs, at_a])
        reward = rng.normal(-0.1, noise, len(runs))
        q_b[j, runs, at_b] += went_left * step_size * (reward - q_b[j, runs, at_b])

        mean_a, mean_b = q_a.mean(axis=0), q_b.mean(axis=0)
        bias_a = mean_a.max(axis=1) + 0.1 * (best(mean_a) == left)  # going left really earns -0.1
        lefts[episode] = went_left.mean()
        biases[episode] = np.mean([bias_a, mean_b.max(axis=1) + 0.1])
    return lefts, biases


def _on_bias(bias: dict[str, np.ndarray]) -> Data:
    return report.on_bias(bias, bias["natural"] - bias["double"])


def _noise_case(
    settings: ComparisonSettings, seeds: list[int], noise: float
) -> tuple[Data, Drawing]:
    chosen = settings.actions or 16
    counts = sorted({*ACTION_COUNTS, chosen})
    found = np.array(
        [[max_of_noise(np.random.default_rng([s, m]), m, noise) for m in counts] for s in seeds]
    )
    by_arm = dict(zip(ARMS, np.moveaxis(found, 2, 0), strict=True))  # [seed, count]
    exact = [noise * expected_max(m) for m in counts]
    summary = _on_bias({arm: x[:, counts.index(chosen)] for arm, x in by_arm.items()})
    summary["verdict"] = f"{summary['verdict']} That is with {chosen} actions."
    means = {arm: x.mean(axis=0) for arm, x in by_arm.items()}
    summary |= {"actions": chosen, "by_actions": {"actions": counts, **means, "exact": exact}}

    def draw(figure: "Figure") -> None:
        figure.set_size_inches(8, 5)
        axes = figure.subplots()
        headline(figure, "The largest of noisy estimates is too high", summary["verdict"])
        axes.plot(counts, exact, "k:", label="exact mean of the max")
        for (arm, values), colour, marker in zip(by_arm.items(), ARM_COLOURS, "os", strict=True):
            points(axes, counts, values, colour, arm, marker)
        axes.axhline(0, color="grey", linewidth=0.8)
        axes.set(xscale="log", xlabel="actions, all truly worth 0", ylabel="bias of the estimate")
        axes.set_xticks(ACTION_COUNTS, map(str, ACTION_COUNTS))
        axes.minorticks_off()
        axes.legend()

    return summary, draw


def _bias_case(
    settings: ComparisonSettings, seeds: list[int], noise: float
) -> tuple[Data, Drawing]:
    rules = settings.actions or 10, noise, settings.steps or 300
    lefts, biases, halfway = {}, {}, rules[2] // 2
    for double, arm in enumerate(ARMS):
        runs = [maximization_bias(np.random.default_rng(s), bool(double), *rules) for s in seeds]
        lefts[arm], biases[arm] = np.stack(runs, axis=1)  # [seed, episode]
    summary = _on_bias({arm: x[:, halfway:].mean(axis=1) for arm, x in biases.items()})
    summary["runs"] = len(seeds) * RUNS_PER_SEED
    summary["left_at_end"] = {arm: x[:, -1].mean() for arm, x in lefts.items()}
    summary["left_at_peak"] = {arm: x.mean(axis=0).max() for arm, x in lefts.items()}

    def draw(figure: "Figure") -> None:
        figure.set_size_inches(13, 4.6)
        left, bias, pairs = figure.subplots(1, 3)
        title = f"Maximization bias (Sutton and Barto, Example 6.7), {summary['runs']:,} runs"
        headline(figure, title, summary["verdict"])
        for arm, colour in zip(ARMS, ARM_COLOURS, strict=True):
            episodes = np.arange(lefts[arm].shape[1]) + 1
            band(left, episodes, 100 * lefts[arm], colour, arm)
            band(bias, episodes, biases[arm], colour, arm)
        left.axhline(5, color="black", linestyle=":", label="best possible: 5%")
        left.set(
            title="Q-learning is lured into the mistake",
            ylabel="% of runs that go left",
            ylim=(0, 100),
        )
        shade_span(bias, halfway, rules[2], "bias is averaged here")
        bias.axhline(0, color="black", linestyle=":")
        bias.set(title="Q above the truth", ylabel="max Q minus return earned, at A and B")
        for axes in (left, bias):
            count_axis(axes, "episodes")
            axes.legend()
        seed_by_seed(pairs, summary["bias"], "Bias", "mean over the second half")

    return summary, draw


CASES = {"max-of-noise": _noise_case, "maximization-bias": _bias_case}


def run_case(settings: ComparisonSettings) -> Data:
    usable = {"actions", "reward_noise"} | (
        {"steps"} if settings.task == "maximization-bias" else set()
    )
    given = settings.knobs
    others = (
        settings.lesson_flags
        or settings.vary
        or settings.explain
        or settings.preset
        or settings.cluster
        or len(settings.compare) != 1
    )
    if set(given) - usable or others or settings.compare[0].replace("-", "_") != "double_q":
        flags = ", ".join("--" + name.replace("_", "-") for name in sorted(usable))
        raise InputError(f"{settings.task} trains no agent. Its settings are --seeds, {flags}.")
    ranges = {
        "actions": valid.whole(2, 4096),
        "steps": valid.Count,
        "reward_noise": valid.NotNegative,
    }
    for name, value in given.items():
        valid.check(name, value, ranges[name])
    path = Path(settings.out or archive.new_folder("double"))
    folder.refuse_if_used(path)
    seeds = list(range(settings.seed, settings.seed + (settings.seeds or 10)))
    noise = 1.0 if settings.reward_noise is None else settings.reward_noise
    summary, draw = CASES[settings.task](settings, seeds, noise)
    rows = [[s, arm, summary["bias"][arm][i]] for i, s in enumerate(seeds) for arm in ARMS]
    lines = [summary["verdict"]]
    if ends := summary.get("left_at_end"):
        lines.append(
            f"In the last episode, natural goes left {ends['natural']:.1%} of the time, "
            f"and double {ends['double']:.1%}."
        )
    with folder.lock(path):
        folder.refuse_if_used(path)
        folder.write_settings(path, "double", vars(settings))
        table: list[list[object]] = [["seed", "arm", "bias"], *rows]
        return report.publish(
            settings, path, {"seeds": seeds, **summary}, table, {"comparison.png": draw}, lines
        )
