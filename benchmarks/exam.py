"""DeepMind's bsuite, sat by `run_gym.train` and by the peer, and scored by bsuite's own code."""

import contextlib
import importlib
from pathlib import Path

import gymnasium as gym
import joblib
from common import kept, peer

import run_gym
from dqnlab.log import Log

# bsuite scores regret, so every random step costs, and a task ends after its episodes and not after
# --steps. So the schedules are given outright. The rest are the defaults.
CHANGES = dict(
    learn_after=100, e_greedy_increment=0.005, e_greedy=0.99,
    lr_schedule=((10_000, 1.0), (50_000, 0.1)),
)  # fmt: skip
PEER = dict(
    steps=2_000_000, learn_after=100, learn_every=4, e_greedy=0.95, e_greedy_increment=0.005,
    learning_rate=0.001, lr_schedule=CHANGES["lr_schedule"], memory_size=100_000, batch_size=64,
    reward_decay=0.99, n_step=2, replace_target_iter=100, hidden=(128, 128),
)  # fmt: skip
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
    return kept(
        file, lambda: peer("sit_exam", 1, bsuite_id, {**PEER, "seed": int(bsuite_id.split("/")[1])})
    )


def _sat_by(side: str, folder: Path) -> dict[str, str]:
    ids = [f"{name}/{n}" for name in RUNS for n in RUNS[name]]
    found = joblib.Parallel(-1, batch_size=1)(joblib.delayed(_log_of)(folder, side, x) for x in ids)
    cells = {}
    for name in RUNS:
        logs = {x: log for x, log in zip(ids, found, strict=True) if x.startswith(f"{name}/")}
        each = ", ".join(f"{score({x: log}):.2f}" for x, log in logs.items())
        cells[f"{side}_{name}"] = f"**{score(logs):.2f}**" + f" ({each})" * (len(logs) > 1)
    return cells


def exam(folder: Path) -> dict[str, str]:
    return _sat_by("ours", folder)


def exam_peer(folder: Path) -> dict[str, str]:
    return _sat_by("peer", folder)
