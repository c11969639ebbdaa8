"""Episodes on a user's problem, and the true values that they show."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from dqnlab.agent.interface import Player
from dqnlab.envs.loading import accepts, call
from dqnlab.envs.observations import MASK_KEY
from dqnlab.envs.problem import Problem
from dqnlab.errors import InputError
from dqnlab.measure.judge import FEWEST_SCORED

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


def legal_q(agent: Player, features: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """Q at one observation, with minus infinity for the illegal actions."""
    q = agent.q_values(np.asarray(features)[np.newaxis])[0]
    return q if mask is None else np.where(mask, q, -np.inf)


def greedy(agent: Player) -> Policy:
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


def by_rule(problem: Problem, rule: Callable[..., object], name: str) -> Policy:
    """A user's function from the problem's own observation to its own action. A second parameter
    gets the environment, unless it has a default value of its own."""
    defaults = [x.default for x in inspect.signature(rule).parameters.values()]
    wants_env = accepts(rule, 0, 0) and any(
        defaults[:2][-1] is x for x in (None, inspect.Parameter.empty)
    )

    def policy(features: np.ndarray, mask: np.ndarray | None) -> tuple[int, float]:
        chosen = call(rule, problem.seen, *[problem.env] * wants_env)
        try:
            action = problem.actions.number(chosen)
        except InputError as error:
            raise InputError(f"The baseline {name} chose badly: {error}") from None
        if mask is not None and not mask[action]:
            raise InputError(f"The baseline {name} chose {chosen}, which the mask does not allow.")
        return action, np.nan

    return policy


def whole_episodes(
    problem: Problem,
    policy: Policy,
    count: int,
    seed: int,
    budget: float,
    keep_going: Callable[[], bool] = lambda: True,
) -> list[Episode]:
    """`count` episodes, or as many as fit in the budget of steps, but at least a few."""
    episodes, spent = list[Episode](), 0
    if problem.age and not problem.length_is_known:  # see if the episode in progress ever ends
        play_on(problem, policy, lambda _: keep_going())
    while len(episodes) < count:
        if len(episodes) >= FEWEST_SCORED and spent + spent / len(episodes) > budget:
            break
        problem.reset(seed=seed + len(episodes))
        episode = play_on(problem, policy, lambda _: keep_going())
        if not episode.finished:
            break
        if len(episode.rewards) <= problem.limit:  # or it has just shown itself to be endless
            episodes.append(episode)
            spent += len(episode.rewards)
    return episodes


def totals_by_measure(episodes: Sequence[Episode]) -> dict[str, list[float]]:
    """Each of the user's measures, with its total in each episode."""
    names = dict.fromkeys(name for episode in episodes for name in episode.measures)
    return {name: [episode.measures.get(name, 0.0) for episode in episodes] for name in names}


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
