"""A comparison's folder: it keeps each finished run, and goes on where it was stopped."""

import dataclasses
import math
import shlex
import signal
import threading
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Self

import joblib
from tqdm import tqdm

from dqnlab import archive, folder, report
from dqnlab.errors import InputError
from dqnlab.log import Log
from dqnlab.plan import Plan
from dqnlab.sweep import sweep


class Comparison:
    def __init__(self, settings: Any, plan: Plan, resume: bool) -> None:
        self.settings, self.plan, self._resume = settings, plan, resume
        self.results: dict[Any, dict[str, Any]] = {}
        self.failed: dict[Any, str] = {}
        self.fingerprints = [trial.fingerprint for trial in plan.trials.values()]

    def __enter__(self) -> Self:
        self.path = Path(self.settings.out or folder.new_folder("double"))
        if not (self._resume or self._is_unfinished_copy()):
            folder.refuse_if_used(self.path)
        if self._resume and set(folder.read_settings(self.path)["trials"]) - set(self.fingerprints):
            raise InputError(
                f"The task's file has changed since {self.path} was made, so its runs no longer "
                "compare. Restore the file, or start a new comparison."
            )
        with ExitStack() as cleanup:
            cleanup.callback(folder.lock(self.path).release)
            if threading.current_thread() is threading.main_thread():
                before = signal.signal(signal.SIGTERM, signal.default_int_handler)
                cleanup.callback(signal.signal, signal.SIGTERM, before)
            for key in self.plan.trials:
                if self._file(key).exists():
                    self.results[key] = archive.read(self._file(key), "trial")
            first = next(iter(self.plan.trials.values()))
            details = {"lesson_settings": vars(first.settings), "trials": self.fingerprints}
            folder.write_settings(self.path, "double", {**vars(self.settings), **details})
            if getattr(self.settings, "layout", None):  # so that it resumes from anywhere
                self.plan.task.lesson.make_judge(first.settings).save_problem(self.path)
            (self.path / "seeds").mkdir(exist_ok=True)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._cleanup.close()
        if error and self.results:
            print(
                f"\n{len(self.results)} finished runs are kept. To go on: "
                f"dqnlab resume {shlex.quote(str(self.path))}"
            )

    def run_trials(self) -> None:
        plan, settings = self.plan, self.settings
        todo = {key: trial for key, trial in plan.trials.items() if key not in self.results}
        jobs = min(settings.jobs or joblib.cpu_count(), max(len(todo), 1))
        kept = f", {len(self.results)} of them done before" if self.results else ""
        print(
            f"Comparing {' with '.join(plan.arms)} on {settings.task}: {len(plan.trials)} runs"
            f"{kept}, {f'on {settings.cluster}' if settings.cluster else f'{jobs} at a time'}, "
            f"in {self.path}",
            flush=True,
        )
        for note in sorted(plan.notes):
            print(note)
        if plan.task.slow and todo:
            self._say_how_long(list(todo.values()), jobs)
        quiet = True if settings.explain else None  # None: a bar only in a terminal
        with (
            tqdm(
                total=len(plan.trials), initial=len(self.results), unit="run", disable=quiet
            ) as bar,
            closing(sweep(todo, jobs, settings.cluster, settings.explain)) as finished,
        ):
            for key, result in finished:
                if isinstance(result, Exception):
                    self.failed[key] = str(result)
                    bar.write(f"FAILED: {report.name(plan, key)}: {result}")
                else:
                    archive.write(self._file(key), "trial", result)
                    self.results[key] = result
                    if bar.disable:
                        print(f"{report.name(plan, key)}: bias {result['bias']:+.3f}", flush=True)
                bar.update()

    def report(self) -> dict[str, Any]:
        return report.of_trials(self.settings, self.plan, self.results, self.failed, self.path)

    def _file(self, key: Any) -> Path:
        return self.path / "seeds" / f"{key[2]}-{self.plan.trials[key].fingerprint}.npz"

    def _is_unfinished_copy(self) -> bool:
        """Whether the folder holds this very comparison, stopped or with failed runs."""
        if not (self.path / folder.SETTINGS).exists():
            return False
        if folder.read_settings(self.path).get("trials") != self.fingerprints:
            return False
        summary = self.path / folder.SUMMARY
        return not summary.exists() or bool(archive.read_json(summary)["failed"])

    def _say_how_long(self, trials: list[Any], jobs: int) -> None:
        """Time a short stretch of learning, and scale it up."""
        whole = trials[0].settings
        short = dataclasses.replace(
            whole, steps=min(whole.steps, 50 * whole.learn_every), learn_after=0
        )
        short.check_every = 2 * short.steps
        log = Log(short)
        trials[0].train(short, log)
        speed = log.table("learning")["speed"][1:].mean() if short.steps > 10 else math.inf
        # A run alone keeps two cores busy, so runs side by side each go slower.
        crowding = max(1, 2 * jobs / joblib.cpu_count())
        minutes = math.ceil(len(trials) / jobs) * (whole.steps / speed * crowding + 30) / 60
        where = " on this machine alone" if self.settings.cluster else ""
        print(f"This will take about {math.ceil(minutes)} minutes{where}.", flush=True)
