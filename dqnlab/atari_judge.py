"""Judging on Atari, where states cannot be restored: the probes lie along fresh greedy games."""

import os
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from dqnlab.atari import Games
from dqnlab.judge import Frame, Judge, horizon
from dqnlab.settings import RunSettings

PROBE_GAMES, PROBE_STEPS = 2, 300


class AtariJudge(Judge):
    episode_word = "game"
    test_label = "mean of the last 100 games"
    scored_episodes = 10
    clips_rewards = True

    def __init__(self, env_id: str, size: int, settings: RunSettings, mark: float | None) -> None:
        super().__init__(env_id, settings, mark)
        self.size = size
        self.sticky: float | None = None  # set it to play by other rules than the id's
        self._loaded: dict[tuple[int, float | None], Games] = {}

    @cached_property
    def action_names(self) -> list[str]:  # type: ignore[override]
        return list(self._games(PROBE_GAMES).action_names)

    def values(self, agent: Any) -> tuple[np.ndarray, np.ndarray]:
        """Over the first steps of each game: max Q, and the clipped, discounted rewards to come."""
        seed, limit = self.settings.seed_for("probes"), PROBE_STEPS + horizon(agent.gamma)
        q, rewards, alive = self._greedy_games(agent, self._games(PROBE_GAMES), seed, limit)
        earned = np.clip(rewards, -1, 1)
        for step in reversed(range(len(earned) - 1)):
            earned[step] += agent.gamma * earned[step + 1]
        alive[PROBE_STEPS:] = False
        return q[alive], earned[alive]

    def play(self, agent: Any, episodes: int, seed: int) -> np.ndarray:
        return np.asarray(self._greedy_games(agent, self._games(episodes), seed)[1].sum(axis=0))

    def assess(self, agent: Any, score: float, best_test: float) -> dict[str, Any]:
        return {"solved": None if self.solved_at is None else bool(best_test > self.solved_at)}

    def film(self, agent: Any, seed: int) -> Iterator[Frame]:
        grey, colour = self._games(1), Games(self.name, 1, None, sticky=self.sticky)
        stack, screen = grey.reset(seed), colour.reset(seed)
        total, over = 0.0, False
        while not over:
            q = agent.q_values(stack)
            yield Frame(screen[0, 0], q[0], total)
            stack, reward, terminated, truncated = grey.step(q.argmax(axis=1))
            screen = colour.step(q.argmax(axis=1))[0]
            total, over = total + float(reward[0]), terminated[0] or truncated[0]
        yield Frame(screen[0, 0], None, total)

    def _games(self, count: int) -> Games:
        """Kept for the next use, since each game takes a fifth of a second to load."""
        if (count, self.sticky) not in self._loaded:
            threads = min(count, os.cpu_count() or 1)
            games = Games(self.name, count, self.size, threads, sticky=self.sticky)
            self._loaded[count, self.sticky] = games
        return self._loaded[count, self.sticky]

    def _greedy_games(self, agent: Any, games: Games, seed: int, limit: float = np.inf) -> Any:
        """One game in each slot. Max Q, reward and whether it still ran, each [steps, games]."""
        games.reset(seed)
        alive = np.ones(games.count, bool)
        history: list[tuple[np.ndarray, ...]] = []
        while alive.any() and len(history) < limit:
            q = agent.q_values(games.observation)
            _, reward, terminated, truncated = games.step(q.argmax(axis=1))
            history.append((q.max(axis=1), reward * alive * 1.0, alive))
            alive = alive & ~(terminated | truncated)
        return tuple(map(np.array, zip(*history, strict=True)))
