"""Intervals over seeds, and what they allow us to say."""

from typing import Any, NamedTuple

import numpy as np


class Interval(NamedTuple):
    mean: Any
    low: Any
    high: Any

    def __str__(self) -> str:
        return f"{self.mean:+.3g} (95% interval {self.low:+.3g} to {self.high:+.3g})"


def interval(samples: Any) -> Interval:
    """Student's 95% interval for the mean over the first axis. One sample has none: NaN."""
    from scipy import stats  # here, since it is slow to import and workers never need it

    samples = np.asarray(samples, float)
    mean, count = samples.mean(axis=0), len(samples)
    # Not stats.t.interval, which gives NaN when the samples are all equal.
    error = samples.std(axis=0, ddof=1) / np.sqrt(count) if count > 1 else np.nan
    half = stats.t.ppf(0.975, max(count - 1, 1)) * error
    return Interval(mean, mean - half, mean + half)


def paired(arms: dict[str, Any]) -> Interval:
    """The first arm minus the second, seed by seed."""
    first, second = arms.values()
    return interval(np.subtract(first, second))


def verdict(bias: dict[str, Any]) -> str:
    """One sentence on the arms' bias. `bias` has each arm's number for every seed."""
    (first, one), (second, other) = ((arm, interval(values)) for arm, values in bias.items())
    difference = paired(bias)
    if np.isnan(difference.low):
        return (
            f"One seed shows no clear difference: bias is {one.mean:+.3g} for {first} and "
            f"{other.mean:+.3g} for {second}, but an interval takes at least two --seeds."
        )
    each = f"{first} {_leaning(one)}, and {second} {_leaning(other)}"
    if difference.low <= 0 <= difference.high:
        return f"There is no clear difference: {first} minus {second} is {difference}; {each}."
    side = "lower" if difference.mean > 0 else "higher"
    return f"Bias is {side} with {second}: {each}; {first} minus {second} is {difference}."


def verdict_on_play(score: dict[str, Any]) -> str:
    first, second = score
    difference = paired(score)
    means = " and ".join(f"{np.mean(values):.4g} for {arm}" for arm, values in score.items())
    if np.isnan(difference.low):
        return f"The final agents score {means}."
    outcome = "Neither clearly plays better"
    if not difference.low <= 0 <= difference.high:
        outcome = f"Play is better with {first if difference.mean > 0 else second}"
    return f"{outcome}: the final agents score {means}; {first} minus {second} is {difference}."


def _leaning(bias: Interval) -> str:
    if bias.low > 0:
        return f"overestimates by {bias.mean:.3g}"
    if bias.high < 0:
        return f"underestimates by {-bias.mean:.3g}"
    return f"shows no clear bias ({bias.mean:+.3g})"
