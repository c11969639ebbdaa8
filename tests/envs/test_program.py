"""The user's code runs as a program of its own, and we know which code ran."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from helpers import ROOT, TROUBLES, start, study, summary, train, write

from dqnlab.__main__ import main

TINY = "--steps 40 --hidden 4"
SHOP = """
class Shop{base}:
    n_actions = 2

    def reset(self):
        return [0]

    def step(self, action):
        return [0], {pay}, True
"""
PROJECT = {
    "shop.py": "import prices\n" + SHOP.format(base="", pay="prices.price() * prices.DATA[0]"),
    "prices.py": """
        import numpy as np
        DATA = np.loadtxt("prices.txt", ndmin=1)

        def price():
            return 3
    """,
    "prices.txt": "1\n2\n",
}


@pytest.mark.parametrize(
    ("name", "files"),
    [
        (
            "lab/envs/shop.py:Shop",
            {
                "lab/__init__.py": "",
                "lab/envs/__init__.py": "from .shop import Shop",
                "lab/cost.py": "PAY = 7",
                "lab/envs/shop.py": "from ..cost import PAY",
            },
        ),
        (
            "envs/shop.py:Shop",
            {
                "config.py": "A = 3",
                "envs/near.py": "B = 4",
                "envs/shop.py": "from config import A\nfrom .near import B\nPAY = A + B",
            },
        ),
        ("code/shop.py:Shop", {"code/near.py": "PAY = 7", "code/shop.py": "from near import PAY"}),
        (
            "shop.py:Shop",
            {
                "maze_env.py": "A = 3",
                "queue.py": "B = 4",
                "shop.py": "import maze_env, queue\nPAY = maze_env.A + queue.B",
            },
        ),
        (
            "shop.py:Shop",
            {
                "lib/far.py": "PAY = 7",
                "shop.py": "import sys\nsys.path.insert(0, 'lib')\nfrom far import PAY",
            },
        ),
        (
            "shop.py:Shop",
            {"shop.py": "import gym.spaces\nfrom gym.utils import seeding\nPAY = 7"},
        ),
    ],
    ids=["package", "top", "beside", "our names", "own path", "gym"],
)
def test_it_imports_as_under_python_m_and_leaves_our_imports_alone(name, files, capsys):
    import maze_env

    file = name.split(":")[0]
    write({**files, file: files[file] + SHOP.format(base="", pay="PAY")})
    before = list(sys.path), sys.modules["queue"], maze_env
    assert train("Shop", TINY, file=file)["score"] == 7
    assert before == (sys.path, sys.modules["queue"], sys.modules["maze_env"])
    assert ("Gymnasium stands in" in capsys.readouterr().out) == ("gym" in files[file])


def test_a_module_in_this_folder_may_register_an_id():
    made = "\ngym.register('Shop-v0', Shop)"
    write({"shop.py": "import gym\n" + SHOP.format(base="(gym.Env)", pay=7) + made})
    main(f"train shop:Shop-v0 {TINY} --out run".split())
    assert summary("run")["score"] == 7


@pytest.mark.parametrize("name", ["ReadsFlags", "WorksElsewhere"])
def test_it_sees_no_flags_of_ours_and_cannot_move_our_folder(name, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "argv", ["dqnlab", "--steps", "40"])
    assert train(name, TINY, "runs/x", TROUBLES)["steps"] == 40
    assert Path.cwd() == tmp_path.resolve() and Path("runs/x/agent.npz").exists()


def test_later_commands_find_its_data_and_a_copied_project_uses_its_own(monkeypatch, tmp_path):
    write({f"one/{name}": text for name, text in PROJECT.items()})
    monkeypatch.chdir("one")
    train("Shop", TINY, "runs/x", "shop.py")
    monkeypatch.chdir(tmp_path)
    shutil.copytree("one", "two")
    write({"two/prices.txt": "5\n"})
    for project, score in (("one", 3), ("two", 15)):
        main(f"evaluate {project}/runs/x --episodes 1 --out seen-{project}".split())
        assert summary(f"seen-{project}")["score"]["agent"] == [score]
    shutil.copytree("one", "strangers")
    settings = Path("strangers/runs/x/settings.json")
    settings.write_text(settings.read_text().replace('"signed": "', '"signed": "0'))
    with pytest.raises(SystemExit, match="code that you have not run"):
        main("evaluate strangers/runs/x".split())


@pytest.mark.slow
def test_a_file_that_only_lies_in_the_folder_is_never_run():
    names = ("RL_brain", "run_gym", "joblib", "tqdm", "argparse", "psutil", "matplotlib")
    write({**PROJECT, **{f"{name}.py": "open('sprung', 'w')" for name in names}})
    process = start(
        *f"study shop.py:Shop --arms natural {TINY} --seeds 1 --jobs 2 --out run".split()
    )
    printed, errors = process.communicate()
    assert (process.returncode, errors) == (0, "") and not Path("sprung").exists()
    assert "RL_brain.py is not used" in printed and summary("run")["score"]["natural"] == [3]


def test_a_study_pools_no_runs_of_another_problem():
    write(PROJECT)
    study("shop.py:Shop", "--arms", "natural", "--hidden", "4", steps=40, seeds=1)
    edits = {
        "prices.py": ("return 3", "return 4", "code has changed, in prices.py"),
        "prices.txt": ("2", "9", "prices.txt has changed"),
        "shop.py": ("import prices", "import prices, os\nprices.DATA[0] = 2", "code has changed"),
    }
    for name, (old, new, message) in edits.items():
        write({name: PROJECT[name].replace(old, new)})
        with pytest.raises(SystemExit, match=message):
            main("resume run --seeds 2".split())
        write(PROJECT)
    rule = "import math\nLOW = 0\n\ndef rule(observation):  # new\n    return math.floor(LOW)\n"
    write({"shop.py": rule + PROJECT["shop.py"]})
    main("resume run --baseline shop.py:rule --jobs 1".split())
    assert summary("run")["score"]["rule"] == [3]


def test_a_change_that_no_file_shows_is_seen_in_its_play(monkeypatch):
    write({"shop.py": "import os\n" + SHOP.format(base="", pay="int(os.environ['PAY'])")})
    monkeypatch.setenv("PAY", "1")
    study("shop.py:Shop", "--arms", "natural", "--hidden", "4", steps=40, seeds=1)
    train("Shop", TINY, "alone", "shop.py")
    monkeypatch.setenv("PAY", "2")
    with pytest.raises(SystemExit, match="give other results"):
        main("resume run --seeds 2".split())
    main("evaluate alone --out seen".split())
    assert "Since training, the problem has changed" in summary("seen")["verdict"]
    main("resume alone --steps 50".split())
    assert "give other results" in str(summary("alone")["changes"])


@pytest.mark.slow
def test_a_study_takes_no_more_runs_after_an_edit_to_rl_brain():
    for name in ("RL_brain.py", "run_gym.py"):
        write({f"ours/{name}": (ROOT / name).read_text("utf-8")})
    edited = {
        "env": {
            **os.environ,
            "PYTHONPATH": os.pathsep.join([str(Path("ours").resolve()), str(ROOT)]),
        }
    }
    study("CartPole-v1", "--arms", "natural", "--hidden", "4", steps=40, seeds=1)
    brain = Path("ours/RL_brain.py")
    brain.write_text(
        brain.read_text("utf-8").replace("tf.square(td_error)", "tf.abs(td_error)"), "utf-8"
    )
    _, errors = start(*"resume run --seeds 2".split(), **edited).communicate()
    assert "RL_brain.py or the lesson's loop has changed" in errors


def test_a_study_keeps_to_the_code_that_it_began_with():
    saves = """
