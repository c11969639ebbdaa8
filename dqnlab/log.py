"""What a training loop reports, and who listens."""

import math
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack
from typing import Any, NamedTuple, SupportsFloat, TypeVar

import numpy as np

from dqnlab.agent.interface import Agent
from dqnlab.agent.update import Update
from dqnlab.archive import Data
from dqnlab.envs.atari import Games
from dqnlab.envs.problem import MEASURES
from dqnlab.envs.resumable import Resumable, resumable
from dqnlab.envs.task import Env
from dqnlab.measure.curves import Curves, Row
from dqnlab.measure.judge import Judge
from dqnlab.settings.lessons import RunSettings

COUNTERS = ("steps_done", "over", "changes", "best_score", "best_step", "final_tests")  # as saved
GRACE = 1.0  # seconds that measuring may go on after Ctrl-C
E = TypeVar("E", bound="Env | Games")


class Listener:
    """Hears from a Log: the run's folder, the progress bar, the window, `--explain`.

    A listener overrides what it needs. To pause the loop, it simply does not return yet.
    """

    def wants_explanation(self) -> bool:
        """Whether the next update should work out both rules' targets."""
        return False

    def on_start(self) -> None: ...
    def on_step(self) -> None: ...
    def on_update(self, update: Update) -> None: ...
    def on_row(self, table: str, row: Row) -> None: ...
    def on_check(self, bias: np.ndarray) -> None: ...  # Q minus the truth, at each probe
    def on_measuring(self) -> None: ...  # at each step of a long test or score
    def on_best(self) -> None: ...  # the agent is now the one to keep
    def on_change(self) -> None: ...  # the agent or the task has been changed
    def on_turn_end(self) -> None: ...  # the loop is between two turns
    def on_end(self) -> None: ...  # the run is complete and saved


class Sequel(NamedTuple):
    """A run that a listener asks for, to follow this one."""

    settings: RunSettings
    extends: bool  # whether it is the same run with more steps, and not a new one
    attend: Callable[..., Listener]  # the new run's loop calls this, to be heard by that listener


