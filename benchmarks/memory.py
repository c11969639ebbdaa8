"""Resident memory over ten times a usual run, and over 200 agents made and dropped."""

import contextlib
import io
import multiprocessing
import operator
import tempfile
from pathlib import Path

import psutil
from common import table

import run_maze
from dqnlab.run import Run
from RL_brain import DeepQNetwork


def megabytes() -> int:
    return round(psutil.Process().memory_info().rss / 1e6)


class Weighed(Run):
    sizes: list[int] = []

    def _between_steps(self) -> None:
        super()._between_steps()
        if self.times_due(self.settings.steps // 10):
            self.sizes.append(megabytes())


def over_agents() -> list[int]:
    sizes = []
    for count in range(1, 201):
        agent = DeepQNetwork(2, 4, memory_size=100_000, hidden=(64, 64))
        agent.memory.rows["r"] = 0  # touch every page, as a full memory would
        agent.store_transition([0] * 4, 0, 0, [0] * 4, True)
        agent.learn()
        if count % 20 == 0:
            sizes.append(megabytes())
    return sizes


def over_a_long_run() -> list[int]:
    with tempfile.TemporaryDirectory() as out, contextlib.redirect_stdout(io.StringIO()):
        settings = run_maze.Settings(steps=10 * run_maze.Settings.steps, show=False, out=Path(out))
        with Weighed(settings) as run:
            run_maze.train(settings, run)
    return Weighed.sizes


def memory(_: Path) -> dict[str, str]:
    work = {
        "200 agents made, used and dropped": over_agents,
        "ten maze runs' length": over_a_long_run,
    }
    with multiprocessing.get_context("spawn").Pool(2, maxtasksperchild=1) as fresh_processes:
        sizes = fresh_processes.map(operator.call, work.values(), chunksize=1)
    rows = [[name, ", ".join(map(str, found))] for name, found in zip(work, sizes, strict=True)]
    return {"memory": table(["over", "resident MB after each tenth"], rows)}
