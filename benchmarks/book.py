"""The book's own settings on Pong, in pieces, until they have clearly begun to win."""

import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from common import PICTURES, summary
from matplotlib.figure import Figure

from dqnlab.palette import ORANGE
from dqnlab.plots import figures as plots
from dqnlab.run.folder import read_table

GAMES, MARK, STEPS, PIECE = 20, -10, 300_000, 100_000


def progress(run: Path) -> tuple[int, float]:
    """The steps so far, and the mean reward of the last games."""
    rewards = read_table(run, "episodes")["reward"] if (run / "episodes.csv").exists() else []
    if not len(rewards):
        return 0, -np.inf
    step = read_table(run, "learning")["step"].max(initial=0)
    return int(step), np.mean(rewards[-GAMES:])


def piece(run: Path) -> None:
    """Begin the run or resume it, and stop it at the mark or at the next multiple of PIECE."""
    end = (progress(run)[0] // PIECE + 1) * PIECE
    flags = f"--preset book --seed 0 --threads 1 --steps {STEPS} --checkpoint-every 25000".split()
    words = ["resume", run] if run.exists() else ["pong", *flags, "--out", run]
    with subprocess.Popen([sys.executable, "-m", "dqnlab", *words, "--no-show"]) as process:
        while process.poll() is None and (now := progress(run))[0] < end and now[1] <= MARK:
            time.sleep(10)
        process.terminate()  # it saves a checkpoint
    if not (run / "summary.json").exists():
        raise SystemExit(f"{run} failed.")


def book_run(folder: Path) -> dict[str, str]:
    run = folder / "0"
    while (now := progress(run))[0] < STEPS and now[1] <= MARK:
        piece(run)
    plots.save(partial(draw, run), PICTURES / "book_run.png")
    found = summary(run)
    return {
        "book_run": f"After {found['steps']:,} steps and {found['seconds'] / 60:.0f} "
        f"minutes, its last {GAMES} games averaged {now[1]:.1f}."
    }


def draw(run: Path, figure: Figure) -> None:
    figure.set_size_inches(8, 3.8)
    axes, games = figure.subplots(), read_table(run, "episodes")
    plots.smoothed(axes, games["step"], games["reward"], ORANGE, "training games", GAMES)
    axes.axhline(MARK, color="black", linestyle=":", label="where we stop")
    axes.set(title="Pong with the book's settings", ylabel="reward of a game")
    plots.count_axis(axes)
    axes.legend()
