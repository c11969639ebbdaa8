"""A training run with a folder: its files, checkpoints, final score and pictures."""

import math
import shlex
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np

from dqnlab import archive, folder, plots
from dqnlab.cli import S, parse, plain_errors
from dqnlab.curves import draw_curves
from dqnlab.device import describe_device
from dqnlab.diagnose import diagnose
from dqnlab.errors import InputError
from dqnlab.explain import Explainer
from dqnlab.log import COLUMNS, Log
from dqnlab.palette import amount
from dqnlab.progress import Progress
from dqnlab.resumable import Resumable
from dqnlab.saving import AGENT_FILE
from dqnlab.settings import RunSettings
from dqnlab.writers import Writers

# The fields of a Log that a checkpoint holds as they are.
KEPT = (
    "steps_done",
    "over",
    "changes",
    "best_score",
    "best_step",
    "final_tests",
    "reward_range",
    "value_range",
)


class Run(Log):
    """Use as `with Run(settings) as run: train(settings, run)`.

    Nothing is written until the loop starts, so bad settings leave no folder behind. Ctrl-C and
    SIGTERM end the loop after the step in progress; a second one ends the process at once.
    """

    def __init__(self, settings: RunSettings, resume: bool = False, extend: bool = False) -> None:
        super().__init__(settings)
        self.path = Path(settings.out or "")
        self.summary: dict[str, Any] = {}
        self._resume, self._extend = resume, extend
        self.before_pictures: Callable[[Any], None] = lambda agent: None  # gets the saved agent
        self._checkpoint: dict[str, Any] = {}
        self._env: Resumable | None = None
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            if self._resume:
                cleanup.callback(folder.lock(self.path).release)
                if (self.path / folder.CHECKPOINT).exists():
                    self._checkpoint = archive.read(self.path / folder.CHECKPOINT, "checkpoint")
                elif (self.path / folder.SUMMARY).exists():
                    raise InputError(
                        f"{self.path} has lost its {folder.CHECKPOINT}, so it cannot go on."
                    )
            elif self.settings.out:
                folder.refuse_if_used(self.path)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        finished = error is None and self.agent is not None
        with self._cleanup:
            if finished:
                self._finish()
        if finished and not self.summary["interrupted"]:
            self.before_pictures(self._kept)
            for viewer in self.viewers:
                viewer.on_end()
            if self.settings.show and not self.stopped:
                plots.show(self._pictures.values())

    def track(self, env: Any) -> Any:
        self._env = Resumable(env, self._checkpoint.get("env"))
        return self._env

    def as_before(self, **keywords: Any) -> dict[str, Any]:
        saved = self._checkpoint["agent"]["keywords"] if self._checkpoint else keywords
        return {name: saved[name] for name in keywords}

    # ------------------------------------------------------------------ the loop's moments

    def _begin(self) -> None:
        if not self._resume:
            self.path = self.path if self.settings.out else folder.new_folder(self.settings.lesson)
            self._cleanup.callback(folder.lock(self.path).release)
            folder.refuse_if_used(self.path)
        if self._checkpoint:
            with archive.reading(self.path / folder.CHECKPOINT):
                self._restore(self._checkpoint)
        if self._extend and self._checkpoint:
            self._save_checkpoint()  # the old one says that the run is over
        self._catch_signals()
        folder.write_settings(self.path, self.settings.lesson, vars(self.settings))
        (self.path / folder.SUMMARY).unlink(missing_ok=True)  # it would describe an earlier end
        self.judge.save_problem(self.path)
        graph = None if self.agent.kind == "QTable" else self.agent.sess.graph
        self._writers = Writers(self.path, graph, self.tables)
        self._cleanup.callback(self._writers.close)
        device = describe_device(self.agent.device) if graph else "CPU"
        print(f"Training on the {device}: {self.judge.name}, in {self.path}", flush=True)
        if self._checkpoint:
            whole = self._env and self._env.restored
            restart = "" if whole else f"; {self.judge.episode_word}s in progress start again"
            print(f"Going on from step {self.steps_done:,}{restart}.", flush=True)
            self._checkpoint = {}
        self._progress = Progress(self)
        self._cleanup.callback(self._progress.close)
        if self.settings.explain:
            self.viewers.append(Explainer(self))

    def note_change(self, change: str) -> None:
        super().note_change(change)
        self.judge.save_problem(self.path)

    def _add(self, table: str, *row: float) -> None:
        super()._add(table, *row)
        self._writers.add(table, row)
        self._progress.refresh()

    def _between_steps(self) -> None:
        if self.times_due(self.settings.checkpoint_every):
            self._save_checkpoint()

    def _keep_agent(self) -> None:
        state = self.agent.get_state(memory=False)
        state["kept"] = {"step": self.best_step, "score": self.best_score}
        archive.write(self.path / AGENT_FILE, self.agent.kind, state)

    def _kept_with(self) -> dict[str, Any]:
        """The step and score of the agent on disk. A kill can leave it ahead of the checkpoint."""
        return dict(archive.read(self.path / AGENT_FILE, self.agent.kind)["kept"])

    def _catch_signals(self) -> None:
        def stop(*_: object) -> None:
            if self.stopped:
                raise KeyboardInterrupt
            self.stopped = True

        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                self._cleanup.callback(signal.signal, number, signal.signal(number, stop))

    # ------------------------------------------------------------------ checkpoints

    def _save_checkpoint(self) -> None:
        state = {
            "agent": self.agent.get_state(memory=True),
            "env": self._env.place() if self._env else None,
            "tables": {name: np.array(rows, float) for name, rows in self.tables.items()},
            "log": {name: getattr(self, name) for name in KEPT},
            "task": self.judge.fingerprint,
            "playing": self._playing,
            "since": self._since,
            "seconds": self.seconds,
        }
        archive.write(self.path / folder.CHECKPOINT, "checkpoint", state)

    def _restore(self, state: dict[str, Any]) -> None:
        self.agent.set_state(state["agent"])
        for name in COLUMNS:
            self.tables[name][:] = map(tuple, state["tables"][name].tolist())
        for name in KEPT:
            setattr(self, name, state["log"][name])
        if self._env and self._env.restored:
            self._playing = state["playing"]
        elif (self.path / AGENT_FILE).exists():  # this run will not come by that agent again
            self.best_score = self._kept_with()["score"]
        if state.get("task", "") != self.judge.fingerprint:
            self.best_score = -math.inf
            self.changes.append(f"step {self.steps_done}: the environment's file was edited")
            print("The environment's file has changed, so earlier tests no longer count.")
        self._since = tuple(state["since"])
        self._started -= state["seconds"]
        if self._extend and self.settings.steps <= self.steps_done:
            raise InputError(f"--steps is the new total, so it must be above {self.steps_done:,}.")
        self.over = self.over and not self._extend

    # ------------------------------------------------------------------ the end

    def _finish(self) -> None:
        interrupted = self.stopped
        self._save_checkpoint()
        self.note_the_end()
        self._progress.finish()
        seconds = self.seconds
        if self.best_score == -math.inf:  # no test chose an agent, so the last one stands
            self.best_step = self.steps_done
            self._keep_agent()
        kept = self._kept = type(self.agent).load(self.path)
        scores = self.judge.score(kept)
        self.summary = {
            "format": archive.FORMAT,
            "steps": self.steps_done,
            "episodes": len(self.tables["episodes"]),
            "seconds": seconds,
            "interrupted": interrupted,
            "changes": self.changes,
            "agent_step": self._kept_with()["step"],
            "score": scores.mean(),
            "score_error": scores.std(ddof=1) / math.sqrt(len(scores)),
            "reward_100": self.reward_100,
            **self.judge.assess(kept, scores.mean(), self.best_score),
        }
        self.summary["findings"] = [] if interrupted else diagnose(self, self.summary["solved"])
        tables = {name: self.table(name) for name in COLUMNS}
        self._pictures = {
            "curves.png": lambda figure: draw_curves(figure, tables, self.judge),
            **self.judge.pictures(kept),
        }
        for name, draw in self._pictures.items():
            plots.save(draw, self.path / name)
        archive.write_json(self.path / folder.SUMMARY, self.summary)
        self._report(len(scores))

    def _report(self, episodes: int) -> None:
        summary = self.summary
        outcome = {True: "Solved", False: "Not solved", None: "Done"}[summary["solved"]]
        print(
            f"{'Stopped' if summary['interrupted'] else outcome} after {summary['steps']:,} steps "
            f"and {summary['seconds']:.1f} s. The saved agent, from step "
            f"{summary['agent_step']:,}, scores {amount(summary['score'])} +- "
            f"{amount(summary['score_error'])} on {episodes} fresh {self.judge.episode_word}s."
        )
        for line in (*self.judge.remarks(summary), *summary["findings"]):
            print(line)
        if summary["interrupted"]:
            print(f"To go on: dqnlab resume {shlex.quote(str(self.path))}")
        print("Pictures:", ", ".join(str(self.path / name) for name in self._pictures), flush=True)


@contextmanager
def command_line(kind: type[S], argv: Sequence[str] | None) -> Iterator[tuple[S, Run]]:
    """A lesson's settings from its command line, and a new run with them."""
    with plain_errors():
        settings = parse(kind, argv)
        with Run(settings) as run:
            yield settings, run
