"""Resident memory over ten times a usual run, and over 200 agents made and dropped."""

import multiprocessing
import operator
from pathlib import Path

import psutil
from common import table

import run_maze
from dqnlab.log import Listener, Log
from RL_brain import DeepQNetwork


def megabytes() -> int:
    return round(psutil.Process().memory_info().rss / 1e6)


class Scales(Listener):
    def __init__(self, log: Log) -> None:
        self.log, self.sizes = log, []

    def on_turn_end(self) -> None:
        if self.log.times_due(self.log.settings.steps // 10):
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
    log = Log(run_maze.Settings(steps=10 * run_maze.Settings.steps, show=False))
    log.listeners.append(scales := Scales(log))
    run_maze.train(log.settings, log)
    return scales.sizes


def memory(_: Path) -> dict[str, str]:
    work = {
        "200 agents made, used and dropped": over_agents,
        "ten maze runs' length": over_a_long_run,
    }
    with multiprocessing.get_context("spawn").Pool(2, maxtasksperchild=1) as fresh_processes:
        sizes = fresh_processes.map(operator.call, work.values(), chunksize=1)
    rows = [[name, ", ".join(map(str, found))] for name, found in zip(work, sizes, strict=True)]
    return {"memory": table(["over", "resident MB after each tenth"], rows)}
