"""Judging on a user's problem: on its one instance, between episodes, and within a budget."""

import math
from collections.abc import Sequence

import numpy as np

from dqnlab.agent.interface import Agent, Player
from dqnlab.archive import Data
from dqnlab.envs import loading
from dqnlab.envs.problem import Problem
from dqnlab.envs.reading import from_text
from dqnlab.envs.task import Task
from dqnlab.errors import InputError
from dqnlab.measure.episodes import (
    Episode,
    greedy,
    play_on,
    totals_by_measure,
    true_values,
    whole_episodes,
)
from dqnlab.measure.judge import Judge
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
        file, name = loading.split(settings.env)  # a title leaves the folders out
        task = Task(
            " ".join([f"{file.name}:{name}" if file else name, *settings.env_args]),
            lambda render_mode: Problem(settings, render_mode),
            solved_at=spec.reward_threshold if spec and as_registered else None,
            fingerprint=loading.fingerprint(settings.env),
        )
        super().__init__(task, settings)
        self.spent = 0  # steps, on tests
        self._unreported: tuple[int, list[Episode]] = (
            0,
            [],
        )  # an update's number, and its episodes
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
            require_fit(self.problem, self.task.name, saved)
            scaling = {name: saved[name] for name in ("input_mean", "input_std", "q_scale")}
            self.sizes_and_scaling = {**sizes(self.problem), **scaling}

    def get_state(self) -> Data:
        return {"survey": vars(self.survey), "spent": self.spent}

    def values(self, agent: Agent) -> tuple[np.ndarray, np.ndarray]:
        """At the states of the test that this agent has just played. Asking again gives nothing."""
        (update, episodes), self._unreported = self._unreported, (0, [])
        return true_values(episodes if update == agent.learn_step_counter else [], agent.gamma)

    def test_if_affordable(self, agent: Agent, steps_done: int, mark: float | None) -> float | None:
        episodes = self._within(
            agent, self.seeds.tests, min(steps_done // 6 - self.spent, self._left)
        )
        if episodes and mark is not None and _mean(episodes) > mark:  # one test may be luck
            episodes += self._within(agent, self.seeds.tests + len(episodes), self._left // 2)
        self._unreported = agent.learn_step_counter, episodes
        return _mean(episodes) if episodes else None

    def prefers_last(self, last: Agent, best: Agent) -> bool:
        """The best of many tests is too high by chance. So both agents play the same new episodes,
        and the last one, which has learned the longest, wins unless the other is clearly ahead."""
        theirs = self._within(best, self.seeds.probes, self._left // 2)
        ours = self._within(last, self.seeds.probes, self._left, len(theirs))
        self._unreported = last.learn_step_counter, ours
        lead = np.array([a.total - b.total for a, b in zip(theirs, ours, strict=False)])
        error = lead.std(ddof=1) / math.sqrt(len(lead)) if len(lead) > 1 else 0.0
        return len(lead) == 0 or bool(lead.mean() <= 2 * error)

    def play(self, agent: Player, episodes: int, seed: int) -> np.ndarray:
        self.scored = whole_episodes(
            self.problem, greedy(agent), episodes, seed, self.settings.steps // 2, self.keep_going
        )
        return np.array([episode.total for episode in self.scored])

    def score(self, agent: Agent) -> np.ndarray:
        totals = super().score(agent)
        if not self._unreported[1] or self._unreported[0] == agent.learn_step_counter:
            self._unreported = agent.learn_step_counter, self.scored
        return totals

    def random_scores(self) -> np.ndarray:
        """From the first look. If no episode ended there, its pace is carried to a whole one."""
        length = np.mean([len(episode.rewards) for episode in self.scored])
        return np.array(self.survey.scores or [self.survey.reward_a_step * length])

    def assess(self, agent: Agent, score: float, best_test: float) -> Data:
        cut = sum(episode.cut for episode in self.scored)
        return {
            **super().assess(agent, score, best_test),
            "measures": {name: np.mean(x) for name, x in totals_by_measure(self.scored).items()},
            "repeats": self.problem.repeats,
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


def require_fit(problem: Problem, name: str, keywords: Values) -> None:
    """Refuse a problem unlike the one that an agent with these keywords was made for."""
    ours, n_features = problem.observations, tuple(keywords["n_features"])
    fits = (problem.actions.n, ours.shape) == (keywords["n_actions"], n_features)
    made_for = f"{keywords['n_actions']} actions, and observations of shape {n_features}"
    if keywords.get("reading"):
        theirs, actions, _ = from_text(keywords["reading"])
        made_for = f"{actions}. Its observation was {theirs}"
        alike = [
            {(x.path, math.prod(x.shape), x.categories) for x in y.parts} for y in (ours, theirs)
        ]
        fits = fits and alike[0] == alike[1] and actions.sizes == problem.actions.sizes
        if fits:
            problem.observations = theirs  # the same parts, perhaps in another order
    if not fits:
        raise InputError(
            f"{name} does not fit the agent. It has {problem.actions}. Its observation is {ours}. "
            f"The agent was made for {made_for}."
        )


def _mean(episodes: Sequence[Episode]) -> float:
    return sum(episode.total for episode in episodes) / len(episodes)
