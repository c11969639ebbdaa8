"""The user's own files that a run depends on: a maze, or the code of an environment.

A run names its environment, and FILE.py:CLASS or MODULE:ID is code. A stranger's folder must not
get code run that way. So such a name is only honoured if this user has typed it on this machine.
"""

import hashlib
from pathlib import Path
from typing import TypeVar

import platformdirs

from dqnlab.envs import layout
from dqnlab.envs.loading import split
from dqnlab.errors import InputError
from dqnlab.records import folder
from dqnlab.settings.lessons import RunSettings
from dqnlab.settings.valid import ENVIRONMENT, MAZE_FILE

S = TypeVar("S", bound=RunSettings)


def as_typed(settings: S) -> S:
    """Settings that the user has typed, so their code is trusted from now on."""
    name = settings.marked(ENVIRONMENT)
    return settings.changed(**{name: trust(vars(settings)[name])}) if name else settings


def as_saved(settings: S, run: Path, typed_env: str | None) -> S:
    """Settings that were read from a folder, with its own maze and only trusted code."""
    if (name := settings.marked(MAZE_FILE)) and (run / folder.MAZE).exists():
        settings = settings.changed(**{name: str(run / folder.MAZE)})
    if name := settings.marked(ENVIRONMENT):
        env = trust(typed_env) if typed_env else require_trusted(vars(settings)[name])
        return settings.changed(**{name: env})
    if typed_env:
        raise InputError(f"--env does not apply to {run}, whose lesson has a task of its own.")
    return settings


def trust(name: str) -> str:
    """Note that the user chose this code. Returns a name that works from any folder."""
    file, rest = split(name)
    name = f"{file}:{rest}" if file else name
    if ":" in name:
        _marker(name).parent.mkdir(parents=True, exist_ok=True)
        _marker(name).touch()
    return name


def require_trusted(name: str, flag: str = "--env FILE.py:NAME") -> str:
    if ":" in name and not _marker(name).exists():
        raise InputError(
            f"This run needs code that you have not run here: {name!r}. If you trust it, name it "
            f"yourself by adding {flag}."
        )
    return name


def pack(settings: RunSettings) -> bytes | None:
    """The contents of the user's file, for a machine that cannot see it."""
    if name := settings.marked(MAZE_FILE):
        return str(layout.load(vars(settings)[name])).encode()
    name = settings.marked(ENVIRONMENT)
    return pack_code(vars(settings)[name]) if name else None


def pack_code(name: str) -> bytes | None:
    file, _ = split(name)
    if file and not file.is_file():
        raise InputError(f"{file} does not exist. Check the path.")
    return file.read_bytes() if file else None


def unpack(settings: S, contents: bytes | None, scratch: Path) -> S:
    """Settings that name a file with these contents, which is written if need be."""
    if contents and (name := settings.marked(MAZE_FILE)):
        (scratch / folder.MAZE).write_bytes(contents)
        return settings.changed(**{name: str(scratch / folder.MAZE)})
    if name := settings.marked(ENVIRONMENT):
        return settings.changed(**{name: unpack_code(vars(settings)[name], contents, scratch)})
    return settings


def unpack_code(name: str, contents: bytes | None, scratch: Path) -> str:
    file, rest = split(name)
    if not (file and contents) or (file.is_file() and file.read_bytes() == contents):
        return name
    (scratch / file.name).write_bytes(contents)  # another machine, or since edited
    return f"{scratch / file.name}:{rest}"


def _marker(name: str) -> Path:
    return platformdirs.user_state_path("dqnlab") / hashlib.sha256(name.encode()).hexdigest()
