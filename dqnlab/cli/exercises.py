"""`dqnlab exercises`."""

import inspect
import shutil
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional

from dqnlab.agent.tf1 import setting_up, start_quietly
from dqnlab.cli import lesson_named
from dqnlab.envs import loading
from dqnlab.envs.program import Program
from dqnlab.errors import InputError
from dqnlab.exercises.bugs import BUGS, train_with
from dqnlab.exercises.checking import GAPS
from dqnlab.exercises.questions import EXERCISES
from dqnlab.plots import figures
from dqnlab.settings import valid

TOGETHER = "together.py"


@dataclass
class Exercises(valid.Checked):
    """Check the course's exercises. Their files are written first, if they are not there.
    When all are right, it trains agents with them.

    dqnlab exercises
    dqnlab exercises --answer q_learning
    """

    folder: Positional[Path] = Path("exercises")
    """Where your files are. None of them is ever overwritten."""
    answer: Annotated[str, valid.one_of(*EXERCISES)] | None = None
    """Print the answer to the exercise of this name."""
    bug: Annotated[int, valid.whole(1, len(BUGS))] | None = None
    """Train an agent that has the fault with this number, and draw its curves."""
    guess: Annotated[str, valid.one_of(*sorted(BUGS))] | None = None
    """With --bug: say which fault you think it is."""
    seed: valid.Whole = 0
    """With --bug: the run's seed."""
    show: bool = True
    """Open the pictures, where there is a display."""

    def execute(self) -> None:
        if self.answer:
            print(inspect.getsource(EXERCISES[self.answer].answer))
        elif self.bug and not self.guess:
            self._plant(self.bug)
        elif not (self._judge_guess(self.guess) if self.guess else self._check()):
            raise SystemExit(1)

    def _check(self) -> bool:
        self.folder.mkdir(parents=True, exist_ok=True)
        for name in (*(exercise.file_name for exercise in EXERCISES.values()), TOGETHER):
            if not (self.folder / name).exists():
                shutil.copyfile(GAPS / name, self.folder / name)
        start_quietly()  # before the reader's files import TensorFlow
        states = []
        for exercise in EXERCISES.values():
            file = self.folder / exercise.file_name
            state, why = exercise.mark(file)
            print(f"{state:<7}{file}")
            for line in why.splitlines():
                print(textwrap.indent(textwrap.fill(line, 72), " " * 7))
            states.append(state)
        advice = " Open a file, fill its gap, and run this again." if "to do" in states else ""
        print(f"\n{states.count('right')} of {len(states)} are right.{advice}")
        if set(states) == {"right"}:
            print(f"Now {self.folder / TOGETHER} trains three agents with them.\n", flush=True)
            program = Program()
            with setting_up(users_code=True):
                program.call(loading.find(program, f"{(self.folder / TOGETHER).resolve()}:main"))
        return "wrong" not in states

    def _plant(self, number: int) -> None:
        _, pictures = train_with([*BUGS.values()][number - 1], lesson_named("maze"), self.seed)
        self.folder.mkdir(parents=True, exist_ok=True)
        files = [self.folder / f"bug-{number}-{name}" for name in pictures]
        for file, draw in zip(files, pictures.values(), strict=True):
            figures.save(draw, file)
        print("This agent has one of these faults:\n")
        for name in sorted(BUGS):
            print(f"  {name:<18}{BUGS[name].fault}")
        print(f"\nLook at {' and '.join(map(str, files))}.")
        print(f"Then say which: dqnlab exercises --bug {number} --guess NAME", flush=True)
        if self.show:
            figures.show(pictures.values())

    def _judge_guess(self, guess: str) -> bool:
        if not self.bug:
            raise InputError("--guess needs the bug's number too, as in: --bug 1 --guess NAME")
        right = guess == [*BUGS][self.bug - 1]
        start = f"Right. {BUGS[guess].fault}" if right else "No. That fault would look like this:"
        print(textwrap.fill(f"{start} {BUGS[guess].signs}", 80))
        return right
