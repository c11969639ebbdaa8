"""Making a plan's runs, on this machine's cores or on a Dask cluster. Each finished run is kept,
so an experiment goes on where it was stopped."""

import hashlib
import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import joblib
from tqdm import tqdm

from dqnlab import archive, compat
from dqnlab.archive import Json
from dqnlab.envs.program import pinned
from dqnlab.errors import InputError
from dqnlab.experiments.plan import Cell, Plan
from dqnlab.experiments.results import Key, Results
from dqnlab.experiments.trial import Check, Files, Trial
from dqnlab.experiments.workers import sweep
from dqnlab.log import Listener, Log
from dqnlab.records import AGENT, MAZE, SETTINGS, Outcome
from dqnlab.run import folder
from dqnlab.run.lesson import idle_files, made_by
from dqnlab.run.progress import can_draw_bars
from dqnlab.run.sources import MazeFile
from dqnlab.system import dqnlab_command, interrupt, on_stop_signal

# What Windows does not allow in a folder's name, and names that would lead elsewhere.
UNSAFE = re.compile(
    r'[<>:"/\\|?*\x00-\x1f]|^\.|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d|seeds)(\.|$)).', re.I
)
RANDOM_STEPS, WARM_UP = 64, 32  # steps with no updates; and the first with them, which are slow
START_UP = 5  # seconds for a worker to start, and the figures to be drawn


class Runs:
    """A plan's runs in their folder. `runs_of` makes one."""

    def __init__(self, plan: Plan, path: Path) -> None:
        self.plan, self.path = plan, path
        self.finished: dict[Key, Outcome] = {}
        self.failed: dict[Key, str] = {}
        self._made_by = made_by(plan.lesson)
        self._stopping = False

    def open(self) -> None:
        """Take up the runs that the folder holds, and save the plan."""
        plan, path, command = self.plan, self.path, self.plan.settings.command_name
        if (path / SETTINGS).exists():
            saved = compat.read_settings(path)
            if saved["lesson"] != command or not compat.saved_plan(saved, plan.lesson.settings)[0]:
                folder.refuse_if_used(path)
            self._take_up(saved)
        details = {"seeds": len(plan.seeds), "cells": plan.cells_to_save()}
        folder.write_settings(path, command, {**vars(plan.settings), **details})
        sources = [x for each in plan.sources.values() for x in each.values()]
        if len(mazes := {x.contents for x in sources if isinstance(x, MazeFile)}) == 1:
            archive.write_bytes(path / MAZE, *mazes)  # so that it resumes from anywhere
        (path / "seeds").mkdir(exist_ok=True)

    def _take_up(self, saved: Json) -> None:
        plan, kind = self.plan, self.plan.lesson.settings
        cells, seeds = compat.saved_plan(saved, kind)
        keys = [Key(x["arm"], seed, x["value"]) for x in cells for seed in seeds]
        begun = {Cell(x.arm, x.value) for x in keys if "trials" in saved or self._file(x).exists()}
        plan.require_to_include(saved, begun, self.path)
        compat.rename_outcomes(saved, kind, lambda *x: self._file(Key(*x)))
        stale = plan.stale_baselines(saved)
        for key in filter(lambda key: self._file(key).exists(), plan.keys):
            if Cell(key.arm, key.value) not in stale:
                self.finished[key] = compat.read_outcome(self._file(key))
        release = self._made_by.split()[0]
        others = {
            x.made_by for x in self.finished.values() if x.made_by.startswith(f"{release} ")
        } - {self._made_by}
        if others and any(x not in self.finished and x.arm in plan.agents for x in plan.keys):
            raise InputError(
                f"Since {self.path} was made, RL_brain.py or the lesson's loop has changed, so new "
                "runs would not compare. Put it back as it was, or choose another --out."
            )
        for key in plan.keys:
            if Cell(key.arm, key.value) in stale:
                self._file(key).unlink(missing_ok=True)

    def train(self) -> None:
        """Every run is a call of the lesson's own `train`."""
        plan, settings, keys = self.plan, self.plan.settings, self.plan.keys
        # A study from before format 3 has no `scores`, since it scored its policies unequally.
        done = [x for x, found in self.finished.items() if found.scores or not plan.baselines]
        todo = {key: self._trial(key) for key in keys if key not in done}
        jobs = min(settings.jobs or joblib.cpu_count(), max(len(todo), 1))
        arms = ", ".join([*plan.agents, *plan.baselines])
        kept = f", {len(done)} of them done before" if done else ""
        where = f"on {settings.cluster}" if settings.cluster else f"{jobs} at a time"
        print(f"Training {arms}: {len(keys)} runs{kept}, {where}, in {self.path}", flush=True)
        for line in idle_files(plan.lesson, next(iter(plan.cells.values()))):
            print(f"  {line}")

        quiet = settings.explain or not can_draw_bars()
        with ExitStack() as stack:
            stack.enter_context(on_stop_signal(self._ask_to_stop))
            if slow := [
                x for x in todo.values() if (x.keeps_agent and not x.trained) or x.lesson.slow
            ]:
                print(_how_long(slow, jobs, settings.cluster, self._check), flush=True)
            bar = stack.enter_context(
                tqdm(total=len(keys), initial=len(done), unit="run", disable=quiet)
            )
            attempts = stack.enter_context(
                closing(sweep(todo, jobs, settings.cluster, settings.explain, self._check))
            )
            for key, result in attempts:
                if isinstance(result, str):
                    self.failed[key] = result
                    self.finished.pop(key, None)
                    bar.write(f"FAILED: {key.name(plan.varied)}: {result}")
                else:
                    self._keep(key, todo[key], *result)
                    if bar.disable:
                        print(f"{key.name(plan.varied)}: score {result[0].score:.4g}", flush=True)
                bar.update()
                self._check()

    def results(self, metrics: Callable[[Key, Outcome], Mapping[str, float]]) -> Results:
        runs = {x: self.failed.get(x) or metrics(x, self.finished[x]) for x in self.plan.keys}
        return Results(runs, self.plan.varied, in_pairs=not self.plan.baselines)

    def on_releases(self) -> list[str]:
        """A line for the verdict, if the agents were not all trained by one release."""
        trained = {x: y.made_by for x, y in self.finished.items() if x.arm in self.plan.agents}
        if len(set(trained.values())) < 2:
            return []
        newest = max(trained.values(), key=lambda code: code == self._made_by)
        older = "; ".join(x.name(self.plan.varied) for x in trained if trained[x] != newest)
        return [
            "Take care: another release of dqnlab, which may learn differently, trained these "
            f"runs: {older}."
        ]

    def _ask_to_stop(self) -> None:
        """An error raised at once could strike inside TensorFlow's lock, so the first one waits."""
        self._check()
        self._stopping = True

    def _check(self) -> None:
        if self._stopping:
            raise KeyboardInterrupt

    def _folder(self, key: Key) -> Path:
        within = file_name(f"{self.plan.varied}={key.value}") if self.plan.varied else ""
        return self.path / within / file_name(key.arm) / str(key.seed)

    def _trial(self, key: Key) -> Trial:
        plan, cell = self.plan, Cell(key.arm, key.value)
        settings = plan.cells[cell].changed(seed=plan.cells[cell].seed + key.seed)
        rule = plan.baselines.get(key.arm)
        keeps_agent = bool(plan.baselines) and not rule
        agent = self._folder(key) / AGENT
        trained = agent.read_bytes() if key in self.finished and agent.exists() else b""
        problem, sources = plan.problems.get(cell), plan.sources[cell]
        return Trial(
            plan.lesson,
            settings,
            sources,
            plan.texts,
            problem,
            self._made_by,
            rule,
            keeps_agent,
            trained,
        )

    def _keep(self, key: Key, trial: Trial, outcome: Outcome, files: Files) -> None:
        if trial.trained:
            old = self.finished[key]
            outcome.curve_steps, outcome.curve = old.curve_steps, old.curve
        if files:
            run = self._folder(key)
            run.mkdir(parents=True, exist_ok=True)
            for name, contents in files.items():
                archive.write_bytes(run / name, contents)
            ran = trial.lesson.settings.from_saved(compat.read_settings(run))
            paths = {x: vars(trial.settings)[x] for x in ("env", "home", "out")}  # not the worker's
            folder.write_settings(run, trial.lesson.name, {**vars(ran), **paths})
        archive.write(self._file(key), "trial", vars(outcome))
        self.finished[key] = outcome

    def _file(self, key: Key) -> Path:
        return _outcome_file(self.path, key)


