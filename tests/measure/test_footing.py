"""Every policy is scored alike, and a number that we do not have is not 0."""

import math
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import TROUBLES, beside_the_troubles, rows, study, summary, train, write
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import stats

from dqnlab.__main__ import main

IDLE = """
import random, sys
import numpy as np
import shared

COUNT, DICE = [0], np.random.default_rng(0)

class Idle:
    n_actions, count = 3, 0

    def __init__(self):
        self.own = np.random.RandomState(4)

    def reset(self, seed=None):
        {state}
        self.left, self.luck = {length}, {chance}
        return [self.left, self.luck]

    def step(self, action):
        self.left -= 1
        reward = {drift} + self.luck + {chance}
        return [self.left, self.luck], reward, self.left <= 0, {measures}

def zero(observation):
    return 0 * np.random.randint(3) * random.randrange(3)
"""
STATES = [
    "self.day = 0",
    "self.day = self.count = self.count + 1",
    "self.day = Idle.count = Idle.count + 1",
    "COUNT[0] += 1; self.day = COUNT[0]",
    "self.day = shared.day = shared.day + 1",
    "self.day = self.count = 0 if seed is not None else self.count + 1",
]
CHANCES = ["0", "random.random()", "np.random.normal()", "DICE.normal()", "self.own.rand()"]
CHANCES += ["np.random.default_rng().normal()"]
PROBLEMS = st.fixed_dictionaries(
    dict(
        state=st.sampled_from(STATES),
        chance=st.sampled_from(CHANCES),
        length=st.sampled_from(["1", "7", "1 + self.day % 5", "random.randint(1, 9)"]),
        drift=st.sampled_from(
            ["self.day", "-self.day", "9 * (self.day % 31 == 0)", "self.day // 40"]
        ),
        measures=st.sampled_from(
            ["{}", "{'m': reward} if self.day % 2 else {}", "{'array': np.inf}"]
        ),
    )
)


