"""How near the optimum the defaults come: on problems with exact optima, and on mazes."""

import sys
from functools import partial
from pathlib import Path

import joblib
import numpy as np
from common import kept, peer, spread, table
from seeds import findings, one_run, over_seeds

from dqnlab.envs import grids
from RL_brain import DeepQNetwork

FOLDER = Path(__file__).resolve().parent / "problems"
sys.path.append(str(FOLDER))
from mazes import maze  # noqa: E402
from solvable import problem  # noqa: E402

PRACTICE = ("Inventory", "Maintenance", "Ledge", "River", "Admission", "KeyAndDoor")
TUNED_ON = ("Battery", "Offload", "Tickets", "Orchard", "Queues", "Gusts")
KEPT_BACK = ("Pig", "Courier", "Fishery", "Lights", "Knapsack", "Thermostat")
ABLATED_ON = ("Ledge", "Battery", "Gusts")
ABLATIONS = {
    "the defaults": "",
    "returns are not cut": "--no-cut-returns",
    "1-step returns": "--n-step 1",
    "no `value_scale`": "--value-scale 1",
    "random actions are not held": "--hold 1",
}


def env(name: str) -> str:
    return f"{FOLDER / ('practice.py' if name in PRACTICE else 'more.py')}:{name}"


def marked_run(folder: Path, name: str, seed: int, flags: str = "") -> dict[str, object]:
    run = folder / f"{name}{flags.replace(' ', '')}-{seed}"
    summary = one_run(run, ["train", env(name), *flags.split()], seed)
    return {**summary, "share": problem(env(name)).share(DeepQNetwork.load(run).q_values)}


def optimum(folder: Path) -> dict[str, str]:
    names = (*PRACTICE, *TUNED_ON, *KEPT_BACK)
    work = [joblib.delayed(marked_run)(folder, name, seed) for name in names for seed in range(5)]
    runs = np.reshape(joblib.Parallel(-1, batch_size=1)(work), (-1, 5))
    figures = {
        f"ours_{name}": f"{spread((x['share'] for x in five), '.3f')} | {findings(five)}"
        for name, five in zip(names, runs, strict=True)
    }
    seconds = [x["seconds"] for x in runs[: len(PRACTICE)].ravel()]
    return {**figures, "optimum_time": spread(seconds, ".0f")}


def optimum_peer(folder: Path) -> dict[str, str]:
    def share(name: str, normalize: bool) -> float:
        return kept(
            folder / f"{name}-{normalize}.json", partial(peer, "share", 1, env(name), normalize)
        )

    names = PRACTICE
    work = [joblib.delayed(share)(name, x) for name in names for x in (False, True)]
    shares = np.reshape(joblib.Parallel(-1, prefer="threads")(work), (-1, 2))
    return {
        f"peer_{name}": "{:z.2f} | {:z.2f}".format(*x)
        for name, x in zip(names, shares, strict=True)
    }


def ablations(folder: Path) -> dict[str, str]:
    work = [
        joblib.delayed(marked_run)(folder.with_name("optimum"), name, seed, flags)
        for flags in ABLATIONS.values()
        for name in ABLATED_ON
        for seed in range(2)
    ]
    shares = [run["share"] for run in joblib.Parallel(-1, batch_size=1)(work)]
    means = np.reshape(shares, (len(ABLATIONS), -1, 2)).mean(axis=2)
    rows = [
        [label, *(f"{x:.3f}" for x in row)] for label, row in zip(ABLATIONS, means, strict=True)
    ]
    return {"ablations": table(["", *ABLATED_ON], rows)}


def mazes(folder: Path) -> dict[str, str]:
    groups = {}
    for size in (8, 12, 20):
        files = [folder / f"{size}-{seed}.txt" for seed in range(20)]
        for seed, file in enumerate(files):
            file.write_text(maze(size, seed))
        work = [
            joblib.delayed(one_run)(x.with_suffix(""), ["maze", "--layout", str(x)], 0)
            for x in files
        ]
        groups[f"20 random mazes of {size} by {size}"] = joblib.Parallel(-1, batch_size=1)(work)
    shipped = {f"maze --layout {name}": 20 for name in grids.shipped() if name != "tutorial"}
    groups |= {
        f"`{x.split()[-1]}`, 20 seeds": runs for x, runs in over_seeds(folder, shipped).items()
    }
    rows = [
        [
            label,
            sum(run["solved"] for run in runs),
            f"{runs[0]['steps']:,}",
            spread((run["seconds"] for run in runs), ".1f"),
            findings(runs),
        ]
        for label, runs in groups.items()
    ]
    return {
        "mazes": table(
            ["mazes", "on a shortest path", "steps", "seconds", "runs with a finding"], rows
        )
    }
