"""Agents with one planted fault. If you mean to find the bugs yourself, read no further."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from dqnlab.agent.base import NetworkState
from dqnlab.log import Listener, Log
from dqnlab.plots.figures import Drawing
from dqnlab.run import summary
from dqnlab.run.lesson import AnyLesson
from dqnlab.settings.lessons import Values


@dataclass(frozen=True)
class Bug:
    fault: str
    signs: str  # what it does to the pictures
    settings: Values = field(default_factory=dict)
    spoil: Callable[[np.void], Values] = lambda row: {}  # what it changes in a stored row


BUGS = {  # the reader knows them by their numbers, from 1
    "no-replace": Bug(
        "The target net is never replaced.",
        "Only the cells beside the goal are right. The orange Q curve is flat from early on, and "
        "the cost falls to almost nothing, because the targets never move.",
        settings=dict(replace_target_iter=10**9),
    ),
    "reversed-epsilon": Bug(
        "The chances of the greedy and the random action are swapped.",
        "The values and the greedy moves are right, and Q meets the truth. Only the reward while "
        "training stays low, because most moves are random.",
        settings=dict(e_greedy=0.1),
    ),
    "same-state": Bug(
        "The next state is stored as a copy of the state before it.",
        "Only the cells beside the goal are right. Each other cell learns from itself, times the "
        "discount. So the orange Q curve rises at first, and then sinks with each replace.",
        spoil=lambda row: dict(s_=row["s"]),
    ),
    "no-discount": Bug(
        "The discount is left out of the target.",
        "All cells have the same value, so nothing draws the agent to the goal. Nothing shrinks "
        "an error either, so Q climbs far above what the agent earns.",
        spoil=lambda row: dict(discount=row["discount"] > 0),
    ),
    "no-ending": Bug(
        "The target adds a future even after the episode has ended.",
        "The values still rise toward the goal, but they are all too high. Even the last move, "
        "which earns exactly 1, is valued well above 1.",
        spoil=lambda row: dict(discount=0.9),
    ),
}


class Saboteur(Listener):
    """Spoils each row just after the loop has stored it."""

    def __init__(self, log: Log, bug: Bug) -> None:
        super().__init__(log)
        self.bug = bug

    def on_step(self) -> None:
        assert isinstance(self.log.agent, NetworkState)
        memory = self.log.agent.memory
        row = memory.rows[(memory.written - 1) % memory.size]
        for name, value in self.bug.spoil(row).items():
            row[name] = value


def train_with(bug: Bug, maze: AnyLesson, seed: int) -> tuple[Log, dict[str, Drawing]]:
    """The maze lesson's own loop, with the fault. Returns its log, and its pictures by name."""
    log = Log(maze.settings(preset="steady", seed=seed, show=False, **bug.settings))
    log.listeners.append(Saboteur(log, bug))
    with warnings.catch_warnings(action="ignore"):  # a warning would give the answer away
        agent = maze.train(log.settings, log)
    return log, summary.pictures(log, agent)
