"""Why a run did not learn: each finding with its evidence and a setting to try."""

from typing import NamedTuple

import numpy as np

from dqnlab.measure.curves import Curves
from dqnlab.settings.lessons import RunSettings

MOSTLY_RANDOM = 0.5  # exploration above this has not fallen


class Evidence(NamedTuple):
    settings: RunSettings
    curves: Curves
    steps: int
    exploration: float  # at the end
    solved: bool | None


def diagnose(run: Evidence) -> list[str]:
    findings = [_impossible_q(run), _no_reward(run), _forgotten(run)]
    if not run.solved:
        findings.append(_still_exploring(run))
    return [f"Finding: {finding}" for finding in findings if finding]


def _impossible_q(run: Evidence) -> str | None:
    q = run.curves["learning"]["q"]
    q = q[np.isfinite(q)]
    noise = 4 * run.settings.reward_noise
    low, high = min(run.curves.value_range[0], 0), max(run.curves.value_range[1], 0)
    if len(q) == 0 or low == high:
        return None
    late = float(np.mean(q[-max(len(q) // 10, 1) :]))
    margin = 0.1 * (high - low) + noise
    if low - margin <= late <= high + margin:
        return None
    return (
        f"Q is beyond what the rewards allow. It ended at {late:.4g}, but rewards from "
        f"{run.curves.reward_range[0]:.3g} to {run.curves.reward_range[1]:.3g} at discount "
        f"{run.settings.reward_decay} give values from {low:.3g} to {high:.3g}. "
    ) + _advice(
        run,
        double_q="--double-q",
        replace_target_iter="a larger --replace-target-iter",
        learning_rate="a lower --learning-rate",
    )


def _no_reward(run: Evidence) -> str | None:
    low, high = run.curves.reward_range
    lengths = run.curves["episodes"]["length"]
    # A constant reward, as in CartPole, still teaches if episodes differ in length.
    if low != high or (low != 0 and len(set(lengths)) > 1):
        return None
    more = {}
    if run.exploration <= MOSTLY_RANDOM:  # or it is too much already
        more["e_greedy"] = run.settings.exploration_advice(more=True)
    seen = "No reward was ever seen" if low == 0 else "No reward ever differed from the rest"
    return (
        f"{seen}: all {run.steps:,} steps gave {low:g}, so no action looks better than another. "
    ) + _advice(run, steps="more --steps", hold="a larger --hold", **more)


def _still_exploring(run: Evidence) -> str | None:
    advice = run.settings.exploration_advice(more=False)
    if run.exploration <= MOSTLY_RANDOM or not advice:
        return None
    return (
        f"Exploration never fell: {run.exploration:.0%} of the actions were still random at step "
        f"{run.steps:,}. Try {advice}, or more --steps."
    )


def _forgotten(run: Evidence) -> str | None:
    """The last tenth of the run lost over half of what the best tenth had gained on the first."""
    episodes = run.curves["episodes"]
    tenth = np.ceil(10 * episodes["step"] / max(run.steps, 1))
    parts = [episodes["reward"][tenth == i] for i in range(1, 11)]
    known = [(i, part) for i, part in enumerate(parts, 1) if len(part) >= 2]
    if len(known) < 3 or known[-1][0] < 10:
        return None
    first, last = known[0][1], known[-1][1]
    when, best = max(known, key=lambda item: item[1].mean())
    loss, gain = best.mean() - last.mean(), best.mean() - first.mean()

    def beyond_chance(other: np.ndarray) -> bool:
        from scipy.stats import ttest_ind_from_stats  # slow to import, and seldom needed

        sides = [x for part in (best, other) for x in (part.mean(), part.std(ddof=1), len(part))]
        return bool(ttest_ind_from_stats(*sides, equal_var=False).pvalue < 0.001)

    if not (loss > gain / 2 and beyond_chance(first) and beyond_chance(last)):
        return None
    return (
        f"Its best play has been forgotten. Episodes averaged {best.mean():.4g} by step "
        f"{when * run.steps // 10:,}, and {last.mean():.4g} at the end. "
    ) + _advice(run, learning_rate="a lower --learning-rate", memory_size="a larger --memory-size")


def _advice(run: Evidence, **tips: str) -> str:
    """The tips, by setting, that this lesson has a flag for and does not follow already."""
    usable = [tip for name, tip in tips.items() if vars(run.settings).get(name, True) is not True]
    return f"Try {', or '.join(usable)}."
