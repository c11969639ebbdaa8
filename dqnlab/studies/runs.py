"""The one mechanism that trains arms over seeds. It keeps each finished run, and goes on where it
was stopped."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self

import joblib
from tqdm import tqdm

from dqnlab import archive
from dqnlab.archive import Data
from dqnlab.envs.loading import split
from dqnlab.errors import InputError
from dqnlab.records import folder
from dqnlab.records.progress import can_draw_bars
from dqnlab.settings.lessons import RunSettings, Values
from dqnlab.settings.valid import ENVIRONMENT, MAZE_FILE
from dqnlab.shell import dqnlab_command
from dqnlab.signals import interrupt, on_stop_signal
from dqnlab.studies import migration
from dqnlab.studies.plan import Plan, SweepSettings, result_file
from dqnlab.studies.sweep import sweep
from dqnlab.studies.timing import how_long
from dqnlab.studies.trial import Key


class Runs:
    """Use as `with Runs(...) as runs`, which holds the folder."""

    def __init__(self, command: str, settings: SweepSettings, plan: Plan) -> None:
        self.command, self.settings, self.plan = command, settings, plan
        self.results: dict[Key, Data] = {}
        self.failed: dict[Key, str] = {}

    def __enter__(self) -> Self:
        self.path = Path(self.settings.out or archive.new_folder(self.command))
        if not (self.path / folder.SETTINGS).exists():
            folder.refuse_if_used(self.path)
        with ExitStack() as cleanup:
            cleanup.callback(folder.lock(self.path).release)
            cleanup.enter_context(on_stop_signal(interrupt))
            if (self.path / folder.SETTINGS).exists():
                self._require_the_same_plan(folder.read_settings(self.path))
            for key in self.plan.keys:
                if result_file(self.path, key).exists():
                    self.results[key] = archive.read(result_file(self.path, key), "trial")
            details = {"seeds": len(self.plan.seeds), "cells": self.plan.cells_to_save()}
            folder.write_settings(self.path, self.command, {**vars(self.settings), **details})
            mazes = (
                set(self.plan.files.values()) if self.plan.lesson.settings.marked(MAZE_FILE) else ()
            )
            if len(mazes) == 1:  # so that it resumes from anywhere
                archive.write_bytes(self.path / folder.MAZE, next(iter(mazes)) or b"")
            (self.path / "seeds").mkdir(exist_ok=True)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._cleanup.close()
        if error and self.results:
            print(
                f"\n{len(self.results)} finished runs are kept. To go on: "
                + dqnlab_command("resume", self.path)
            )

    def train(self, keys: Sequence[Key]) -> dict[Key, Data]:
        """Each run's curves. Every run is a call of the lesson's own `train`."""
        plan, settings = self.plan, self.settings
        todo = {key: plan.trial(key) for key in keys if key not in self.results}
        jobs = min(settings.jobs or joblib.cpu_count(), max(len(todo), 1))
        kept = f", {len(self.results)} of them done before" if self.results else ""
        where = f"on {settings.cluster}" if settings.cluster else f"{jobs} at a time"
        print(
            f"Training {', '.join(plan.arms)}: {len(keys)} runs{kept}, {where}, in {self.path}",
            flush=True,
        )
        if timed := plan.to_time(list(todo)):
            print(how_long([todo[key] for key in timed], jobs, settings.cluster), flush=True)
        quiet = settings.explain or not can_draw_bars()
        with (
            tqdm(total=len(keys), initial=len(self.results), unit="run", disable=quiet) as bar,
            closing(sweep(todo, jobs, settings.cluster, settings.explain)) as finished,
        ):
            for key, result in finished:
                if isinstance(result, Exception):
                    self.failed[key] = str(result)
                    bar.write(f"FAILED: {plan.name(key)}: {result}")
                else:
                    result = todo[key].keep(self.path, result)
                    archive.write(result_file(self.path, key), "trial", result)
                    self.results[key] = result
                    if bar.disable:
                        print(f"{plan.name(key)}: score {result['score']:.4g}", flush=True)
                bar.update()
        return self.results

    @property
    def failures(self) -> list[Data]:
        return [
            {"run": self.plan.name(x), "seed": x.seed, "error": self.failed[x]} for x in self.failed
        ]

    @property
    def complete_seeds(self) -> list[int]:
        """The seeds on which no run failed. A pair is only of use whole."""
        lost = {key.seed for key in self.failed}
        if lost >= set(self.plan.seeds):
            raise InputError(f"Every seed failed. The first: {next(iter(self.failed.values()))}")
        return [seed for seed in self.plan.seeds if seed not in lost]

    def _require_the_same_plan(self, saved: Data) -> None:
        """The folder's runs must all be among ours."""
        plan = self.plan
        if saved["lesson"] != self.command or not {"cells", "trials"} & set(saved):
            folder.refuse_if_used(self.path)
        cells = migration.saved_cells(saved, plan.lesson.settings, next(iter(plan.files.values())))
        for found in cells:
            cell = found["arm"], found["value"]
            theirs = _numbers_of(plan.lesson.settings.from_saved(found["settings"]))
            if cell not in plan.cells:
                folder.refuse_if_used(self.path)
            for name, value in _numbers_of(plan.cells[cell]).items():
                if theirs[name] != value:
                    raise InputError(
                        f"{self.path} already holds a run of {cell[0]} with {name}={theirs[name]}, "
                        f"and not {value}. Give the same flags as before, or another --out."
                    )
            if found["file"] not in (None, plan.fingerprint(cell)):
                raise InputError(
                    f"A file of yours has changed since {self.path} was made, so its runs no "
                    "longer compare. Restore the file, or choose another --out."
                )
        if not set(migration.saved_seeds(saved)) <= set(plan.seeds):
            raise InputError(f"{self.path} already has other seeds, or more. Choose another --out.")
        migration.rename_results(self.path, saved, cells)


def _numbers_of(settings: RunSettings) -> Values:
    """The settings that decide a run's numbers. A user's file counts by its contents instead."""
    values: Values = {
        "steps": settings.steps,
        **vars(settings),
        settings.marked(MAZE_FILE) or "out": None,
    }
    if name := settings.marked(ENVIRONMENT):
        values[name] = split(values[name])[1]
    return values
