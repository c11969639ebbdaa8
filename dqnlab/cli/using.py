"""The commands that put saved runs to use: `play`, `plot`, `export` and `evaluate`."""

import math
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from tyro.conf import Positional

from dqnlab import archive
from dqnlab.agent.base import NetworkState
from dqnlab.agent.export import input_names, input_type, to_onnx
from dqnlab.classroom.play import play
from dqnlab.cli.saved import SavedRun, read_single_run
from dqnlab.envs.fingerprint import edit_since
from dqnlab.envs.problem import Problem
from dqnlab.errors import InputError
from dqnlab.experiments.evaluation import AGENT, evaluate
from dqnlab.experiments.plan import baselines_by_name
from dqnlab.measure.curves import COLUMNS
from dqnlab.measure.problems import require_fit, warmed_up
from dqnlab.measure.rollouts import Policy, greedy
from dqnlab.measure.scoring import Footing
from dqnlab.plots import figures
from dqnlab.plots.curves import draw_overlay
from dqnlab.run import folder
from dqnlab.run.sources import Source, as_typed
from dqnlab.settings import valid
from dqnlab.settings.lessons import ProblemSettings, RunSettings, Seeds


@dataclass(kw_only=True)
class Play(SavedRun):
    """Watch a saved run's agent play one greedy episode, beside its Q values.

    dqnlab play runs/first --record first.gif
    """

    record: Path | None = None
    """Write a .gif or .mp4 instead of opening a window."""
    steps: valid.Count | None = None
    """Stop after this many steps. A GIF holds 5,000 unless you say otherwise."""
    seed: valid.Whole = 0
    """Which episode."""
    env: str | None = None
    """The run's FILE.py:NAME, if it has moved or the run is someone else's."""

    def execute(self) -> None:
        task = self.lesson.judge(self.settings(self.env)).task
        play(self.agent(), task, self.record, self.show, self.seed, self.steps)


@dataclass(kw_only=True)
class Plot(valid.Checked):
    """Draw several runs' reward, cost and Q curves on the same axes.

    dqnlab plot runs/first runs/second
    """

    runs: Positional[list[Path]]
    """The runs' folders."""
    out: Path | None = None
    """The picture's file, .png, .pdf or .svg. By default, a new one under runs/."""
    show: bool = True
    """Open the picture, where there is a display."""

    def execute(self) -> None:
        if not self.runs:
            raise InputError("Name at least one run folder: dqnlab plot RUN...")
        for run in self.runs:
            read_single_run(run)
        if self.out and (self.out.exists() or self.out.suffix not in (".png", ".pdf", ".svg")):
            raise InputError(f"--out {self.out}: give a new file that ends in .png, .pdf or .svg.")
        runs = {str(run): {x: folder.read_table(run, x) for x in COLUMNS} for run in self.runs}
        out = self.out or archive.new_folder("plot") / "curves.png"
        out.parent.mkdir(parents=True, exist_ok=True)
        figures.save(lambda figure: draw_overlay(figure, runs), out)
        print(f"Picture: {out}")
        if self.show:
            figures.show([lambda figure: draw_overlay(figure, runs)])


@dataclass(kw_only=True)
class Export(SavedRun):
    """Write a run's agent, or an agent's file, as an ONNX model with the inputs' scaling inside.

    dqnlab export runs/first agent.onnx
    """

    file: Positional[Path]
    """The new file, which ends in .onnx."""

    def execute(self) -> None:
        if self.file.exists() or self.file.suffix.lower() != ".onnx":
            raise InputError(f"{self.file}: give a new file that ends in .onnx.")
        agent = self.agent()
        if not isinstance(agent, NetworkState):
            raise InputError(f"{self.run} holds a table, and only a net can be exported.")
        model = to_onnx(agent)
        self.file.parent.mkdir(parents=True, exist_ok=True)
        archive.write_bytes(self.file, model)
        shape = ", ".join(map(str, agent.keywords.n_features))
        print(
            f"Wrote {self.file}. Its input `s` is {input_type(agent).name} [batch, {shape}], and "
            f"its output `q` is [batch, {agent.n_actions}]."
        )
        if names := input_names(agent):
            print(f"The columns of `s` are: {textwrap.shorten(', '.join(names), 600)}")


@dataclass(kw_only=True)
class Evaluate(SavedRun):
    """Play a saved run's agent, random play and your own rules on the same episodes.

    dqnlab evaluate runs/shop --baseline shop.py:my_rule
    """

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
    out: Path | None = None
    """The folder for the results. By default, a new one under runs/."""

    def execute(self) -> None:
        if self.out:
            folder.refuse_if_used(self.out)
        # Most lessons name no environment. For their agents, --env is simply a problem to play.
        has_env, lesson = "env" in self.saved, self.lesson
        settings = self.settings(self.env if has_env else None)
        agent, judge = self.agent(), lesson.judge(settings)
        keywords = agent.get_state(memory=False)["keywords"]
        is_problem = isinstance(settings, ProblemSettings) or bool(self.env and not has_env)
        if (self.env_args and not is_problem) or (is_problem and "n_features" not in keywords):
            raise InputError(f"{self.run} is a run of {lesson.name}, which has a task of its own.")
        tested = self._problem_settings(settings, keywords.get("n_features"))

        def make(limit: int | None) -> Problem:
            own_task = None if is_problem else lambda: judge.task.make(None)
            problem = warmed_up(tested, None, limit, own_task)
            try:
                if is_problem:
                    require_fit(problem, " ".join([tested.env, *tested.env_args]), keywords)
            except InputError:
                problem.close()
                raise
            return problem

        def policy_on(problem: Problem) -> Policy:
            policy = greedy(agent)  # a lesson's agent takes its task's own observations
            return policy if is_problem else lambda _, mask: policy(np.asarray(problem.seen), mask)

        baselines = baselines_by_name([Source(x).typed() for x in self.baseline], taken=[AGENT])
        count = self.episodes or judge.scored_episodes
        budget = settings.steps // 4 if is_problem and not self.episodes else math.inf
        seed = Seeds.of(settings.seed if self.seed is None else self.seed).score
        report = evaluate(Footing(make, seed, count, budget), policy_on, baselines)
        if (then := self.saved.get("known_by")) and not (self.env or self.env_args):
            now = judge.fingerprint()
            if now and (edit := edit_since(then, now, tested.home, judge.fingerprint)):
                report.summary["verdict"] += (line := f"\nSince training, {edit}.")
                report.words += line
        with folder.claim(self.out, "evaluate") as path:
            report.publish(path, self.show)

    def _problem_settings(
        self, run: RunSettings, n_features: tuple[int, ...] | None
    ) -> ProblemSettings:
        """The run's seed makes the problem, so a layout drawn by its constructor is the same."""
        own = run
        if not isinstance(own, ProblemSettings):
            own = as_typed(ProblemSettings(seed=run.seed, env=self.env or ""))
        if not Source(own.env).is_named(self.saved.get("env", "")):
            own = own.changed(env_args=(), n_actions=None)  # those do not carry over
        return own.changed(
            env_args=(*own.env_args, *self.env_args),
            time_limit=self.time_limit or own.time_limit,
            n_features=n_features,
        )