@contextmanager
def runs_of(plan: Plan) -> Iterator[Runs]:
    """Hold the plan's folder, which may have some of its runs already."""
    plan.look()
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


def begun_arms(path: Path, saved: Json) -> set[str]:
    """The arms and baselines of a saved study that have a finished run."""
    seeds = range(saved["seed"], saved["seed"] + saved["seeds"])
    keys = [Key(cell["arm"], seed, cell["value"]) for cell in saved["cells"] for seed in seeds]
    return {key.arm for key in keys if _outcome_file(path, key).exists()}


def _outcome_file(path: Path, key: Key) -> Path:
    """An arm's name may be any text, so it is hashed."""
    cell = hashlib.sha256(repr((key.arm, key.value)).encode()).hexdigest()[:12]
    return path / "seeds" / f"{key.seed}-{cell}.npz"


def file_name(words: str) -> str:
    return UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", words)


# ---------------------------------------------------------------------- how long it will take


class Stopwatch(Listener):
    def __init__(self, log: Log, check: Check) -> None:
        super().__init__(log)
        self.check = check
        self.times: list[tuple[int, float]] = []

    def on_turn_end(self) -> None:
        self.check()
        self.times.append((self.log.steps_done, self.log.seconds))
        is_warm = self.log.steps_done > RANDOM_STEPS + 3 * WARM_UP
        self.log.stopped = is_warm and self.log.seconds > self.times[0][1] + 1.2

    def seconds_a_step(self, first: int, last: float) -> float:
        (step, then), *_, (later_step, now) = (x for x in self.times if first <= x[0] <= last)
        return (now - then) / (later_step - step)


def _how_long(trials: list[Trial], jobs: int, cluster: str | None, check: Check) -> str:
    """From a second of the real thing."""
    trial = trials[-1]
    never = 10**9
    short = trial.settings.changed(
        steps=3_000, learn_after=RANDOM_STEPS, check_every=never, e_greedy_increment=None
    )
    try:
        with pinned(trial.texts), closing(Log(short)) as log:
            log.listeners.append(watch := Stopwatch(log, check))
            trial.lesson.train(short, log)
        playing = watch.seconds_a_step(0, RANDOM_STEPS)
        learning = watch.seconds_a_step(RANDOM_STEPS + WARM_UP, math.inf)
    except Exception:  # the run itself will fail in the same way, and be named
        return "How long this will take is unknown, because a short trial of it failed."
    each = sum(x.settings.steps for x in trials) / len(trials) * (learning + playing) + 1
    cores_each = 2 if trial.lesson.slow else 1  # the emulator keeps a core of its own busy
    crowding = max(1, cores_each * jobs / joblib.cpu_count())
    seconds = math.ceil(len(trials) / jobs) * each * crowding + START_UP
    time = f"{round(seconds, -1):.0f} seconds" if seconds < 95 else f"{seconds / 60:.0f} minutes"
    return f"This will take about {time}{' on this machine alone' if cluster else ''}."
