"""Files of plain data that are written whole or not at all.

An archive is a numpy `.npz`. Its entry `header` is JSON; a large array in the data stands there
as `{"array": name}` and has an entry of its own. Nothing is pickled, so reading runs no code.
"""

import itertools
import json
import os
import re
import shutil
import time
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, TextIO

import numpy as np
from numpy.typing import ArrayLike

from dqnlab.errors import InputError

FORMAT = 5  # of everything that dqnlab saves; see docs/runs.md
STRICT = {"NaN": "null", "Infinity": "1e999"}
Json = dict[str, Any]  # a file's entries, as they are read or written. `records.py` has their types


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` only once it is complete and on the disk."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _put_in_place(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def _put_in_place(partial: Path, path: Path) -> None:
    """Windows will not replace a file that another program has open. It may let us write into it.
    If not, the new contents stay beside it, where `latest` finds them."""
    try:
        partial.replace(path)
    except PermissionError:
        partial.replace(_stand_in(path))
        try:
            shutil.copyfile(_stand_in(path), path)
        except PermissionError:
            return _say_in_use(path)
    with suppress(PermissionError):
        _stand_in(path).unlink(missing_ok=True)


def open_for_lines(path: Path, encoding: str) -> TextIO:
    """A new text file that grows line by line. A spreadsheet may be holding the old one."""
    try:
        file = path.open("w", 1, encoding, newline="")
    except PermissionError:
        _say_in_use(path)
        return _stand_in(path).open("w", 1, encoding, newline="")
    with suppress(PermissionError):
        _stand_in(path).unlink(missing_ok=True)
    return file


def latest(path: Path) -> Path:
    """The file, or its stand-in if the file itself could not be written."""
    return _stand_in(path) if _stand_in(path).exists() else path


def _stand_in(path: Path) -> Path:
    return path.with_name(f"{path.stem} (newer){path.suffix}")


def _say_in_use(path: Path) -> None:
    print(f"Another program has {path} open, so its new contents are in {_stand_in(path).name}.")


def write_bytes(path: Path, contents: bytes) -> None:
    with replacing(path) as file:
        file.write(contents)


def write(path: Path, kind: str, data: Mapping[str, object]) -> None:
    arrays: dict[str, Any] = {}

    def set_aside(value: ArrayLike) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        name = f"array{len(arrays)}"
        arrays[name] = value
        return {"array": name}

    header = json.dumps({"format": FORMAT, "kind": kind, "data": data}, default=set_aside)
    with replacing(path) as file:
        np.savez(file, header=np.frombuffer(header.encode(), "u1"), **arrays)


def read(path: Path, kind: str) -> Json:
    with (
        reading(path),
        latest(path).open("rb") as file,
        np.load(file, allow_pickle=False) as entries,
    ):
        header = json.loads(
            entries["header"].tobytes(),
            object_hook=lambda x: entries[x["array"]] if _names_an_array(x) else x,
        )
        _check_format(path, header["format"])
        if header["kind"] != kind:
            raise InputError(f"{path} holds a {header['kind']}, but a {kind} was expected.")
        return dict(header["data"])


def _names_an_array(entry: Json) -> bool:
    return list(entry) == ["array"] and isinstance(entry["array"], str)


def write_json(path: Path, data: Mapping[str, object]) -> None:
    def plain(value: Any) -> Any:
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)

    # Strict JSON has no NaN, which becomes null. Infinity becomes a number too large to hold.
    text = json.dumps(data, default=plain, indent=2)
    strict = re.sub(r"(?m)(NaN|Infinity)(,?)$", lambda x: STRICT[x[1]] + x[2], text)
    write_bytes(path, f"{strict}\n".encode())


def read_json(path: Path) -> Json:
    with reading(path):
        data = dict(json.loads(latest(path).read_bytes()))
        _check_format(path, data["format"])
        return data


def _check_format(path: Path, version: int) -> None:
    if version > FORMAT:
        raise InputError(
            f"{path} has format {version}, from a newer dqnlab; this one reads up to format "
            f"{FORMAT}. Upgrade dqnlab to open it."
        )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a missing or damaged file raises into one clear message."""
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except (
        *(OSError, EOFError, ValueError, LookupError, TypeError, RuntimeError),
        *(zipfile.BadZipFile, zlib.error, TokenError),
    ) as error:
        raise InputError(
            f"{path} is damaged, or was not saved by dqnlab. Restore it from a copy."
        ) from error


def new_folder(name: str) -> Path:
    """A folder under runs/ that no other process has been given."""
    stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    for number in itertools.count(1):
        path = Path("runs", stem if number == 1 else f"{stem}-{number}")
        try:
            path.mkdir(parents=True)
        except FileExistsError:
            continue
        break
    return path
