"""Holding a reader's function against the answer, and against the usual mistakes."""

import contextlib
import io
import runpy
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

Function = Callable[..., Any]  # the reader's, which may take and give anything
GAPS = Path(__file__).with_name("gaps")


class WrongForm(Exception):
    """What the function gave is not even the right kind of thing."""


class Case(NamedTuple):
    words: str  # the question, for the reader
    ask: Callable[[Function], object]  # puts it to a function, and gives numbers


class Mark(NamedTuple):
    state: str  # "right", "wrong" or "to do"
    why: str = ""


@dataclass(frozen=True)
class Exercise:
    answer: Function  # its name is that of the exercise, its file and the reader's function
    cases: Sequence[Case]
    mistakes: Mapping[str, Function]  # each in words, and as a function that makes it
    errors: Mapping[type[BaseException], str] = field(default_factory=dict)  # and those that raise
    tolerance: float = 1e-5

    @property
    def file_name(self) -> str:
        return f"{self.answer.__name__}.py"

    def mark(self, file: Path) -> Mark:
        """The reader's own prints are shown only beside a wrong answer, and only the first few."""
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            mark = self._mark(file)
        lines = printed.getvalue().splitlines()[:8] if mark.state == "wrong" else []
        return mark._replace(why="\n".join([mark.why, *(f"It printed: {x}" for x in lines)]))

    def _mark(self, file: Path) -> Mark:
        name = self.answer.__name__
        try:
            function = runpy.run_path(str(file)).get(name)
            if not callable(function):
                raise WrongForm(f"The file has no function named {name}. Keep that name.")
            theirs = self._results(function)
        except NotImplementedError:
            return Mark("to do")
        except WrongForm as error:
            return Mark("wrong", str(error))
        except (Exception, SystemExit) as error:
            return Mark("wrong", f"{_in_words(error, file)} {self.errors.get(type(error), '')}")
        for case, got, right in zip(self.cases, theirs, self._results(self.answer), strict=True):
            if not self._same(got, right):
                example = (
                    f"{case.words}\nYours gives {_short(got)}, and the answer is {_short(right)}."
                )
                return Mark("wrong", "\n".join([*self._mistakes_like(theirs, right, got), example]))
        return Mark("right")

    def _mistakes_like(
        self, theirs: list[np.ndarray], right: np.ndarray, got: np.ndarray
    ) -> list[str]:
        for words, mistake in self.mistakes.items():
            if all(map(self._same, theirs, self._results(mistake))):
                return [words]
        if got.shape != right.shape:
            return [f"The result has the shape {got.shape}, but it should have {right.shape}."]
        return []

    def _results(self, function: Function) -> list[np.ndarray]:
        return [numbers(case.ask(function)) for case in self.cases]

    def _same(self, one: np.ndarray, other: np.ndarray) -> bool:
        return one.shape == other.shape and np.allclose(one, other, 0, self.tolerance)


def numbers(result: object) -> np.ndarray:
    if result is None:
        raise WrongForm("The function returns nothing. Its last line should begin with `return`.")
    try:
        return np.asarray(result, float)
    except (TypeError, ValueError):
        raise WrongForm(f"The function returns {result!r}, but numbers were expected.") from None


def _short(array: np.ndarray) -> str:
    return str(array.round(3).tolist())


def _in_words(error: BaseException, file: Path) -> str:
    lines = [x.lineno for x in traceback.extract_tb(error.__traceback__) if x.filename == str(file)]
    where = f" in line {lines[-1]}" if lines else ""
    return f"{type(error).__name__}{where}: {str(error).splitlines()[0] if str(error) else ''}."
