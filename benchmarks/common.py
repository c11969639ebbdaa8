"""What the benchmarks share: running our commands and the peer's, and writing figures."""

import contextlib
import functools
import json
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import filelock
import numpy as np

ROOT = Path(__file__).resolve().parent.parent
PEER, PICTURES = ROOT / "benchmarks/peer", ROOT / "docs/pictures"


def timed(*arguments: object, **options: Any) -> float:
    """Seconds from the launch of `dqnlab ...` to its exit."""
    began = time.monotonic()
    command = [sys.executable, "-m", "dqnlab", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **options)
    return time.monotonic() - began


def summary(folder: Path | str) -> dict[str, Any]:
    return json.loads(Path(folder, "summary.json").read_text())


def kept(file: Path, measure: Callable[[], Any]) -> Any:
    """A long measurement, which is not made again if the folder already holds it."""
    if not file.exists():
        file.write_text(json.dumps(measure()))
        print(f"  {file.stem} is done", flush=True)
    return json.loads(file.read_text())


@functools.cache
def peer_python() -> Path:
    """The Python of the peer's own environment, which is made on first use."""
    python, ready = PEER / ".venv/bin/python", PEER / ".venv/requirements.txt"
    wanted = PEER / "requirements.txt"
    with filelock.FileLock(PEER / ".venv/.lock"):
        if not ready.exists() or ready.read_bytes() != wanted.read_bytes():
            subprocess.run([sys.executable, "-m", "venv", PEER / ".venv"], check=True)
            subprocess.run([python, "-m", "pip", "install", "-q", "-r", wanted], check=True)
            ready.write_bytes(wanted.read_bytes())
    return python


def peer(task: str, threads: int, *arguments: Any) -> Any:
    """What a function of peer/sb3.py returns."""
    command = [peer_python(), PEER / "sb3.py", task, str(threads), *map(json.dumps, arguments)]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(printed.splitlines()[-1])


@contextlib.contextmanager
def stopwatch(**methods: tuple[Any, str]) -> Iterator[Counter[str]]:
    """Adds up the seconds spent in each (class, method's name), under its keyword."""
    spent: Counter[str] = Counter()

    def watched(label: str, method: Any) -> Any:
        def call(*arguments: Any, **keywords: Any) -> Any:
            began = time.perf_counter()
            result = method(*arguments, **keywords)
            spent[label] += time.perf_counter() - began
            return result

        return call

    with contextlib.ExitStack() as stack:
        for label, (owner, name) in methods.items():
            stack.enter_context(
                mock.patch.object(owner, name, watched(label, getattr(owner, name)))
            )
        yield spent


def spread(values: Iterable[float], form: str = ",.4g") -> str:
    """The median, and the range."""
    low, median, high = np.percentile(list(values), [0, 50, 100])
    return f"{median:{form}} ({low:{form}} to {high:{form}})"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    first, *rest = ("| " + " | ".join(map(str, row)) + " |" for row in [header, *rows])
    return "\n".join([first, "|" + "---|" * len(header), *rest])
