"""Knowing a problem again: by the code that it uses, the data that it reads, and what it does."""

import ast
import hashlib
import io
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from unittest import mock

from dqnlab.envs.program import Program, is_library
from dqnlab.records import Fingerprint


def of_code(texts: Iterable[bytes], name: str | None = None) -> str:
    """It covers all that `name` can depend on, or else everything. A new comment or import leaves
    it the same, and so does a new function, class or constant that `name` does not use."""
    statements = [x for text in sorted(texts) for x in _statements(text)]
    imports = [x for x in statements if isinstance(x, ast.Import | ast.ImportFrom)]
    originals = {x.asname: x.name for line in imports for x in line.names if x.asname}
    statements = [x for x in statements if x not in imports]
    waiting = [x for x in statements if name and _defined_by(x)]
    used, names = [x for x in statements if x not in waiting], {name}
    while True:
        nodes = [node for statement in used for node in ast.walk(statement)]
        names |= {vars(x).get("id") or vars(x).get("attr") for x in nodes}
        names |= {originals[x] for x in names if x in originals}
        used = [x for x in waiting if _defined_by(x) in names]
        waiting = [x for x in waiting if x not in used]
        if not used:
            break
    lines = sorted(ast.unparse(x) for x in statements if x not in waiting)
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def _statements(text: bytes) -> list[ast.stmt]:
    """Without docstrings, and without what only runs if the file is the main one."""
    tree = ast.parse(text)
    for node in ast.walk(tree):
        is_a_block = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
        if is_a_block and ast.get_docstring(node) is not None:  # type: ignore[arg-type]
            del vars(node)["body"][0]
    return [x for x in tree.body if not ast.unparse(x).startswith("if __name__ == '__main__'")]


def _defined_by(statement: ast.stmt) -> str | None:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef) and not statement.decorator_list:
        return statement.name
    if isinstance(statement, ast.Assign) and len(statement.targets) == 1:
        return vars(statement.targets[0]).get("id")
    return None


class DataFiles:
    """The files in a program's folders that it reads, and does not write."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._read, self._written = set[Path](), set[Path]()

    @contextmanager
    def watching(self) -> Iterator[None]:
        real_open = io.open

        def noting(file: Any, mode: str = "r", *others: Any, **keywords: Any) -> IO[Any]:
            if isinstance(file, str | os.PathLike):
                is_written = set(mode) & set("wax+")
                (self._written if is_written else self._read).add(Path(file).resolve())
            return real_open(file, mode, *others, **keywords)

        with mock.patch("builtins.open", noting), mock.patch("io.open", noting):
            yield

    def hashes(self) -> dict[str, str]:
        """By each one's path within its folder, so that the project may move."""
        found = {}
        for file in self._read - self._written:
            within = [file.relative_to(x) for x in self._program.folders if file.is_relative_to(x)]
            is_data = file.is_file() and file.suffix != ".py" and not is_library(file)
            if is_data and within and not any(x.startswith(".") for x in within[0].parts):
                with file.open("rb") as opened:
                    found[within[0].as_posix()] = hashlib.file_digest(opened, "sha256").hexdigest()
        return found


def edit_between(old: Fingerprint, new: Fingerprint) -> str | None:
    """Which of its files has changed, in words."""
    if old["code"] != new["code"]:
        return "the problem's code has changed"
    for name in sorted(old["data"].keys() & new["data"].keys()):
        if old["data"][name] != new["data"][name]:
            return f"the problem's file {name} has changed"
    return None


def edit_since(
    old: Fingerprint, new: Fingerprint, again: Callable[[], Fingerprint | None]
) -> str | None:
    """The same, or else a change in what it does. A problem that never plays alike shows none."""
    if (edit := edit_between(old, new)) or old["play"] == new["play"]:
        return edit
    is_steady = (again() or new)["play"] == new["play"]
    return (
        "the problem has changed: the same seeds and actions give other results"
        if is_steady
        else None
    )