import pathlib
HERE = pathlib.Path(__file__)
PAY = 1 * int(HERE.with_name("pay.txt").read_text())

def saves(observation):
    HERE.write_text(HERE.read_text().replace("PAY = 1 *", "PAY = 100 *"))
    return 0
"""
    write({"shop.py": saves + SHOP.format(base="", pay="PAY"), "pay.txt": "7"})
    found = study(
        "shop.py:Shop", *"--arms natural --hidden 4 --baseline shop.py:saves".split(), steps=40
    )
    assert found["score"]["natural"] == [7, 7] and "100 *" in Path("shop.py").read_text()


def test_a_file_that_only_a_late_episode_or_a_rule_reads_counts_too():
    late = """
    days = 0

    def pay(self):
        self.days += 1
        return float(open("late.txt").read()) if self.days > 150 else 1

def tuned(observation):
    return int(open("rule.txt").read())
"""
    shop = SHOP.format(base="", pay="self.pay() * action") + late
    write({"shop.py": shop, "late.txt": "1", "rule.txt": "1"})
    flags = "--arms natural --hidden 4 --baseline shop.py:tuned".split()
    assert study("shop.py:Shop", *flags, steps=40, seeds=1)["score"]["tuned"] == [1]
    write({"rule.txt": "0"})
    main("resume run --jobs 1".split())
    assert summary("run")["score"]["tuned"] == [0]
    write({"late.txt": "22"})
    with pytest.raises(SystemExit, match=r"late\.txt has changed"):
        main("resume run --seeds 2".split())


def test_a_problems_own_notes_are_no_edit_and_each_seeds_run_knows_its_own_problem():
    notes = """
    def __init__(self):
        self.notes = open("notes.txt").read()

    def close(self):
        with open("notes.txt", "w") as file:
            file.write(self.notes + "closed")
"""
    shop = "import random\n" + SHOP.format(base="", pay="random.random()") + notes
    write({"shop.py": shop, "notes.txt": ""})
    assert study("shop.py:Shop", "--arms", "natural", "--hidden", "4", steps=40)["failed"] == []
    main("evaluate run/natural/1 --out seen".split())
    assert "Since training" not in summary("seen")["verdict"]
