"""Intervals for a mean, and for the mean of paired differences."""

import math
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike


class Interval(NamedTuple):
    """Three numbers, or three arrays of one shape."""

    mean: Any
    low: Any
    high: Any

    def __str__(self) -> str:
        return f"{self.mean:+.3g} (95% interval {self.low:+.3g} to {self.high:+.3g})"


def interval(samples: ArrayLike) -> Interval:
    """Student's 95% interval for the mean over the first axis. A NaN is no sample, and is left
    out. With fewer than two samples, or an infinite one, the ends are NaN."""
    samples = np.asarray(samples, float)
    count = np.sum(~np.isnan(samples), axis=0)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        mean, spread = np.nanmean(samples, axis=0), np.nanstd(samples, axis=0, ddof=1)
    half = errors_to_reach(count) * spread / np.sqrt(np.maximum(count, 1))
    return Interval(mean, mean - half, mean + half)


def errors_to_reach(count: ArrayLike) -> np.ndarray:
    """How many standard errors the interval reaches to each side, with this many samples."""
    return np.asarray(scipy.special.stdtrit(np.maximum(np.subtract(count, 1), 1), 0.975))


def is_clearly_above(one: np.ndarray, other: np.ndarray) -> bool:
    """By Welch's test, with p below 0.001. Importing scipy.stats would slow every run's end."""
    if min(len(one), len(other)) < 2 or one.mean() <= other.mean():
        return False
    counts = np.array([len(one), len(other)])
    variances = np.array([one.var(ddof=1), other.var(ddof=1)]) / counts
    if not variances.any():
        return True
    freedom = 1 / np.sum((variances / variances.sum()) ** 2 / (counts - 1))
    reach = scipy.special.stdtrit(freedom, 1 - 0.001 / 2) * np.sqrt(variances.sum())
    return bool(one.mean() - other.mean() > reach)


def mean_of_known(samples: np.ndarray) -> float:
    known = samples[~np.isnan(samples)].tolist()
    return sum(known) / len(known) if known else math.nan


def paired(arms: Mapping[str, ArrayLike]) -> Interval:
    """The first arm minus the second, seed by seed."""
    first, second = arms.values()
    return interval(np.subtract(first, second))


def mean_and_error(samples: ArrayLike) -> tuple[float, float]:
    """The mean and its standard error. Each is NaN if there are too few samples for it."""
    samples = np.asarray(samples, float)
    shifted = samples - samples[:1]  # so that equal samples give exactly 0
    error = shifted.std(ddof=1) / np.sqrt(len(samples)) if len(samples) > 1 else np.nan
    return float(samples.mean() if len(samples) else np.nan), float(error)
