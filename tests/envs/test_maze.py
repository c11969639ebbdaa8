import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from dqnlab.envs import grids
from dqnlab.errors import InputError
from maze_env import MazeEnv

CLEAN = "S...\n..H.\n..G.\n....\n"


def maze_file(content):
    Path("maze.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
    return "maze.txt"


@pytest.mark.parametrize("name", grids.shipped())
def test_every_shipped_maze_is_a_proper_gymnasium_environment(name):
    env = MazeEnv(name, slip=0.2, reward_noise=1)
    check_env(env, skip_render_check=True)
    assert all(env.observe(cell) in env.observation_space for cell in np.ndindex(env.shape))


def test_the_default_maze_has_the_tutorials_rules():
    env = MazeEnv()
    assert env.reset()[0].tolist() == [-0.5, -0.5]
    walk = [env.step(action) for action in (0, 3, 2, 1, 1, 2)]
    assert [(o * 4).tolist() for o, *_ in walk] == [
        [-2, -2],
        [-2, -2],
        [-1, -2],
        [-1, -1],
        [-1, 0],
        [0, 0],
    ]
    assert [step[1:3] for step in walk] == [(0, False)] * 5 + [(1, True)]
    env.reset()
    assert [env.step(action)[1:3] for action in (2, 2, 1)][-1] == (-1, True)


def test_exact_values_are_powers_of_the_discount():
    q = MazeEnv().optimal_q(0.9)
    assert q.shape == (4, 4, 4)
    assert q[0, 0] == pytest.approx([0.9**4, 0.729, 0.729, 0.9**4])
    assert q[1, 1, 2] == -1 and not q[2, 2].any()


@pytest.mark.parametrize(("gamma", "value"), [(0.9, 0.06889), (0.99, 0.54203)])
def test_a_slippery_maze_without_penalties_has_frozenlakes_values(gamma, value, monkeypatch):
    monkeypatch.setattr("maze_env.REWARDS", {"G": 1.0, "H": 0.0})
    assert MazeEnv("lake", slip=2 / 3).optimal_q(gamma)[0, 0].max() == pytest.approx(
        value, abs=1e-5
    )


def test_playing_a_slippery_noisy_maze_earns_its_exact_value():
    env = MazeEnv("cliff", slip=0.3, reward_noise=0.1)
    q, returns = env.optimal_q(0.9), []
    env.reset(seed=0)
    for _ in range(1500):
        env.reset()
        rewards, over = [], False
        while not over:
            _, reward, over, _, _ = env.step(q[env.position].argmax())
            rewards.append(reward)
        returns.append(np.polyval(rewards[::-1], 0.9))
    assert np.mean(returns) == pytest.approx(
        q[env.start].max(), abs=4 * np.std(returns) / 1500**0.5
    )


def test_a_100_by_100_snake_is_solved_to_its_far_end():
    lines = ["." * 100, "#" * 99 + ".", "." * 100, "." + "#" * 99] * 25
    text = "S" + "\n".join(lines)[1:-100] + "G" + "#" * 99
    moves = 50 * 101 - 1
    q = MazeEnv(maze_file(text)).optimal_q(0.9)
    assert q[0, 0].argmax() == 2 and q[0, 0].max() / 0.9 ** (moves - 1) == pytest.approx(1)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n").strip(),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(".", "F"),
        "\n" + " ".join(CLEAN.lower()) + "\n\n",
        "\u00a0".join(CLEAN),
        *("\n".join(map(mark.join, CLEAN.split())) + "\n" + mark * 3 for mark in ",;\t"),
        "\n".join(",".join(f'"{cell}"' for cell in row) for row in CLEAN.split()),
    ],
)
def test_a_maze_loads_however_it_was_saved(text):
    assert str(grids.load(maze_file(text))) == CLEAN


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("My maze\n" + CLEAN, "line 1, column 1: 'M' is not a cell"),
        ("\nS,.,S\n.,.,G", "line 2, column 5: a second start.*line 2, column 1"),
        ("S...\n..H\n..G.", "line 2, column 4: this row has 3 cells"),
        ("S....\n..H.\n..G.", "line 1, column 5: this row has 5 cells"),
        ("S.#.\n##H.\n..G.", "line 3, column 3: the goal cannot be reached"),
        ("S,.,.,\n,.,H,.\n.,,G,.", "line 1, column 4: the cell is empty"),
        ("S;.\n;\n.;G", "line 2, column 1: the cell is empty"),
        ("S..", "no goal"),
        ("", "no start"),
        ("SG" + "." * 199, "limit is 200 by 200"),
        pytest.param(" " * 2_000_000, "limit is 200 by 200", id="huge"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_real_mistake_is_located(content, message):
    with pytest.raises(InputError, match=message):
        MazeEnv(maze_file(content))


def test_the_maze_needs_neither_tkinter_nor_tensorflow():
    code = (
        "import sys; sys.modules['tkinter'] = sys.modules['tensorflow'] = None\n"
        "from maze_env import Maze\n"
        "env = Maze(); env.after(1, lambda: print(env.step(1)[2])); env.mainloop()"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "no tkinter" in printed and printed.endswith("False\n")
