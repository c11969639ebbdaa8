"""The course's comparisons, run as its pages write them."""

import contextlib
import runpy
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from common import kept, summary, table, timed

pages = runpy.run_path(str(Path(__file__).resolve().parent.parent / "docs/pages.py"))
RUNS = {  # the name of each command's folder, and its page
    "explore": 3, "replay": 5, "target": 6, "trap": 9, "under": 9, "dueling": 10, "few": 10,
    "priority": 11, "slippery": 11, "steps": 12, "cliff": 12, "luck": 15,
}  # fmt: skip


def cells(arms: dict[str, list[float]], difference: dict[str, Any]) -> list[str]:
    means = ", ".join(f"{np.mean(values):z,.2f}" for values in arms.values())
    return [means, "{low:z,.2f} to {high:z,.2f}".format(**difference)]


def course(folder: Path) -> dict[str, str]:
    rows = []
    with contextlib.chdir(folder):
        pages["save_files"]()
        for name, page in RUNS.items():
            kept(Path(f"{name}.json"), partial(timed, *pages["command_named"](name), "--no-show"))
            found = summary(f"runs/{name}")
            rows.append([
                page, f"`{name}`", ", ".join(found["bias"]),
                *cells(found["bias"], found["difference"]),
                *cells(found["score"], found["score_difference"]),
            ])  # fmt: skip
    header = ["page", "run", "arms", "bias", "its difference", "score", "its difference"]
    return {"course": table(header, rows)}
