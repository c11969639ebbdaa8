"""`dqnlab train` on other people's environments, and what it says when they do not learn."""

import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from helpers import summary

import run_gym
from dqnlab.__main__ import main
from dqnlab.envs import loading as envs
from dqnlab.measure.curves import Curves
from dqnlab.measure.findings import Evidence, diagnose
from dqnlab.settings.flags import parse
from dqnlab.settings.lessons import RunSettings
from RL_brain import DeepQNetwork

SOURCE = """
import gymnasium as gym, numpy as np
from gymnasium import spaces

class Endless(gym.Env):
    '''Never ends. Actions -1 and 0 name the sign of a huge reading; action 1 pays most, and is
    only legal when the light is on.'''
    action_space = spaces.Discrete(3, start=-1)
    observation_space = spaces.Dict(
        reading=spaces.Box(-np.inf, np.inf, (1,)),
        light=spaces.Tuple([spaces.Discrete(2, start=5)]),
    )

    def look(self):
        self.high, self.on = self.np_random.integers(2, size=2)
        seen = dict(reading=np.float32([50_000 + 1000 * self.high]), light=(5 + self.on,))
        return seen, dict(action_mask=np.int8([1, 1, self.on]))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.look()

    def step(self, action):
        assert action in (-1, 0) or (action == 1 and self.on)
        reward = 2 if action == 1 else float(action + 1 == self.high)
        seen, info = self.look()
        return seen, reward, False, False, info

class Barren(Endless):
    def step(self, action):
        seen, _, *rest = super().step(action)
        return seen, 0, *rest

class Stingy(Endless):
    def step(self, action):
        seen, reward, *rest = super().step(action)
        return seen, reward / 1e5, *rest

class Restless(Endless):
    '''Has a state that outlives its episodes.'''
    resets = 0
    def reset(self, **options):
        self.resets += 1
        return super().reset(**options)
    def look(self):
        seen, info = super().look()
        return {**seen, "reading": np.float32([self.resets + np.random.rand()])}, info

class Parrot(gym.Env):
    action_space = observation_space = spaces.Discrete(8)
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.word = int(self.np_random.integers(8))
        return self.word, {}
    def step(self, action):
        reward = float(action == self.word)
        return self.reset()[0], reward, False, False, {}

class Negative(Endless):
    def look(self):
        seen, info = super().look()
        return {**seen, "light": (4,)}, info

class Blind(Endless):
    def look(self):
        return {"light": (5,)}, {}

class OldReset(Endless):
    def reset(self):
        return self.look()[0]

class OldStep(Endless):
    def step(self, action):
        return self.look()[0], 0, False, {}

class Needy(Endless):
    def __init__(self, size): ...
"""
QUICK = "--time-limit 20 --reward-decay 0.5 --learn-after 100"
QUICK += " --e-greedy-increment 0.01"


def train(name, flags):
    Path("my_env.py").write_text(SOURCE)
    flags = f"--test-every 500 {flags}"
    main(["train", f"my_env.py:{name}", *QUICK.split(), *flags.split(), "--out", "run"])
    return summary("run")


def q_by_light(name):
    """Max Q with the light off and on. At discount 0.5 the best play earns 2.5 and 3.5."""
    env, agent, found = envs.make(f"my_env.py:{name}"), DeepQNetwork.load("run"), {}
    for seed in range(20):
        observation, info = env.reset(seed=seed)
        legal = info["action_mask"] == 1
        found[legal[2]] = agent.q_values([observation])[0, legal].max()
    return found[False], found[True]


def test_an_endless_unscaled_masked_dict_environment_is_learned():
    found = train("Endless", "--steps 2500 --test-every None")
    assert found["score"] == pytest.approx(20 * 1.5, abs=1) and found["findings"] == []
    assert q_by_light("Endless") == pytest.approx((2.5, 3.5), abs=0.3)
    env = envs.make("my_env.py:Endless")
    env.reset()
    assert [env.step(0)[3] for _ in range(1000)] == [False] * 999 + [True]


def test_tiny_rewards_are_learned_as_well_and_q_stays_in_their_units(capsys):
    found = train("Stingy", "--steps 2500 --test-every None")
    assert found["score"] == pytest.approx(20 * 1.5e-5, abs=1e-5)
    assert q_by_light("Stingy") == pytest.approx((2.5e-5, 3.5e-5), abs=0.3e-5)
    assert "scores 0.0003 +- " in capsys.readouterr().out


def test_after_an_edit_of_the_environment_old_tests_no_longer_count(capsys):
    train("Endless", "--steps 500")
    Path("my_env.py").write_text(SOURCE.replace("seen, reward, False", "seen, reward - 5, False"))
    main("resume run --steps 1000".split())
    assert summary("run")["agent_step"] == 1000 and "has changed" in capsys.readouterr().out


def test_ten_hard_episodes_do_not_hide_a_better_agent(monkeypatch):
    judge = run_gym.make_judge(run_gym.Settings())
    scores = {10: np.array([0, 8] * 5), 90: np.full(90, 14)}
    monkeypatch.setattr(judge, "play", lambda agent, episodes, seed: scores[episodes])
    assert (judge.test(None, to_beat=6), judge.test(None, to_beat=7)) == (13, 4)


