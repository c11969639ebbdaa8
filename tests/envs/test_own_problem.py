"""`dqnlab train` on environments with the habits of real code."""

import re
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from helpers import AS_WRITTEN, MORE, made, outcome, rows, summary, train

from dqnlab.__main__ import main
from dqnlab.envs import adapt
from RL_brain import DeepQNetwork


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "name", "flags", "score"),
    [
        *[(AS_WRITTEN, x, "", 10) for x in ("SharedWorld", "OneLicence", "ArrayReward", "Plain")],
        *[(AS_WRITTEN, x, "", 10) for x in ("MaskMethod", "MaskInObservation", "TwoDials")],
        (AS_WRITTEN, "NeedsArguments", "--env-args prize=2.5 name=north", 25),
        (AS_WRITTEN, "Savings", "--steps 8000", 30),
        (AS_WRITTEN, "Season", "", 2_500),
        (AS_WRITTEN, "Planes", "--steps 2000", 10),
        *[(MORE, x, "", 10) for x in ("MaskedDials", "FloatImage")],
        (MORE, "Tutorial", "--n-actions 3", 10),
        *[(MORE, "Year", "", 8_760), (MORE, "wrapped", "", 1_200)],
        *[(MORE, "Rewinds", "", 25), (MORE, "Messy", "", 1e-4)],
    ],
)
def test_a_problem_gets_its_right_score(file, name, flags, score):
    found = train(name, flags, file=file)
    assert found["score"] == pytest.approx(score) and found["cut_episodes"] == 0


@pytest.mark.slow
def test_the_score_and_its_error_are_those_of_the_users_own_sequence_of_days():
    found = train("Days")
    assert (found["score"], found["score_error"]) == pytest.approx((105, 5.8), abs=0.01)


@pytest.mark.slow
def test_a_layout_drawn_once_is_the_same_in_every_later_command(capsys):
    assert train("DrawnOnce", "--seed 3")["score"] == 10
    for seed in range(4):
        main(f"play run --seed {seed}".split())
    main("resume run --steps 4100".split())
    assert capsys.readouterr().out.count("Reward 10 in 10 steps") == 4
    assert summary("run")["score"] == 10


@pytest.mark.slow
def test_there_is_one_instance_at_a_time_and_measuring_takes_fewer_steps_than_training():
    found = train("Counted", "--steps 6000 --test-every 1000", file=MORE)
    lines = Path("life.txt").read_text().splitlines()
    assert set(lines[::2]) == {"made"} and found["scored_episodes"] == 6000 // 4 // 50
    assert 6000 + 3000 < sum(int(x.removeprefix("closed after ")) for x in lines[1::2]) < 12_000
    assert len(rows("run", "tests")) == 6


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Endless", "Survivor"])
def test_an_endless_episode_is_cut_and_the_score_says_so(name, capsys):
    found = train(name, file=MORE)
    assert (found["score"], found["scored_episodes"]) == (1_000, 5)
    assert "5 were cut off at 1,000 steps" in capsys.readouterr().out


def test_a_mark_does_not_apply_under_another_time_limit(capsys):
    main("train CartPole-v1 --steps 100 --time-limit 2000 --out run".split())
    assert summary("run")["solved"] is None
    main("train CartPole-v1 --steps 100 --out usual".split())
    assert summary("usual")["solved"] is False


@pytest.mark.slow
def test_the_seed_covers_the_global_generators():
    for out in ("one", "two"):
        train("GlobalDice", "--steps 600 --hidden 8 --test-every 200", out)
    assert outcome("one") == outcome("two")
    flags = "--compare double_q off off --steps 400 --hidden 8 --seeds 2 --jobs 1 --out pair"
    main(["double", "--task", f"{AS_WRITTEN}:GlobalDice", *flags.split()])
    assert summary("pair")["difference"] == {"mean": 0, "low": 0, "high": 0}
    assert "Both arms use dueling, " in summary("pair")["verdict"]


