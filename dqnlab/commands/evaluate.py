"""`dqnlab evaluate`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from tyro.conf import Positional

from dqnlab import archive
from dqnlab.commands.process import as_a_command
from dqnlab.commands.saved import open_agent, open_run, read_single_run
from dqnlab.envs import loading
from dqnlab.envs.problem import Problem
from dqnlab.errors import InputError
from dqnlab.measure.problems import require_fit
from dqnlab.records import folder, sources
from dqnlab.settings import flags, valid
from dqnlab.settings.lessons import ProblemSettings, RunSettings, Seeds
from dqnlab.studies.evaluation import AGENT, play_all, report_evaluation
from dqnlab.studies.study_trials import baselines_by_name


@dataclass
class Evaluate(valid.Checked):
    """Play a saved run's agent, random play and your own rules on the same episodes.

    dqnlab evaluate runs/shop --baseline shop.py:my_rule
    """

    run: Positional[Path]
    """The run's folder."""
    env: str | None = None
    """Another problem than the run's own, or the run's FILE.py:NAME if it has moved."""
    env_args: tuple[str, ...] = ()
    """KEY=VALUE arguments for its constructor, in place of the run's own values."""
    baseline: tuple[str, ...] = ()
    """Rules to compare with, each as FILE.py:FUNCTION."""
    episodes: Annotated[int, valid.whole(1, 1_000_000)] | None = None
    """For each policy. By default, as many as the run's own score has."""
    time_limit: valid.Count | None = None
    """Cut episodes off after this many steps. By default, as in the run."""
    seed: valid.Whole | None = None
    """Which episodes. By default, those of the run's own score."""
    script: Path | None = None
    """Your own copy of a lesson, if that made the run and has moved."""
    out: Path | None = None
    """The folder for the results. By default, a new one under runs/."""
    show: bool = True
    """It changes nothing here, since this command opens no window."""

    def execute(self) -> None:
        if self.out:
            folder.refuse_if_used(self.out)
        # Most lessons name no environment. For their agents, --env is simply a problem to play.
        has_env = "env" in read_single_run(self.run)
        lesson, settings = open_run(self.run, self.env if has_env else None, self.script)
        agent = open_agent(self.run, self.script)
        judge = lesson.judge(settings)
        keywords = agent.get_state(memory=False)["keywords"]
        is_problem = isinstance(settings, ProblemSettings) or bool(self.env and not has_env)
        if (self.env_args and not is_problem) or (is_problem and "n_features" not in keywords):
            raise InputError(f"{self.run} is a run of {lesson.name}, which has a task of its own.")
        tested = self._problem_settings(settings, keywords.get("n_features"))

        def make(limit: int | None) -> Problem:
            limited = tested.changed(time_limit=limit or tested.time_limit)
            problem = Problem(limited, make=None if is_problem else lambda: judge.task.make(None))
            try:
                if is_problem:
                    require_fit(problem, " ".join([tested.env, *tested.env_args]), keywords)
            except InputError:
                problem.close()
                raise
            return problem

        def q_values(problem: Problem) -> np.ndarray:
            return agent.q_values(np.array([problem.latest[0] if is_problem else problem.seen]))[0]

        baselines = baselines_by_name([sources.trust(x) for x in self.baseline], taken=[AGENT])
        count = self.episodes or judge.scored_episodes
        budget = settings.steps // 2 if is_problem and not self.episodes else math.inf
        seed = Seeds.of(settings.seed if self.seed is None else self.seed).score
        results = play_all(make, q_values, baselines, count, budget, seed)
        path = self.out or archive.new_folder("evaluate")
        with folder.lock(path):
            folder.refuse_if_used(path)
            report_evaluation(path, *results)

    def _problem_settings(
        self, run: RunSettings, n_features: tuple[int, ...] | None
    ) -> ProblemSettings:
        """The run's seed makes the problem, so a layout drawn by its constructor is the same."""
        own = (
            run
            if isinstance(run, ProblemSettings)
            else ProblemSettings(seed=run.seed, env=self.env or "")
        )
        trained_on = read_single_run(self.run).get("env", "")
        if (
            loading.split(own.env)[1] != loading.split(trained_on)[1]
        ):  # its arguments do not carry over
            own = own.changed(env_args=(), n_actions=None)
        return own.changed(
            env_args=(*own.env_args, *self.env_args),
            time_limit=self.time_limit or own.time_limit,
            n_features=n_features,
        )


def main(argv: Sequence[str] | None = None) -> None:
    with as_a_command():
        flags.command(Evaluate, argv).execute()
