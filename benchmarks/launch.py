"""CartPole from launch to exit, taking turns with the peer seed by seed."""

import time
from functools import partial
from pathlib import Path
from typing import Any

import floors
import numpy as np
from common import kept, peer, spread, summary, timed
from speed import THREADS

import run_cartpole

SEEDS = range(10)


def both_sides(run: Path, seed: int, threads: int) -> dict[str, Any]:
    seconds = timed("cartpole", "--no-show", "--seed", seed, "--out", run)
    began = time.monotonic()
    theirs = peer("solve_cartpole", threads, seed, run_cartpole.Settings.stop_above)
    return {
        "ours": {**summary(run), "launch": seconds},
        "peer": {**theirs, "launch": time.monotonic() - began},
    }


def launch(folder: Path) -> dict[str, str]:
    threads = max(THREADS, key=lambda n: peer("zoo_speed", n))
    pairs = [
        kept(folder / f"{seed}.json", partial(both_sides, folder / str(seed), seed, threads))
        for seed in SEEDS
    ]

    def column(side: str, name: str) -> np.ndarray:
        return np.array([pair[side][name] for pair in pairs])

    ours, theirs = (
        f"{spread(column(side, 'launch'), '.1f')} s, {sum(column(side, 'score') >= 475)} solved"
        for side in ("ours", "peer")
    )
    sooner = np.median(column("peer", "launch")) / np.median(column("ours", "launch"))
    floor = floors.import_seconds()
    rest = np.median(column("ours", "launch") - column("ours", "seconds")) - floor
    return {
        "launch": f"{ours} | {theirs}, threads: {threads} | **{sooner:.2f}**",
        "launch_time": (
            f"Importing TensorFlow takes {floor:.1f} s, which is the floor. Training with its "
            f"tests takes {spread(column('ours', 'seconds'), '.1f')} s, and the graph, the score "
            f"and the picture {rest:.1f} s. We take {spread(column('ours', 'steps'), ',.0f')} "
            f"steps, and the peer {spread(column('peer', 'steps'), ',.0f')}."
        ),
    }
