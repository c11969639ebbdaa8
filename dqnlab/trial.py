"""One run of a comparison. It carries all that it needs, so any machine can do it."""

import dataclasses
import hashlib
import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from dqnlab import envs, layout
from dqnlab.errors import InputError
from dqnlab.explain import Explainer
from dqnlab.log import Log
from dqnlab.update import Update

# Both rules are asked about one update in this many. A prime, so as not to beat with the replaces.
SAMPLE_EVERY = 41


@dataclass(frozen=True)
class Trial:
    train: Callable[[Any, Log], Any]
    settings: Any
    file: bytes | None  # the maze, or the source of the user's environment

    @classmethod
    def pack(cls, train: Callable[[Any, Log], Any], settings: Any) -> Self:
        file = None
        if settings.lesson == "maze":
            file = str(layout.load(settings.layout)).encode()
        elif settings.lesson == "train" and (source := envs.split(settings.env)[0]):
            if not source.is_file():
                raise InputError(f"{source} does not exist. Check the path.")
            file = source.read_bytes()
        return cls(train, settings, file)

    @property
    def fingerprint(self) -> str:
        """Equal for two trials only if they give the same numbers."""
        named = {**vars(self.settings), "layout": None}  # a file counts by its contents
        if self.file and "env" in named:
            named["env"] = envs.split(self.settings.env)[1]
        values = json.dumps(named, default=str, sort_keys=True)
        return hashlib.sha256(values.encode() + (self.file or b"")).hexdigest()[:12]

    def run(self, explain: bool = False) -> dict[str, Any]:
        """Train, and return the curves and numbers as plain data."""
        with tempfile.TemporaryDirectory() as scratch:
            log = Tally(self._unpacked(Path(scratch)), explain)
            agent = self.train(log.settings, log)
            if log.stopped:
                raise KeyboardInterrupt
            log.note_the_end()
            score = log.judge.score(agent).mean()
        truth, learning = log.table("truth"), log.table("learning")
        # Checks made while the memory was still filling only show the first, random weights.
        learning_checks = slice(-log.checks_since_learning, None)
        return {
            **truth,
            "cost": _per_check(truth["step"], learning["step"], learning["cost"]),
            "disagreement": _per_check(truth["step"], log.asked_at, log.disagreement),
            "bias": np.mean((truth["q"] - truth["true_value"])[learning_checks]),
            "probe_bias": np.atleast_1d(log.bias_sum / max(log.checks_since_learning, 1)),
            "earned": truth["true_value"][learning_checks].mean(),
            "score": score,
            "updates": agent.learn_step_counter,
            "seconds": log.seconds,
        }

    def _unpacked(self, scratch: Path) -> Any:
        if self.settings.lesson == "maze" and self.file:
            (scratch / "maze.txt").write_bytes(self.file)
            return dataclasses.replace(self.settings, layout=str(scratch / "maze.txt"))
        source, name = envs.split(self.settings.env) if self.file else (None, "")
        if self.file and source and not (source.is_file() and source.read_bytes() == self.file):
            (scratch / source.name).write_bytes(self.file)  # another machine, or since edited
            return dataclasses.replace(self.settings, env=f"{scratch / source.name}:{name}")
        return self.settings


class Tally(Log):
    """A log that also counts how often the two rules disagree, and each probe's bias."""

    def __init__(self, settings: Any, explain: bool) -> None:
        super().__init__(settings)
        self._explain = explain
        self.asked_at: list[int] = []
        self.disagreement: list[float] = []
        self.bias_sum: Any = 0.0
        self.checks_since_learning = 0

    @property
    def explaining(self) -> bool:
        return super().explaining or (self.agent.learn_step_counter + 1) % SAMPLE_EVERY == 0

    def update(self, update: Update | None) -> None:
        if update and update.number % SAMPLE_EVERY == 0:
            self.asked_at.append(self.steps_done)
            self.disagreement.append(float(update.disagree.mean()))
        super().update(update)

    def _begin(self) -> None:
        if self._explain:
            self.viewers.append(Explainer(self))

    def _note_truth(self) -> np.ndarray:
        bias = super()._note_truth()
        if self.agent.learn_step_counter:
            self.checks_since_learning += 1
            self.bias_sum = self.bias_sum + (bias if hasattr(self.judge, "layout") else bias.mean())
        return bias


def _per_check(checks: np.ndarray, steps: Any, values: Any) -> np.ndarray:
    """The mean of the values since the check before; NaN where there were none."""
    steps, values = np.array(steps), np.array(values, float)
    known = np.isfinite(values)
    check = np.searchsorted(checks, steps[known])
    sums, counts = (np.bincount(check, w, len(checks)) for w in (values[known], None))
    return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)
