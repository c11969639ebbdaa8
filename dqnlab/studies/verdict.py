"""What the intervals over seeds allow us to say."""

import numpy as np

from dqnlab.intervals import Interval, interval, paired

ByArm = dict[str, np.ndarray]  # a number for each seed


def verdict(bias: ByArm) -> str:
    """One sentence on the arms' bias. `bias` has each arm's number for every seed."""
    (first, one), (second, other) = ((arm, interval(values)) for arm, values in bias.items())
    difference = paired(bias)
    if np.isnan(difference.low):
        return (
            f"One seed shows no clear difference: bias is {one.mean:+.3g} for {first} and "
            f"{other.mean:+.3g} for {second}, but an interval takes at least two --seeds."
        )
    each = f"{first} {_describe(one)}, and {second} {_describe(other)}"
    if difference.low <= 0 <= difference.high:
        return (
            f"There is no clear difference in bias: {first} minus {second} is {difference}; {each}."
        )
    distance = paired({arm: np.abs(values) for arm, values in bias.items()})
    nearer = f"{second if distance.mean > 0 else first} is nearer the truth"
    if distance.low <= 0 <= distance.high:
        nearer = "neither is clearly nearer the truth"
    return f"The arms differ in bias, and {nearer}: {each}; {first} minus {second} is {difference}."


def verdict_on_play(score: ByArm) -> str:
    first, second = score
    difference = paired(score)
    means = " and ".join(f"{np.mean(values):.4g} for {arm}" for arm, values in score.items())
    if np.isnan(difference.low):
        return f"The final agents score {means}."
    outcome = "Neither clearly plays better"
    if not difference.low <= 0 <= difference.high:
        outcome = f"Play is better with {first if difference.mean > 0 else second}"
    return f"{outcome}: the final agents score {means}; {first} minus {second} is {difference}."


def _describe(bias: Interval) -> str:
    if bias.low > 0:
        return f"overestimates by {bias.mean:.3g}"
    if bias.high < 0:
        return f"underestimates by {-bias.mean:.3g}"
    return f"shows no clear bias ({bias.mean:+.3g})"
