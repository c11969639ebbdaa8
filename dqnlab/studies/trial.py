"""One run of one arm. It carries all that it needs, so any machine can do it."""

import tempfile
from abc import ABC, abstractmethod
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dqnlab.agent.interface import Agent
from dqnlab.agent.update import Update
from dqnlab.archive import Data
from dqnlab.classroom.explain import Explainer
from dqnlab.errors import InputError
from dqnlab.lesson import AnyLesson
from dqnlab.log import Listener, Log
from dqnlab.records import sources
from dqnlab.records.edits import set_by_hand
from dqnlab.settings.lessons import RunSettings

# Both rules are asked about one update in this many. A prime, so as not to beat with the replaces.
SAMPLE_EVERY = 41


class Key(NamedTuple):
    """Which run this is."""

    arm: str
    seed: int
    value: str | None = None  # of the setting that is varied, if one is


@dataclass(frozen=True)
class Trial(ABC):
    lesson: AnyLesson
    settings: RunSettings
    file: bytes | None  # the maze, or the source of the user's environment

    def run(self, explain: bool = False) -> Data:
        """The curves and numbers, as plain data."""
        with (
            tempfile.TemporaryDirectory() as scratch,
            closing(Log(sources.unpack(self.settings, self.file, Path(scratch)))) as log,
        ):
            log.listeners += [AsPlanned(log), *([Explainer(log)] if explain else [])]
            return self._measure(log, Path(scratch))

    def keep(self, home: Path, result: Data) -> Data:
        """In the main process: write this run's own files. Returns what is left to be kept."""
        return result

    @abstractmethod
    def _measure(self, log: Log, scratch: Path) -> Data: ...

    def _train(self, log: Log) -> Agent:
        agent = self.lesson.train(log.settings, log)
        if log.stopped:
            raise KeyboardInterrupt
        return agent


class BiasTrial(Trial):
    """A run of a comparison: Q beside the truth, all through training."""

    def _measure(self, log: Log, scratch: Path) -> Data:
        log.listeners.append(sampler := RuleSampler(log))
        agent = self._train(log)
        if log.rewards_differ:
            raise InputError("The lesson stores other rewards than the task's, so bias is unknown.")
        _, scores = log.choose_and_score(lambda: agent)
        truth, learning = log.curves["truth"], log.curves["learning"]
        if log.judge.checks_between_episodes:  # so each seed has its own steps; give them the same
            every, end = log.settings.check_every, log.settings.steps
            steps = np.array([*range(every, end, every), end], float)
            truth = {name: np.interp(steps, truth["step"], x) for name, x in truth.items()} | {
                "step": steps
            }
        return {
            **truth,
            "cost": _per_check(truth["step"], learning["step"], learning["cost"]),
            "disagreement": _per_check(truth["step"], sampler.steps, sampler.disagreement),
            "late_probe_bias": np.atleast_1d(sampler.bias_sum / max(sampler.checks, 1)),
            "final_q": agent.q_values(log.judge.grid.observations) if log.judge.grid else None,
            "score": scores.mean(),
            "updates": agent.learn_step_counter,
            "seconds": log.seconds,
        }


class AsPlanned(Listener):
    """Refuses an agent that lacks its arm's settings, since the arm's name would be false."""

    def __init__(self, log: Log) -> None:
        self.log = log

    def on_start(self) -> None:
        if by_hand := set_by_hand(self.log.settings, self.log.agent):
            raise InputError(
                f"The lesson sets {', '.join(by_hand)} on its agent by itself, so no arm can "
                "choose that. Write it in the script's Settings instead."
            )


class RuleSampler(Listener):
    """Notes how often the natural and double rules disagree, and the bias at each probe."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self.steps: list[int] = []
        self.disagreement: list[float] = []
        self.bias_sum, self.checks = np.zeros(()), 0

    def wants_explanation(self) -> bool:
        return (self.log.agent.learn_step_counter + 1) % SAMPLE_EVERY == 0

    def on_update(self, update: Update) -> None:
        if update.number % SAMPLE_EVERY == 0:
            self.steps.append(self.log.steps_done)
            self.disagreement.append(float(update.disagree.mean()))

    def on_check(self, bias: np.ndarray) -> None:
        if self.log.steps_done > self.log.settings.halfway:
            self.checks += 1
            self.bias_sum = self.bias_sum + (bias if self.log.judge.grid else bias.mean())


def _per_check(checks: np.ndarray, steps: ArrayLike, values: ArrayLike) -> np.ndarray:
    """The mean of the values since the check before; NaN where there were none."""
    steps, values = np.array(steps), np.array(values, float)
    known = np.isfinite(values)
    check = np.searchsorted(checks, steps[known])
    sums, counts = (np.bincount(check, w, len(checks)) for w in (values[known], None))
    return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)
