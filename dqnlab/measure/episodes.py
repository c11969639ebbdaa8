"""Episodes on a user's problem, and the true values that they show."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from dqnlab.agent.interface import Agent
from dqnlab.envs.observations import MASK_KEY
from dqnlab.envs.problem import Problem

# From features and a mask, to an action and its Q. A policy that has no Q gives NaN.
Policy = Callable[[np.ndarray, np.ndarray | None], tuple[int, float]]


@dataclass
class Episode:
    rewards: list[float] = field(default_factory=list)
    q: list[float] = field(default_factory=list)  # at the start of each step
    q_after: float | None = None  # at the last state, unless the episode truly ended
    measures: dict[str, float] = field(default_factory=dict)
    finished: bool = False  # or else we gave it up
    cut: bool = False  # by us, at a time limit

    @property
    def total(self) -> float:
        return sum(self.rewards)


def legal_q(agent: Agent, features: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """Q at one observation, with minus infinity for the illegal actions."""
    q = agent.q_values(np.asarray(features)[np.newaxis])[0]
    return q if mask is None else np.where(mask, q, -np.inf)


def greedy(agent: Agent) -> Policy:
    """For as long as the agent does not learn. It remembers its answers, since states recur."""
    answers: dict[bytes, tuple[int, float]] = {}

    def policy(features: np.ndarray, mask: np.ndarray | None) -> tuple[int, float]:
        key = features.tobytes() + (b"" if mask is None else mask.tobytes())
        if not (answer := answers.get(key)):
            q = legal_q(agent, features, mask)
            action = int(q.argmax())
            answer = action, float(q[action])
            if len(answers) * len(key) < 1e7:
                answers[key] = answer
        return answer

    return policy


def at_random(n_actions: int, seed: int) -> Policy:
    rng = np.random.default_rng([seed, 1])

    def policy(features: np.ndarray, mask: np.ndarray | None) -> tuple[int, float]:
        legal = range(n_actions) if mask is None else np.flatnonzero(mask)
        return int(legal[int(rng.random() * len(legal))]), np.nan

    return policy


def play_on(problem: Problem, policy: Policy, go_on: Callable[[Episode], bool]) -> Episode:
    """Play from where the problem stands, until its episode is over or `go_on` says no."""
    episode, terminated = Episode(), False
    features, info = problem.latest
    while not problem.over and go_on(episode):
        action, q = policy(features, info.get(MASK_KEY))
        features, reward, terminated, _, info = problem.step(action)
        episode.q.append(q)
        episode.rewards.append(reward)
    if episode.q and not terminated and not np.isnan(episode.q[-1]):
        episode.q_after = policy(features, info.get(MASK_KEY))[1]
    episode.measures = {str(name): total for name, total in problem.measures.items()}
    episode.finished, episode.cut = problem.over, problem.over and problem.was_cut
    return episode


def true_values(episodes: Sequence[Episode], gamma: float) -> tuple[np.ndarray, np.ndarray]:
    """At each state visited: Q, and the discounted return that followed.

    A time limit hides the rest of a return. Leaving it out would make Q look too high, and taking
    the agent's word for it would hide the very bias that we measure. So we take the agent's word
    less its mean bias, and solve for the one bias that fits all the rewards that were seen.
    """
    q, seen, hidden, guess = [], [], [], []
    for episode in episodes:
        earned, weight = 0.0, float(episode.q_after is not None)
        for value, reward in zip(reversed(episode.q), reversed(episode.rewards), strict=True):
            earned, weight = reward + gamma * earned, gamma * weight
            q.append(value)
            seen.append(earned)
            hidden.append(weight)  # the weight of what lies beyond the limit
            guess.append(episode.q_after or 0.0)
    values, returns, weights, guesses = np.array([q, seen, hidden, guess])
    if (1 - weights).sum() == 0:  # no discount and no ending: the rewards seen are all we have
        return values, returns
    bias = (values - returns - weights * guesses).sum() / (1 - weights).sum()
    return values, returns + weights * (guesses - bias)
