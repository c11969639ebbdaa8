"""What users wait for: each command and each public call, on small and large inputs."""

import os
import subprocess
import sys
import tarfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import floors
import numpy as np
from common import ROOT, spread, table, timed
from problems import shapes

import run_gym
from dqnlab.log import Log
from RL_brain import DeepQNetwork

RELEASE = "4a0ee65"  # 0.2.0
INVENTORY = f"{ROOT}/benchmarks/problems/practice.py:Inventory"
QUICK, PICTURE = (f"{shapes.__file__}:{name}" for name in ("Quick", "Picture"))
SHAPES = {  # each one's problem, its arguments, and its steps
    "4 inputs, 5 actions": (QUICK, {}, 150_000),
    "100 actions": (QUICK, {"actions": 100}, 150_000),
    "10,000 actions": (QUICK, {"actions": 10_000}, 20_000),
    "100 inputs": (QUICK, {"inputs": 100}, 150_000),
    "1,000 inputs": (QUICK, {"inputs": 1_000}, 50_000),
    "5,000 inputs": (QUICK, {"inputs": 5_000}, 20_000),
    "an image of 10 by 10": (PICTURE, {}, 50_000),
    "episodes of 1 step": (QUICK, {"length": 1}, 150_000),
    "episodes of 10,000 steps": (QUICK, {"length": 10_000}, 150_000),
    "ten times the steps": (QUICK, {}, 1_500_000),
}


def against_release(folder: Path) -> dict[str, str]:
    """`dqnlab train` with no flag, taking turns with release 0.2.0 on the same libraries."""
    subprocess.run(["git", "archive", "-o", folder.resolve() / "old.tar", RELEASE], cwd=ROOT)
    with tarfile.open(folder / "old.tar") as old:
        old.extractall(folder / "old")

    def seconds(tree: Path, name: str) -> float:
        flags = ["train", INVENTORY, "--no-show", "--out", folder.resolve() / name]
        return timed(*flags, cwd=tree, env={**os.environ, "PYTHONPATH": str(tree.resolve())})

    rounds = [(seconds(ROOT, f"new-{i}"), seconds(folder / "old", f"old-{i}")) for i in range(5)]
    new, old = np.transpose(rounds)
    ratio = spread(old / new, ".2f")
    return {"train": f"{spread(new, '.1f')} s | {spread(old, '.1f')} s for 0.2.0 | **{ratio}**"}


def agent_for(env: str, steps: int = 3_000, **arguments: int) -> DeepQNetwork:
    """As `dqnlab train` makes it, with some steps in its memory."""
    words = tuple(f"{key}={value}" for key, value in arguments.items())
    log = Log(settings := run_gym.Settings(env=env, env_args=words, steps=steps))
    agent = run_gym.train(settings, log)
    log.close()
    return agent


def each(call: Callable[[], object], seconds: float = 0.5) -> float:
    """The median seconds of a call."""
    number = max(int(seconds / 5 / timeit.timeit(call, number=1)), 1)
    return float(np.median(timeit.repeat(call, number=number, repeat=5))) / number


def wide_update(_: Path) -> dict[str, str]:
    agent = agent_for(QUICK, inputs=1_000)
    rounds = [(each(agent.learn), floors.arithmetic_seconds(agent)[1]) for _ in range(5)]
    ours, floor = np.transpose(rounds) * 1e6
    return {
        "wide": f"{spread(ours, ',.0f')} µs | {spread(floor, ',.0f')} µs of arithmetic "
        f"| **{spread(ours / floor, '.1f')}**"
    }


def sizes(folder: Path) -> dict[str, str]:
    """The floor is TensorFlow's import, the problem's own steps and the arithmetic."""
    rows, importing = [], floors.import_seconds()
    for number, (label, (env, arguments, steps)) in enumerate(SHAPES.items()):
        words = [f"{key}={value}" for key, value in arguments.items()]
        flags = ["--steps", steps, "--no-show", "--out", folder / str(number)]
        whole = timed("train", env, *flags, *(["--env-args", *words] if words else []))
        agent, problem = agent_for(env, **arguments), vars(shapes)[env.split(":")[-1]](**arguments)
        s = np.asarray(problem.reset()[0]).reshape(agent.check.shape)
        action, update = floors.arithmetic_seconds(agent)
        step = each(partial(problem.step, 0)) + action + update / run_gym.Settings.learn_every
        floor, file = importing + steps * step, folder / f"{number}.npz"
        calls = [
            partial(agent.choose_action, s),
            partial(agent.store_transition, s, 0, 0.0, s, False),
            agent.learn,
            partial(agent.act, problem.reset()[0]),
            partial(agent.q_values, s[np.newaxis].repeat(1_000, 0)),
            partial(agent.save, file),
            partial(DeepQNetwork.load, file),
        ]
        micros = (f"{each(call) * 1e6:,.0f}" for call in calls)
        rows.append([label, f"{steps:,}", f"{whole:.1f}", f"{floor:.1f}", *micros])
    calls = ("choose_action", "store_transition", "learn", "act", "q_values", "save", "load")
    header = ["problem", "steps", "`train`, s", "its floor, s", *(f"`{x}`, µs" for x in calls)]
    return {"sizes": table(header, rows)}


def commands(folder: Path) -> dict[str, str]:
    """Each of the other commands, after a usual run and after one with many episodes."""
    runs = {"usual": [], "short": ["--env-args", "length=1"]}
    lines = [
        "evaluate {run}",
        f"evaluate {{run}} --baseline {shapes.__file__}:first",
        "export {run}",
        "play {run} --steps 100",
        "plot {run} --no-show --out {run}.png",
        "resume {run} --steps 150100 --no-show",
    ]
    for name, flags in runs.items():
        timed("train", QUICK, "--no-show", "--out", folder / name, *flags)
    rows = [
        [
            f"`{' '.join(line.split()[:3:2] if 'baseline' in line else line.split()[:1])}`",
            *(f"{timed(*line.format(run=folder / name).split()):.1f}" for name in runs),
        ]
        for line in lines
    ]
    rows.append(["TensorFlow's import alone", *[f"{floors.import_seconds():.1f}"] * 2])
    return {"commands": table(["seconds of", "3,000 episodes", "150,000 episodes"], rows)}


def long_run(folder: Path) -> dict[str, str]:
    """The peak of a run of 1.5 million one-step episodes, above that of one with 15,000."""

    def peak(steps: int) -> float:
        flags = ["--env-args", "length=1", "--steps", str(steps), "--no-show"]
        command = [sys.executable, "-m", "dqnlab", "train", QUICK, *flags]
        process = subprocess.Popen([*command, "--out", folder / str(steps)])
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"The run of {steps:,} steps failed.")
        return usage.ru_maxrss / 1e3

    short, long = peak(15_000), peak(1_500_000)
    return {"long_run": f"{long:.0f} MB | {short:.0f} MB for 15,000 | **{long - short:.0f} MB**"}
