"""Making a plan's runs, on this machine's cores or on a Dask cluster. Each finished run is kept,
so an experiment goes on where it was stopped."""

import hashlib
import math
import re
import signal
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import joblib
from tqdm import tqdm

from dqnlab import archive, compat
from dqnlab.agent.tf1 import own_the_process
from dqnlab.errors import InputError
from dqnlab.experiments.plan import Cell, Plan
from dqnlab.experiments.results import Key, Results
from dqnlab.experiments.trial import Files, Trial
from dqnlab.log import Listener, Log
from dqnlab.records import MAZE, SETTINGS, Outcome
from dqnlab.run import folder
from dqnlab.run.progress import can_draw_bars
from dqnlab.run.sources import MazeFile
from dqnlab.system import CTRL_C, dqnlab_command, interrupt, on_stop_signal

if TYPE_CHECKING:
    from distributed import Client

# What Windows does not allow in a folder's name, and names that would lead elsewhere.
UNSAFE = re.compile(
    r'[<>:"/\\|?*\x00-\x1f]|^\.|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d|seeds)(\.|$)).', re.I
)
RANDOM_STEPS, WARM_UP = 64, 32  # steps with no updates; and the first with them, which are slow
START_UP = 5  # seconds for a worker to start, and the figures to be drawn
Attempt = tuple[Key, tuple[Outcome, Files] | str]  # or the error that ended it


class Runs:
    """A plan's runs in their folder. `runs_of` makes one."""

    def __init__(self, plan: Plan, path: Path) -> None:
        self.plan, self.path = plan, path
        self.finished: dict[Key, Outcome] = {}
        self.failed: dict[Key, str] = {}

    def open(self) -> None:
        """Take up the runs that the folder holds, and save the plan."""
        plan, path, command = self.plan, self.path, self.plan.settings.command_name
        if (path / SETTINGS).exists():
            saved = compat.read_settings(path)
            if saved["lesson"] != command or not compat.saved_plan(saved, plan.lesson.settings)[0]:
                folder.refuse_if_used(path)
            plan.require_to_include(saved, path)
            compat.rename_outcomes(saved, plan.lesson.settings, lambda *x: self._file(Key(*x)))
        for key in plan.keys:
            if self._file(key).exists():
                self.finished[key] = compat.read_outcome(self._file(key))
        details = {"seeds": len(plan.seeds), "cells": plan.cells_to_save()}
        folder.write_settings(path, command, {**vars(plan.settings), **details})
        sources = [x for each in plan.sources.values() for x in each.values()]
        if len(mazes := {x.contents for x in sources if isinstance(x, MazeFile)}) == 1:
            archive.write_bytes(path / MAZE, *mazes)  # so that it resumes from anywhere
        (path / "seeds").mkdir(exist_ok=True)

    def train(self) -> None:
        """Every run is a call of the lesson's own `train`."""
        plan, settings, keys = self.plan, self.plan.settings, self.plan.keys
        todo = {key: self._trial(key) for key in keys if key not in self.finished}
        jobs = min(settings.jobs or joblib.cpu_count(), max(len(todo), 1))
        arms = ", ".join([*plan.agents, *plan.baselines])
        kept = f", {len(self.finished)} of them done before" if self.finished else ""
        where = f"on {settings.cluster}" if settings.cluster else f"{jobs} at a time"
        print(f"Training {arms}: {len(keys)} runs{kept}, {where}, in {self.path}", flush=True)
        if slow := [x for x in todo.values() if x.keeps_agent or x.lesson.slow]:
            print(_how_long(slow, jobs, settings.cluster), flush=True)

        quiet = settings.explain or not can_draw_bars()
        with (
            tqdm(total=len(keys), initial=len(self.finished), unit="run", disable=quiet) as bar,
            closing(_sweep(todo, jobs, settings.cluster, settings.explain)) as attempts,
        ):
            for key, result in attempts:
                if isinstance(result, str):
                    self.failed[key] = result
                    bar.write(f"FAILED: {key.name(plan.varied)}: {result}")
                else:
                    self._keep(key, todo[key], *result)
                    if bar.disable:
                        print(f"{key.name(plan.varied)}: score {result[0].score:.4g}", flush=True)
                bar.update()

    def results(self, metrics: Callable[[Key, Outcome], Mapping[str, float]]) -> Results:
        runs = {x: self.failed.get(x) or metrics(x, self.finished[x]) for x in self.plan.keys}
        return Results(runs, self.plan.varied)

    def _trial(self, key: Key) -> Trial:
        plan, cell = self.plan, Cell(key.arm, key.value)
        settings = plan.cells[cell].changed(seed=plan.cells[cell].seed + key.seed)
        rule = plan.baselines.get(key.arm)
        keeps_agent = bool(plan.baselines) and not rule
        return Trial(plan.lesson, settings, plan.sources[cell], rule, keeps_agent)

    def _keep(self, key: Key, trial: Trial, outcome: Outcome, files: Files) -> None:
        if files:
            within = file_name(f"{self.plan.varied}={key.value}") if self.plan.varied else ""
            run = self.path / within / file_name(key.arm) / str(key.seed)
            run.mkdir(parents=True, exist_ok=True)
            for name, contents in files.items():
                archive.write_bytes(run / name, contents)
            folder.write_settings(run, trial.lesson.name, vars(trial.settings))  # with our paths
        archive.write(self._file(key), "trial", vars(outcome))
        self.finished[key] = outcome

    def _file(self, key: Key) -> Path:
        """An arm's name may be any text, so it is hashed."""
        cell = hashlib.sha256(repr((key.arm, key.value)).encode()).hexdigest()[:12]
        return self.path / "seeds" / f"{key.seed}-{cell}.npz"


