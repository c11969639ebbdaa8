"""The runs that a comparison or a study needs: each arm, on each seed, at each varied value."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tyro.conf import Suppress

from dqnlab.archive import Data
from dqnlab.envs.loading import code_used_by
from dqnlab.errors import InputError
from dqnlab.lesson import AnyLesson
from dqnlab.records import sources
from dqnlab.settings import source, valid
from dqnlab.settings.lessons import RunSettings
from dqnlab.studies.trial import BiasTrial, Key, Trial

# These change where or how the runs are made, and none of their numbers.
INCIDENTAL = ("jobs", "cluster", "out", "show", "explain")
NOT_COMPARABLE = (*INCIDENTAL, "preset", "check_every", "checkpoint_every", "env", "episodes")
Cell = tuple[str, str | None]  # an arm, and a value of the varied setting


@dataclass(kw_only=True)
class SweepSettings(valid.Checked):
    """What a comparison and a study have in common."""

    seeds: valid.Seeds | None = None
    """The number of paired seeds."""
    seed: valid.Whole = 0
    """The first seed."""
    jobs: valid.Count | None = None
    """Runs at a time; by default one for each core. With 1, breakpoints fire."""
    cluster: str | None = None
    """The address of a Dask scheduler to run on."""
    out: Path | None = None
    """The folder for the results. By default, a new one under runs/."""
    show: bool = True
    """Open the pictures, where there is a display."""
    explain: bool = False
    """Step through the first run's updates in the terminal."""
    lesson_flags: Suppress[tuple[str, ...]] = ()  # the flags that are the lesson's, as typed


@dataclass
class Plan:
    lesson: AnyLesson
    cells: dict[Cell, RunSettings]  # the settings of seed 0; seed n adds n to their seed
    seeds: Sequence[int]
    varied: str | None = None

    @property
    def arms(self) -> list[str]:
        return list(dict.fromkeys(arm for arm, _ in self.cells))

    @property
    def values(self) -> list[str | None]:
        return list(dict.fromkeys(value for _, value in self.cells))

    @property
    def keys(self) -> list[Key]:
        return [Key(arm, seed, value) for seed in self.seeds for arm, value in self.cells]

    @cached_property
    def files(self) -> dict[Cell, bytes | None]:
        return {cell: sources.pack(settings) for cell, settings in self.cells.items()}

    def fingerprint(self, cell: Cell) -> str:
        """It changes when the user's file is edited."""
        contents, settings = self.files[cell] or b"", self.cells[cell]
        if name := settings.marked(valid.ENVIRONMENT):
            contents = code_used_by(vars(settings)[name], contents)
        return hashlib.sha256(contents).hexdigest()

    def trial(self, key: Key) -> Trial:
        settings = self.cells[key.arm, key.value]
        seeded = settings.changed(seed=settings.seed + key.seed)
        return self._trial(key, seeded, self.files[key.arm, key.value])

    def _trial(self, key: Key, settings: RunSettings, file: bytes | None) -> Trial:
        return BiasTrial(self.lesson, settings, file)

    def to_time(self, keys: Sequence[Key]) -> list[Key]:
        """The runs whose time is worth telling the user beforehand."""
        return list(keys) if self.lesson.slow else []

    def cells_to_save(self) -> list[Data]:
        return [
            dict(arm=cell[0], value=cell[1], file=self.fingerprint(cell), settings=vars(settings))
            for cell, settings in self.cells.items()
        ]

    def name(self, key: Key) -> str:
        varied = f", {self.varied}={key.value}" if self.varied else ""
        return f"seed {key.seed}, {key.arm}{varied}"


def setting_named(kind: type[RunSettings], word: str, task: str) -> str:
    """The setting that a user means, if arms may differ in it."""
    names = sorted(set(valid.declarations(kind)) - set(NOT_COMPARABLE))
    name = source.own_word(word.replace("-", "_"), names)
    if name not in names:
        raise InputError(f"The task {task} has no setting {name!r}. It has: {', '.join(names)}.")
    return name


def result_file(folder: Path, key: Key) -> Path:
    """Where a finished run is kept. An arm's name may be any text, so it is hashed."""
    cell = hashlib.sha256(repr((key.arm, key.value)).encode()).hexdigest()[:12]
    return folder / "seeds" / f"{key.seed}-{cell}.npz"
