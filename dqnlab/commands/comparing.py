"""`dqnlab double`: what stands behind the three calls of double_dqn.py."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dqnlab.archive import Data as Summary
from dqnlab.commands.lessons import lesson_for_task
from dqnlab.settings.valid import Values
from dqnlab.studies.comparison import ComparisonSettings, plan_comparison
from dqnlab.studies.plan import Plan
from dqnlab.studies.report import report
from dqnlab.studies.runs import Runs
from dqnlab.studies.trial import Key


class Run(NamedTuple):
    """One arm on one seed. Each array has a number for each check of Q against the truth."""

    step: np.ndarray
    q: np.ndarray  # max Q, averaged over the probe states
    earned: np.ndarray  # the discounted return that the greedy policy earns from them
    halfway: float  # the step by which half of the updates were made


class Comparison(Runs):
    settings: ComparisonSettings

    def __init__(
        self, settings: ComparisonSettings, arms: dict[str, Values], plan: Plan | None
    ) -> None:
        """`arms` says what sets the two apart, unless --compare does, or a saved plan."""
        plan = plan or plan_comparison(settings, lesson_for_task(settings.task), arms)
        super().__init__("double", settings, plan)

    def train_arms(self) -> list[list[Run]]:
        """Each arm's runs: one for each seed, and with --vary for each value too."""
        self.train(self.plan.keys)
        return [[self._run(key) for key in self._finished(arm)] for arm in self.plan.arms]

    def draw_and_report(self, *biases: Sequence[float]) -> Summary:
        """`biases` has each arm's, in the order of its runs."""
        plan, results = self.plan, self.results
        for arm, numbers in zip(plan.arms, biases, strict=True):
            for key, bias in zip(self._finished(arm), numbers, strict=True):
                run = self._run(key)
                results[key] |= {"bias": bias, "earned": run.earned[run.step > run.halfway].mean()}
        seeds = self.complete_seeds
        first, second = (
            [[results[Key(arm, seed, value)]["bias"] for seed in seeds] for value in plan.values]
            for arm in plan.arms
        )
        return report(self.settings, self, np.subtract(first, second))

    def _finished(self, arm: str) -> list[Key]:
        return [key for key in self.plan.keys if key.arm == arm and key in self.results]

    def _run(self, key: Key) -> Run:
        found, halfway = self.results[key], self.plan.cells[key.arm, key.value].halfway
        return Run(found["step"], found["q"], found["true_value"], halfway)
