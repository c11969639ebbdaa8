"""What the rest of dqnlab may ask of an agent, and the file that holds one."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import ClassVar, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from dqnlab import archive, compat
from dqnlab.errors import InputError
from dqnlab.records import AGENT, SETTINGS, SavedAgent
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
    def get_state(self, memory: bool) -> SavedAgent: ...
    def set_state(self, state: SavedAgent, edited: Collection[str] = ()) -> None: ...
    def set_weights(
        self, state: SavedAgent
    ) -> None: ...  # only what was learned, and not the counters
    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self: ...
    def load_alike(self, path: str | PathLike[str]) -> Self: ...  # an earlier state of this one


def write_agent(path: str | PathLike[str], kind: str, state: SavedAgent) -> None:
    file = _agent_file(path)
    file.parent.mkdir(parents=True, exist_ok=True)
    archive.write(file, kind, state)


@contextmanager
def reading_agent(path: str | PathLike[str], kind: str) -> Iterator[SavedAgent]:
    """A saved state. If no agent can be made of it, the error says that the file is damaged."""
    file = _agent_file(path)
    if not file.exists() and Path(path, SETTINGS).exists():
        raise InputError(f"The run in {path} has saved no agent. Finish it with `dqnlab resume`.")
    with archive.reading(file):
        yield compat.read_agent(file, kind)


def _agent_file(path: str | PathLike[str]) -> Path:
    return Path(path, AGENT) if os.path.isdir(path) else Path(path)
