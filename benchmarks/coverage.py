"""How often the 95% interval covers the truth, on the paired differences of real runs.

The seeds of one comparison stand in for all seeds: small comparisons are drawn from them,
and each one's interval is held against their mean.

    dqnlab double --out FOLDER
    python benchmarks/coverage.py FOLDER
"""

import sys

import numpy as np
from common import summary

from dqnlab.verdict import interval

if __name__ == "__main__":
    real = np.subtract(*summary(sys.argv[1])["bias"].values())
    rng = np.random.default_rng(0)
    for seeds in (3, 10, 20):
        size = (seeds, 100_000)
        draws = {
            "real": rng.choice(real, size) - real.mean(),
            "normal": rng.normal(size=size),
            "exponential": rng.exponential(size=size) - 1,
        }
        found = {name: interval(values) for name, values in draws.items()}
        shares = (
            f"{name} {np.mean((x.low <= 0) & (x.high >= 0)):.1%}" for name, x in found.items()
        )
        print(f"{seeds} seeds:", ", ".join(shares))
