"""Which environments' code a run folder may have us run.

A run names its environment, and FILE.py:CLASS or MODULE:ID is code. A stranger's folder must not
get code run that way. So such a name is only honoured if this user has typed it on this machine.
"""

import hashlib
from pathlib import Path

import platformdirs

from dqnlab.envs import split
from dqnlab.errors import InputError


def typed_by_user(name: str) -> str:
    """Note that the user chose this environment. Returns a name that works from any folder."""
    file, rest = split(name)
    name = f"{file}:{rest}" if file else name
    if ":" in name:
        _marker(name).parent.mkdir(parents=True, exist_ok=True)
        _marker(name).touch()
    return name


def require_typed(name: str) -> None:
    if ":" in name and not _marker(name).exists():
        raise InputError(
            f"This run's environment is code that you have not run here: {name!r}. If you trust "
            "it, name it yourself by adding --env FILE.py:CLASS."
        )


def _marker(name: str) -> Path:
    return platformdirs.user_state_path("dqnlab") / hashlib.sha256(name.encode()).hexdigest()