@pytest.mark.slow
def test_tests_use_none_of_trainings_random_numbers():
    train("GlobalDice", "--steps 1500 --test-every 100", "often")
    train("GlobalDice", "--steps 1500 --test-every None", "never")
    assert rows("often", "episodes") == rows("never", "episodes") and rows("often", "tests")


@pytest.mark.slow
def test_the_first_lines_say_how_the_problem_was_read(capsys):
    def printed(name, file):
        train(name, "--steps 40 --hidden 4", name, file)
        return capsys.readouterr().out

    planes, dials = printed("Planes", AS_WRITTEN), printed("MaskedDials", MORE)
    assert "image of 12 by 12 with 6 plane" in planes and "10 steps under random play" in planes
    assert "12 actions, the combinations of 3 x 4" in dials and "from action_masks()" in dials
    assert "observation['mission'] is not numbers, and is left out" in printed("Messy", MORE)
    assert "does not repeat" in printed("Unseeded", MORE) and "repeat" not in planes


@pytest.mark.slow
def test_numbers_in_info_are_logged_by_episode():
    assert train("OldGym")["measures"] == {"energy": 10}
    assert all(float(x["energy"]) == 20 - float(x["reward"]) for x in rows("run", "episodes"))
    train("LateMeasure", "--steps 500", "late", MORE)
    main("resume late --steps 900".split())
    episodes = rows("late", "episodes")
    assert {row["info.reward"] for row in episodes} == {"20"}
    assert (episodes[0]["'=延迟_%"], episodes[-1]["'=延迟_%"], len(episodes)) == ("", "3", 90)


def test_done_is_an_ending_unless_the_old_time_limit_says_otherwise():
    for file, name, ending in (
        (AS_WRITTEN, "OldGym", (True, False)),
        (MORE, "OldLimit", (False, True)),
    ):
        env = adapt(made(file, name))
        env.reset()
        assert [env.step(0)[2:4] for _ in range(10)] == [(False, False)] * 9 + [ending]


def test_arguments_are_literals_or_else_text():
    words = ["a=2", "b=north", "c=[1,2.5]", "d=None", "e=x=y", "f='7'", "g=C:\\data.csv"]
    words += ["h=false", "i=ON", "mode=off"]
    expected = dict(a=2, b="north", c=[1, 2.5], d=None, e="x=y", f="7", g="C:\\data.csv")
    expected |= dict(h=False, i=True, mode="off")
    Path("mine.py").write_text(
        "def make(mode='a', **more):\n    raise KeyError({**more, 'mode': mode})"
    )
    with pytest.raises(SystemExit, match=re.escape(str(expected))):
        main(["train", "mine.py:make", "--env-args", *words])


def showing(space):
    env = gym.Env()
    env.observation_space, env.action_space = space, spaces.Discrete(2)
    return adapt(env)


@pytest.mark.parametrize(
    ("space", "shape"),
    [
        (spaces.Box(0, 255, (12, 10, 3), np.uint8), (3, 12, 10)),
        (spaces.Box(0, 255, (4, 12, 10), np.uint8), (4, 12, 10)),
        (spaces.Box(0, 255, (12, 10), np.uint8), (1, 12, 10)),
        (spaces.Box(0, 255, (4, 84, 84, 3), np.uint8), (12, 84, 84)),
        (spaces.Box(0, 1, (12, 12, 20)), (20, 12, 12)),
        (spaces.Box(0, 1, (10, 10, 4), bool), (4, 10, 10)),
        (spaces.MultiBinary((6, 7)), (1, 6, 7)),
    ],
)
def test_an_image_keeps_its_pixels_and_gets_its_planes_first(space, shape):
    env, image = showing(space), space.sample()
    features = env.observations.features(image)
    assert env.observation_space.shape == features.shape == shape
    last_plane = image if image.ndim == 2 else image[-1] if image.shape[0] == 4 else image[..., -1]
    assert np.array_equal(features[-1], last_plane[..., -1] if image.ndim == 4 else last_plane)


