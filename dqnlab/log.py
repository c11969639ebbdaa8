"""What a training loop reports, and who listens."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, Protocol, SupportsFloat, TypeVar

import numpy as np

from dqnlab.agent.interface import Agent
from dqnlab.agent.update import Update
from dqnlab.agent.variants import explores_by_epsilon
from dqnlab.envs.problem import MEASURES
from dqnlab.envs.resumable import Resumable, resumable
from dqnlab.envs.tasks import Env
from dqnlab.errors import InputError
from dqnlab.measure.curves import Curves, Row
from dqnlab.measure.judge import Judge, Test
from dqnlab.records import Checkpoint
from dqnlab.settings.lessons import RunSettings

GRACE = 1.0  # seconds that measuring may go on after Ctrl-C


class Closable(Protocol):
    def close(self) -> None: ...


E = TypeVar("E", bound=Closable)
# Makes another run of the lesson, which this listener hears too. True extends its last run.
RunAgain = Callable[[RunSettings, bool, "Listener"], None]


class Listener:
    """Hears from a Log: the run's folder, the progress bar, the window, `--explain`.

    A listener overrides what it needs. To pause the loop, it simply does not return yet.
    """

    def __init__(self, log: "Log") -> None:
        self.log = log

    def wants_explanation(self) -> bool:
        """Whether the next update should work out both rules' targets."""
        return False

    def on_start(self) -> None: ...
    def on_ready(self) -> None: ...  # every listener has started, and the loop is about to
    def on_step(self) -> None: ...
    def on_update(self, update: Update) -> None: ...
    def on_row(self, table: str, row: Row) -> None: ...
    def on_check(self, bias: np.ndarray) -> None: ...  # Q minus the truth, at each probe
    def on_measuring(self) -> None: ...  # at each step of a long test or score
    def on_best(self) -> None: ...  # the agent is now the one to keep
    def on_change(self) -> None: ...  # the agent or the task has been changed
    def on_turn_end(self) -> None: ...  # the loop is between two turns
    def on_end(self, run_again: RunAgain) -> None: ...  # the run has ended, and is saved


@dataclass
class Best:
    """The agent to keep, so far."""

    score: float = -math.inf
    step: int = 0
    final_tests: list[float] = field(default_factory=list)  # since that score passed the mark

    def __bool__(self) -> bool:
        return bool(self.score > -math.inf)


