"""The listener that writes a run's folder as it trains, and restores a run from one."""

import math
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from dqnlab import archive, compat
from dqnlab.agent.interface import Agent
from dqnlab.envs.fingerprint import edit_since
from dqnlab.errors import DivergedError, InputError
from dqnlab.log import Best, Listener, Log
from dqnlab.measure.curves import Row
from dqnlab.measure.grids import MazeJudge
from dqnlab.measure.judge import Test
from dqnlab.records import AGENT, CHECKPOINT, MAZE, SUMMARY, Checkpoint, Kept, Summary
from dqnlab.run import checkpoint, folder
from dqnlab.run.keeping import choose_and_score
from dqnlab.run.lesson import AnyLesson, made_by
from dqnlab.run.sources import sources_of
from dqnlab.run.summary import summarize
from dqnlab.run.writers import Writers
from dqnlab.settings.keywords import ADJUSTABLE
from dqnlab.settings.valid import Role

NO_AGENT = Kept(step=0, score=-math.inf)
# The attributes of an agent that change in mid-run only by the user's hand.
WATCHED = [name for name in ADJUSTABLE.values() if name != "priority_beta"]
MOST_CHANGES = 20  # to record of one of them, since a loop may set it at every step


class Recorder(Listener):
    """Nothing is written until the loop starts, so bad settings leave no folder behind."""

    def __init__(
        self, log: Log, lesson: AnyLesson, script: str | None = None, checkpoints: bool = True
    ) -> None:
        super().__init__(log)
        self.lesson, self.script, self.checkpoints = lesson, script, checkpoints
        self.path = Path(log.settings.out or "")
        self.kept = NO_AGENT  # the step and score of the agent on disk
        self.news: list[str] = []  # for the first lines of a resumed run
        self._made_by = made_by(lesson)
        self._resumed = self._extended = False
        self._edits: dict[str, str] = {}
        self._writers: Writers | None = None
        self._open = ExitStack()

    def resume(self, extend: bool) -> None:
        """Take the folder, and hand its checkpoint to the log. `extend` means more steps."""
        log, self._resumed, self._extended = self.log, True, extend
        self._open.enter_context(folder.lock(self.path))
        if (self.path / CHECKPOINT).exists():
            log.checkpoint = self._read_checkpoint()
        elif (self.path / SUMMARY).exists():
            raise InputError(
                f"{self.path} has lost its {CHECKPOINT}, or is part of a study, so it cannot go on."
            )
        self.news += [f"Since the checkpoint, {change}." for change in self._edits.values()]
        if log.checkpoint and Role.TASK in map(Role.of, self._edits):
            log.checkpoint["env"] = log.checkpoint["judge"] = None
            self.news.append("Earlier tests no longer count.")
            return
        try:
            agent = compat.read_agent(self.path / AGENT, self.lesson.agent.kind)
            self.kept = agent.get("kept", NO_AGENT)
        except InputError as error:
            if log.checkpoint and log.checkpoint["log"]["best_score"] > -math.inf:
                print(f"{error}\nThe best agent will be chosen afresh, from the checkpoint on.")

    def close(self) -> None:
        if self._writers:
            self._writers.close()
        self._open.close()

    def on_start(self) -> None:
        log = self.log
        saved, log.checkpoint = log.checkpoint, None  # it is as large as the memory
        if not saved:
            checkpoint.adopt_what_is_set_by_hand(log)
        if not self._resumed:
            self.path = self._open.enter_context(folder.claim(log.settings.out, self.lesson.name))
        if saved:
            with archive.reading(self.path / CHECKPOINT):
                self._restore(saved)
        self._watched = [getattr(log.agent, name, None) for name in WATCHED]
        values = {"script": self.script, "known_by": log.judge.fingerprint(), **vars(log.settings)}
        folder.write_settings(self.path, self.lesson.name, values)
        folder.forget_summary(self.path)
        self.on_change()
        self._start_files()
        self._last_good = log.agent.get_state(memory=False)

    def on_row(self, table: str, row: Row) -> None:
        if self._writers and len(row) == len(self._writers.columns[table]):
            self._writers.add(table, row)
        else:  # a new measure has come, so the table has a new column
            self._start_files()

    def on_check(self, bias: np.ndarray) -> None:
        low, high = self.log.curves.value_range
        if np.abs(bias).max() <= 10 * max(abs(low), abs(high), 1):
            self._last_good = self.log.agent.get_state(memory=False)

    def on_turn_end(self) -> None:
        now = [getattr(self.log.agent, name, None) for name in WATCHED]
        if now != self._watched:
            self._record_changes(now)
        if self._writers and self._writers.waiting:
            self._writers.write_if_due()
        if self.checkpoints and self.log.times_due(self.log.settings.checkpoint_every):
            self.save_checkpoint()

    def on_best(self) -> None:
        """A kill can leave the agent on disk ahead of the checkpoint. A worse one must wait."""
        agent, best = self.log.agent, self.log.best
        if best.score >= self.kept["score"]:
            self.kept = {"step": best.step, "score": best.score}
            state = {**agent.get_state(memory=False), "kept": self.kept}
            archive.write(self.path / AGENT, agent.kind, state)

    def on_change(self) -> None:
        if isinstance(judge := self.log.judge, MazeJudge):
            archive.write_bytes(self.path / MAZE, str(judge.grid.layout).encode())

    def save_checkpoint(self) -> None:
        if self._writers:
            self._writers.write()
        archive.write(
            self.path / CHECKPOINT, "checkpoint", checkpoint.take(self.log, self._made_by)
        )

    def save_after(self, error: BaseException) -> None:
        """Keep the last good state. The environment broke off in mid-step, so its place is lost."""
        if isinstance(error, DivergedError):  # the memory is sound, but the weights are not
            self.log.agent.set_weights(self._last_good)
        self.log.env = None
        self.save_checkpoint()
        if not self.log.best:
            self.log.keep_agent()

    def score(self) -> tuple[Agent, Test, Summary]:
        """After the loop: the agent that the run keeps, its episodes, and the run's summary."""
        log, seconds, before = self.log, self.log.seconds, self.kept

        def load_kept() -> Agent:  # one that has only just been written needs no second graph
            return log.agent.load_alike(self.path) if self.kept is before else log.agent

        agent, score = choose_and_score(log, load_kept)
        return agent, score, summarize(log, agent, self.kept["step"], score, seconds)

    def finish(self, summary: Summary) -> None:
        """The summary comes last, since it marks the run as ended."""
        if self._writers:
            self._writers.write()
        archive.write_json(self.path / SUMMARY, summary.as_json())

    def _read_checkpoint(self) -> Checkpoint:
        """And find what has changed since."""
        settings, judge = self.log.settings, self.lesson.judge(self.log.settings)
        saved, now = compat.read_checkpoint(self.path), judge.fingerprint()
        with archive.reading(self.path / CHECKPOINT):
            self._edits = checkpoint.find_edits(settings, saved)
            if now:
                then = compat.known_by(saved, now, sources_of(settings)["env"].contents)
                if edit := edit_since(then, now, vars(settings).get("home"), judge.fingerprint):
                    self._edits.setdefault("env", edit)
            if saved["made_by"] not in ("", self._made_by):
                self._edits["code"] = "the code of the agent or of its loop has changed"
        saved["task"] = now
        return saved

    def _record_changes(self, now: list[object]) -> None:
        for name, old, new in zip(WATCHED, self._watched, now, strict=True):
            count = sum(f": {name} set to" in change for change in self.log.changes)
            if new != old and count < MOST_CHANGES:
                last = ", and later changes to it are not listed"
                more = last if count == MOST_CHANGES - 1 else ""
                self.log.record_change(f"{name} set to {new}{more}")
        self._watched = now

    def _start_files(self) -> None:
        if self._writers:
            self._writers.close()
        self._writers = Writers(self.path, self.log.agent.graph_bytes(), self.log.curves)

    def _restore(self, saved: Checkpoint) -> None:
        log = self.log
        checkpoint.restore(log, saved, self._edits)
        if self.kept["score"] == -math.inf:  # it is lost, or its tests no longer count
            log.best, log.over = Best(), False
        pace = "priority_beta_increment"  # which follows the steps, and is no setting then
        then, now = saved["agent"]["keywords"].get(pace), log.agent.present_keywords().get(pace)
        if then != now:
            self._edits.setdefault(pace, f"{pace} changed from {then} to {now}")
        for change in self._edits.values():
            log.record_change(change)
        if self._extended:
            if log.settings.steps <= log.steps_done:
                raise InputError(
                    f"--steps is the new total, so it must be above {log.steps_done:,}."
                )
            log.over = False
            self.save_checkpoint()  # the old one says that the run is over
        lost = (
            f"; {log.judge.task.episode_word}s in progress start again, as the environment could "
            "not be put back where it was"
        )
        is_restored = log.env and log.env.restored
        self.news.append(f"Going on from step {log.steps_done:,}{'' if is_restored else lost}.")