@pytest.mark.parametrize(
    "space",
    [
        *[spaces.Box(0, 1, (5, 4)), spaces.Box(0, 1, (30, 2)), spaces.Discrete(7, start=2)],
        spaces.MultiDiscrete([[2, 3], [4, 2]]),
        spaces.Dict(
            b=spaces.Tuple([spaces.Discrete(2), spaces.Box(0, 1, (3,))]), a=spaces.MultiBinary(2)
        ),
    ],
)
def test_a_vector_is_what_gymnasium_flattens_to(space):
    observation = space.sample()
    found = showing(space).observations.features(observation)
    assert np.array_equal(found, spaces.flatten(space, observation))


@pytest.mark.parametrize(
    "mask", [[0, 1, 1, 0, 1], ([0, 1], np.int8([1, 0, 1])), [0, 0, 0, 1, 0, 1]]
)
def test_every_form_of_a_mask_for_dials_means_the_same(mask):
    class Dials:
        action_space = spaces.MultiDiscrete([2, 3], start=[0, 5])

        def reset(self):
            return [0, 0], {"action_mask": mask}

        def step(self, action):
            return action, 0, False

    env = adapt(Dials())
    legal = np.flatnonzero(env.reset()[1]["action_mask"])
    assert [env.step(action)[0].tolist() for action in legal] == [[1, 5], [1, 7]]


def test_a_strangers_run_cannot_have_code_run():
    mine = Path(shutil.copy(AS_WRITTEN, "my_env.py"))
    train("Cue", "--steps 50", file=mine)
    main("double --task my_env.py:Cue --steps 50 --seeds 1 --jobs 1 --out pair".split())
    main(["play", "run"])
    shutil.rmtree("state")  # the user's state folder, so this is as on another machine
    mine.write_text(mine.read_text() + "\nopen('ran', 'w').close()")
    for command in ("play run", "resume run --steps 60", "resume pair --seeds 2"):
        with pytest.raises(SystemExit, match="code that you have not run"):
            main(command.split())
    assert not Path("ran").exists()
    with pytest.raises(SystemExit, match="has changed"):
        main("resume pair --seeds 2 --env my_env.py:Cue".split())
    main("play run --env my_env.py:Cue --record bars.gif".split())
    assert Path("ran").exists() and Path("bars.gif").exists() and DeepQNetwork.load("run")


@pytest.mark.filterwarnings("ignore:.*WARN")
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Pendulum-v1", "DiscretizeAction"),
        ("FrozenLake-v0", "FrozenLake-v1"),
        ("CartPole", "with its version"),
        ("ALE/Pong-v5", "dqnlab pong --env"),
        ("gone.py:MyEnv", "does not exist"),
        ("my_env.py", "Name the class"),
        (f"{MORE}:Other", "no class or function named 'Other'"),
        (f"{AS_WRITTEN}:NeedsArguments", "--env-args prize=... name=..."),
        (f"{AS_WRITTEN}:RewardFirst", r"class Adapted\(RewardFirst\)"),
        (f"{MORE}:Tutorial", "--n-actions N"),
        (f"{MORE}:Millions", "10,000,000 actions, but the limit is 10,000"),
        (f"{MORE}:OutOfRange", "holds 2, but its space allows whole numbers from 0 to 1"),
        (f"{MORE}:Grows", "same size at every step"),
        (f"{MORE}:Blind", r"observation\['\w+'\] is missing"),
        (
            f"{MORE}:Typo",
            r'last\):\n  File ".*more_habits.py", line \d+, in step\n +return self.stat',
        ),
    ],
    ids=lambda x: x.rpartition(":")[2][:20],
)
def test_an_unusable_environment_gets_a_message_and_leaves_no_folder(name, message):
    with pytest.raises(SystemExit, match=message):
        main(["train", name])
    assert not Path("runs").exists()
