"""Pong from launch to exit, in units of the bare emulator's steps. Run it on an idle machine.

    python benchmarks/pong.py FOLDER [SEED...]

Seeds 0 to 4 unless others are named. Runs that FOLDER already holds are not repeated. The table
is printed, and the curves are drawn in FOLDER/pong.png.
"""

import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np
from common import summary

GIVE_UP = 1_250_000  # bare steps: a little past the target of 1.2 million


def bare_speed(seconds: float = 8) -> float:
    """Steps a second of one AtariVectorEnv thread with its defaults, on random actions."""
    from ale_py.vector_env import AtariVectorEnv

    env, rng = AtariVectorEnv("pong", 8, num_threads=1), np.random.default_rng(0)
    env.reset(seed=0)
    began, steps = time.monotonic(), 0
    while time.monotonic() - began < seconds:
        steps += len(env.step(rng.integers(6, size=8))[1])
    return steps / (time.monotonic() - began)


def measure(run: Path, seed: int) -> None:
    before, began = bare_speed(), time.monotonic()
    command = [
        sys.executable,
        "-m",
        "dqnlab",
        "pong",
        "--no-show",
        "--seed",
        str(seed),
        "--out",
        run,
    ]
    process = subprocess.Popen(command)
    give_up = threading.Timer(GIVE_UP / before, process.terminate)  # it saves, and is scored
    give_up.start()
    _, status, usage = os.wait4(process.pid, 0)
    give_up.cancel()
    seconds = time.monotonic() - began
    if status:
        raise SystemExit(f"Seed {seed} failed.")
    timing = {"seconds": seconds, "bare": [before, bare_speed()], "gib": usage.ru_maxrss / 2**20}
    (run / "timing.json").write_text(json.dumps(timing))


def report(runs: list[Path]) -> None:
    import run_pong
    from dqnlab import folder, plots

    print(
        "| seed | steps | seconds | bare steps/s | million bare steps | GiB "
        "| steps/s, second and last tenth | greedy score | with sticky actions |"
    )
    for run in runs:
        found, timing = summary(run), json.loads((run / "timing.json").read_text())
        judge = run_pong.make_judge(run_pong.Settings(seed=int(run.name)))
        judge.sticky = 0.25
        sticky = judge.score(run_pong.DeepQNetwork.load(run))
        tenths = np.array_split(folder.read_table(run, "learning")["speed"], 10)
        bare = np.mean(timing["bare"])
        print(
            f"| {run.name} | {found['steps']:,}{'' if found['solved'] else ', not solved'} "
            f"| {timing['seconds']:.0f} | {bare:,.0f} | {timing['seconds'] * bare / 1e6:.2f} "
            f"| {timing['gib']:.2f} | {np.median(tenths[1]):,.0f}, {np.median(tenths[-1]):,.0f} "
            f"| {found['score']:.1f} ± {found['score_error']:.1f} "
            f"| {sticky.mean():.1f} ± {sticky.std(ddof=1) / len(sticky) ** 0.5:.1f} |"
        )

    def draw(figure: Any) -> None:
        figure.set_size_inches(8, 4)
        axes = figure.subplots()
        for run, colour in zip(runs, plots.COLOURS * len(runs), strict=False):
            games = folder.read_table(run, "episodes")
            plots.smoothed(
                axes, games["seconds"] / 60, games["reward"], colour, f"seed {run.name}", 100
            )
        axes.axhline(run_pong.BOOK_MARK, color="black", linestyle=":", label="the book's mark")
        axes.set(xlabel="minutes of training on two cores", ylabel="reward of a training game")
        axes.set_title("Pong from pixels: a run ends when its last 100 games average over 19.5")
        axes.legend(loc="lower right")

    plots.save(draw, runs[0].with_name("pong.png"))


if __name__ == "__main__":
    runs = [Path(sys.argv[1], seed) for seed in sys.argv[2:] or "01234"]
    for run in runs:
        if not (run / "timing.json").exists():
            measure(run, int(run.name))
    report(runs)
