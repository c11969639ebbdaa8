"""Which policies really differ: paired t-tests, corrected for how many there are."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from dqnlab.intervals import Interval, interval

LEVEL, POWER, MOST_SEEDS = 0.05, 0.8, 1_000
Scores = Mapping[str, ArrayLike]  # each policy's score on each seed


@dataclass
class Difference:
    better: str
    worse: str
    gap: Interval  # its own 95% interval, with no correction
    p: float  # after Holm's correction
    seeds_needed: int | None  # to show a gap of this size; None if it would take too many

    @property
    def clear(self) -> bool:
        return self.p < LEVEL


def differences(groups: Sequence[Scores]) -> list[list[Difference]]:
    """Every pair of policies within each group. If none truly differ, the chance that any pair in
    any group is called clear is at most LEVEL."""
    pairs = [
        (i, better, worse, np.subtract(scores[better], scores[worse], dtype=float))
        for i, scores in enumerate(groups)
        for better, worse in itertools.combinations(ranked(scores), 2)
    ]
    found: list[list[Difference]] = [[] for _ in groups]
    for (i, better, worse, gaps), p in zip(pairs, holm([_p(x[3]) for x in pairs]), strict=True):
        needed = None if p < LEVEL else _seeds_needed(gaps, LEVEL / len(pairs))
        found[i].append(Difference(better, worse, interval(gaps), p, needed))
    return found


def ranked(scores: Scores) -> list[str]:
    return sorted(scores, key=lambda name: -float(np.mean(np.asarray(scores[name]))))


def holm(p: Sequence[float]) -> list[float]:
    """Holm (1979): the smallest of m p-values counts m times, the next m - 1 times, and so on."""
    order, corrected = np.argsort(p), np.zeros(len(p))
    corrected[order] = np.maximum.accumulate(np.asarray(p)[order] * np.arange(len(p), 0, -1))
    return np.minimum(corrected, 1).tolist()


def _p(gaps: np.ndarray) -> float:
    if len(gaps) < 2 or not gaps.any():
        return 1.0
    if np.ptp(gaps) <= 1e-9 * np.abs(gaps).max():
        # No spread, so no t. Two equal policies that each win or lose do this by this chance.
        return 2 * 0.25 ** len(gaps)
    return float(stats.ttest_1samp(gaps, 0).pvalue)


def _seeds_needed(gaps: np.ndarray, level: float) -> int | None:
    if len(gaps) < 2 or gaps.mean() == 0:
        return None
    seeds = np.arange(len(gaps) + 1, max(MOST_SEEDS, 2 * len(gaps)))
    t = gaps.mean() / max(gaps.std(ddof=1), 1e-9 * gaps.mean()) * np.sqrt(seeds)
    enough = t >= stats.t.isf(level / 2, seeds - 1) + stats.t.ppf(POWER, seeds - 1)
    return int(seeds[enough.argmax()]) if enough.any() else None


def in_words(scores: Scores, found: Sequence[Difference]) -> list[str]:
    """Who clearly beats whom, and what it would take to tell apart neighbours in the ranking."""
    order, lines = ranked(scores), []
    if np.size(scores[order[0]]) < 2:
        return ["One seed can show no difference. Use at least two --seeds, and better five."]
    for name in order:
        if beaten := [x.worse for x in found if x.better == name and x.clear]:
            lines.append(f"{name} clearly earns more than {', '.join(beaten)}.")
    for x in found:
        if (x.better, x.worse) not in itertools.pairwise(order) or x.clear:
            continue
        if x.gap.low == x.gap.high == 0:
            lines.append(f"{x.better} and {x.worse} earn the same on every seed.")
            continue
        needed = f"about {x.seeds_needed}" if x.seeds_needed else f"over {MOST_SEEDS:,}"
        lines.append(
            f"We cannot tell {x.better} from {x.worse}. If their gap of {x.gap.mean:.3g} is real, "
            f"{needed} seeds could show it."
        )
    return lines
