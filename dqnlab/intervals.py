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
    # Not stats.t.interval, which gives NaN when the samples are all equal.
    error = spread / np.sqrt(np.maximum(count, 1))
    half = scipy.stats.t.ppf(0.975, np.maximum(count - 1, 1)) * error
    return Interval(mean, mean - half, mean + half)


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
