"""Tables as CSV: written so that words stay words, and read as a spreadsheet saves them again."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from dqnlab import archive
from dqnlab.errors import InputError


def cell(value: object) -> object:
    """Words that a spreadsheet would take for a formula get a quote in front. NaN is empty."""
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return "'" + value
    return "" if isinstance(value, float) and math.isnan(value) else value


def line(row: Iterable[float]) -> str:
    """A row of a log, with an empty cell for NaN."""
    return ",".join([f"{x:z.10g}" for x in row]).replace("nan", "") + "\r\n"


def write(path: Path, rows: Iterable[Iterable[object]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows([map(cell, row) for row in rows])
    archive.write_bytes(path, text.getvalue().encode(encoding_for(text.getvalue())))


def encoding_for(text: str) -> str:
    """Excel shows Chinese only after a byte-order mark, which other programs do not expect."""
    return "utf-8" if text.isascii() else "utf-8-sig"


def read(path: Path, columns: Sequence[str]) -> dict[str, np.ndarray]:
    """These columns of numbers. An empty cell is NaN."""
    with archive.reading(path):
        lines = archive.latest(path).read_text("utf-8-sig", errors="replace").splitlines()
    for start, line in enumerate(lines):  # noqa: B007 (used below). A title may stand above the header
        separator = max(",;\t", key=line.count)
        header = [x.strip().lower() for x in next(csv.reader([line], delimiter=separator), [])]
        if set(columns) <= set(header):
            break
    else:
        raise InputError(f"{path} must be UTF-8 text with the columns {', '.join(columns)}.")
    rows = []
    for number, row in enumerate(csv.reader(lines[start + 1 :], delimiter=separator), start + 2):
        if number == len(lines) and len(row) < len(header):  # a kill cut the last line short
            break
        words = dict(zip(header, map(str.strip, row), strict=False))
        if any(words.values()):
            rows.append(
                [_number(words.get(x, ""), separator, f"{path}, line {number}") for x in columns]
            )
    return dict(zip(columns, np.reshape(rows, (-1, len(columns))).T, strict=True))


def _number(word: str, separator: str, place: str) -> float:
    try:  # where a semicolon parts the cells, the comma is the decimal point
        return float((word.replace(",", ".") if separator == ";" else word) or "nan")
    except ValueError:
        raise InputError(
            f"{place}: {word!r} is not a plain number. Save the cells with no special format."
        ) from None
