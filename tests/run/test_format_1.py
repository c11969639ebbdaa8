"""What release 0.1.0 saved still opens, whole. Those folders are never made again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import AS_WRITTEN, ROOT, archived, outcome, rows, summary

from dqnlab.__main__ import main
from RL_brain import DeepQNetwork


def copy(name):
    shutil.copytree(ROOT / "tests/saved/format-1" / name, "run")
    return summary("run")


def test_an_agent_gives_the_values_that_it_gave():
    saved = copy("maze")
    q = DeepQNetwork.load("run").q_values([[-0.5, -0.5]])
    assert q.max() == pytest.approx(saved["q_start"], abs=1e-5)


@pytest.mark.parametrize(
    "name", ["maze", "frozenlake", "cartpole", "pendulum", "blackjack", "planes", "pong"]
)
def test_a_run_plots_plays_and_goes_on_in_the_same_episode(name, capsys, short_games):
    saved, env = copy(name), ["--env", f"{AS_WRITTEN}:Planes"] * (name == "planes")
    before, episodes = outcome("run")["costs"], rows("run", "episodes")
    main("plot run --out curves.png".split())
    main(["play", "run", "--steps", "3", *env])
    main(["resume", "run", "--steps", str(saved["steps"] + 50), *env])
    assert summary("run")["steps"] == saved["steps"] + 50
    assert outcome("run")["costs"].startswith(before) and len(outcome("run")["costs"]) > len(before)
    assert rows("run", "episodes")[: len(episodes)] == episodes
    printed = capsys.readouterr().out
    assert "does not record its script" in printed
    # Pong keeps no place, Planes has moved, and a sine may round differently on another machine.
    assert (
        name in ("pong", "planes", "cartpole", "pendulum")
        or f"Going on from step {saved['steps']}.\n" in printed
    )
    main(["resume", "run", "--steps", str(saved["steps"] + 60)])  # now from format 2


def test_a_comparison_is_not_run_again_and_its_bias_is_recomputed():
    saved = copy("double_maze")
    curves = [archived(file) for file in Path("run/seeds").glob("0-*.npz")]
    (natural,) = (x for x in curves if x["bias"] == saved["bias"]["natural"][0])
    main("resume run --jobs 1".split())
    late = natural["step"] > (100 + 300) / 2
    assert summary("run")["bias"]["natural"][0] == np.mean(
        (natural["q"] - natural["true_value"])[late]
    )
    assert summary("run")["run_seconds"] == pytest.approx(saved["run_seconds"])
    main("resume run --seeds 3 --jobs 1".split())
    assert summary("run")["score"]["double"][:2] == saved["score"]["double"]
    assert len(list(Path("run/seeds").iterdir())) == 6 and Path("run/bias_map.png").exists()


def test_a_varied_comparison_takes_more_seeds():
    saved = copy("double_vary")
    main("resume run --seeds 3 --jobs 1".split())
    for old, new in zip(*(x["vary"]["results"] for x in (saved, summary("run"))), strict=True):
        assert old["score"] == {arm: scores[:2] for arm, scores in new["score"].items()}


def test_a_comparison_on_a_file_runs_only_code_that_the_user_names():
    saved = copy("double_file")
    Path("trap.py").write_text("open('sprung', 'w')")
    settings = json.loads(Path("run/settings.json").read_text())
    settings["lesson_flags"].insert(0, "trap.py:Cue")
    Path("run/settings.json").write_text(json.dumps(settings))
    with pytest.raises(SystemExit, match="code that you have not run"):
        main("resume run --seeds 3".split())
    main(["resume", "run", "--seeds", "3", "--jobs", "1", "--env", f"{AS_WRITTEN}:Cue"])
    assert summary("run")["score"]["natural"][:2] == saved["score"]["natural"]
    assert summary("run")["seeds"] == [0, 1, 2] and not Path("sprung").exists()
