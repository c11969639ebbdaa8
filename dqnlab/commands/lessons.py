"""The list of lessons. A new lesson is a script that defines LESSON, and a line here."""

import importlib
import inspect
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from dqnlab.errors import InputError

if TYPE_CHECKING:
    from dqnlab.lesson import AnyLesson

LESSONS = {
    "frozenlake": ("run_frozenlake", "Q-learning with a table"),
    "maze": ("run_maze", "a DQN in a maze, in a window that shows it learn"),
    "cartpole": ("run_cartpole", "a DQN balances a pole"),
    "pendulum": ("run_pendulum", "a DQN swings up a pendulum"),
    "pong": ("run_pong", "a DQN plays Atari from pixels"),
    "train": ("run_gym", "a DQN on a problem of your own, or any Gymnasium environment"),
}
PRESET_TASKS = {"trap": "maze"}  # a preset that is a task of a comparison, and its lesson


def lesson_named(name: str) -> "AnyLesson":
    return script_named(name).LESSON


def script_named(name: str) -> ModuleType:
    if name not in LESSONS:
        raise InputError(f"There is no lesson {name!r}. The lessons are: {', '.join(LESSONS)}.")
    return importlib.import_module(LESSONS[name][0])


def lesson_for_task(task: str) -> "AnyLesson":
    """A task is a lesson's name, a preset's, an Atari id, or else an environment for `train`."""
    from dqnlab.envs.atari import is_atari  # not before, since `dqnlab --help` should be quick

    task = "pong" if is_atari(task) else PRESET_TASKS.get(task, task)
    return lesson_named(task if task in LESSONS else "train")


def users_script(lesson: "AnyLesson") -> Path | None:
    """The file that holds a lesson's loop, unless it is the script that we ship under that name."""
    file = Path(inspect.getfile(lesson.train)).resolve()
    module = LESSONS[lesson.name][0] if lesson.name in LESSONS else None
    return None if file == Path(__file__).resolve().parents[2] / f"{module}.py" else file
