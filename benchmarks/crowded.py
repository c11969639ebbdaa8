"""Pong's speed alone, and beside a process that keeps a core busy."""

import subprocess
import sys

import numpy as np

import run_pong
from dqnlab.log import Log


def speed() -> float:
    settings = run_pong.Settings(steps=20_000, learn_after=0)
    log = Log(settings)
    run_pong.train(settings, log)
    return float(np.median(log.table("learning")["speed"]))


if __name__ == "__main__":
    alone = speed()
    busy = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    try:
        crowded = speed()
    finally:
        busy.kill()
    print(
        f"{alone:,.0f} steps/s alone, {crowded:,.0f} beside a busy process: {crowded / alone:.2f}"
    )
