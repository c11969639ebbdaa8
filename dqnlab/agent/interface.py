"""What the rest of dqnlab may ask of an agent."""

from collections.abc import Collection
from os import PathLike
from typing import ClassVar, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from dqnlab.archive import Data
from dqnlab.settings.valid import Values


class Player(Protocol):
    """Whatever has a Q for each action, and so a greedy policy."""

    def q_values(self, observations: ArrayLike) -> np.ndarray: ...


class Agent(Player, Protocol):
    """What `DeepQNetwork` and the Q table have in common."""

    kind: ClassVar[str]  # its name in saved files
    device: str
    gamma: float
    epsilon: float  # the chance of the greedy action
    double_q: bool
    learn_step_counter: int
    cost_his: list[float]
    q_his: list[float]

    @property
    def updates_to_replace(self) -> int | None:
        """Updates before the one that replaces the target net. None if there will be none."""

    @property
    def rule_name(self) -> str: ...

    @property
    def stored_rewards(self) -> list[float] | None:
        """The lowest and the highest that it was given, if that is known."""

    def present_keywords(self) -> Values: ...  # with what has been set on the agent since
    def graph_bytes(self) -> bytes: ...  # for TensorBoard; empty if there is no graph
    def get_state(self, memory: bool) -> Data: ...
    def set_state(self, state: Data, edited: Collection[str] = ()) -> None: ...
    def set_weights(self, state: Data) -> None: ...  # only what was learned, and not the counters
    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self: ...
    def load_alike(self, path: str | PathLike[str]) -> Self: ...  # an earlier state of this one
