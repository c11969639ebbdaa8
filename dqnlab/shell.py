"""Commands that we print for the user to paste into their own shell."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path


def join(words: Iterable[object], windows: bool = os.name == "nt") -> str:
    return " ".join(map(_quote_for_windows if windows else shlex.quote, map(str, words)))


def dqnlab_command(*words: object) -> str:
    """`dqnlab ...`, begun in a way that will be found: pip's scripts are often not on the PATH."""
    if uv := os.environ.get("UV"):  # this is `uv run`, whose PATH the user's shell does not have
        start = ["uv" if shutil.which("uv") else _short(uv), "run", "dqnlab"]
    elif (found := shutil.which("dqnlab")) and Path(found).is_relative_to(sys.prefix):
        start = ["dqnlab"]
    else:
        start = [_short(sys.executable.replace("pythonw", "python")), "-m", "dqnlab"]
    line = join([*start, *words])
    return "& " * (os.name == "nt" and line[0] in "'\"") + line  # PowerShell's way to call a path


def _short(program: str) -> str:
    here = Path.cwd()
    return (
        os.path.join(".", Path(program).relative_to(here))
        if Path(program).is_relative_to(here)
        else program
    )


def _quote_for_windows(word: str) -> str:
    """Double quotes serve in both cmd and PowerShell, unless PowerShell would act on what is in
    them. Then it gets its own single quotes."""
    if re.fullmatch(r"[\w.:\\/=+-]+", word):
        return word
    return "'" + word.replace("'", "''") + "'" if re.search(r'[$`"%]', word) else f'"{word}"'
