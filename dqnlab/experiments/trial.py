"""One run of one arm. It carries all that it needs, so any machine can do it."""

import tempfile
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from dqnlab.agent.update import Update
from dqnlab.classroom.explain import Explainer
from dqnlab.envs.fingerprint import edit_between, of_data
from dqnlab.envs.problem import Problem
from dqnlab.envs.program import Program, Texts, pinned
from dqnlab.errors import InputError
from dqnlab.log import Listener, Log
from dqnlab.measure.judge import Test
from dqnlab.measure.problems import ProblemJudge, if_it_fits, usual_footing
from dqnlab.measure.rollouts import Episode, Policy, greedy
from dqnlab.measure.scoring import PolicyMaker, as_columns, baseline, cut_at, in_all_ways
from dqnlab.records import AGENT, ByWay, Fingerprint, Outcome, SavedAgent
from dqnlab.run.checkpoint import adopt_what_is_set_by_hand
from dqnlab.run.keeping import choose_and_score
from dqnlab.run.lesson import AnyLesson, made_by
from dqnlab.run.recorder import Recorder
from dqnlab.run.sources import Source, unpack, within
from dqnlab.settings.lessons import ProblemSettings, RunSettings

# Both rules are asked about one update in this many. A prime, so as not to beat with the replaces.
SAMPLE_EVERY = 41
POINTS = 15  # on a learning curve
Check = Callable[[], None]  # it raises KeyboardInterrupt if the user has asked to stop
RunFiles = dict[str, bytes]  # those of a run's folder, by name


@dataclass(frozen=True)
class Trial:
    lesson: AnyLesson
    settings: RunSettings
    sources: dict[str, Source]  # by the setting that names each
    texts: Texts  # the user's code, as it was when the experiment began
    problem: Fingerprint | None  # and the problem
    made_by: str  # and our own code
    rule: Source | None  # a baseline plays this, and trains nothing
    keeps_agent: bool  # then it leaves a run's folder. Otherwise it follows Q and the truth
    trained: bytes = b""  # an agent's file, which is only scored again
    limit: int | None = None  # at which to cut off the episodes of such a score, or of a rule's
    episodes: int | None = None  # how many those are, if not the usual number
    episodes_seed: int | None = None  # and which, if not those of the run's own seed
    compared: Collection[str] = ()  # the settings in which other runs of its class differ from it

    def run(self, explain: bool = False, check: Check = lambda: None) -> tuple[Outcome, RunFiles]:
        """`check` is called wherever it is safe to stop."""
        if made_by(self.lesson) != self.made_by:
            raise InputError("The worker has another dqnlab or RL_brain.py than this command has.")
        with tempfile.TemporaryDirectory() as name, pinned(self.texts):
            scratch, out = Path(name), Path(name, "run")
            settings = self._unpacked(scratch).changed(out=out)
            if self.rule:
                rule = self.rule.unpacked(scratch)
                return self._only_score(settings, partial(baseline, rule), check), {}
            lesson = self.lesson.with_class_of(settings)
            if self.trained:
                (scratch / AGENT).write_bytes(self.trained)
                agent = lesson.agent_class.load(scratch / AGENT)
                return self._only_score(settings, lambda _: if_it_fits(agent), check), {}
            with closing(Log(settings)) as log:
                log.listeners.append(as_planned := AsPlanned(log, self, check))
                log.listeners += [Explainer(log)] if explain else []
                outcome = _record(lesson, log) if self.keeps_agent else _follow(lesson, log)
                known = log.judge.fingerprint()
            outcome.made_by, outcome.set_by_class = self.made_by, as_planned.set_by_class
            outcome.data = known["data"] if known else {}
            outcome.data |= of_data(lesson.own.program) if lesson.own else {}
            return outcome, {file.name: file.read_bytes() for file in out.glob("[!.]*")}

    def _unpacked(self, scratch: Path) -> RunSettings:
        """On another machine, the user's files are written to `scratch`."""
        unpack(self.texts, scratch)
        places = {setting: x.unpacked(scratch) for setting, x in self.sources.items()}
        if (home := vars(self.settings).get("home")) and not Path(home).exists():
            places["home"] = str(within(scratch, home))
        return self.settings.changed(**places)

    def _only_score(
        self, settings: RunSettings, policy: Callable[[int], PolicyMaker], check: Check
    ) -> Outcome:
        """`policy` is given the seed of the episodes."""
        assert isinstance(settings, ProblemSettings)
        footing, programs = usual_footing(settings), list[Program]()
        footing.choose(self.episodes, self.episodes_seed)

        def go_on(problem: Problem, episode: Episode) -> bool:
            check()
            return True

        def policy_on(problem: Problem) -> Policy:
            require_unedited(self.problem, problem.fingerprint(), settings)
            programs.append(problem.program)
            return policy(footing.seed)(problem)

        footing.go_on, footing.limit = go_on, self.limit
        outcome = _outcome(Test.of(footing.score({0: policy_on})[0]))
        outcome.data = of_data(programs[-1])
        return outcome


