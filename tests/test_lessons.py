"""Each lesson learns, and leaves the run folder that the docs describe."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from helpers import outcome, rows, summary
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import run_cartpole
import run_frozenlake
import run_maze
import run_pendulum
from dqnlab.__main__ import main
from dqnlab.cli import parse
from dqnlab.log import Log
from dqnlab.pendulum import make_pendulum
from RL_brain import DeepQNetwork


def test_the_maze_is_solved_and_its_folder_is_complete(capsys):
    main(["maze"])
    assert "no display" in capsys.readouterr().out
    (run,) = Path("runs").iterdir()
    found = summary(run)
    assert found["solved"] and (found["score"], found["score_error"], found["findings"]) == (
        1,
        0,
        [],
    )
    assert DeepQNetwork.load(run).q_values([[-0.5, -0.5]]).max() == pytest.approx(0.729, abs=0.05)
    settings = json.loads((run / "settings.json").read_text())
    assert (settings["seed"], settings["format"]) == (0, 1) and "tensorflow" in settings["versions"]
    episodes = rows(run, "episodes", without=())
    assert len(episodes) == found["episodes"] and {"step", "reward", "seconds"} <= set(episodes[0])
    assert sum(int(row["length"]) for row in episodes) == int(episodes[-1]["step"])
    events = EventAccumulator(str(run)).Reload()
    assert {"reward", "reward_100", "exploration", "speed", "cost", "q"} <= set(
        events.Tags()["scalars"]
    )
    assert events.Tags()["graph"]
    assert all(Image.open(run / name).width > 1000 for name in ("curves.png", "values.png"))


def test_cartpole_stops_when_solved_and_the_saved_agent_balances():
    main("cartpole --out run".split())
    assert summary("run")["solved"] and summary("run")["steps"] < 50_000
    assert summary("run")["findings"] == []
    agent, env, steps = DeepQNetwork.load("run"), gym.make("CartPole-v1"), 0
    for seed in range(10):
        observation, over = env.reset(seed=seed)[0], False
        while not over:
            observation, _, fell, timed_out, _ = env.step(agent.q_values([observation]).argmax())
            over, steps = fell or timed_out, steps + 1
    assert steps >= 4500
    main("play run --record film.mp4 --steps 20".split())
    assert Path("film.mp4").read_bytes()[4:8] == b"ftyp"


def test_the_kept_agent_is_the_best_and_not_the_last(monkeypatch):
    scores = iter([20.0, 90.0, 30.0])
    monkeypatch.setattr(Log, "test", lambda self: next(scores))
    main("cartpole --steps 900 --test-every 300 --learn-after 100 --out run".split())
    assert summary("run")["agent_step"] == 600
    assert DeepQNetwork.load("run").learn_step_counter == 500


def test_tests_and_checks_leave_training_as_it_was():
    def costs(**changes):
        settings = run_cartpole.Settings(steps=1200, stop_above=None, **changes)
        return run_cartpole.train(settings, Log(settings)).cost_his

    assert costs(test_every=None, check_every=10**6) == costs(test_every=400, check_every=300)


def test_the_truth_is_not_cut_short_by_the_time_limit():
    class Balancer:
        gamma = 0.99

        def q_values(self, s):
            push = np.asarray(s) @ [0.1, 0.5, 10, 2]
            return np.stack([push < 0, push > 0], axis=1) * 100.0

    q, earned = run_cartpole.make_judge(run_cartpole.Settings()).values(Balancer())
    assert (q == 100).all() and np.median(earned) == pytest.approx(
        99.9, abs=0.01
    )  # 500 steps: 99.3


@pytest.mark.parametrize("shaped", [False, True])
def test_the_many_poles_earn_what_gymnasiums_single_one_does(shaped):
    agent = DeepQNetwork(2, 4, seed=3)
    judge = run_cartpole.make_judge(run_cartpole.Settings(shaped_reward=shaped))
    env = gym.make("CartPole-v1")
    for probe, earned in zip(judge.probes, judge.values(agent)[1], strict=True):
        env.reset()
        env.unwrapped.state, observation, fell, rewards = probe.astype(float), probe, False, []
        while not fell:
            observation, reward, fell, _, _ = env.step(agent.q_values([observation]).argmax())
            x, _, angle, _ = np.abs(observation)
            rewards.append(0.7 - x / 2.4 - angle / np.radians(12) if shaped else reward)
        assert earned == pytest.approx(rewards @ 0.9 ** np.arange(len(rewards)), abs=1e-4)


def test_the_fast_pendulum_earns_what_gymnasiums_does():
    agent, judge = DeepQNetwork(11, 3, seed=0), run_pendulum.make_judge(run_pendulum.Settings())
    earned, env = judge.values(agent)[1], make_pendulum(11, time_limit=False)
    for probe in (3, 17, 40):
        env.reset()
        env.unwrapped.state = np.array([judge.probes[0][probe], judge.probes[1][probe]])
        observation, total = env.unwrapped._get_obs(), 0
        for step in range(200):
            observation, reward, *_ = env.step(agent.q_values([observation]).argmax())
            total += 0.9**step * reward
        assert earned[probe] == pytest.approx(total, abs=0.02)


@pytest.mark.parametrize(
    ("gamma", "value", "success"), [(0.9, 0.06889, 0.7298), (0.99, 0.54203, 0.7402)]
)
def test_frozenlakes_exact_values_are_the_known_ones(gamma, value, success):
    judge = run_frozenlake.make_judge(run_frozenlake.Settings(reward_decay=gamma))
    policy = judge.exact_q.argmax(axis=1)
    assert judge.exact_q[0].max() == pytest.approx(value, abs=1e-5)
    assert judge.model.policy_value(policy, gamma)[0] == pytest.approx(value, abs=1e-5)
    assert judge.model.success(100, policy)[0] == pytest.approx(success, abs=1e-4)
    assert judge.model.success(100)[0] == pytest.approx(0.7442, abs=1e-4)


def test_a_table_update_by_hand():
    single = run_frozenlake.QTable(2, 2, learning_rate=0.5)
    single.q[0, 1] = 5, 3
    single.learn(0, 0, 1, 1, terminated=False)
    single.learn(0, 1, 1, 1, terminated=True)
    assert single.q[0, 0] == pytest.approx([0.5 * 5.5, 0.5])
    double = run_frozenlake.QTable(2, 2, learning_rate=1, double_q=True, seed=0)
    double.q[:, 1] = [1, 2], [5, 3]
    for _ in range(20):
        double.learn(0, 0, 0, 1, terminated=False)
    assert double.q[:, 0, 0] == pytest.approx([0.9 * 3, 0.9 * 1])


def test_frozenlake_reaches_a_near_best_policy():
    main("frozenlake --out run".split())
    assert 0.72 <= summary("run")["success"] <= summary("run")["best_success"]
    assert summary("run")["findings"] == []
    main("play run --record lake.gif --steps 5".split())
    assert Image.open("lake.gif").n_frames == 5


def test_the_books_frozenlake_tests_after_every_update_and_stops_above_its_mark():
    main("frozenlake --preset book --stop-above 0.25 --out run".split())
    scores = [float(row["score"]) for row in rows("run", "tests")]
    assert len(scores) == summary("run")["steps"] and scores[-1] > 0.25 >= max(scores[:-1])


@pytest.mark.parametrize("lesson", ["maze", "cartpole", "pendulum"])
def test_a_tutorial_preset_runs_the_tutorials_net(lesson):
    main(
        [
            lesson,
            *"--preset tutorial --steps 400 --learn-after 300 --out run".split(),
        ]
    )
    keywords = DeepQNetwork.load("run").keywords
    expected = dict(optimizer="rmsprop", init="tutorial", reward_decay=0.9, n_step=1, batch_size=32)
    assert {name: keywords[name] for name in expected} == expected
    assert not (keywords["double_q"] or keywords["dueling"] or keywords["lr_schedule"])


def test_flags_win_over_a_preset_in_any_order():
    settings = parse(run_maze.Settings, "--memory-size 7 --preset tutorial".split())
    assert (settings.memory_size, settings.replace_target_iter) == (7, 200)
    assert settings == run_maze.Settings(preset="tutorial", memory_size=7)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("maze --preset fast", "one of 'default', 'tutorial'"),
        ("maze --layout nowhere.txt", "No such file"),
        ("maze --reward-decay 1", "below 1"),
        ("cartpole --memory-size 100000000000000", "Lower memory_size"),
        ("pong --env CartPole-v1", "not an Atari game"),
        ("play nowhere", "not a run folder"),
    ],
)
def test_bad_flags_get_a_message_and_leave_no_folder(flags, message):
    with pytest.raises(SystemExit, match=message):
        main(flags.split())
    assert not Path("runs").exists()


def test_a_setting_out_of_range_is_named(capsys):
    with pytest.raises(SystemExit):
        main("maze --steps 0".split())
    assert "steps is 0" in capsys.readouterr().err


def test_nothing_is_overwritten_and_runs_can_be_plotted_together():
    main("maze --steps 300 --out $a$".split())
    main("maze --steps 300 --seed 1 --out b".split())
    before = outcome("b")
    main("plot $a$ b --out both.png".split())
    main("play b --record b.gif --steps 3".split())
    for flags, message in {
        "maze --out b": "already holds a run",
        "double --out b": "already holds a run",
        "plot b --out both.png": "new file",
        "play b --record b.gif": "already exists",
    }.items():
        with pytest.raises(SystemExit, match=message):
            main(flags.split())
    assert outcome("b") == before != outcome("$a$") and Image.open("both.png").width > 1000
