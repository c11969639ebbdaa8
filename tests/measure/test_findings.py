"""What a run says when it has not learned."""

from pathlib import Path

import numpy as np
import pytest
from helpers import MORE, summary, train

from dqnlab.__main__ import main
from dqnlab.measure.curves import Curves
from dqnlab.measure.findings import Evidence, diagnose
from dqnlab.settings.lessons import RunSettings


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


def test_noise_alone_is_not_called_forgetting():
    for seed in range(50):
        curves, rng = Curves(), np.random.default_rng(seed)
        curves.reward_range = [0, 1]
        curves.rows["episodes"] = [(i, i, rng.exponential(), 1, 0, 0) for i in range(1, 301)]
        assert diagnose(Evidence(RunSettings(), curves, 300, 0.1, {"solved": True})) == []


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
    curves, rng = Curves(), np.random.default_rng(0)
    curves.reward_range = [0, 1]
    rewards = np.minimum(np.arange(300), levels_off) ** 1.5 + rng.normal(size=300)
    curves.rows["episodes"] = [(i, i, x, 1, 0, 0.1) for i, x in enumerate(rewards, 1)]
    scores = dict(solved=None, score=9, score_error=0, random_score=0, random_error=0)
    findings = diagnose(Evidence(RunSettings(), curves, 300, 0.1, scores))
    assert ["still improving" in x and "--steps 600" in x for x in findings] == [True] * told
