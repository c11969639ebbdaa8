"""Judging on a user's problem: on its one instance, between episodes, and within a budget."""

import math

import numpy as np

from dqnlab.agent.interface import Agent, Player
from dqnlab.envs import loading
from dqnlab.envs.problem import Problem
from dqnlab.envs.spaces import from_text
from dqnlab.envs.tasks import Task
from dqnlab.errors import InputError
from dqnlab.intervals import mean_and_error
from dqnlab.measure.judge import Judge, Test
from dqnlab.measure.rollouts import (
    Episode,
    Policy,
    digest,
    greedy,
    play_on,
    whole_episodes,
)
from dqnlab.measure.survey import sizes, survey
from dqnlab.records import Assessment, Checkpoint, SavedJudge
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
        checkpoint: Checkpoint | None = None,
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
        if problem:
            self.problem = problem
            self._look(checkpoint)

    def _look(self, checkpoint: Checkpoint | None) -> None:
        if checkpoint and (state := checkpoint["judge"]):
            self.survey, self.spent = state["survey"], state["spent"]
        else:
            self.survey, self.sizes_and_scaling = survey(self.problem, self.settings.steps)
        self.description = self.survey["lines"]
        if checkpoint:
            saved = checkpoint["agent"]["keywords"]
            require_fit(self.problem, self.task.name, saved)
            scaling = {name: saved[name] for name in ("input_mean", "input_std", "q_scale")}
            self.sizes_and_scaling = {**sizes(self.problem), **scaling}

    def get_state(self) -> SavedJudge:
        return {"survey": self.survey, "spent": self.spent}

    def values(self, agent: Agent) -> tuple[np.ndarray, np.ndarray]:
        """A problem has no probes. Only its tests show Q beside the truth."""
        return np.zeros(0), np.zeros(0)

    def test_if_affordable(self, agent: Agent, steps_done: int, mark: float | None) -> Test:
        allowed = min(steps_done // 6 - self.spent, self._left)
        episodes = self._within(agent, self.seeds.tests, allowed)
        if episodes and mark is not None and Test.of(episodes).mean > mark:  # it may be luck
            episodes += self._within(agent, self.seeds.tests + len(episodes), self._left // 2)
        return Test.of(episodes)

    def play_off(self, last: Agent, best: Agent) -> tuple[bool, Test]:
        """The best of many tests is too high by chance. So both agents play the same new episodes,
        and the last one, which has learned the longest, wins unless the other is clearly ahead."""
        theirs = self._within(best, self.seeds.probes, self._left // 2)
        ours = self._within(last, self.seeds.probes, self._left, len(theirs))
        leads = [a.total - b.total for a, b in zip(theirs, ours, strict=False)]
        lead, error = np.nan_to_num(mean_and_error(leads))
        return bool(lead <= 2 * error), Test.of(ours)

    def play(self, agent: Player, episodes: int, seed: int) -> np.ndarray:
        return self.score_policy(self.problem, greedy(agent), episodes, seed).totals

    def score(self, agent: Agent) -> Test:
        return self.score_policy(self.problem, greedy(agent))

    def score_policy(
        self, problem: Problem, policy: Policy, count: int | None = None, seed: int | None = None
    ) -> Test:
        """An agent and a baseline are scored alike, within half of the run's steps."""
        count, seed = count or self.scored_episodes, self.seeds.score if seed is None else seed
        budget = self.settings.steps // 2
        return Test.of(
            whole_episodes(problem, policy, count, seed, budget, lambda _: self.keep_going())
        )

    def random_scores(self, score: Test) -> np.ndarray:
        """From the first look. If no episode ended there, its pace is carried to a whole one."""
        length = np.mean([len(episode.rewards) for episode in score.episodes])
        return np.array(self.survey["scores"] or [self.survey["reward_a_step"] * length])

    def assess(self, agent: Agent, score: Test, best_test: float) -> Assessment:
        solved = super().assess(agent, score, best_test).solved
        return Assessment(solved=solved, problem=digest(self.problem, score.episodes))

    @property
    def _left(self) -> int:
        return self.settings.steps // 3 - self.survey["steps"] - self.spent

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
