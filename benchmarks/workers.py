"""The default comparison on one worker and on two, beside the same ratio for bare processes."""

import subprocess
import sys
import tempfile
import time

from common import summary, timed

BUSY = "import numpy as np\nx = np.ones((32, 20))\nfor _ in range(600_000): (x @ x.T).max(axis=1)"


def bare(processes: int) -> float:
    began = time.monotonic()
    for process in [subprocess.Popen([sys.executable, "-c", BUSY]) for _ in range(processes)]:
        process.wait()
    return time.monotonic() - began


if __name__ == "__main__":
    seconds, found = {}, {}
    for jobs in (1, 2):
        with tempfile.TemporaryDirectory() as out:
            seconds[jobs] = timed(
                "double", "--no-show", "--jobs", jobs, "--out", out, *sys.argv[1:]
            )
            found[jobs] = summary(out)
    print(f"One worker {seconds[1]:.0f} s, two {seconds[2]:.0f} s: {seconds[1] / seconds[2]:.2f}x")
    print(f"Two bare busy processes: {2 * bare(1) / bare(2):.2f}x")
    print("The same numbers:", found[1]["bias"] == found[2]["bias"])