class Log:
    """Counts a lesson's steps, keeps its curves, and tells its listeners. It writes no files."""

    agent: Agent
    judge: Judge

    def __init__(self, settings: RunSettings, checkpoint: Data | None = None) -> None:
        self.settings, self.checkpoint = settings, checkpoint or {}  # to go on from
        self.listeners: list[Listener] = []
        self.curves = Curves()
        self.steps_done = 0
        self.best_score, self.best_step = -math.inf, 0
        self.final_tests: list[float] = []
        self.changes: list[str] = []  # what was changed in mid-run
        self.notes: list[str] = []  # for the run's first lines
        self.stopped = False  # by the user
        self.over = False  # the lesson has reached its mark
        self.started = False
        self.sequel: Sequel | None = None  # what is to follow this run
        self.asked_by: Callable[..., Listener] | None = None  # if this run is one: its `attend`
        self._env: Resumable | None = None
        self._open = ExitStack()
        self._give_up_at = math.inf
        self._playing: list[list[float]] = []  # each game's reward and length so far
        self._since = (0, 0, 0.0)  # the step, update and second of the last `learning` row
        self._started = time.perf_counter()

    # ------------------------------------------------------------------ what a lesson calls

    def keep_open(self, env: E) -> E:
        """Close this environment at the end of the run, when the final score has been played."""
        self._open.callback(env.close)
        return env

    def track(self, env: Env) -> Env:
        """Hand over the training environment, so that a checkpoint can hold its place."""
        self._env = resumable(env, self.checkpoint.get("env"))
        return self._env

    def steps(self, agent: Agent, judge: Judge, games: int = 1) -> Iterator[int]:
        """The step counts of a training loop: 1, 2, 3..., or multiples of `games`."""
        self.agent, self.judge, settings = agent, judge, self.settings
        self._open.callback(judge.close)
        self._playing = [[0.0, 0] for _ in range(games)]
        self._started = time.perf_counter()  # the start-up is not training
        for listener in self.listeners:
            listener.on_start()
        self.started, judge.keep_going = True, self._keep_measuring
        pulse, episodes = max(settings.check_every // 10, 1), self.curves.rows["episodes"]
        while self.steps_done < settings.steps and len(episodes) < (settings.episodes or math.inf):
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
        reward, playing = float(reward), self._playing[game]
        playing[0] += reward
        playing[1] += 1
        # No policy is worth more than the best reward repeated for ever, or less than the worst.
        value = min(max(reward, -1), 1) if self.judge.task.clips_rewards else reward
        value /= 1 if terminated else max(1 - self.settings.reward_decay, 1e-9)
        self.curves.widen_ranges(reward, value)
        if terminated or truncated:
            row = (
                self.curves.episodes + 1,
                self.steps_done,
                *playing,
                self.seconds,
                self.exploration,
            )
            self._add("episodes", *row, *self.curves.in_order((info or {}).get(MEASURES, {})))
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
        return self.steps_done // every - (self.steps_done - len(self._playing)) // every

    def test(self) -> float:
        """The greedy agent's mean reward on test episodes."""
        return self.judge.test(self.agent)

    def test_if_due(self, every: int | None, stop_above: float | None = None) -> None:
        """Between two episodes of a user's problem: hold Q against the truth, and keep the best."""
        truth, period = self.curves.rows["truth"], every or self.settings.check_every
        if self.steps_done // period > (truth[-1][0] // period if truth else 0):
            score = self.judge.test_if_affordable(self.agent, self.steps_done, stop_above)
            self.add_truth_row()
            if every and score is not None:
                self.keep_best(score, stop_above)

    def keep_best(self, score: float, stop_above: float | None = None) -> None:
        """Keep the agent if this is its best score yet, and end the loop if it is high enough."""
        self._add("tests", self.steps_done, score)
        if score > self.best_score:
            self.best_score = score
            self.keep_agent()
        self.over = stop_above is not None and score > stop_above

    def keep_best_by_training(self, stop_above: float | None, tests: int, since: int = 0) -> None:
        """`keep_best` by the last 100 episodes, which a lucky first few do not stand in for.

        Those episodes were played by many versions of the agent. So once they pass the mark, the
        present version is tested, up to `tests` times, until one passes it as well. A net that
        began at step `since` gets no credit for earlier episodes.
        """
        mark, mean = math.inf if stop_above is None else stop_above, self.curves.reward_100
        own = sum(row[1] > since for row in self.curves.rows["episodes"][-100:])
        if self.best_score <= mark and (mean > mark or own == 100):
            self.keep_best(mean)
        if self.best_score > mark and tests:
            score = self.test()
            if not self.judge.keep_going():  # Ctrl-C has cut its games short
                return
            self.final_tests.append(score)
            if score == max(self.final_tests):
                self.keep_agent()
        passed_test = any(score > mark for score in self.final_tests)
        self.over = self.best_score > mark and (passed_test or len(self.final_tests) >= tests)

    def has_stalled(self, mark: float | None, patience: int | None, since: int) -> bool:
        """Whether a net has had `patience` steps, and most of its last 20 episodes are still over
        1 short of the mark. It is never so if a new net could not have as many steps."""
        if mark is None or patience is None or self.best_score > mark:
            return False
        if not since + patience <= self.steps_done <= self.settings.steps - patience:
            return False
        return bool(np.median(self.curves["episodes"]["reward"][-20:]) < mark - 1)

    # ------------------------------------------------------------------ what others call

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    @property
    def exploration(self) -> float:
        return float(1 - self.agent.epsilon)

    @property
    def rewards_differ(self) -> bool:
        """Whether the loop gave the agent other rewards than the task's, as with `reward / 10`.
        Then Q estimates something else than the truth that we know."""
        is_plain = len(self._playing) == 1 and not self.judge.task.clips_rewards
        return is_plain and self.agent.stored_rewards not in (None, self.curves.reward_range)

    @property
    def episode_restored(self) -> bool:
        """Whether a resumed run goes on in the very episode where it stopped."""
        return bool(self._env and self._env.restored)

    def keep_agent(self) -> None:
        self.best_step = self.steps_done
        for listener in self.listeners:
            listener.on_best()

    def record_change(self, change: str) -> None:
        self.changes.append(f"step {self.steps_done}: {change}")
        for listener in self.listeners:
            listener.on_change()

    def choose_and_score(self, load_kept: Callable[[], Agent]) -> tuple[Agent, np.ndarray]:
        """After the loop: settle which agent is kept. Returns it, and its episodes' rewards."""
        if self._since[0] < self.steps_done:
            self.add_learning_row()
        kept = load_kept() if self.best_score > -math.inf else None
        has_rival = kept and not (self.stopped or self.over or self.best_step == self.steps_done)
        if not kept or (has_rival and self.judge.prefers_last(self.agent, kept)):
            self.keep_agent()
            kept = load_kept()
        scores, truth = self.judge.score(kept), self.curves.rows["truth"]
        if not truth or truth[-1][0] < self.steps_done:
            self.add_truth_row()
        return kept, scores

    def close(self) -> None:
        self._open.close()

    def get_state(self) -> Data:
        """A checkpoint: all that the loop needs to go on, if it is between two turns."""
        curves = self.curves
        ranges = {"reward_range": curves.reward_range, "value_range": curves.value_range}
        return {
            "agent": self.agent.get_state(memory=True),
            "env": self._env.get_state() if self._env else None,
            "tables": {name: np.array(rows, float) for name, rows in curves.rows.items()},
            "log": {**{name: getattr(self, name) for name in COUNTERS}, **ranges},
            "measures": curves.measures,
            "judge": self.judge.get_state(),
            "settings": {**vars(self.settings), "out": None},
            "task": self.judge.task.fingerprint,
            "playing": self._playing,
            "since": self._since,
            "seconds": self.seconds,
        }

    def set_state(self, state: Data, edited: Collection[str]) -> None:
        self.agent.set_state(state["agent"], edited)
        for name, rows in self.curves.rows.items():
            rows[:] = map(tuple, state["tables"][name].tolist())
        for name in COUNTERS:
            setattr(self, name, state["log"][name])
        self.curves.measures = state.get("measures", [])
        self.curves.reward_range = state["log"]["reward_range"]
        self.curves.value_range = state["log"]["value_range"]
        if self.episode_restored:
            self._playing = state["playing"]
        self._since = tuple(state["since"])
        self._started -= state["seconds"]

    def add_learning_row(self) -> None:
        step, update, second = self._since
        self._since = self.steps_done, len(self.agent.cost_his), self.seconds
        speed = (self.steps_done - step) / max(self._since[2] - second, 1e-9)
        curves = self.agent.cost_his[update:], self.agent.q_his[update:]
        means = [sum(curve) / len(curve) if curve else math.nan for curve in curves]
        self._add("learning", self.steps_done, self.exploration, speed, *means)

    def add_truth_row(self) -> None:
        q, true = self.judge.values(self.agent)
        if len(q) == 0:  # a problem has values only just after a test
            return
        landmark = self.judge.landmark
        at_landmark = self.agent.q_values([landmark.observation]).max() if landmark else math.nan  # type: ignore[arg-type]
        self._add("truth", self.steps_done, float(q.mean()), float(true.mean()), float(at_landmark))
        for listener in self.listeners:
            listener.on_check(q - true)

    def _keep_measuring(self) -> bool:
        for listener in self.listeners:
            listener.on_measuring()
        if self.stopped:
            self._give_up_at = min(self._give_up_at, self.seconds + GRACE)
        return not self.stopped or self.seconds < self._give_up_at

    def _add(self, table: str, *row: float) -> None:
        self.curves.rows[table].append(row)
        for listener in self.listeners:
            listener.on_row(table, row)
