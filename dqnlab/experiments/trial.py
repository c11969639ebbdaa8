"""One run of one arm. It carries all that it needs, so any machine can do it."""

import tempfile
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from dqnlab.agent.update import Update
from dqnlab.classroom.explain import Explainer
from dqnlab.envs import loading
from dqnlab.envs.problem import Problem
from dqnlab.errors import InputError
from dqnlab.experiments.plan import RANDOM
from dqnlab.log import Listener, Log
from dqnlab.measure.judge import Test
from dqnlab.measure.problems import ProblemJudge
from dqnlab.measure.rollouts import Policy, at_random, by_rule, digest, greedy
from dqnlab.records import Outcome
from dqnlab.run.checkpoint import set_by_hand
from dqnlab.run.keeping import choose_and_score
from dqnlab.run.lesson import AnyLesson
from dqnlab.run.recorder import Recorder
from dqnlab.run.sources import Source
from dqnlab.settings.lessons import ProblemSettings, RunSettings

# Both rules are asked about one update in this many. A prime, so as not to beat with the replaces.
SAMPLE_EVERY = 41
Files = dict[str, bytes]  # those of a run's folder, by name


@dataclass(frozen=True)
class Trial:
    lesson: AnyLesson
    settings: RunSettings
    sources: dict[str, Source]  # by the setting that names each
    rule: Source | None  # a baseline plays this, and trains nothing
    keeps_agent: bool  # then it leaves a run's folder. Otherwise it follows Q and the truth

    def run(self, explain: bool = False) -> tuple[Outcome, Files]:
        with tempfile.TemporaryDirectory() as name:
            scratch, out = Path(name), Path(name, "run")
            places = {setting: x.unpacked(scratch) for setting, x in self.sources.items()}
            with closing(Log(self.settings.changed(out=out, **places))) as log:
                log.listeners += [AsPlanned(log), *([Explainer(log)] if explain else [])]
                if self.rule:
                    rule, seed = self.rule.unpacked(scratch), log.settings.seeds.score
                    outcome = _score_afresh(log, lambda x: baseline_policy(x, rule, seed))
                else:
                    outcome = self._record(log) if self.keeps_agent else self._follow(log)
            return outcome, {file.name: file.read_bytes() for file in out.glob("[!.]*")}

    def _train(self, log: Log) -> None:
        self.lesson.train(log.settings, log)
        if log.stopped:
            raise KeyboardInterrupt

    def _record(self, log: Log) -> Outcome:
        with closing(Recorder(log, self.lesson, checkpoints=False)) as recorder:
            log.listeners.append(recorder)
            self._train(log)
            agent, score, summary = recorder.score()
            recorder.finish(summary)
        assert isinstance(log.judge, ProblemJudge)
        problem, episodes = log.judge.problem, log.curves["episodes"]
        outcome = _outcome(problem, score)
        if not problem.repeats:  # it may have moved on through its data, unlike a baseline's
            log.close()
            outcome = _score_afresh(log, lambda _: greedy(agent))
        outcome.repeats, outcome.tests = problem.repeats, log.curves["tests"]
        outcome.episodes = {name: episodes[name] for name in ("step", "reward")}
        return outcome

    def _follow(self, log: Log) -> Outcome:
        log.listeners.append(sampler := RuleSampler(log))
        self._train(log)
        if log.rewards_differ:
            raise InputError("The lesson stores other rewards than the task's, so bias is unknown.")
        agent, score = choose_and_score(log, lambda: log.agent)
        truth, learning, grid = log.curves["truth"], log.curves["learning"], log.judge.grid
        steps = truth["step"]
        if log.judge.checks_between_episodes:  # so each seed has its own steps; give them the same
            every, end = log.settings.check_every, log.settings.steps
            steps = np.array([*range(every, end, every), end], float)
            truth = {name: np.interp(steps, truth["step"], x) for name, x in truth.items()}
        return Outcome(
            score=score.totals.mean(),
            updates=agent.learn_step_counter,
            seconds=log.seconds,
            step=steps,
            q=truth["q"],
            true_value=truth["true_value"],
            landmark_q=truth["landmark_q"],
            cost=_per_check(steps, learning["step"], learning["cost"]),
            disagreement=_per_check(steps, sampler.steps, sampler.disagreement),
            late_probe_bias=np.atleast_1d(sampler.bias_sum / max(sampler.checks, 1)),
            final_q=agent.q_values(grid.observations) if grid else None,
        )


def baseline_policy(problem: Problem, rule: str, seed: int) -> Policy:
    """Call it after the problem is made, so that a rule in the same file shares its variables."""
    if rule == RANDOM:
        return at_random(problem.actions.n, seed)
    return by_rule(problem, loading.find(rule), loading.split(rule)[1])


def _score_afresh(log: Log, make_policy: Callable[[Problem], Policy]) -> Outcome:
    """On a new instance of the problem, as a run's own agent is scored."""
    assert isinstance(log.settings, ProblemSettings)
    problem = log.keep_open(Problem(log.settings))
    return _outcome(problem, ProblemJudge(log.settings).score_policy(problem, make_policy(problem)))


def _outcome(problem: Problem, score: Test) -> Outcome:
    found = digest(problem, score.episodes)
    return Outcome(
        score=score.totals.mean(),
        measures=found.measures,
        scored_episodes=len(score.episodes),
        longest=max(len(episode.rewards) for episode in score.episodes),
        cut_at=found.cut_at,
    )


class AsPlanned(Listener):
    """Refuses an agent that lacks its arm's settings, since the arm's name would be false."""

    def on_start(self) -> None:
        if by_hand := set_by_hand(self.log.settings, self.log.agent):
            raise InputError(
                f"The lesson sets {', '.join(by_hand)} on its agent by itself, so no arm can "
                "choose that. Write it in the script's Settings instead."
            )


class RuleSampler(Listener):
    """Notes how often the natural and double rules disagree, and the bias at each probe."""

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.steps: list[int] = []
        self.disagreement: list[float] = []
        self.bias_sum, self.checks = np.zeros(()), 0

    def wants_explanation(self) -> bool:
        return (self.log.agent.learn_step_counter + 1) % SAMPLE_EVERY == 0

    def on_update(self, update: Update) -> None:
        if update.number % SAMPLE_EVERY == 0:
            self.steps.append(self.log.steps_done)
            self.disagreement.append(float(update.disagree.mean()))

    def on_check(self, bias: np.ndarray) -> None:
        if self.log.steps_done > self.log.settings.halfway:
            self.checks += 1
            self.bias_sum = self.bias_sum + (bias if self.log.judge.grid else bias.mean())


def _per_check(checks: np.ndarray, steps: ArrayLike, values: ArrayLike) -> np.ndarray:
    """The mean of the values since the check before; NaN where there were none."""
    steps, values = np.array(steps), np.array(values, float)
    known = np.isfinite(values)
    check = np.searchsorted(checks, steps[known])
    sums, counts = (np.bincount(check, w, len(checks)) for w in (values[known], None))
    return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)