class Log:
    """Counts a lesson's steps, keeps its curves, and tells its listeners. It writes no files."""

    agent: Agent
    judge: Judge

    def __init__(self, settings: RunSettings) -> None:
        self.settings = settings
        self.checkpoint: Checkpoint | None = None  # to go on from
        self.listeners: list[Listener] = []
        self.curves = Curves()
        self.steps_done = 0
        self.best = Best()
        self.changes: list[str] = []  # what was changed in mid-run
        self.notes: list[str] = []  # for the run's first lines
        self.started = False
        self.stopped = False  # by the user
        self.over = False  # the lesson has reached its mark
        self.env: Resumable | None = None
        self.playing: list[list[float]] = []  # each game's reward and length so far
        self.since = (0, 0, 0.0)  # the step, update and second of the last `learning` row
        self.began = time.perf_counter()
        self._open = ExitStack()
        self._give_up_at = math.inf

    # ------------------------------------------------------------------ what a lesson calls

    def keep_open(self, env: E) -> E:
        """Close this environment at the end of the run, when the final score has been played."""
        self._open.callback(env.close)
        return env

    def track(self, env: Env) -> Env:
        """Hand over the training environment, so that a checkpoint can hold its place."""
        self.env = resumable(env, self.checkpoint["env"] if self.checkpoint else None)
        return self.env

    def steps(self, agent: Agent, judge: Judge, games: int = 1) -> Iterator[int]:
        """The step counts of a training loop: 1, 2, 3..., or multiples of `games`."""
        self.agent, self.judge, settings = agent, judge, self.settings
        self._open.callback(judge.close)
        if vars(settings).get("agent") and not getattr(agent, "named_as", None):
            raise InputError(
                "`agent` takes the place of the name DeepQNetwork in a script that is run as a "
                f"command, but this loop has made a {type(agent).__name__} in another way. Leave "
                "`agent` out, and write your own class where the loop makes RL."
            )
        self.playing = [[0.0, 0] for _ in range(games)]
        self.began = time.perf_counter()  # the start-up is not training
        for listener in self.listeners:
            listener.on_start()
        self.started, judge.keep_going = True, self._keep_measuring
        for listener in self.listeners:
            listener.on_ready()

        pulse, episodes = max(settings.check_every // 10, 1), self.curves["episodes"]
        while self.steps_done < settings.steps and episodes.count < (settings.episodes or math.inf):
            if self.stopped or self.over:
                return
            self.steps_done += games
            yield self.steps_done
            if self.times_due(pulse):
                self.add_learning_row()
            if self.times_due(settings.check_every):
                self.add_truth_row()
            for listener in self.listeners:
                listener.on_turn_end()

    def step(
        self,
        reward: SupportsFloat,
        terminated: bool,
        truncated: bool,
        info: Mapping[str, Any] | None = None,
        game: int = 0,
    ) -> None:
        """Count a step. A problem's `info` brings the user's own measures."""
        reward, playing = float(reward), self.playing[game]
        playing[0] += reward
        playing[1] += 1
        # No policy is worth more than the best reward repeated for ever, or less than the worst.
        value = min(max(reward, -1), 1) if self.judge.task.clips_rewards else reward
        value /= 1 if terminated else max(1 - self.settings.reward_decay, 1e-9)
        self.curves.widen_ranges(reward, value)
        if terminated or truncated:
            row = self.curves.episodes + 1, self.steps_done, *playing, self.seconds
            measures = self.curves.in_order((info or {}).get(MEASURES, {}))
            self._add("episodes", *row, self.exploration, *measures)
            playing[:] = 0.0, 0
        for listener in self.listeners:
            listener.on_step()

    def step_games(
        self, rewards: np.ndarray, terminated: np.ndarray, truncated: np.ndarray
    ) -> None:
        for game, outcome in enumerate(zip(rewards, terminated, truncated, strict=True)):
            self.step(*outcome, game=game)

    @property
    def explaining(self) -> bool:
        """Whether a listener wants both rules' arithmetic for the next update."""
        return any([listener.wants_explanation() for listener in self.listeners])

    def update(self, update: Update | None) -> None:
        if update:
            for listener in self.listeners:
                listener.on_update(update)

    def times_due(self, every: int) -> int:
        """How many multiples of `every` this turn of the loop has passed."""
        return self.steps_done // every - (self.steps_done - len(self.playing)) // every

    def test(self) -> float:
        """The greedy agent's mean reward on test episodes."""
        return self.judge.test(self.agent)

    def test_if_due(self, every: int | None, stop_above: float | None = None) -> None:
        """Between two episodes of a user's problem: hold Q against the truth, and keep the best."""
        period = every or self.settings.check_every
        if self.steps_done // period > self.curves["truth"].last_step // period:
            test = self.judge.test_if_affordable(self.agent, self.steps_done)
            self.add_truth_row(test)
            if every and len(test.totals):
                self.keep_best(test.mean)
                if stop_above is not None and test.mean > stop_above:
                    self.over = self.judge.confirms(self.agent, stop_above)

    def keep_best(self, score: float, stop_above: float | None = None) -> None:
        """Keep the agent if this is its best score yet, and end the loop if it is high enough."""
        self._add("tests", self.steps_done, score)
        if score > self.best.score:
            self.best.score = score
            self.keep_agent()
        self.over = stop_above is not None and score > stop_above

    def keep_agent(self) -> None:
        self.best.step = self.steps_done
        for listener in self.listeners:
            listener.on_best()

    def record_change(self, change: str) -> None:
        self.changes.append(f"step {self.steps_done}: {change}")
        for listener in self.listeners:
            listener.on_change()

    # ------------------------------------------------------------------ what others call

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.began

    @property
    def exploration(self) -> float:
        """It is unknown if a user's class explores in a way of its own."""
        return float(1 - self.agent.epsilon) if explores_by_epsilon(type(self.agent)) else math.nan

    def exploration_in_words(self, digits: int) -> str:
        return f"exploration {self.exploration:.{digits}f}".replace("nan", "of its own")

    @property
    def rewards_differ(self) -> bool:
        """Whether the loop gave the agent other rewards than the task's, as with `reward / 10`.
        Then Q estimates something else than the truth that we know."""
        is_plain = len(self.playing) == 1 and not self.judge.task.clips_rewards
        return is_plain and self.agent.stored_rewards not in (None, self.curves.reward_range)

    def close(self) -> None:
        self._open.close()

    def add_learning_row(self) -> None:
        step, update, second = self.since
        self.since = self.steps_done, len(self.agent.cost_his), self.seconds
        speed = (self.steps_done - step) / max(self.since[2] - second, 1e-9)
        curves = self.agent.cost_his[update:], self.agent.q_his[update:]
        means = [sum(curve) / len(curve) if curve else math.nan for curve in curves]
        self._add("learning", self.steps_done, self.exploration, speed, *means)

    def add_truth_row(self, test: Test | None = None) -> None:
        """From a test that this agent has just played, or else from the judge's probes."""
        agent, landmark = self.agent, self.judge.landmark
        q, true = test.values(agent.gamma) if test and test.episodes else self.judge.values(agent)
        if len(q):
            at_landmark = agent.q_values(landmark.observations).max() if landmark else math.nan
            self._add("truth", self.steps_done, *map(float, (q.mean(), true.mean(), at_landmark)))
            for listener in self.listeners:
                listener.on_check(q - true)

    def _keep_measuring(self) -> bool:
        for listener in self.listeners:
            listener.on_measuring()
        if self.stopped:
            self._give_up_at = min(self._give_up_at, self.seconds + GRACE)
        return not self.stopped or self.seconds < self._give_up_at

    def _add(self, table: str, *row: float) -> None:
        self.curves[table].add(row)
        for listener in self.listeners:
            listener.on_row(table, row)
