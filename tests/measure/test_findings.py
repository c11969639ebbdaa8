"""What a run says when it has not learned."""

import numpy as np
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
        assert diagnose(Evidence(RunSettings(), curves, 300, 0.1, solved=True)) == []
