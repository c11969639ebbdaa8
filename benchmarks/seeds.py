"""How often each lesson learns, and how `dqnlab train` does on Gymnasium's small tasks."""

import contextlib
import io
from pathlib import Path
from typing import Any

import joblib
from common import kept, spread, summary, table

from dqnlab.__main__ import main

STEPS = {"LunarLander-v3": "--steps 300000 "}  # the only flag that any of them gets
TARGETS = {"LunarLander-v3": "200", "MountainCar-v0": "-110", "Acrobot-v1": "-85"}
GENERAL = {
    "Taxi-v4": "about 8, the best possible",
    "CartPole-v1": "475",
    "CliffWalking-v1": "-13, the best possible",
    "FrozenLake-v1": "0.74, the best possible",
    "FrozenLake8x8-v1": "0.85",
    "Blackjack-v1": "about -0.04, the best possible",
}


def one_run(run: Path, command: list[str], seed: int) -> dict[str, Any]:
    def measure() -> dict[str, Any]:
        with contextlib.redirect_stdout(io.StringIO()):
            main([*command, "--seed", str(seed), "--no-show", "--out", str(run)])
        return summary(run)

    return kept(Path(f"{run}.json"), measure)


def over_seeds(folder: Path, counts: dict[str, int]) -> dict[str, list[dict[str, Any]]]:
    """The summaries of each command, on seeds from 0 up to its count."""
    work = [(command.split(), seed) for command in counts for seed in range(counts[command])]
    calls = (
        joblib.delayed(one_run)(folder / f"{words[-1]}-{seed}", words, seed) for words, seed in work
    )
    runs = iter(joblib.Parallel(-1, batch_size=1)(calls))
    return {command: [next(runs) for _ in range(count)] for command, count in counts.items()}


def findings(runs: list[dict[str, Any]]) -> int:
    return sum(bool(run["findings"]) for run in runs)


def lessons(folder: Path) -> dict[str, str]:
    shown = {
        "maze": ("q_start", ".4f", "max Q at the start is {}, against the true 0.729"),
        "cartpole": ("score", ".1f", "the score is {}"),
        "frozenlake": ("success", ".4f", "the exact chance of success is {}; the best is 0.7442"),
    }
    rows = []
    for lesson, runs in over_seeds(folder, dict.fromkeys(shown, 20)).items():
        name, form, words = shown[lesson]
        rows.append([
            f"`{lesson}`", sum(run["solved"] for run in runs),
            spread((run["steps"] for run in runs), ",.0f"),
            spread((run["seconds"] for run in runs), ".1f"),
            words.format(spread((run[name] for run in runs), form)), findings(runs),
        ])  # fmt: skip
    header = ["lesson", "solved, of 20", "steps", "seconds", "result", "runs with a finding"]
    return {"lessons": table(header, rows)}


def gym_tasks(folder: Path) -> dict[str, str]:
    marks = {**TARGETS, **GENERAL}
    found = over_seeds(
        folder, {f"train {STEPS.get(env, '')}{env}": 5 if env in TARGETS else 1 for env in marks}
    )
    rows = [
        [
            f"`{env}`", len(runs), f"{runs[0]['steps']:,}",
            spread((run["score"] for run in runs), ".4g"), marks[env],
            spread((run["seconds"] for run in runs), ".0f"), findings(runs),
        ]
        for env, runs in zip(marks, found.values(), strict=True)
    ]  # fmt: skip
    header = ["task", "seeds", "steps", "score", "to compare", "seconds", "runs with a finding"]
    return {"gym_tasks": table(header, rows)}
