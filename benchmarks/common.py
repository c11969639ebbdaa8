"""What the benchmarks share: running commands, and many seeds of one lesson."""

import contextlib
import importlib
import io
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import joblib
import numpy as np


def timed(*arguments: object) -> float:
    """Seconds from the launch of `dqnlab ...` to its exit."""
    began = time.monotonic()
    command = [sys.executable, "-m", "dqnlab", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - began


def summary(folder: Path | str) -> dict[str, Any]:
    return json.loads(Path(folder, "summary.json").read_text())


def one_run(module: str, flags: list[str]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as out, contextlib.redirect_stdout(io.StringIO()):
        importlib.import_module(module).main([*flags, "--no-show", "--out", out])
        return summary(out)


def over_seeds(
    module: str, flags: list[str], seeds: Iterable[int], jobs: int = -1
) -> list[dict[str, Any]]:
    runs = (joblib.delayed(one_run)(module, [*flags, "--seed", str(seed)]) for seed in seeds)
    return joblib.Parallel(jobs)(runs)


def spread(values: Iterable[float], form: str = ",.4g") -> str:
    """The median, and the range."""
    low, median, high = np.percentile(list(values), [0, 50, 100])
    return f"{median:{form}} ({low:{form}} to {high:{form}})"
