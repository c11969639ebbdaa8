"""What the agent sees and does, in the forms and units that real problems have."""

import json

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from helpers import TROUBLES, beside_the_troubles, outcome, rows, summary, train
from PIL import Image

from dqnlab.__main__ import main
from dqnlab.api import problem_of
from dqnlab.envs import adapt
from maze_env import MazeEnv
from RL_brain import DeepQNetwork

MORE = """
class Missing(Parcels):
    def look(self):
        return [-9999 if np.random.random() < 0.02 else np.random.normal(), *super().look()]

class OwnStatistics(Offset):
    count, mean, square = 0, 0.0, 0.0

    def look(self):
        x, self.count = super().look().astype(float), self.count + 1
        before, self.mean = x - self.mean, self.mean + (x - self.mean) / self.count
        self.square = self.square + before * (x - self.mean)
        return np.float32((x - self.mean) / np.sqrt(self.square / self.count + 1e-8))

class MaskedDict(DictAction):
    def action_masks(self):
        return {"fast": [False, True], "bin": [True] * 3}

    def pay(self, action):
        return super().pay(action) * action["fast"]

class Masked(Parcels):
    def look(self):
        return {"kind": self.kind, "mask": [a != (self.kind + 1) % 3 for a in range(3)]}

    def pay(self, action):
        assert self.look()["mask"][action]
        return super().pay(action)
"""


@pytest.mark.slow
@pytest.mark.parametrize("name", ["FarAway", "Missing", "Clock", "normalised", "OwnStatistics"])
def test_awkward_numbers_get_the_full_score_in_every_command(name, capsys):
    assert train(name, "--steps 5000", file=beside_the_troubles(MORE))["score"] == 10
    main("evaluate run --episodes 20 --out seen".split())
    main("play run".split())
    assert (
        summary("seen")["score"]["agent"] == [10] * 20 and "Reward 10 in" in capsys.readouterr().out
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["DatedRow", "Pair", "WholeNumbers", "MaskedDict", "OwnWrapper", "Masked"]
)
def test_a_program_can_use_the_agent_of_any_form_of_problem(name):
    pytest.importorskip("pandas" if name == "DatedRow" else "numpy")
    train(name, "--steps 1500 --hidden 32 --learn-every 2", file=beside_the_troubles(MORE))
    agent, env = DeepQNetwork.load("run"), problem_of("run")
    observation = env.reset()[0] if isinstance(env, gym.Env) else env.reset()
    mask = env.action_masks() if name == "MaskedDict" else None
    assert env.step(agent.act(observation, mask))[1] == 1


def test_a_table_in_mixed_units_is_learned_as_its_ravel_is():
    file = beside_the_troubles("""
        class Flat(Indicators):
            def look(self):
                return super().look().ravel()
    """)
    for name in ("Indicators", "Flat"):
        train(name, "--steps 300", name, file)
    assert outcome("Indicators")["numbers"] == outcome("Flat")["numbers"]


@pytest.mark.parametrize(
    "space",
    [
        spaces.Discrete(3, start=-1),
        spaces.MultiDiscrete([[2, 3]], np.int32, start=[[0, 5]]),
        spaces.MultiBinary(3),
        spaces.Box(np.array([-1, 2]), np.array([1, 3]), dtype=np.int8),
        spaces.Box(0, 4, (), int),
        spaces.Dict(
            b=spaces.Tuple([spaces.Discrete(2), spaces.MultiBinary(2)]), a=spaces.Discrete(2)
        ),
    ],
    ids=str,
)
def test_each_action_of_a_finite_space_has_one_number(space):
    class Echo:
        action_space, taken = space, []

        def reset(self):
            return [0]

        def step(self, action):
            assert space.contains(action)
            self.taken.append(spaces.flatten(space, action).tobytes())
            return [0], 0, False

    env = adapt(Echo())
    env.reset()
    for action in range(env.action_space.n):
        env.step(action)
    space.seed(0)
    assert sorted(Echo.taken) == sorted(
        {spaces.flatten(space, space.sample()).tobytes() for _ in range(500)}
    )


@pytest.mark.parametrize("name", ["NewGenerator", "SpaceSample"])
def test_one_seed_twice_gives_the_same_run(name):
    for out in ("one", "two"):
        assert train(name, "--steps 200 --hidden 4", out, TROUBLES)["repeats"]
    assert outcome("one") == outcome("two")


@pytest.mark.slow
def test_the_exported_model_names_its_inputs_and_takes_a_clock_whole():
    onnxruntime = pytest.importorskip("onnxruntime")
    pytest.importorskip("tf2onnx")
    file = beside_the_troubles("""
        class Named(Parcels):
            def look(self):
                return {"time": 1_700_000_000 + 10 * self.kind, "left": self.left}
    """)
    train("Named", file=file)
    main("export run agent.onnx".split())
    model = onnxruntime.InferenceSession("agent.onnx")
    names = json.loads(model.get_modelmeta().custom_metadata_map["inputs"])
    assert names == ["observation['time']", "observation['left']"]
    (q,) = model.run(None, {"s": np.array([[1.7e9 + 10 * kind, 5] for kind in range(3)])})
    assert q.argmax(axis=1).tolist() == [0, 1, 2]


def test_the_old_gyms_render_is_filmed():
    train("OldRender", "--steps 50 --hidden 4", file=TROUBLES)
    main("play run --record film.gif".split())
    assert Image.open("film.gif").convert("RGB").getpixel((50, 50)) == (255, 0, 0)


def test_a_registered_id_takes_gymnasiums_limit_and_a_switch_in_words():
    arguments = "--env-args is_slippery=false max_episode_steps=3"
    main(f"train FrozenLake-v1 {arguments} --steps 99 --out run".split())
    assert max(int(x["length"]) for x in rows("run", "episodes")) == 3
    assert len(problem_of("run").unwrapped.P[0][0]) == 1


@pytest.mark.parametrize("mode", ["SameStep", "NextStep"])
def test_every_move_of_parallel_mazes_is_stored(mode):
    moves = []

    class Counted(MazeEnv):
        def step(self, action):
            moves.append(action)
            return super().step(action)

    make = [lambda: gym.wrappers.TimeLimit(Counted(random_starts=True), 4)] * 4
    envs = gym.vector.SyncVectorEnv(make, autoreset_mode=mode)
    agent, s = DeepQNetwork(4, 2, seed=0), envs.reset(seed=0)[0]
    for _ in range(250):
        a = agent.choose_actions(s)
        s_, r, terminated, truncated, _ = envs.step(a)
        agent.store_transitions(s, a, r, s_, terminated, truncated)
        s = s_
    assert agent.memory_counter == len(moves) and (len(moves) == 1000) == (mode == "SameStep")
