"""An environment's place in its episode, kept as plain data."""

import math
import time
from typing import Any

import gymnasium as gym
import numpy as np

from dqnlab.envs.problem import Problem
from dqnlab.envs.tasks import Env
from dqnlab.errors import InputError
from dqnlab.records import EpisodeStart, Event, Place, RandomState

LONGEST_REPLAY = 60  # seconds to spend on playing a problem's earlier episodes again
FEWEST_EVENTS = 500  # before a problem's generators are noted again, which is slow


class Resumable(gym.Wrapper[Any, Any, Any, Any]):
    """Remembers how the episode in progress began and which actions it has taken.

    Given that record, the first `reset` plays the episode again up to the same step. This
    restores any environment whose episodes depend only on its random numbers and the actions,
    with no pickle. If the replay ends anywhere else, a new episode starts and `restored` is False.
    """

    def __init__(self, env: Env, place: Place | None) -> None:
        super().__init__(env)
        self.restored = False
        self._to_restore = place
        self._start = EpisodeStart(rng=None)
        self._earlier: list[list[int]] = []  # the actions of each whole episode since that start
        self._actions: list[int] = []
        self._observation: Any = None

    def get_state(self) -> Place:
        return {
            "start": self._start,
            "earlier": self._earlier,
            "actions": np.array(self._actions, np.int64),
            "observation": np.asarray(self._observation),
            "rng": self._generators(),
        }

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if self._to_restore:
            place, self._to_restore = self._to_restore, None
            return self._replay(place, seed)
        if seed is None and self._keeps_its_start():
            self._earlier.append(self._actions)
        else:
            self._start, self._earlier = self._before_episode(seed), []
        self._actions = []
        self._observation, info = self.env.reset(seed=seed, options=options)
        return self._observation, info

    def step(self, action: Any) -> Any:
        self._actions.append(action)
        result = self.env.step(action)
        self._observation = result[0]
        return result

    def _keeps_its_start(self) -> bool:
        """Whether the record goes on into the next episode."""
        return False

    def _before_episode(self, seed: int | None) -> EpisodeStart:
        return {"rng": self._generators() if seed is None else None}

    def _generators(self) -> RandomState:
        return dict(self.np_random.bit_generator.state)

    def _set_generators(self, state: RandomState) -> None:
        self.np_random.bit_generator.state = state

    def _replay_earlier(self, place: Place, seed: int | None) -> bool:
        """Get ready for the episode in progress. Returns whether all before it is as it was."""
        if place["start"]["rng"]:
            self.reset(seed=seed)
        return True

    def _replay(self, place: Place, seed: int | None) -> tuple[Any, dict[str, Any]]:
        as_it_was = self._replay_earlier(place, seed)
        if place["start"]["rng"]:
            self._set_generators(place["start"]["rng"])
        seed = None if place["start"]["rng"] else seed
        for actions in (*place["earlier"], place["actions"].tolist()):
            (observation, info), seed, over = self.reset(seed=seed), None, False
            for action in actions:
                legal = info.get("action_mask")
                over = over or (legal is not None and not legal[action])
                if over:
                    break
                observation, _, terminated, truncated, info = self.step(action)
                over = terminated or truncated
        self.restored = as_it_was and not over and np.array_equal(observation, place["observation"])
        self._set_generators(place["rng"])
        if self.restored:
            return observation, info
        self._start = EpisodeStart(rng=None)  # the record no longer leads here
        return self.reset()


class ResumableProblem(Resumable):
    """A user's problem may carry state from one episode to the next, such as its place in some
    data. So its whole history is played again, and checked against a checksum."""

    def __init__(self, env: Env, problem: Problem, place: Place | None) -> None:
        super().__init__(env, place)
        self.problem = problem

    def get_state(self) -> Place:
        history = np.asarray(self.problem.history)[: self._start["events"]].reshape(-1, 2)
        return {**super().get_state(), "history": history, "repeats": self.problem.repeats}

    def _keeps_its_start(self) -> bool:
        """It does for short episodes, unless a test has just been played."""
        history = self.problem.history
        events = (len(history) - self._start.get("events", -math.inf)) / 2
        return events < FEWEST_EVENTS and history.last(2)[0] == Event.STEP

    def _before_episode(self, seed: int | None) -> EpisodeStart:
        return {
            **super()._before_episode(seed),
            "events": len(self.problem.history),
            "checksum": self.problem.checksum,
            "limit": (self.problem.limit, self.problem.longest),
        }

    def _generators(self) -> RandomState:
        return self.problem.generators()

    def _set_generators(self, state: RandomState) -> None:
        self.problem.set_generators(state)

    def _replay_earlier(self, place: Place, seed: int | None) -> bool:
        if "history" not in place:
            return True
        problem, deadline = self.problem, time.monotonic() + LONGEST_REPLAY
        numbers = iter(place["history"].ravel()[len(problem.history) :].data)
        try:
            for event, number in zip(numbers, numbers, strict=True):
                legal = problem.latest[1].get("action_mask")
                astray = event == Event.STEP and (
                    problem.over or not (legal is None or legal[number])
                )
                if astray or time.monotonic() > deadline:
                    break
                problem.do(event, number)
        except (InputError, IndexError):  # an edited problem need not take the old actions
            pass
        problem.repeats = place["repeats"]
        if not problem.known_limit:
            problem.limit, problem.longest = place["start"]["limit"]
        return bool(problem.checksum == place["start"]["checksum"] or problem.repeats)


def resumable(env: Env, place: Place | None) -> Resumable:
    inner = env.unwrapped
    return (
        ResumableProblem(env, inner, place) if isinstance(inner, Problem) else Resumable(env, place)
    )