def test_tuned_settings_go_with_their_task_and_flags_win_over_them():
    def settings(line):
        return parse(run_gym.Settings, line.split())

    tuned = run_gym.TUNED["MountainCar-v0"]
    found = settings("--n-step 7 MountainCar-v0")
    assert (found.steps, found.n_step) == (tuned["steps"], 7)
    assert run_gym.Settings(env="MountainCar-v0").n_step == tuned["n_step"]
    for line in ("MountainCar-v0 --preset general", "Taxi-v4"):
        assert settings(line).n_step == run_gym.Settings.n_step != tuned["n_step"]


def test_a_strangers_run_cannot_have_code_run(tmp_path):
    train("Endless", "--steps 50")
    main(["play", "run"])
    shutil.rmtree(tmp_path / "state")  # as on another machine
    Path("my_env.py").write_text(SOURCE + "\nopen('ran', 'w').close()")
    for command in ("play run", "resume run --steps 60"):
        with pytest.raises(SystemExit, match="code that you have not run"):
            main(command.split())
    assert not Path("ran").exists()
    main("play run --env my_env.py:Endless --record bars.gif".split())
    assert Path("ran").exists() and Path("bars.gif").exists()


def test_an_environment_that_cannot_be_restored_restarts_its_episode(capsys):
    train("Restless", "--steps 250")
    scaling = DeepQNetwork.load("run").keywords.input_mean
    main("resume run --steps 300".split())
    assert DeepQNetwork.load("run").keywords.input_mean == scaling
    assert "episodes in progress start again" in capsys.readouterr().out
    assert summary("run")["steps"] == 300


def test_the_comparison_takes_the_same_environments():
    Path("my_env.py").write_text(SOURCE)
    main(
        f"double --task my_env.py:Endless {QUICK} --steps 300 --seeds 2 --jobs 1 --out run".split()
    )
    assert np.isfinite(summary("run")["bias"]["double"]).sum() == 2
    Path("my_env.py").write_text(SOURCE + "# edited")
    with pytest.raises(SystemExit, match="has changed"):
        main("resume run --seeds 3".split())


@pytest.mark.parametrize(
    ("space", "shape"),
    [
        (spaces.Box(0, 255, (12, 10, 3), np.uint8), (3, 12, 10)),
        (spaces.Box(0, 255, (4, 12, 10), np.uint8), (4, 12, 10)),
        (spaces.Box(0, 255, (12, 10), np.uint8), (1, 12, 10)),
        (spaces.Box(0, 1, (5, 4)), (20,)),
        (spaces.Discrete(7), (7,)),
        (spaces.Tuple([spaces.Discrete(2), spaces.Box(0, 1, (3,))]), (5,)),
    ],
)
def test_every_kind_of_observation_becomes_a_vector_or_an_image(space, shape):
    env = gym.Env()
    env.observation_space, env.action_space = space, spaces.Discrete(2)
    adapted = envs.adapt(env)
    assert envs.sizes(adapted) == (2, shape) and adapted.observation(space.sample()).shape == shape


@pytest.mark.filterwarnings("ignore:.*WARN")
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Pendulum-v1", "DiscretizeAction"),
        ("FrozenLake-v0", "FrozenLake-v1"),
        ("my_env.py", "Name the class"),
        ("my_env.py:Other", "no class or function named 'Other'"),
        ("my_env.py:OldReset", "seed=None"),
        ("my_env.py:OldStep", "terminated, truncated"),
        ("my_env.py:Negative", r"observation\['light'\]\[0\] is 4, which does not fit Discrete"),
        ("my_env.py:Blind", "does not fit Dict"),
        ("my_env.py:Needy", "needs arguments"),
        ("CartPole", "with its version: CartPole-v1"),
        ("gone.py:MyEnv", "does not exist"),
        ("ALE/Pong-v5", "dqnlab pong --env"),
    ],
)
def test_an_unusable_environment_gets_a_message(name, message):
    Path("my_env.py").write_text(SOURCE)
    with pytest.raises(SystemExit, match=message):
        main(["train", name])


def test_a_run_with_no_reward_is_told_so():
    (finding,) = train("Barren", "--steps 400")["findings"]
    assert "No reward was ever seen: all 400 steps" in finding


def test_a_run_that_never_stopped_exploring_is_told_so():
    (finding,) = train("Endless", "--steps 400 --e-greedy-increment 0.000001")["findings"]
    assert "Exploration never fell: 100%" in finding


def test_a_run_with_impossible_q_is_told_so():
    flags = "--steps 1500 --replace-target-iter 1 --reward-decay 0.999 --learning-rate 0.03"
    main(f"maze {flags} --hidden 256 256 --out run".split())
    assert "Q is beyond what the rewards allow" in summary("run")["findings"][0]


def test_a_run_that_forgot_is_told_so():
    schedule = "--lr-schedule 0 1 700 1 701 3000"  # learn, then wreck the net
    found = train("Parrot", f"--steps 3000 --learn-every 3 --e-greedy-increment 0.003 {schedule}")
    assert any("has been forgotten" in finding for finding in found["findings"])
    assert found["score"] == 20  # the saved agent is from before


def test_noise_alone_is_not_called_forgetting():
    for seed in range(50):
        curves, rng = Curves(), np.random.default_rng(seed)
        curves.reward_range = [0, 1]
        curves.rows["episodes"] = [(i, i, rng.exponential(), 1, 0, 0) for i in range(1, 301)]
        assert diagnose(Evidence(RunSettings(), curves, 300, 0.1, solved=True)) == []