@contextmanager
def runs_of(plan: Plan) -> Iterator[Runs]:
    """Hold the plan's folder, which may have some of its runs already."""
    path = Path(plan.settings.out or archive.new_folder(plan.settings.command_name))
    if not (path / SETTINGS).exists():
        folder.refuse_if_used(path)
    with folder.lock(path), on_stop_signal(interrupt):
        runs = Runs(plan, path)
        runs.open()
        try:
            yield runs
        except BaseException:
            if runs.finished:
                resume = dqnlab_command("resume", path)
                print(f"\n{len(runs.finished)} finished runs are kept. To go on: {resume}")
            raise


def file_name(words: str) -> str:
    return UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", words)


# ---------------------------------------------------------------------- the workers


def _sweep(
    trials: dict[Key, Trial], jobs: int, cluster: str | None, explain: bool
) -> Generator[Attempt]:
    """In the order that they finish."""
    waiting = list(trials.items())
    if explain and waiting:
        yield _attempt(*waiting.pop(0), explain=True)
    with ExitStack() as stack:
        if cluster:
            stack.enter_context(_connect(cluster))
            stack.enter_context(joblib.parallel_config(backend="dask", wait_for_workers_timeout=30))
        else:
            stack.enter_context(joblib.parallel_config(backend="loky", initializer=_start_worker))
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module="joblib")  # it remarks on an interrupted sweep
        parallel = joblib.Parallel(
            -1 if cluster else jobs,
            return_as="generator_unordered",
            batch_size=1,
            # Ctrl-C trips loky if more trials are waiting than its own queue holds.
            pre_dispatch="all" if cluster else "2*n_jobs",
        )
        results = parallel(joblib.delayed(_attempt)(*item) for item in waiting)
        stack.callback(results.close)
        try:
            yield from results
        except BrokenExecutor:
            raise InputError(
                "A worker process died, perhaps for want of memory. Try fewer --jobs."
            ) from None
        except TimeoutError:
            raise InputError(
                f"The cluster at {cluster} has no workers. Start `dask worker`."
            ) from None


def _attempt(key: Key, trial: Trial, explain: bool = False) -> Attempt:
    try:
        return key, trial.run(explain)
    except Exception as error:  # one bad seed must not cost the others
        return key, f"{type(error).__name__}: {error}"


def _start_worker() -> None:
    """The terminal sends Ctrl-C to every worker, but it is the parent that ends them."""
    for number in CTRL_C:
        signal.signal(number, signal.SIG_IGN)
    own_the_process()


def _connect(address: str) -> "Client":
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            '--cluster needs Dask. In the checkout: pip install ".[cluster]"'
        ) from None
    try:
        return Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None


# ---------------------------------------------------------------------- how long it will take


class Stopwatch(Listener):
    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.times: list[tuple[int, float]] = []

    def on_turn_end(self) -> None:
        self.times.append((self.log.steps_done, self.log.seconds))
        is_warm = self.log.steps_done > RANDOM_STEPS + 3 * WARM_UP
        self.log.stopped = is_warm and self.log.seconds > self.times[0][1] + 1.2

    def seconds_a_step(self, first: int, last: float) -> float:
        (step, then), *_, (later_step, now) = (x for x in self.times if first <= x[0] <= last)
        return (now - then) / (later_step - step)


def _how_long(trials: list[Trial], jobs: int, cluster: str | None) -> str:
    """From a second of the real thing."""
    trial = trials[-1]
    never = 10**9
    short = trial.settings.changed(
        steps=3_000, learn_after=RANDOM_STEPS, check_every=never, e_greedy_increment=None
    )
    try:
        with closing(Log(short)) as log:
            log.listeners.append(watch := Stopwatch(log))
            trial.lesson.train(short, log)
        playing = watch.seconds_a_step(0, RANDOM_STEPS)
        learning = watch.seconds_a_step(RANDOM_STEPS + WARM_UP, math.inf)
    except Exception:  # the run itself will fail in the same way, and be named
        return "How long this will take is unknown, because a short trial of it failed."
    each = sum(x.settings.steps for x in trials) / len(trials) * (learning + 0.5 * playing) + 1
    cores_each = 2 if trial.lesson.slow else 1  # the emulator keeps a core of its own busy
    crowding = max(1, cores_each * jobs / joblib.cpu_count())
    seconds = math.ceil(len(trials) / jobs) * each * crowding + START_UP
    time = f"{round(seconds, -1):.0f} seconds" if seconds < 95 else f"{seconds / 60:.0f} minutes"
    return f"This will take about {time}{' on this machine alone' if cluster else ''}."
