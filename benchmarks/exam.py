"""DeepMind's bsuite, sat by `run_gym.train` and by the peer, and scored by bsuite's own code."""

import contextlib
import importlib
from pathlib import Path

import gymnasium as gym
import joblib
from common import kept, peer, table

import run_gym
from dqnlab.log import Log

# bsuite scores regret, so every random step costs. The rest are the general settings.
CHANGES = dict(learn_after=100, learn_every=4, e_greedy_increment=0.005)
LEVELS = (0, 4, 8, 12, 16)  # one run at each of a variant's five noises or scales
RUNS = {
    "cartpole": (0,),
    "mountain_car": (0,),
    "catch": (0, 1),
    "catch_noise": LEVELS,
    "catch_scale": LEVELS,
    "bandit": range(5),
    "bandit_noise": LEVELS,
    "bandit_scale": LEVELS,
}


def settings_for(bsuite_id: str) -> run_gym.Settings:
    never = 10**9
    return run_gym.Settings(
        env="Exam-v0", seed=int(bsuite_id.split("/")[1]), steps=2_000_000, time_limit=never,
        test_every=None, check_every=never, **CHANGES,
    )  # fmt: skip


def sit(bsuite_id: str) -> list[dict[str, float]]:
    """bsuite's log. The random play that measures the scaling counts against us like any other."""
    from exam_env import Exam, Finished

    rows: list[dict[str, float]] = []
    gym.registry.pop("Exam-v0", None)
    gym.register("Exam-v0", lambda: Exam(bsuite_id, rows), disable_env_checker=True)
    settings = settings_for(bsuite_id)
    with contextlib.suppress(Finished):
        run_gym.train(settings, Log(settings))
    return rows


def score(logs: dict[str, list[dict[str, float]]]) -> float:
    """bsuite's score for some runs of one experiment."""
    import pandas
    from bsuite import sweep

    name = next(iter(logs)).split("/")[0]
    rows = [{**row, **sweep.SETTINGS[x], "bsuite_id": x} for x in logs for row in logs[x]]
    analysis = importlib.import_module(f"bsuite.experiments.{name}.analysis")
    return float(analysis.score(pandas.DataFrame(rows)))


def _log_of(folder: Path, side: str, bsuite_id: str) -> list[dict[str, float]]:
    file = folder / f"{side}-{bsuite_id.replace('/', '-')}.json"
    if side == "ours":
        return kept(file, lambda: sit(bsuite_id))
    return kept(file, lambda: peer("sit_exam", 1, bsuite_id, vars(settings_for(bsuite_id))))


def exam(folder: Path) -> dict[str, str]:
    sides = ("peer", "ours")
    work = [(side, f"{name}/{n}") for name in RUNS for n in RUNS[name] for side in sides]
    found = joblib.Parallel(-1, batch_size=1)(joblib.delayed(_log_of)(folder, *x) for x in work)
    logs = dict(zip(work, found, strict=True))
    rows = []
    for name in sorted(RUNS):
        ids = [f"{name}/{n}" for n in RUNS[name]]
        cells = []
        for side in reversed(sides):
            each = ", ".join(f"{score({x: logs[side, x]}):.2f}" for x in ids)
            whole = f"**{score({x: logs[side, x] for x in ids}):.2f}**"
            cells.append(f"{whole} ({each})" if len(ids) > 1 else whole)
        rows.append([f"`{name}`", ", ".join(map(str, RUNS[name])), *cells])
    return {"exam": table(["experiment", "runs", "dqnlab", "Stable-Baselines3"], rows)}
