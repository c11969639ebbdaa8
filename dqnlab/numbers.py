"""One number, from whatever users' code makes of one."""

import math

import numpy as np

PLAIN = (float, int, np.integer, np.floating, np.bool_)


def as_number(value: object) -> float:
    """The value as a float, or NaN if it is not one number. An array of one number counts."""
    if isinstance(value, PLAIN):
        return float(value)
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):
        return math.nan
    return float(array.item()) if array.size == 1 and array.dtype.kind in "biuf" else math.nan
