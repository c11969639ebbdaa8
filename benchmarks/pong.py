"""Pong's default preset from launch to exit, in units of the bare emulator's steps."""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from typing import Any

import floors
import joblib
import numpy as np
from common import PICTURES, kept, stopwatch, summary, table
from matplotlib.figure import Figure

import run_pong
from dqnlab.envs.atari import Games
from dqnlab.envs.emulators import rules_of
from dqnlab.log import Log
from dqnlab.measure.atari import BOOK_MARK
from dqnlab.palette import BLUE
from dqnlab.plots import figures as plots
from dqnlab.run.folder import read_table
from RL_brain import DeepQNetwork

SEEDS = range(10, 20)  # none of these played a part in tuning


def measure(run: Path, seed: int, env: str) -> dict[str, Any]:
    """A run's summary, with its time in seconds and in millions of that game's bare steps."""
    game = rules_of(env).game
    before, began = floors.bare_speed(game), time.monotonic()
    flags = ["pong", "--env", env, "--no-show", "--seed", str(seed), "--out", run]
    process = subprocess.Popen([sys.executable, "-m", "dqnlab", *flags])
    _, status, usage = os.wait4(process.pid, 0)
    launch = time.monotonic() - began
    if status:
        raise SystemExit(f"{run} failed.")
    bare = (before + floors.bare_speed(game)) / 2
    return {
        **summary(run),
        "launch": launch,
        "processor": usage.ru_utime + usage.ru_stime,
        "bare": bare,
        "millions": launch * bare / 1e6,
        "gib": usage.ru_maxrss / 2**20,
    }


def measure_all(runs: dict[Path, tuple[int, str]]) -> list[dict[str, Any]]:
    """The first has the machine to itself, so only its time means much. The others share it."""
    first, *others = (
        partial(kept, run.with_suffix(".json"), partial(measure, run, *what))
        for run, what in runs.items()
    )
    return [first(), *joblib.Parallel(-1, prefer="threads")(joblib.delayed(x)() for x in others)]


def pong(folder: Path) -> dict[str, str]:
    runs = {folder / str(seed): (seed, run_pong.Settings.env) for seed in SEEDS}
    found = measure_all(runs)
    rows = [
        [
            seed, f"{x['steps']:,}{'' if x['solved'] else ', not solved'}",
            f"{x['score']:.1f} ± {x['score_error']:.1f}",
            f"{x['sticky_score']:.1f} ± {x['sticky_error']:.1f}",
        ]
        for seed, x in zip(SEEDS, found, strict=True)
    ]  # fmt: skip
    plots.save(partial(draw, list(runs)), PICTURES / "pong.png")
    median, alone = np.median([x["steps"] if x["solved"] else np.inf for x in found]), found[0]
    solved = f"{sum(x['solved'] for x in found)} of {len(found)} solved"
    return {
        "pong": f"{solved} | | **{alone['millions'] * median / alone['steps']:.2f}**",
        "pong_seeds": table(["seed", "steps", "greedy score", "with sticky actions"], rows),
        "pong_median": f"{median:,.0f}",
        "pong_floor": (
            f"It took {alone['launch']:.0f} s from launch to exit, and {alone['gib']:.1f} GiB. "
            f"That is {alone['millions'] * 1e6 / alone['steps']:.2f} times what the emulator alone "
            f"would take for its steps. Start-up and the final score are "
            f"{alone['launch'] - alone['seconds']:.0f} s of it."
        ),
    }


def draw(runs: list[Path], figure: Figure) -> None:
    figure.set_size_inches(8, 4)
    axes = figure.subplots()
    for run in runs:
        games = read_table(run, "episodes")
        steps, rewards = games["step"], games["reward"]
        means = [rewards[max(i - 99, 0) : i + 1].mean() for i in range(len(rewards))]
        hidden = "_" * (run != runs[0])  # a legend leaves out a name that begins so
        axes.plot(steps, rewards, ".", color="0.75", ms=2, zorder=0, label=f"{hidden}one game")
        axes.plot(steps, means, color=BLUE, lw=1, label=f"{hidden}one seed's last 100 games")
    axes.axhline(BOOK_MARK, color="black", linestyle=":", label="the book's mark")
    axes.set(title=f"Pong from pixels, on {len(runs)} seeds", ylabel="reward of a training game")
    plots.count_axis(axes)
    axes.legend(loc="lower right")


def short_run() -> tuple[DeepQNetwork, float]:
    log = Log(settings := run_pong.Settings(steps=20_000, learn_after=0))
    return run_pong.train(settings, log), float(np.median(log.curves["learning"]["speed"]))


def crowded(_: Path) -> dict[str, str]:
    """Where a turn of the loop goes, and the loop's speed beside a process that fills a core."""
    calls = {
        name: (DeepQNetwork, name) for name in ("choose_actions", "store_transitions", "learn")
    }
    with stopwatch(**calls, wait=(Games, "receive"), setup=(Games, "step")) as spent:
        agent, alone = short_run()
    spent["wait"] -= spent["setup"]  # `step`, which finds the background, calls `receive` too
    each = {name: seconds * 1e3 / agent.learn_step_counter for name, seconds in spent.items()}
    floor = floors.arithmetic_seconds(agent).sum() * 1e3
    busy = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    try:
        beside = short_run()[1]
    finally:
        busy.kill()
    return {
        "pong_time": (
            f"In a turn of the loop, `learn` takes {each['learn']:.1f} ms, of which the arithmetic "
            f"alone would take {floor:.1f}. Choosing takes {each['choose_actions']:.1f}, storing "
            f"{each['store_transitions']:.1f}, and waiting for the emulator {each['wait']:.1f}."
        ),
        "crowded": f"{beside / alone:.2f}",
    }
