"""What a training loop reports, kept in memory. `Run` adds a folder to this."""

import math
import time
from collections.abc import Iterator
from typing import Any, Protocol, TypeVar

import numpy as np

from dqnlab.judge import Judge
from dqnlab.settings import RunSettings
from dqnlab.update import Update

COLUMNS = {
    "episodes": ("episode", "step", "reward", "length", "seconds", "exploration"),
    "learning": ("step", "exploration", "speed", "cost", "q"),
    "truth": ("step", "q", "true_value", "landmark_q"),
    "tests": ("step", "score"),
}
Env = TypeVar("Env")


class Viewer(Protocol):
    """Someone looking on: a window, or the terminal."""

    @property
    def wants_explanation(self) -> bool: ...
    def on_step(self) -> None: ...
    def on_update(self, update: Update) -> None: ...
    def on_end(self) -> None: ...


class Log:
    """Counts a lesson's steps, and keeps the tables in COLUMNS."""

    def __init__(self, settings: RunSettings) -> None:
        self.settings = settings
        self.agent: Any = None
        self.judge: Judge
        self.viewers: list[Viewer] = []
        self.tables: dict[str, list[tuple[float, ...]]] = {name: [] for name in COLUMNS}
        self.steps_done = 0
        self.best_score, self.best_step = -math.inf, 0
        self.final_tests: list[float] = []
        self.reward_range = [math.inf, -math.inf]
        self.value_range = [math.inf, -math.inf]  # what those rewards allow Q to be
        self.changes: list[str] = []  # what the user changed in mid-run
        self.stopped = False  # by the user
        self.over = False  # the lesson has reached its mark
        self._playing: list[list[float]] = []  # each game's reward and length so far
        self._since = (0, 0, 0.0)  # the step, update and second of the last `learning` row
        self._started = time.monotonic()

    # ------------------------------------------------------------------ what a lesson calls

    def track(self, env: Env) -> Env:
        """Hand over the training environment, so that a checkpoint can hold its place."""
        return env

    def as_before(self, **keywords: Any) -> dict[str, Any]:
        """Agent keywords that were measured. A resumed run gets those that it began with."""
        return keywords

    def steps(self, agent: Any, judge: Judge, games: int = 1) -> Iterator[int]:
        """The step counts of a training loop: 1, 2, 3..., or multiples of `games`."""
        self.agent, self.judge = agent, judge
        self._playing = [[0.0, 0] for _ in range(games)]
        self._begin()
        settings, episodes = self.settings, self.tables["episodes"]
        pulse = max(settings.check_every // 10, 1)
        while self.steps_done < settings.steps and len(episodes) < (settings.episodes or math.inf):
            if self.stopped or self.over:
                return
            self.steps_done += games
            yield self.steps_done
            if self.times_due(pulse):
                self._note_learning()
            if self.times_due(settings.check_every):
                self._note_truth()
            self._between_steps()

    def step(self, reward: Any, terminated: Any, truncated: Any, game: int = 0) -> None:
        reward, playing = float(reward), self._playing[game]
        playing[0] += reward
        playing[1] += 1
        # No policy is worth more than the best reward repeated for ever, or less than the worst.
        value = min(max(reward, -1), 1) if self.judge.clips_rewards else reward
        value /= 1 if terminated else max(1 - self.settings.reward_decay, 1e-9)
        _widen(self.reward_range, reward)
        _widen(self.value_range, value)
        if terminated or truncated:
            number = len(self.tables["episodes"]) + 1
            self._add("episodes", number, self.steps_done, *playing, self.seconds, self.exploration)
            playing[:] = 0.0, 0
        for viewer in self.viewers:
            viewer.on_step()

    def step_games(
        self, rewards: np.ndarray, terminated: np.ndarray, truncated: np.ndarray
    ) -> None:
        for game, outcome in enumerate(zip(rewards, terminated, truncated, strict=True)):
            self.step(*outcome, game=game)

    @property
    def explaining(self) -> bool:
        """Whether a viewer wants both rules' arithmetic for the next update."""
        return any([viewer.wants_explanation for viewer in self.viewers])

    def update(self, update: Update | None) -> None:
        if update:
            for viewer in self.viewers:
                viewer.on_update(update)

    def times_due(self, every: int) -> int:
        """How many multiples of `every` this turn of the loop has passed."""
        return self.steps_done // every - (self.steps_done - len(self._playing)) // every

    def keep_best(self, score: float, stop_above: float | None = None) -> None:
        """Keep the agent if this is its best score yet, and end the loop if it is high enough."""
        self._add("tests", self.steps_done, score)
        if score > self.best_score:
            self.best_score, self.best_step = score, self.steps_done
            self._keep_agent()
        self.over = stop_above is not None and score > stop_above

    def keep_best_by_training(self, stop_above: float | None, tests: int) -> None:
        """`keep_best` by the last 100 episodes, which a lucky first few do not stand in for.

        Those episodes were played by many versions of the agent. So once they pass the mark, the
        present version is tested, up to `tests` times, until one passes it as well.
        """
        mark = math.inf if stop_above is None else stop_above
        if self.best_score <= mark and (
            self.reward_100 > mark or len(self.tables["episodes"]) >= 100
        ):
            self.keep_best(self.reward_100)
        if self.best_score > mark and tests:
            self.final_tests.append(self.test())
            if self.final_tests[-1] == max(self.final_tests):
                self.best_step = self.steps_done
                self._keep_agent()
        passed_test = any(score > mark for score in self.final_tests)
        self.over = self.best_score > mark and (passed_test or len(self.final_tests) >= tests)

    def test(self) -> float:
        """The greedy agent's mean reward on test episodes."""
        return self.judge.test(self.agent, self.best_score)

    def note_change(self, change: str) -> None:
        self.changes.append(f"step {self.steps_done}: {change}")

    # ------------------------------------------------------------------ what it shows

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def exploration(self) -> float:
        return float(1 - self.agent.epsilon)

    @property
    def reward_100(self) -> float:
        """The mean reward of the last 100 episodes, or of all while there are fewer."""
        rewards = [row[2] for row in self.tables["episodes"][-100:]]
        return sum(rewards) / len(rewards) if rewards else math.nan

    def table(self, name: str) -> dict[str, np.ndarray]:
        columns = np.array(self.tables[name], float).reshape(-1, len(COLUMNS[name])).T
        return dict(zip(COLUMNS[name], columns, strict=True))

    def note_the_end(self) -> None:
        """Give the last steps their rows, if they did not end on a check."""
        if self._since[0] < self.steps_done:
            self._note_learning()
        if not self.tables["truth"] or self.tables["truth"][-1][0] < self.steps_done:
            self._note_truth()

    def _note_learning(self) -> None:
        step, update, second = self._since
        self._since = self.steps_done, len(self.agent.cost_his), self.seconds
        speed = (self.steps_done - step) / max(self._since[2] - second, 1e-9)
        curves = self.agent.cost_his[update:], self.agent.q_his[update:]
        means = [sum(curve) / len(curve) if curve else math.nan for curve in curves]
        self._add("learning", self.steps_done, self.exploration, speed, *means)

    def _note_truth(self) -> np.ndarray:
        """Add a row to `truth`. Returns the bias at each probe."""
        q, true = self.judge.values(self.agent)
        landmark = self.judge.landmark
        at_landmark = self.agent.q_values([landmark.observation]).max() if landmark else math.nan
        self._add("truth", self.steps_done, float(q.mean()), float(true.mean()), float(at_landmark))
        return q - true

    def _add(self, table: str, *row: float) -> None:
        self.tables[table].append(row)

    # A Log has no folder, so it has nothing to do at these three moments.

    def _begin(self) -> None: ...
    def _between_steps(self) -> None: ...
    def _keep_agent(self) -> None: ...


def _widen(span: list[float], value: float) -> None:
    if not span[0] <= value <= span[1]:
        span[:] = min(span[0], value), max(span[1], value)
