"""The runs of a study: an agent that trains and is kept, or a baseline that only plays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dqnlab import archive, spreadsheets
from dqnlab.agent.interface import Agent
from dqnlab.agent.saving import write_agent
from dqnlab.archive import Data
from dqnlab.envs import loading
from dqnlab.envs.problem import Problem
from dqnlab.errors import InputError
from dqnlab.log import Listener, Log
from dqnlab.measure.curves import COLUMNS
from dqnlab.measure.episodes import (
    Episode,
    Policy,
    at_random,
    by_rule,
    greedy,
    totals_by_measure,
    whole_episodes,
)
from dqnlab.measure.judge import Judge
from dqnlab.measure.problems import ProblemJudge
from dqnlab.records import folder, sources, summary
from dqnlab.settings.lessons import ProblemSettings
from dqnlab.studies.trial import Trial

RANDOM = "random"


@dataclass(frozen=True)
class AgentTrial(Trial):
    place: Path  # of its run folder, within the study's

    def _measure(self, log: Log, scratch: Path) -> Data:
        log.listeners.append(keeper := Keeper(log))
        self._train(log)
        seconds = log.seconds

        def load_kept() -> Agent:
            write_agent(scratch, log.agent.kind, keeper.state)
            return log.agent.load_alike(scratch)

        agent, scores = log.choose_and_score(load_kept)
        found = summary.summarize(log, agent, log.best_step, scores, seconds)
        judge = log.judge
        assert isinstance(judge, ProblemJudge)
        numbers = _numbers(judge.problem, judge.scored)
        if not judge.problem.repeats:  # it may have moved on through its data, unlike a baseline's
            log.close()
            numbers = _score_afresh(log, lambda _: greedy(agent))
        return {
            **numbers,
            "repeats": judge.problem.repeats,
            "episodes": {name: log.curves["episodes"][name] for name in ("step", "reward")},
            "tests": log.curves["tests"],
            "run": {
                "agent": keeper.state,
                "summary": found,
                "tables": {x: [log.curves.columns(x), log.curves.rows[x]] for x in COLUMNS},
            },
        }

    def keep(self, home: Path, result: Data) -> Data:
        run, path = result.pop("run"), home / self.place
        path.mkdir(parents=True, exist_ok=True)
        write_agent(path, self.lesson.agent.kind, run["agent"])
        for name, (header, rows) in run["tables"].items():
            spreadsheets.write(path / f"{name}.csv", [header, *map(spreadsheets.numbers, rows)])
        folder.write_settings(path, self.lesson.name, vars(self.settings))
        archive.write_json(path / folder.SUMMARY, run["summary"])
        return result


class Keeper(Listener):
    """Holds the best agent in memory, since a run on a cluster has no folder."""

    def __init__(self, log: Log) -> None:
        self.log = log

    def on_best(self) -> None:
        self.state = self.log.agent.get_state(memory=False)


@dataclass(frozen=True)
class BaselineTrial(Trial):
    """It plays the episodes on which the agents of the same seed are scored."""

    rule: str  # RANDOM, or FILE.py:FUNCTION
    source: bytes | None

    def _measure(self, log: Log, scratch: Path) -> Data:
        rule = sources.unpack_code(self.rule, self.source, scratch)
        return _score_afresh(
            log, lambda problem: baseline_policy(problem, rule, log.settings.seeds.score)
        )


def _score_afresh(log: Log, make_policy: Callable[[Problem], Policy]) -> Data:
    """On a new instance of the problem, by the rule of a run's final score."""
    settings = log.settings
    assert isinstance(settings, ProblemSettings)
    problem = log.keep_open(Problem(settings))
    count, budget = Judge.scored_episodes, settings.steps // 2
    return _numbers(
        problem, whole_episodes(problem, make_policy(problem), count, settings.seeds.score, budget)
    )


def _numbers(problem: Problem, episodes: Sequence[Episode]) -> Data:
    return {
        "score": np.mean([episode.total for episode in episodes]),
        "measures": {name: np.mean(x) for name, x in totals_by_measure(episodes).items()},
        "scored_episodes": len(episodes),
        "longest": max(len(episode.rewards) for episode in episodes),
        "cut_at": problem.limit if any(episode.cut for episode in episodes) else None,
    }


def baseline_policy(problem: Problem, rule: str, seed: int) -> Policy:
    """Call it after the problem is made, so that a rule in the same file shares its variables."""
    if rule == RANDOM:
        return at_random(problem.actions.n, seed)
    return by_rule(problem, loading.find(rule), loading.split(rule)[1])


def baselines_by_name(rules: Sequence[str], taken: Sequence[str]) -> dict[str, str]:
    """Random play and the user's rules. `taken` are the names of the other policies."""
    named = {RANDOM: RANDOM}
    loading.forget_files()
    for rule in dict.fromkeys(rules):
        if rule != RANDOM:
            loading.find(rule)
            name = loading.split(rule)[1]
            if name in (*named, *taken):
                raise InputError(f"Two policies are named {name!r}. Rename the function in {rule}.")
            named[name] = rule
    return named