@pytest.mark.slow
@settings(max_examples=5, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(parts=PROBLEMS, seed=st.integers(0, 99))
def test_where_actions_change_nothing_every_policy_ties(parts, seed, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path_factory.mktemp("idle"))
    write({"idle.py": IDLE.format(**parts), "shared.py": "day = 0"})
    flags = f"--arms default --baseline idle.py:zero --hidden 4 --seed {seed}".split()
    found = study("idle.py:Idle", *flags, steps=300, seeds=1)
    main(f"evaluate run/default/{seed} --baseline idle.py:zero --out seen".split())
    for numbers in (found, summary("seen")):
        for by_policy in (numbers["score"], *numbers["measures"].values()):
            assert len({str(x) for x in by_policy.values()}) == 1 and len(by_policy) == 3
    alone = summary(f"run/default/{seed}")
    assert alone["score"] == alone["random_score"] == pytest.approx(found["score"]["zero"][0])
    assert "no better than random" in str(alone["findings"]) or "No reward" in str(
        alone["findings"]
    )
    assert "than" not in summary("seen")["verdict"]


@pytest.mark.slow
def test_with_chance_that_no_seed_reaches_a_winner_is_claimed_only_by_chance(monkeypatch):
    monkeypatch.setattr(sys, "weather", np.random.default_rng(0), raising=False)
    parts = dict(
        state=STATES[1], chance="sys.weather.normal()", length=3, drift="self.day", measures="{}"
    )
    rules = [f"rule{i}" for i in range(100)]
    write(
        {"idle.py": IDLE.format(**parts) + "\n".join(f"{x} = zero" for x in rules), "shared.py": ""}
    )
    assert not train("Idle", "--steps 100", file="idle.py")["reproducible"]
    main(
        [
            "evaluate",
            "run",
            *"--episodes 10 --out seen --baseline".split(),
            *(f"idle.py:{x}" for x in rules),
        ]
    )
    scores = list(summary("seen")["score"].values())
    # The claims share the agent's luck, so we hold the rules against each other, two by two.
    p = [stats.ttest_rel(a, b).pvalue for a, b in zip(scores[::2], scores[1::2], strict=True)]
    assert np.mean(np.less(p, 0.05)) < 0.12


@pytest.mark.slow
def test_the_curve_lies_on_the_baselines_if_only_luck_pays(figures):
    study(f"{TROUBLES}:Luck", "--arms", "natural", "--hidden", "4", steps=1200)
    lines = {line.get_label(): line.get_ydata() for line in figures[0].axes[0].lines}
    assert lines["natural"] == pytest.approx([lines["random"][0]] * 15)


@pytest.mark.slow
def test_the_figure_shows_a_kept_agent_that_is_not_the_last(figures):
    wreck = "--lr-schedule 0 1 500 1 501 3000 --learn-after 100 --learn-every 3 --test-every 500"
    found = study(f"{TROUBLES}:Parcels", "--arms", "default", *wreck.split(), steps=3000, seeds=1)
    curve, star, *_ = figures[0].axes[0].lines
    assert curve.get_ydata()[-1] < 6 and star.get_ydata()[0] == found["score"]["default"][0] == 10
    assert "has been forgotten" in str(found["findings"])


def test_one_series_is_called_one_episode_and_gets_no_interval(capsys):
    found = train("OneSeries", "--steps 600", file=TROUBLES)
    main("evaluate run --out seen".split())
    printed = capsys.readouterr().out
    assert (found["scored_episodes"], found["score_error"], found["all_alike"]) == (1, None, True)
    assert "one episode, which training saw" in printed and "fresh" not in printed
    assert rows("seen", "table")[0]["reward low"] == "" != rows("seen", "table")[1]["reward low"]


def test_a_job_that_never_finishes_has_an_infinite_delay_and_no_finish_time(capsys):
    rules = ["--baseline", f"{TROUBLES}:zero", f"{TROUBLES}:one"]
    found = study(f"{TROUBLES}:Job", "--arms", "natural", *rules, steps=200)
    main(["evaluate", "run/natural/0", *rules, *"--episodes 2 --out seen".split()])
    for measures in (found["measures"], summary("seen")["measures"]):
        assert measures["delay"]["zero"] == [math.inf] * 2 and measures["delay"]["one"] == [5, 5]
        assert measures["finish_time"]["zero"] == [None] * 2
    (zero,) = (x for x in rows("run", "table") if x["policy"] == "zero")
    assert (zero["delay"], zero["finish_time"]) == ("inf", "")
    assert r"$\infty$ & $0$ & - \\" in Path("run/table.tex").read_text()
    assert "gave no finish_time" in capsys.readouterr().out


@pytest.mark.slow
def test_a_slow_rule_meets_the_same_episodes_as_the_others():
    beside_the_troubles("""
        class Waits(Calendar):
            def step(self, action):
                if action == 2 and self.left > 0 and np.random.random() < 0.9:
                    return self.look(), 0.0, False, {}
                return super().step(action)

        def waits(observation):
            return 2
    """)
    scores = study(
        "mine.py:Waits",
        *"--arms natural --baseline mine.py:waits mine.py:zero".split(),
        steps=800,
        seeds=1,
    )["score"]
    assert scores["waits"] == scores["zero"] == scores["natural"] == scores["random"]


def test_a_count_of_episodes_gets_schedules_that_fit_it():
    main(["train", f"{TROUBLES}:Parcels", *"--episodes 300 --out run".split()])
    found = summary("run")
    assert (found["episodes"], found["score"], found["findings"]) == (300, 10, [])
    assert float(rows("run", "learning")[-1]["exploration"]) == pytest.approx(0.1)


@pytest.mark.slow
def test_an_extension_has_the_schedules_of_the_longer_run_and_records_each_change():
    flags = "--learn-after 40 --prioritized --hidden 4 --stop-above 99 --steps"
    train("Parcels", f"{flags} 400", file=TROUBLES)
    main("resume run --steps 2000".split())
    train("Parcels", f"{flags} 2000", "whole", TROUBLES)
    parts, whole = (
        [float(x["exploration"]) for x in rows(run, "episodes")[45:]] for run in ("run", "whole")
    )
    assert parts == pytest.approx(whole)
    changed = {change.split()[2] for change in summary("run")["changes"]}
    assert changed == {"lr_schedule", "e_greedy_increment", "priority_beta_increment", "stop_above"}