def _train(lesson: AnyLesson, log: Log) -> None:
    lesson.run(log)
    if log.stopped:
        raise KeyboardInterrupt


def _record(lesson: AnyLesson, log: Log) -> Outcome:
    with closing(Recorder(log, lesson, checkpoints=False)) as recorder:
        log.listeners += [recorder, snapshots := Snapshots(log)]
        _train(lesson, log)
        _, score, summary = recorder.score()
        recorder.finish(summary)
    assert summary.problem
    outcome = _outcome(score)
    outcome.reproducible, outcome.findings = summary.problem.reproducible, summary.findings
    outcome.curve_steps, outcome.agent_step = snapshots.steps, summary.agent_step
    outcome.measured_curves = snapshots.play(len(score.totals))
    outcome.curve = outcome.measured_curves["sum"]["reward"]
    return outcome


def _follow(lesson: AnyLesson, log: Log) -> Outcome:
    log.listeners.append(sampler := RuleSampler(log))
    _train(lesson, log)
    if log.rewards_differ:
        raise InputError("The lesson stores other rewards than the task's, so bias is unknown.")
    agent, score = choose_and_score(log, lambda: log.agent)
    truth, learning, grid = dict(log.curves["truth"]), log.curves["learning"], log.judge.grid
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


def _outcome(score: Test) -> Outcome:
    return Outcome(
        score=score.totals.mean(),
        scores=as_columns(score.episodes),
        measured=in_all_ways(score.episodes),
        longest=max(len(episode.rewards) for episode in score.episodes),
        cut_at=cut_at(score.episodes),
        all_alike=score.all_alike,
    )


def require_unedited(
    planned: Fingerprint | None, now: Fingerprint | None, settings: RunSettings
) -> None:
    if planned and now and (edit := edit_between(planned, now, vars(settings)["home"])):
        raise InputError(f"Since the first run began, {edit}. Put it back, and resume.")


class AsPlanned(Listener):
    """Refuses an agent that lacks its arm's settings, since the arm's name would be false."""

    def __init__(self, log: Log, trial: Trial, check: Check) -> None:
        super().__init__(log)
        self.trial, self.check = trial, check

    def on_start(self) -> None:
        log = self.log
        require_unedited(self.trial.problem, log.judge.fingerprint(), log.settings)
        self.set_by_class = adopt_what_is_set_by_hand(log)
        if self.set_by_class and not vars(log.settings).get("agent"):
            raise InputError(
                f"The lesson sets {', '.join(self.set_by_class)} on its agent by itself, so no arm "
                "can choose that. Write it in the script's Settings instead."
            )
        for name in self.set_by_class.keys() & set(self.trial.compared):
            raise InputError(
                f"{type(log.agent).__name__} sets {name} by itself, so its arms cannot differ in "
                "that. Give it one arm only, or take that line out of the class."
            )

    def on_turn_end(self) -> None:
        self.check()

    def on_measuring(self) -> None:
        self.check()


class Snapshots(Listener):
    """Keeps the agent as it is at each point of a learning curve. They play after training, so
    that the curve stands on the footing of the final score, and of the baselines."""

    def on_start(self) -> None:
        settings = self.log.settings
        self.steps = np.linspace(0, settings.planned_steps or settings.steps, POINTS + 1)[1:]
        self._due, self._states = self.steps.tolist(), list[SavedAgent]()

    def on_turn_end(self) -> None:
        while self._due and self.log.steps_done >= self._due[0]:
            self._states.append(self.log.agent.get_state(memory=False))
            del self._due[0]

    def play(self, most: int) -> ByWay:
        """[points, episodes] of each measure. A run that stopped early ends with its last agent."""
        agent, judge = self.log.agent, self.log.judge
        assert isinstance(judge, ProblemJudge)
        states = self._states + [agent.get_state(memory=False)] * len(self._due)

        def policy_of(state: SavedAgent, problem: Problem) -> Policy:
            agent.set_weights(state)
            return greedy(agent)

        footing = judge.footing()
        footing.count, footing.budget, footing.fewest = most, footing.budget / POINTS, 1
        played = footing.score({i: partial(policy_of, states[i]) for i in reversed(range(POINTS))})
        every = in_all_ways([episode for i in range(POINTS) for episode in played[i]])
        return {
            way: {name: x.reshape(POINTS, -1) for name, x in columns.items()}
            for way, columns in every.items()
        }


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
