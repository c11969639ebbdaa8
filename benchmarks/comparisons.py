"""Comparisons and studies: what they find, how fast, and how often they are wrong."""

import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from common import PICTURES, kept, peer, spread, summary, table, timed
from PIL import Image
from speed import bare_loop
from waits import INVENTORY

import run_gym
import run_pendulum
from dqnlab import archive
from dqnlab.envs.tasks import make_pendulum
from dqnlab.experiments.verdicts import differences
from dqnlab.intervals import interval
from RL_brain import DeepQNetwork

BUSY = "import numpy as np\nx = np.ones((32, 20))\nfor _ in range(400_000): (x @ x.T).max(axis=1)"


def compare(run: Path, *flags: object) -> float:
    measure = partial(timed, "double", "--no-show", "--out", run, *flags)
    return kept(run.with_suffix(".json"), measure)


def bare_updates(double_q: bool) -> float:
    """Updates a second of the class alone, on the default comparison's task and settings."""
    settings = run_pendulum.Settings(double_q=double_q)
    agent = DeepQNetwork(settings.actions, 3, **settings.for_agent())
    env = make_pendulum(settings.actions, time_limit=True)
    seconds = bare_loop(agent, env, settings.steps, fill=settings.learn_after)
    return agent.learn_step_counter / seconds


def busy_seconds(processes: int) -> float:
    began = time.monotonic()
    for process in [subprocess.Popen([sys.executable, "-c", BUSY]) for _ in range(processes)]:
        process.wait()
    return time.monotonic() - began


def double(folder: Path) -> dict[str, str]:
    def bare_pairs() -> list[float]:
        return joblib.Parallel(2)(map(joblib.delayed(bare_updates), (False, True) * 2))

    bare = bare_pairs()
    two = compare(folder / "two", "--jobs", 2)
    bare += bare_pairs()
    trials = [archive.read(file, "trial") for file in (folder / "two/seeds").glob("*.npz")]
    speeds = [trial["updates"] / trial["seconds"] for trial in trials]
    training = sum(trial["seconds"] for trial in trials) / 2
    whole = sum(trial["updates"] for trial in trials) / 2 / two
    return {
        "double": f"{spread(speeds, ',.0f')} | {spread(bare, ',.0f')} for the bare class "
        f"| **{np.mean(speeds) / np.mean(bare):.2f}**",
        "double_time": f"Of {two:.0f} s from launch to exit, each worker trains for "
        f"{training:.0f}. Counting the rest as well, the ratio is {whole / np.mean(bare):.2f}.",
        "bias_pendulum": bias_cells(summary(folder / "two")),
        "coverage": coverage(np.subtract(*summary(folder / "two")["bias"].values())),
    }


def study(folder: Path) -> dict[str, str]:
    """The five default arms on five seeds. The peer's runs are all alike, so two stand for 25."""
    flags = ["study", INVENTORY, "--no-show", "--out"]
    two, one = (
        kept(folder / f"{n}.json", partial(timed, *flags, folder / str(n), "--jobs", n))
        for n in (2, 1)
    )
    one_run = joblib.delayed(peer)("study_run", 1, INVENTORY, {**vars(run_gym.Settings())})
    theirs = np.mean(joblib.Parallel(2, prefer="threads")([one_run] * 2)) * 25 / 2
    same = summary(folder / "1")["score"] == summary(folder / "2")["score"]
    return {
        "study": f"{two:.0f} s | {theirs:,.0f} s | **{theirs / two:.2f}**",
        "workers": f"{two:.0f} s with two | {one:.0f} s with one, and "
        f"{'the same' if same else 'DIFFERENT'} numbers | **{one / two:.2f}**",
        "busy": f"{2 * busy_seconds(1) / busy_seconds(2):.2f}",
    }


def false_claims(_: Path) -> dict[str, str]:
    """Studies of five equal arms, beside a random baseline that is truly worse."""
    rng, rows = np.random.default_rng(0), []

    def claims(draw: Callable[..., np.ndarray], seeds: int) -> bool:
        arms = dict(zip("abcde", draw(size=(5, seeds)) + rng.normal(size=seeds), strict=True))
        (found,) = differences([{**arms, "random": draw(size=seeds) - 100}])
        return any(x.clear and x.worse != "random" for x in found)

    for seeds in (3, 5, 20):
        shares = [
            np.mean([claims(draw, seeds) for _ in range(2_000)])
            for draw in (rng.normal, rng.exponential)
        ]
        rows.append([seeds, *(f"{x:.1%}" for x in shares)])
    return {"false_claims": table(["seeds", "normal scores", "skewed scores"], rows)}


def known_cases(folder: Path) -> dict[str, str]:
    compare(folder / "maze", "--task", "maze", "--reward-noise", 1)
    compare(folder / "noise", "--task", "max-of-noise")
    compare(folder / "lure", "--task", "maximization-bias")
    left = summary(folder / "lure")["left_at_end"]
    return {
        "bias_maze": bias_cells(summary(folder / "maze")),
        "bias_noise": bias_cells(summary(folder / "noise")),
        "left": f"{left['natural']:.1%} of natural runs and {left['double']:.1%} of double",
    }


def pixel_bias(folder: Path) -> dict[str, str]:
    """Overestimation on Atari. The pictures are those that the command itself draws."""
    figures = {}
    for name, task in (("pong", "pong"), ("asterix", "ALE/Asterix-v5")):
        compare(folder / name, "--task", task)
        picture = Image.open(folder / name / "comparison.png").convert("RGB")
        picture.quantize(256, Image.Quantize.FASTOCTREE).save(PICTURES / f"pixel_bias.{name}.png")
        figures[f"bias_{name}"] = bias_cells(summary(folder / name))
    return figures


def bias_cells(found: dict[str, Any]) -> str:
    natural, double = (np.mean(found["bias"][arm]) for arm in ("natural", "double"))
    difference = "{mean:.2f} ({low:.2f} to {high:.2f})".format(**found["difference"])
    return f"{natural:+.2f} | {double:+.2f} | {difference}"


def coverage(real: np.ndarray) -> str:
    """One comparison's seeds stand in for all seeds: small comparisons are drawn from them."""
    rng, rows = np.random.default_rng(0), []
    for seeds in (3, 10, 20):
        size = (seeds, 100_000)
        draws = (
            rng.normal(size=size),
            rng.exponential(size=size) - 1,
            rng.choice(real, size) - real.mean(),
        )
        found = map(interval, draws)
        rows.append([seeds, *(f"{np.mean((x.low <= 0) & (x.high >= 0)):.1%}" for x in found)])
    return table(["seeds", "normal", "exponential", "real"], rows)
