"""The true values, against arithmetic and against Gymnasium's own environments."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from helpers import ROOT, rows, summary

import run_cartpole
import run_frozenlake
import run_gym
import run_pendulum
from dqnlab.__main__ import main
from dqnlab.api import Problem, ProblemJudge, make_pendulum
from maze_env import MazeEnv
from RL_brain import DeepQNetwork


def test_the_truth_is_not_cut_short_by_the_time_limit():
    class Balancer:
        gamma = 0.99

        def q_values(self, s):
            push = np.asarray(s) @ [0.1, 0.5, 10, 2]
            return np.stack([push < 0, push > 0], axis=1) * 100.0

    q, earned = run_cartpole.LESSON.judge(run_cartpole.Settings()).values(Balancer())
    assert (q == 100).all() and np.median(earned) == pytest.approx(
        99.9, abs=0.01
    )  # 500 steps: 99.3


@pytest.mark.parametrize("shaped", [False, True])
def test_the_many_poles_earn_what_gymnasiums_single_one_does(shaped):
    agent = DeepQNetwork(2, 4, seed=3)
    judge = run_cartpole.LESSON.judge(run_cartpole.Settings(shaped_reward=shaped))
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
    agent, judge = DeepQNetwork(11, 3, seed=0), run_pendulum.LESSON.judge(run_pendulum.Settings())
    earned, env = judge.values(agent)[1], make_pendulum(11, time_limit=False)
    for probe in (3, 17, 40):
        env.reset()
        env.unwrapped.state = judge.probes[probe].copy()
        observation, total = env.unwrapped._get_obs(), 0
        for step in range(200):
            observation, reward, *_ = env.step(agent.q_values([observation]).argmax())
            total += 0.9**step * reward
        assert earned[probe] == pytest.approx(total, abs=0.02)


@pytest.mark.parametrize(
    ("gamma", "value", "success"), [(0.9, 0.06889, 0.7298), (0.99, 0.54203, 0.7402)]
)
def test_frozenlakes_exact_values_are_the_known_ones(gamma, value, success):
    judge = run_frozenlake.LESSON.judge(run_frozenlake.Settings(reward_decay=gamma))
    policy = judge.grid.exact_q.argmax(axis=1)
    assert judge.grid.exact_q[0].max() == pytest.approx(value, abs=1e-5)
    assert judge.model.policy_value(policy, gamma)[0] == pytest.approx(value, abs=1e-5)
    assert judge.model.success(100, policy)[0] == pytest.approx(success, abs=1e-4)
    assert judge.model.success(100)[0] == pytest.approx(0.7442, abs=1e-4)


class Biased:
    """The best policy of a Solvable problem, with Q too high by a known amount."""

    gamma = 0.99

    def __init__(self, env, bias):
        states, moves, rewards, masks = env.model
        q = np.zeros_like(rewards)
        for _ in range(2000):
            q = rewards + 0.99 * (moves @ np.where(masks, q, -np.inf).max(axis=1)).reshape(q.shape)
        self.size = np.abs(q[0]).max()
        self.table = {
            tuple(env.features(s)): row for s, row in zip(states, q + bias * self.size, strict=True)
        }

    def q_values(self, observations):
        return np.array([self.table[tuple(s)] for s in observations])


@pytest.mark.parametrize("bias", [0.5, -0.3])
@pytest.mark.parametrize("name", ["Inventory", "Admission", "River", "KeyAndDoor"])
def test_test_episodes_show_the_exact_bias_despite_a_time_limit(name, bias):
    settings = run_gym.Settings(env=f"{ROOT}/benchmarks/problems/practice.py:{name}", steps=10**6)
    problem = Problem(settings)
    agent = Biased(problem.env, bias)
    judge = ProblemJudge(settings, problem)
    judge.scored_episodes = 200
    q, true = judge.score(agent).values(agent.gamma)
    assert (q - true).mean() / agent.size == pytest.approx(bias, abs=0.04)


TWO_STEPS = """
class Two:
    n_actions = 2

    def reset(self):
        self.turn = 0
        return [0]

    def step(self, action):
        self.turn += 1
        return [self.turn], self.turn, self.turn == 2
"""


def test_a_return_that_truly_ends_is_just_its_rewards():
    Path("two.py").write_text(TWO_STEPS)
    main("train two.py:Two --steps 600 --reward-decay 0.5 --out run".split())
    assert {float(row["true_value"]) for row in rows("run", "truth")} == {(1 + 0.5 * 2 + 2) / 2}


@pytest.mark.slow
def test_a_maze_that_is_never_crossed_is_scored_in_a_few_steps(monkeypatch):
    Path("large.txt").write_text("S" + "\n".join(["." * 100] * 100)[1:-1] + "G")
    steps, step = [], MazeEnv.step
    monkeypatch.setattr(MazeEnv, "step", lambda *a: steps.append(1) or step(*a))
    main("maze --layout large.txt --steps 600 --check-every 300 --no-show --out run".split())
    assert summary("run")["score"] == 0 and len(steps) < 2 * 600


def test_a_maze_whose_best_value_is_0_is_not_called_solved():
    main("maze --reward-decay 0 --steps 300 --out run".split())
    assert summary("run")["best_start"] == 0 and summary("run")["solved"] is None
