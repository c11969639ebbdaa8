"""Judging on a user's problem: on its one instance, between episodes, and within a budget."""

import math
from collections.abc import Sequence

import numpy as np

from dqnlab.agent.interface import Agent
from dqnlab.archive import Data
from dqnlab.envs import loading
from dqnlab.envs.problem import Problem
from dqnlab.envs.task import Task
from dqnlab.errors import InputError
from dqnlab.measure.episodes import Episode, Policy, greedy, play_on, true_values
from dqnlab.measure.judge import FEWEST_SCORED, Judge
from dqnlab.measure.survey import Survey, sizes, survey
from dqnlab.settings.lessons import ProblemSettings, Values


class ProblemJudge(Judge):
    """Measuring may take a third as many steps as training. Tests get up to half of that. The
    rest is kept for the end, to choose between the best-tested agent and the last one."""

    checks_between_episodes = True
    sizes_and_scaling: Values  # keywords for the agent

    def __init__(
        self,
        settings: ProblemSettings,
        problem: Problem | None = None,
        checkpoint: Data | None = None,
    ) -> None:
        """With no `problem`, it only knows the facts of the task."""
        spec = loading.registered(settings.env)
        as_registered = (
            spec and not settings.env_args and settings.time_limit in (None, spec.max_episode_steps)
        )
        task = Task(
            " ".join([settings.env, *settings.env_args]),
            lambda render_mode: Problem(settings, render_mode),
            solved_at=spec.reward_threshold if spec and as_registered else None,
            fingerprint=loading.fingerprint(settings.env),
        )
        super().__init__(task, settings)
        self.spent = 0  # steps, on tests
        self._latest: tuple[int, list[Episode]] = (0, [])  # an update's number, and its episodes
        self.scored: list[Episode] = []
        if problem:
            self.problem = problem
            self._look(checkpoint or {})

    def _look(self, checkpoint: Data) -> None:
        if checkpoint.get("judge"):
            self.survey, self.spent = (
                Survey(**checkpoint["judge"]["survey"]),
                checkpoint["judge"]["spent"],
            )
        else:
            self.survey, self.sizes_and_scaling = survey(self.problem, self.settings.steps)
        self.description = self.survey.lines
        if checkpoint:
            saved = checkpoint["agent"]["keywords"]
            require_fit(self.problem, self.task.name, saved["n_actions"], saved["n_features"])
            scaling = {name: saved[name] for name in ("input_mean", "input_std", "q_scale")}
            self.sizes_and_scaling = {**sizes(self.problem), **scaling}

    def get_state(self) -> Data:
        return {"survey": vars(self.survey), "spent": self.spent}

    def values(self, agent: Agent) -> tuple[np.ndarray, np.ndarray]:
        """At the states of this agent's latest episodes. Each episode is only reported once."""
        (update, episodes), self._latest = self._latest, (0, [])
        return true_values(episodes if update == agent.learn_step_counter else [], agent.gamma)

    def test_if_affordable(self, agent: Agent, steps_done: int, mark: float | None) -> float | None:
        episodes = self._within(
            agent, self.seeds.tests, min(steps_done // 6 - self.spent, self._left)
        )
        if episodes and mark is not None and _mean(episodes) > mark:  # one test may be luck
            episodes += self._within(agent, self.seeds.tests + len(episodes), self._left // 2)
        self._latest = agent.learn_step_counter, episodes
        return _mean(episodes) if episodes else None

    def prefers_last(self, last: Agent, best: Agent) -> bool:
        """The best of many tests is too high by chance. So both agents play the same new episodes,
        and the last one, which has learned the longest, wins unless the other is clearly ahead."""
        theirs = self._within(best, self.seeds.probes, self._left // 2)
        ours = self._within(last, self.seeds.probes, self._left, len(theirs))
        self._latest = last.learn_step_counter, ours
        lead = np.array([a.total - b.total for a, b in zip(theirs, ours, strict=False)])
        error = lead.std(ddof=1) / math.sqrt(len(lead)) if len(lead) > 1 else 0.0
        return len(lead) > 0 and bool(lead.mean() <= error)

    def play(self, agent: Agent, episodes: int, seed: int) -> np.ndarray:
        self.scored = self.episodes_of(greedy(agent), episodes, seed, self.settings.steps // 2)
        if not self._latest[1] or self._latest[0] == agent.learn_step_counter:
            self._latest = agent.learn_step_counter, self.scored
        return np.array([episode.total for episode in self.scored])

    def episodes_of(self, policy: Policy, count: int, seed: int, budget: float) -> list[Episode]:
        """Whole episodes: `count`, or as many as fit in the budget, but at least a few."""
        problem, episodes, spent = self.problem, list[Episode](), 0
        if not problem.length_is_known:  # see whether the episode in progress ever ends
            play_on(problem, policy, lambda _: self.keep_going())
        while len(episodes) < count:
            if len(episodes) >= FEWEST_SCORED and spent + spent / len(episodes) > budget:
                break
            problem.reset(seed=seed + len(episodes))
            episode = play_on(problem, policy, lambda _: self.keep_going())
            if not episode.finished:
                break
            if len(episode.rewards) <= problem.limit:  # or it has just shown itself to be endless
                episodes.append(episode)
                spent += len(episode.rewards)
        return episodes

    def assess(self, agent: Agent, score: float, best_test: float) -> Data:
        cut = sum(episode.cut for episode in self.scored)
        return {
            **super().assess(agent, score, best_test),
            "measures": {name: np.mean(x) for name, x in totals_by_measure(self.scored).items()},
            "cut_episodes": cut,
            "cut_at": self.problem.limit if cut else None,
        }

    @property
    def _left(self) -> int:
        return self.settings.steps // 3 - self.survey.steps - self.spent

    def _within(self, agent: Agent, seed: int, allowed: int, most: int = 100) -> list[Episode]:
        """Up to `most` episodes, each begun only if there are steps enough for a long one."""
        problem, policy, episodes = self.problem, greedy(agent), list[Episode]()
        end, longest = self.spent + allowed, problem.known_limit or problem.longest or problem.limit

        def go_on(episode: Episode) -> bool:
            return self.spent + len(episode.rewards) < end and self.keep_going()

        if problem.longest and longest > allowed > 10 * problem.longest:  # a limit is rarely met
            longest = problem.longest
        if longest <= allowed:
            with problem.measuring():
                while len(episodes) < most and self.spent + longest <= end and self.keep_going():
                    problem.reset(seed=seed + len(episodes))
                    episodes.append(play_on(problem, policy, go_on))
                    self.spent += len(episodes[-1].rewards)
        return episodes


def totals_by_measure(episodes: Sequence[Episode]) -> dict[str, list[float]]:
    """Each of the user's measures, with its total in each episode."""
    names = dict.fromkeys(name for episode in episodes for name in episode.measures)
    return {name: [episode.measures.get(name, 0.0) for episode in episodes] for name in names}


def require_fit(problem: Problem, name: str, n_actions: int, n_features: Sequence[int]) -> None:
    if (problem.actions.n, problem.observations.shape) != (n_actions, tuple(n_features)):
        raise InputError(
            f"{name} does not fit the agent. It has {problem.actions.n} actions and observations "
            f"of shape {problem.observations.shape}, but the agent has {n_actions} actions and "
            f"takes {tuple(n_features)}."
        )


def _mean(episodes: Sequence[Episode]) -> float:
    return sum(episode.total for episode in episodes) / len(episodes)
