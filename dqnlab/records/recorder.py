"""The listener that writes a run's folder as it trains, and restores a run from one."""

import math
from contextlib import ExitStack
from pathlib import Path

from dqnlab import archive
from dqnlab.agent.device import describe_device
from dqnlab.agent.saving import AGENT_FILE
from dqnlab.archive import Data
from dqnlab.errors import InputError
from dqnlab.log import Listener, Log
from dqnlab.measure.curves import Row
from dqnlab.records import folder
from dqnlab.records.writers import Writers
from dqnlab.settings.valid import MAZE_FILE


class Recorder(Listener):
    """Nothing is written until the loop starts, so bad settings leave no folder behind."""

    def __init__(self, lesson: str, log: Log) -> None:
        self.lesson, self.log = lesson, log
        self.path = Path(log.settings.out or "")
        self._resumed = self._extended = False
        self._open = ExitStack()

    def resume(self, extend: bool) -> None:
        """Take the folder, and hand its checkpoint to the log. `extend` means more steps."""
        self._resumed, self._extended = True, extend
        self._open.callback(folder.lock(self.path).release)
        if (self.path / folder.CHECKPOINT).exists():
            self.log.checkpoint = archive.read(self.path / folder.CHECKPOINT, "checkpoint")
        elif (self.path / folder.SUMMARY).exists():
            raise InputError(f"{self.path} has lost its {folder.CHECKPOINT}, so it cannot go on.")

    def close(self) -> None:
        self._open.close()

    def on_start(self) -> None:
        log, task = self.log, self.log.judge.task
        checkpoint, log.checkpoint = log.checkpoint, {}  # it is as large as the memory
        if not self._resumed:
            self.path = self.path if log.settings.out else archive.new_folder(self.lesson)
            self._open.callback(folder.lock(self.path).release)
            folder.refuse_if_used(self.path)
        if checkpoint:
            with archive.reading(self.path / folder.CHECKPOINT):
                self._restore(checkpoint)
        folder.write_settings(self.path, self.lesson, vars(log.settings))
        (self.path / folder.SUMMARY).unlink(missing_ok=True)  # it would describe an earlier end
        self.on_change()
        self._writers = Writers(self.path, log.agent.graph_bytes(), log.curves.rows)
        self._open.callback(self._writers.close)
        device = describe_device(log.agent.device)
        print(f"Training on the {device}: {task.name}, in {self.path}", flush=True)
        if checkpoint:
            lost = "" if log.episode_restored else f"; {task.episode_word}s in progress start again"
            print(f"Going on from step {log.steps_done:,}{lost}.", flush=True)

    def on_row(self, table: str, row: Row) -> None:
        self._writers.add(table, row)

    def on_turn_end(self) -> None:
        if self.log.times_due(self.log.settings.checkpoint_every):
            self.save_checkpoint()

    def on_best(self) -> None:
        state = self.log.agent.get_state(memory=False)
        state["kept"] = {"step": self.log.best_step, "score": self.log.best_score}
        archive.write(self.path / AGENT_FILE, self.log.agent.kind, state)

    def on_change(self) -> None:
        if (grid := self.log.judge.grid) and self.log.settings.marked(MAZE_FILE):
            archive.write_bytes(self.path / folder.MAZE, str(grid.layout).encode())

    def save_checkpoint(self) -> None:
        archive.write(self.path / folder.CHECKPOINT, "checkpoint", self.log.get_state())

    def kept(self) -> Data:
        """The step and score of the agent on disk. A kill can leave it ahead of the checkpoint."""
        return dict(archive.read(self.path / AGENT_FILE, self.log.agent.kind)["kept"])

    def _restore(self, checkpoint: Data) -> None:
        log = self.log
        log.set_state(checkpoint)
        if not log.episode_restored and (self.path / AGENT_FILE).exists():
            log.best_score = self.kept()["score"]  # this run will not come by that agent again
        if checkpoint.get("task", "") != log.judge.task.fingerprint:
            log.best_score = -math.inf
            log.record_change("the environment's file was edited")
            print("The environment's file has changed, so earlier tests no longer count.")
        if self._extended:
            if log.settings.steps <= log.steps_done:
                raise InputError(
                    f"--steps is the new total, so it must be above {log.steps_done:,}."
                )
            log.over = False
            self.save_checkpoint()  # the old one says that the run is over
