"""What a run says when it has not learned."""

import re
from pathlib import Path

import numpy as np
import pytest
from helpers import MORE, copy_of, run_script, summary, train

from dqnlab.__main__ import main


def test_a_run_with_no_reward_is_told_so():
    findings = train("Barren", "--steps 400 --learn-after 100", file=MORE)["findings"]
    assert "No reward was ever seen: all 400 steps" in findings[0]


def test_a_run_that_never_stopped_exploring_is_told_so():
    (finding,) = train("Cue", "--e-greedy-increment 0.000001")["findings"]
    assert "Exploration never fell: 100%" in finding


def test_a_run_with_impossible_q_is_told_so():
    flags = "--steps 1500 --replace-target-iter 1 --reward-decay 0.999 --learning-rate 0.03"
    main(f"maze {flags} --hidden 256 256 --out run".split())
    assert "Q is beyond what the rewards allow" in summary("run")["findings"][0]


def test_a_run_that_forgot_is_told_so_and_keeps_an_earlier_agent():
    schedule = "--lr-schedule 0 1 900 1 901 3000"  # learn, then wreck the net
    flags = "--learn-after 100 --learn-every 3 --e-greedy-increment 0.003 --test-every 500"
    found = train("Cue", f"{flags} {schedule}")
    assert any("has been forgotten" in finding for finding in found["findings"])
    assert found["score"] == 10 and found["agent_step"] < 3000


def findings_for(rewards, out):
    """Those of a run whose one-step episodes earn these rewards, whatever the agent does."""
    scripted = ("env.step(a)", f"s, {rewards.tolist()}[step - 1], True, False, None")
    run_script(copy_of("run_frozenlake.py", scripted), f"--steps 300 --no-show --out {out}")
    return str(summary(out)["findings"])


@pytest.mark.slow
def test_noise_alone_is_not_called_forgetting():
    for seed in range(20):
        rewards = np.random.default_rng(seed).exponential(size=300)
        assert not re.search("forgotten|improving", findings_for(rewards, f"run{seed}"))


def test_a_run_that_is_no_better_than_random_is_told_so(capsys):
    found = train("Hopeless", file=MORE)
    assert found["random_score"] == pytest.approx(10 / 3, abs=0.8)
    assert ["no better than random" in x for x in found["findings"]] == [True]
    assert "Random play scores 3." in capsys.readouterr().out


def test_a_maze_whose_goal_was_never_reached_is_told_so():
    Path("far.txt").write_text("S" + "." * 28 + "G")
    main("maze --layout far.txt --steps 600 --no-random-starts --out run".split())
    assert "The goal was never reached" in summary("run")["findings"][0]


def test_a_maze_agent_that_wanders_on_inflated_values_is_pointed_to_double_q():
    main("maze --preset trap --reward-noise 0.5 --steps 2000 --out run".split())
    assert any("than arriving. Try --double-q" in x for x in summary("run")["findings"])


@pytest.mark.parametrize(("levels_off", "told"), [(300, True), (120, False)])
def test_a_run_that_was_still_improving_is_told_so(levels_off, told):
    noise = np.random.default_rng(0).normal(size=300)
    findings = findings_for(np.minimum(np.arange(300), levels_off) ** 1.5 + noise, "run")
    assert bool(re.search("still improving.*--steps 600", findings)) == told
