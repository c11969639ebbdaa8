"""Holding an agent against the truth: what its greedy policy really earns."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dqnlab.plots import Drawing
from dqnlab.settings import RunSettings

WORN_OUT = 1e-3  # a rollout ends once the discount has fallen below this
LONGEST_ROLLOUT = 5_000  # steps; only reached with a discount above 0.9986


class Landmark(NamedTuple):
    """A state whose value under the best play is known."""

    name: str
    observation: Any
    value: float


class Frame(NamedTuple):
    picture: Any  # RGB, or None if the environment cannot draw itself
    q: np.ndarray | None  # None once the episode is over
    total_reward: float


class Judge(ABC):
    """Measures an agent on environments of its own, so that training is not disturbed."""

    episode_word = "episode"
    test_label = "tests of the greedy agent"
    scored_episodes = 100
    clips_rewards = False  # to between -1 and 1, for learning
    frames_a_second = 25
    fingerprint = ""  # of a task that the user can edit between a run and its resumption
    landmark: Landmark | None = None
    action_names: Sequence[str] = ()

    def __init__(self, name: str, settings: RunSettings, solved_at: float | None = None) -> None:
        self.name, self.settings, self.solved_at = name, settings, solved_at

    @abstractmethod
    def values(self, agent: Any) -> tuple[np.ndarray, np.ndarray]:
        """At each probe state: the agent's max Q, and the discounted return that it earns there."""

    @abstractmethod
    def play(self, agent: Any, episodes: int, seed: int) -> np.ndarray:
        """The total reward of greedy episodes, within the time limit."""

    @abstractmethod
    def film(self, agent: Any, seed: int) -> Iterator[Frame]:
        """One greedy episode, as pictures."""

    def test(self, agent: Any, to_beat: float) -> float:
        """The mean reward of test episodes. It may be cut short if it cannot beat `to_beat`."""
        return float(self.play(agent, self.scored_episodes, self.settings.seed_for("tests")).mean())

    def score(self, agent: Any) -> np.ndarray:
        """Episodes that neither training nor the tests have seen."""
        return self.play(agent, self.scored_episodes, self.settings.seed_for("score"))

    def assess(self, agent: Any, score: float, best_test: float) -> dict[str, Any]:
        """The task's own entries in summary.json."""
        return {"solved": None if self.solved_at is None else bool(score >= self.solved_at)}

    def remarks(self, summary: dict[str, Any]) -> list[str]:
        """Those entries in words."""
        return []

    def pictures(self, agent: Any) -> dict[str, Drawing]:
        """The task's own pictures, by file name."""
        return {}

    def save_problem(self, folder: Path) -> None:  # noqa: B027 (most tasks have none)
        """Keep in the run's folder whatever defines the task, beyond the settings."""


def horizon(gamma: float) -> int:
    """How many steps it takes for the discount to wear out."""
    if gamma in (0, 1):
        return LONGEST_ROLLOUT if gamma else 1
    return min(math.ceil(math.log(WORN_OUT, gamma)), LONGEST_ROLLOUT)
