"""The listener that writes a run's folder as it trains, and restores a run from one."""

import math
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from dqnlab import archive
from dqnlab.agent.device import describe_device
from dqnlab.agent.saving import AGENT_FILE
from dqnlab.archive import Data
from dqnlab.errors import DivergedError, InputError
from dqnlab.lesson import AnyLesson
from dqnlab.log import Listener, Log
from dqnlab.measure.curves import Row
from dqnlab.records import folder
from dqnlab.records.edits import Edits, find_edits, set_by_hand
from dqnlab.records.writers import Writers
from dqnlab.settings.help import as_words
from dqnlab.settings.keywords import ADJUSTABLE
from dqnlab.settings.valid import MAZE_FILE

NO_AGENT = {"step": 0, "score": -math.inf}
# The attributes of an agent that change in mid-run only by the user's hand.
WATCHED = [name for name in ADJUSTABLE.values() if name != "priority_beta"]
MOST_CHANGES = 20  # to record of one of them, since a loop may set it at every step


class Recorder(Listener):
    """Nothing is written until the loop starts, so bad settings leave no folder behind."""

    def __init__(self, lesson: AnyLesson, log: Log, script: str | None) -> None:
        self.lesson, self.log, self.script = lesson, log, script  # a script of the user's, if any
        self.path = Path(log.settings.out or "")
        self.kept: Data = NO_AGENT  # the step and score of the agent on disk
        self._resumed = self._extended = False
        self._edits = Edits([], task_changed=False)
        self._writers: Writers | None = None
        self._open = ExitStack()

    def resume(self, extend: bool) -> None:
        """Take the folder, and hand its checkpoint to the log. `extend` means more steps."""
        log, self._resumed, self._extended = self.log, True, extend
        self._open.callback(folder.lock(self.path).release)
        if (self.path / folder.CHECKPOINT).exists():
            log.checkpoint = archive.read(self.path / folder.CHECKPOINT, "checkpoint")
            fingerprint = self.lesson.judge(log.settings).task.fingerprint
            with archive.reading(self.path / folder.CHECKPOINT):
                self._edits = find_edits(log.settings, log.checkpoint, fingerprint)
        elif (self.path / folder.SUMMARY).exists():
            raise InputError(
                f"{self.path} has lost its {folder.CHECKPOINT}, or is part of a study, "
                "so it cannot go on."
            )
        if self._edits.task_changed:
            log.checkpoint |= {"env": None, "judge": None}
            return
        try:
            self.kept = archive.read(self.path / AGENT_FILE, self.lesson.agent.kind).get(
                "kept", NO_AGENT
            )
        except InputError as error:
            if log.checkpoint and log.checkpoint["log"]["best_score"] > -math.inf:
                print(f"{error}\nThe best agent will be chosen afresh, from the checkpoint on.")

    def close(self) -> None:
        if self._writers:
            self._writers.close()
        self._open.close()

    def on_start(self) -> None:
        log, task = self.log, self.log.judge.task
        checkpoint, log.checkpoint = log.checkpoint, {}  # it is as large as the memory
        if not checkpoint and (by_hand := set_by_hand(log.settings, log.agent)):
            log.settings = log.settings.changed(**by_hand)
            log.judge.follow(log.settings)
        if not self._resumed:
            self.path = self.path if log.settings.out else archive.new_folder(self.lesson.name)
            self._open.callback(folder.lock(self.path).release)
            folder.refuse_if_used(self.path)
        if checkpoint:
            with archive.reading(self.path / folder.CHECKPOINT):
                self._restore(checkpoint)
        self._watched = [getattr(log.agent, name, None) for name in WATCHED]
        folder.write_settings(
            self.path, self.lesson.name, {"script": self.script, **vars(log.settings)}
        )
        folder.forget_summary(self.path)
        self.on_change()
        self._start_files()
        self._last_good = log.agent.get_state(memory=False)

        agent, name = log.agent, type(log.agent).__name__
        own_class = "" if name in (agent.kind, "TableState") else f" with the class {name}"
        lines = [
            f"Training {agent.rule_name} (double_q is {'on' if agent.double_q else 'off'})"
            f"{own_class} on the {describe_device(agent.device)}: {task.name}, in {self.path}"
        ]
        if others := self._unlike_the_script():
            lines.append(f"  In place of the script's values: {others}")
        lines += [f"  {line}" for line in (*log.judge.description, *log.notes)]
        lines += [f"Since the checkpoint, {change}." for change in self._edits.changes]
        lines += ["Earlier tests no longer count."] * self._edits.task_changed
        if checkpoint:
            lost = (
                f"; {task.episode_word}s in progress start again, as the environment could not be "
                "put back where it was"
            )
            lines.append(
                f"Going on from step {log.steps_done:,}{lost * (not log.episode_restored)}."
            )
        print(*lines, sep="\n", flush=True)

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
        if self.log.times_due(self.log.settings.checkpoint_every):
            self.save_checkpoint()

    def on_best(self) -> None:
        """A kill can leave the agent on disk ahead of the checkpoint. A worse one must wait."""
        log = self.log
        if log.best_score >= self.kept["score"]:
            self.kept = {"step": log.best_step, "score": log.best_score}
            state = {**log.agent.get_state(memory=False), "kept": self.kept}
            archive.write(self.path / AGENT_FILE, log.agent.kind, state)

    def on_change(self) -> None:
        if (grid := self.log.judge.grid) and self.log.settings.marked(MAZE_FILE):
            archive.write_bytes(self.path / folder.MAZE, str(grid.layout).encode())

    def save_checkpoint(self) -> None:
        archive.write(self.path / folder.CHECKPOINT, "checkpoint", self.log.get_state())

    def save_after(self, error: BaseException) -> None:
        """Keep the last good state. The environment broke off in mid-step, so its place is lost."""
        log = self.log
        if isinstance(error, DivergedError):  # the memory is sound, but the weights are not
            log.agent.set_weights(self._last_good)
        archive.write(self.path / folder.CHECKPOINT, "checkpoint", {**log.get_state(), "env": None})
        if log.best_score == -math.inf:
            log.keep_agent()

    def _unlike_the_script(self) -> str:
        """A preset, a flag or a resumed run's own record may win over a line of the script."""
        settings = self.log.settings
        now, lines = vars(settings), settings.script_lines()
        return ", ".join(
            f"{name} {as_words(now[name]) or 'None'}" for name in lines if now[name] != lines[name]
        )

    def _record_changes(self, now: list[object]) -> None:
        for name, old, new in zip(WATCHED, self._watched, now, strict=True):
            if new == old:
                continue
            count = sum(f": {name} set to" in change for change in self.log.changes)
            if count < MOST_CHANGES:
                more = ", and later changes to it are not listed"
                last = more if count == MOST_CHANGES - 1 else ""
                self.log.record_change(f"{name} set to {new}{last}")
        self._watched = now

    def _start_files(self) -> None:
        if self._writers:
            self._writers.close()
        self._writers = Writers(self.path, self.log.agent.graph_bytes(), self.log.curves)

    def _restore(self, checkpoint: Data) -> None:
        log = self.log
        log.set_state(checkpoint, self._edits.names)
        if self.kept["score"] == -math.inf:  # it is lost, or its tests no longer count
            log.best_score, log.final_tests, log.over = -math.inf, [], False
        for change in self._edits.changes:
            log.record_change(change)
        if self._extended:
            if log.settings.steps <= log.steps_done:
                raise InputError(
                    f"--steps is the new total, so it must be above {log.steps_done:,}."
                )
            log.over = False
            self.save_checkpoint()  # the old one says that the run is over
