"""Which agent a run keeps. A lesson picks the way in its loop: `log.keep_best` after its own
tests, `BestByTraining`, or nothing, which keeps the last."""

import math
from collections.abc import Callable

from dqnlab.agent.interface import Agent
from dqnlab.log import Log
from dqnlab.measure.judge import Test


class BestByTraining:
    """For games that are too slow to test often. The mean of the last 100 stands in for a test.

    Those games were played by many versions of the agent. So once they pass the mark, the present
    version is tested, up to `tests` times, until one passes it as well.
    """

    def __init__(self, log: Log, mark: float | None, tests: int) -> None:
        self.log, self.mark, self.tests = log, math.inf if mark is None else mark, tests

    def after_game(self) -> None:
        log, best, mean = self.log, self.log.best, self.log.curves.reward_100
        has_enough_games = log.curves.episodes >= 100  # or a lucky few would never be beaten
        if best.score <= self.mark and (mean > self.mark or has_enough_games):
            log.keep_best(mean)
        if best.score > self.mark and self.tests:
            score = log.test()
            if not log.judge.keep_going():  # Ctrl-C has cut its games short
                return
            best.final_tests.append(score)
            if score == max(best.final_tests):
                log.keep_agent()
        has_passed = any(score > self.mark for score in best.final_tests)
        log.over = best.score > self.mark and (has_passed or len(best.final_tests) >= self.tests)


def choose_and_score(log: Log, load_kept: Callable[[], Agent]) -> tuple[Agent, Test]:
    """After the loop: settle which agent is kept, score it, and end the curves."""
    if log.since[0] < log.steps_done:
        log.add_learning_row()
    kept = load_kept() if log.best else None
    prefers_last, own_test = False, None
    if kept and not (log.stopped or log.over or log.best.step == log.steps_done):
        prefers_last, own_test = log.judge.play_off(log.agent, kept)
    if prefers_last or not kept:
        log.keep_agent()
        kept = load_kept()

    score, truth = log.judge.score(kept), log.curves["truth"]
    if not truth.count or truth.last_step < log.steps_done:  # the curves are the last agent's
        is_the_last = kept.learn_step_counter == log.agent.learn_step_counter
        log.add_truth_row(score if is_the_last else own_test)
    return kept, score
