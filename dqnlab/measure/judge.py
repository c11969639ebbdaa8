"""What every task measures: the agent's Q, beside what its greedy policy really earns."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dqnlab.agent.interface import Agent, Player
from dqnlab.envs.grids import START, Cell, Layout
from dqnlab.envs.tasks import Task
from dqnlab.measure.rollouts import Episode, true_values
from dqnlab.measure.scoring import are_alike
from dqnlab.records import Assessment, Fingerprint, SavedJudge
from dqnlab.settings.lessons import RunSettings

NEGLIGIBLE = 1e-3  # a rollout ends once the discount has fallen below this
LONGEST_ROLLOUT = 5_000  # steps; only reached with a discount above 0.9986


class Landmark(NamedTuple):
    """A state whose value under the best play is known."""

    name: str
    observations: np.ndarray  # a batch of one
    value: float


class Grid(NamedTuple):
    """A task whose states are the cells of a map, and whose true values are exact."""

    layout: Layout
    observations: np.ndarray  # a row for each cell
    exact_q: np.ndarray  # [cells, actions]
    arrows: str  # how each action is drawn
    moves: np.ndarray | None  # [cells, actions]: where each leads, unless chance has a say

    def greedy_path(self, q: np.ndarray) -> list[Cell]:
        """From the start, until the episode ends or a cell comes again."""
        assert self.moves is not None
        path, reach = ["".join(self.layout.rows).index(START)], self.layout.reachable
        while reach.flat[path[-1]] and path[-1] not in path[:-1]:
            path.append(int(self.moves[path[-1], q[path[-1]].argmax()]))
        return [divmod(state, reach.shape[1]) for state in path]


class Test(NamedTuple):
    """What some greedy episodes earned. Those that were played one at a time also show their Q."""

    totals: np.ndarray
    episodes: Sequence[Episode] = ()
    all_alike: bool = False  # they were one episode, which training met too
    at_random: Sequence[Episode] = ()  # random play's, if it met the same episodes

    @classmethod
    def of(cls, episodes: Sequence[Episode]) -> "Test":
        return cls(np.array([episode.total for episode in episodes]), episodes, are_alike(episodes))

    @property
    def mean(self) -> float:
        return sum(self.totals.tolist()) / len(self.totals)

    def values(self, gamma: float) -> tuple[np.ndarray, np.ndarray]:
        """At each state visited: Q, and the discounted return that followed."""
        return true_values(self.episodes, gamma)


class RandomPlayer:
    """Its Q values are noise, so its greedy action is a random one."""

    def __init__(self, n_actions: int, seed: int) -> None:
        self.n_actions, self.rng = n_actions, np.random.default_rng([seed, 2])

    def q_values(self, observations: ArrayLike) -> np.ndarray:
        return self.rng.random((np.shape(observations)[0], self.n_actions))


class Judge(ABC):
    """Measures an agent on a task. It draws nothing, saves nothing and leaves training as it is."""

    test_label = "tests of the greedy agent"
    scored_episodes = 100
    random_episodes = 100
    landmark: Landmark | None = None
    grid: Grid | None = None
    description: Sequence[str] = ()  # lines that say how the task was read
    checks_between_episodes = False  # and not on the very steps of --check-every

    def __init__(self, task: Task, settings: RunSettings) -> None:
        self.task, self.settings, self.seeds = task, settings, settings.seeds
        self.keep_going: Callable[[], bool] = lambda: True  # long work asks this at every step

    @abstractmethod
    def values(self, agent: Agent) -> tuple[np.ndarray, np.ndarray]:
        """At each probe state: the agent's max Q, and the discounted return that it earns there."""

    @abstractmethod
    def play(self, agent: Player, episodes: int, seed: int) -> np.ndarray:
        """The total reward of greedy episodes, within the time limit."""

    def test(self, agent: Agent) -> float:
        """The mean reward of test episodes."""
        return float(self.play(agent, self.scored_episodes, self.seeds.tests).mean())

    def test_if_affordable(self, agent: Agent, steps_done: int) -> Test:
        """It has no totals if the budget for measuring allows none now."""
        return Test(self.play(agent, self.scored_episodes, self.seeds.tests))

    def confirms(self, agent: Agent, mark: float) -> bool:
        """Whether a test that passed the mark was more than luck."""
        return True

    def fingerprint(self) -> Fingerprint | None:
        """Of a task that the user can edit."""
        return None

    def play_off(self, last: Agent, best: Agent) -> tuple[bool, Test | None]:
        """Whether to keep the last agent in place of the one with the best test, and what the last
        one played to settle that."""
        return False, None

    def follow(self, settings: RunSettings) -> None:
        """Take up settings that may have another discount."""
        self.settings = settings

    def get_state(self) -> SavedJudge | None:
        return None

    def close(self) -> None:  # noqa: B027 (most judges hold nothing)
        """The run is over: let go of what was kept for measuring."""

    def score(self, agent: Agent) -> Test:
        """Episodes that neither training nor the tests have seen."""
        return Test(self.play(agent, self.scored_episodes, self.seeds.score))

    def random_scores(self, score: Test) -> np.ndarray:
        """The total reward of some episodes of random play, to stand beside that score."""
        player = RandomPlayer(len(self.task.action_names), self.seeds.probes)
        return self.play(player, self.random_episodes, self.seeds.score)

    def assess(self, agent: Agent, score: Test, best_test: float) -> Assessment:
        """Whether the task is solved, and any other numbers of its own."""
        if self.task.solved_at is None:
            return Assessment(solved=None)
        return Assessment(solved=len(score.totals) > 0 and score.mean >= self.task.solved_at)


def horizon(gamma: float) -> int:
    """How many steps it takes for the discount to become negligible."""
    if gamma in (0, 1):
        return LONGEST_ROLLOUT if gamma else 1
    return min(math.ceil(math.log(NEGLIGIBLE, gamma)), LONGEST_ROLLOUT)
