"""An agent's file, alone or in a run's folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dqnlab import archive
from dqnlab.archive import Data
from dqnlab.errors import InputError

AGENT_FILE = "agent.npz"


def write_agent(path: str | os.PathLike[str], kind: str, state: Data) -> None:
    file = _agent_file(path)
    file.parent.mkdir(parents=True, exist_ok=True)
    archive.write(file, kind, state)


@contextmanager
def reading_agent(path: str | os.PathLike[str], kind: str) -> Iterator[Data]:
    """A saved state. If no agent can be made of it, the error says that the file is damaged."""
    file = _agent_file(path)
    if not file.exists() and Path(path, "settings.json").exists():
        raise InputError(f"The run in {path} has saved no agent. Finish it with `dqnlab resume`.")
    with archive.reading(file):
        yield archive.read(file, kind)


def _agent_file(path: str | os.PathLike[str]) -> Path:
    return Path(path, AGENT_FILE) if os.path.isdir(path) else Path(path)
