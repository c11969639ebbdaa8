"""The default comparison on one worker and on two, beside the same ratio for bare processes.

python benchmarks/workers.py FOLDER [flags of dqnlab double]
"""

import subprocess
import sys
import time

from common import summary, timed

BUSY = "import numpy as np\nx = np.ones((32, 20))\nfor _ in range(600_000): (x @ x.T).max(axis=1)"


def bare(processes: int) -> float:
    began = time.monotonic()
    for process in [subprocess.Popen([sys.executable, "-c", BUSY]) for _ in range(processes)]:
        process.wait()
    return time.monotonic() - began


if __name__ == "__main__":
    folder, *flags = sys.argv[1:]
    one, two = (
        timed("double", "--no-show", "--jobs", n, "--out", f"{folder}/{n}", *flags) for n in "12"
    )
    print(f"One worker {one:.0f} s, two {two:.0f} s: {one / two:.2f}x")
    print(f"Two bare busy processes: {2 * bare(1) / bare(2):.2f}x")
    print("The same numbers:", summary(f"{folder}/1")["bias"] == summary(f"{folder}/2")["bias"])
