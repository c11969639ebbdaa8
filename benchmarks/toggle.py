"""How often one pair of maze runs, with double_q off and on, shows overestimation."""

from pathlib import Path

import joblib
import numpy as np
from common import spread, table
from seeds import one_run

from dqnlab.run.folder import read_table

SEEDS = range(40)
TRUTH = 0.729


def toggle(folder: Path) -> dict[str, str]:
    rows = []
    for preset in ("default", "steady"):
        runs = {
            folder / f"{preset}{flag}-{seed}": (["maze", "--preset", preset, flag], seed)
            for flag in ("--no-double-q", "--double-q")
            for seed in SEEDS
        }
        found = joblib.Parallel(-1)(joblib.delayed(one_run)(run, *runs[run]) for run in runs)
        bias = np.reshape([x["bias"] for x in found], (2, -1))
        peak = np.reshape([read_table(run, "truth")["q"].max() for run in runs], (2, -1))
        row = [f"`{preset}`"]
        for natural, double in (bias, peak):
            row += [f"{natural.mean():.3f}, {double.mean():.3f}", np.sum(natural > double)]
        errors = [abs(x["q_start"] - TRUTH) for x in found]
        rows.append([*row, sum(x["solved"] for x in found), spread(errors, ".4f")])
    header = ["preset", "mean bias: natural, double", f"natural's is larger, of {len(SEEDS)}"]
    header += ["mean peak of Q", "natural's is higher", f"solved, of {2 * len(SEEDS)}"]
    return {"toggle": table([*header, "last error of Q at the start"], rows)}
