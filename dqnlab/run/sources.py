"""The user's own code and data that a run depends on: an environment, a rule, a script, a maze.

A stranger's folder must not get code run by naming it. So such a name is only honoured if this
user has typed it on this machine.
"""

import hashlib
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import platformdirs

from dqnlab.envs import grids, loading
from dqnlab.errors import InputError
from dqnlab.records import MAZE
from dqnlab.settings import valid
from dqnlab.settings.lessons import RunSettings
from dqnlab.settings.valid import Role, Values

S = TypeVar("S", bound=RunSettings)


class Source:
    """Code, named as FILE.py:NAME, MODULE:ID or a registered id. A method that returns a `str`
    gives the name to go by from then on."""

    def __init__(self, name: str) -> None:
        self.name = name

    @cached_property
    def contents(self) -> bytes:
        """Its file, as it was when first asked for. They travel with this object."""
        file, _ = loading.split(self.name)
        return loading.read(file) if file else b""

    @property
    def used_part(self) -> bytes:
        """What its runs depend on."""
        return loading.code_used_by(self.name, self.contents)

    def is_named(self, name: str) -> bool:
        """Whether that is its name, though perhaps in another folder."""
        return loading.split(name)[1] == loading.split(self.name)[1]

    def typed(self) -> str:
        """Note that the user chose it. The name then works from any folder."""
        file, label = loading.split(self.name)
        name = f"{file}:{label}" if file else label
        if ":" in name:
            _marker(name).parent.mkdir(parents=True, exist_ok=True)
            _marker(name).touch()
        return name

    def found_in(self, run: Path, flag: str = "--env FILE.py:NAME") -> str:
        """For a name that was read from a run's folder."""
        if ":" in self.name and not _marker(self.name).exists():
            raise InputError(
                f"This run needs code that you have not run here: {self.name!r}. If you trust it, "
                f"name it yourself by adding {flag}."
            )
        return self.name

    def unpacked(self, scratch: Path) -> str:
        """On another machine, or if the file has been edited since, it is written to `scratch`."""
        file, label = loading.split(self.name)
        if not file or (file.is_file() and file.read_bytes() == self.contents):
            return self.name
        (scratch / file.name).write_bytes(self.contents)
        return f"{scratch / file.name}:{label}"


class MazeFile(Source):
    """A maze is data. It needs no trust, and a run keeps its own copy."""

    @cached_property
    def contents(self) -> bytes:
        return str(grids.load(self.name)).encode()

    @property
    def used_part(self) -> bytes:
        return self.contents

    def is_named(self, name: str) -> bool:
        return True

    def typed(self) -> str:
        return self.name

    def found_in(self, run: Path, flag: str = "") -> str:
        return str(run / MAZE) if (run / MAZE).exists() else self.name

    def unpacked(self, scratch: Path) -> str:
        (scratch / MAZE).write_bytes(self.contents)
        return str(scratch / MAZE)


def sources_of(settings: RunSettings) -> dict[str, Source]:
    """By the setting that names each."""
    return {
        name: kind(vars(settings)[name])
        for name, hints in valid.declarations(type(settings)).items()
        for mark, kind in ((valid.ENVIRONMENT, Source), (valid.MAZE_FILE, MazeFile))
        if mark in valid.parts_of(hints[0])
    }


def as_typed(settings: S) -> S:
    """Settings that the user has typed, so their code is trusted from now on."""
    return settings.changed(**{name: x.typed() for name, x in sources_of(settings).items()})


def as_saved(settings: S, run: Path, typed_env: str | None = None) -> S:
    """Settings that were read from a folder, with its own maze and only trusted code."""
    if typed_env and "env" not in vars(settings):
        raise InputError(f"--env does not apply to {run}, whose lesson has a task of its own.")
    if typed_env:
        settings = settings.changed(env=Source(typed_env).typed())
    return settings.changed(**{name: x.found_in(run) for name, x in sources_of(settings).items()})


def changed_since(settings: RunSettings, before: Mapping[str, object]) -> Values:
    """The old values of the settings that now differ in a way that counts, the run's length
    first. A file that has only moved is the same."""
    now, sources = vars(settings), sources_of(settings)
    old = {name: valid.plain(before[name]) for name in now if name in before}
    return {
        name: old[name]
        for name in sorted(old, key=lambda name: Role.of(name) is not Role.LENGTH)
        if old[name] != now[name]
        and Role.of(name) is not Role.INCIDENTAL
        and not (name in sources and sources[name].is_named(old[name]))
    }


def _marker(name: str) -> Path:
    return platformdirs.user_state_path("dqnlab") / hashlib.sha256(name.encode()).hexdigest()
