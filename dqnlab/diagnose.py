"""Why a run did not learn: each finding with its evidence and a setting to try."""

import numpy as np

from dqnlab.log import Log

MOSTLY_RANDOM = 0.5  # exploration above this has not fallen


def diagnose(log: Log, solved: bool | None) -> list[str]:
    findings = [_impossible_q(log), _no_reward(log), _forgotten(log)]
    if not solved:
        findings.append(_still_exploring(log))
    return [f"Finding: {finding}" for finding in findings if finding]


def _impossible_q(log: Log) -> str | None:
    q = log.table("learning")["q"]
    q = q[np.isfinite(q)]
    noise = 4 * log.settings.reward_noise
    low, high = min(log.value_range[0], 0), max(log.value_range[1], 0)
    if len(q) == 0 or low == high:
        return None
    late = float(np.mean(q[-max(len(q) // 10, 1) :]))
    margin = 0.1 * (high - low) + noise
    if low - margin <= late <= high + margin:
        return None
    return (
        f"Q is beyond what the rewards allow. It ended at {late:.4g}, but rewards from "
        f"{log.reward_range[0]:.3g} to {log.reward_range[1]:.3g} at discount "
        f"{log.settings.reward_decay} give values from {low:.3g} to {high:.3g}. "
    ) + _advice(
        log,
        double_q="--double-q",
        replace_target_iter="a larger --replace-target-iter",
        learning_rate="a lower --learning-rate",
    )


def _no_reward(log: Log) -> str | None:
    low, high = log.reward_range
    lengths = log.table("episodes")["length"]
    # A constant reward, as in CartPole, still teaches if episodes differ in length.
    if low != high or (low != 0 and len(set(lengths)) > 1):
        return None
    more = {}
    if log.exploration <= MOSTLY_RANDOM:  # or it is too much already
        scheduled = hasattr(log.settings, "exploration")
        more["e_greedy"] = (
            "an --exploration that falls later" if scheduled else "a lower --e-greedy"
        )
    seen = "No reward was ever seen" if low == 0 else "No reward ever differed from the rest"
    return (
        f"{seen}: all {log.steps_done:,} steps gave {low:g}, so no action looks better than "
        "another. "
    ) + _advice(log, steps="more --steps", hold="a larger --hold", **more)


def _still_exploring(log: Log) -> str | None:
    if log.exploration <= MOSTLY_RANDOM or not log.settings.less_exploration:
        return None
    return (
        f"Exploration never fell: {log.exploration:.0%} of the actions were still random at step "
        f"{log.steps_done:,}. Try {log.settings.less_exploration}, or more --steps."
    )


def _forgotten(log: Log) -> str | None:
    """The last tenth of the run lost over half of what the best tenth had gained on the first."""
    episodes = log.table("episodes")
    tenth = np.ceil(10 * episodes["step"] / max(log.steps_done, 1))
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
        f"{when * log.steps_done // 10:,}, and {last.mean():.4g} at the end. "
    ) + _advice(log, learning_rate="a lower --learning-rate", memory_size="a larger --memory-size")


def _advice(log: Log, **tips: str) -> str:
    """The tips, by setting, that this lesson has a flag for and does not follow already."""
    usable = [tip for name, tip in tips.items() if getattr(log.settings, name, True) is not True]
    return f"Try {', or '.join(usable)}."
