"""Kill runs 60 times at random moments, resume them, and compare with unbroken runs."""

import random
import sys
import tempfile
import time
from pathlib import Path

import joblib
from common import table

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from helpers import AS_WRITTEN, outcome, start

RUNS = (
    "maze --steps 9000 --slip 0.1 --prioritized",
    "cartpole --steps 6000 --stop-above None --test-every 2000 --check-every 2000",
    "pendulum --steps 10000 --learn-after 500 --reward-noise 1",
    "frozenlake --steps 60000 --double-q --checkpoint-every 1000",
    "train Taxi-v4 --steps 20000",
    f"train {AS_WRITTEN}:GlobalDice --steps 20000",
)
KILLS_EACH = 10


def try_killing(flags: str) -> list[object]:
    lesson, *rest = flags.split()
    moments = random.Random(flags)
    with tempfile.TemporaryDirectory() as scratch:
        whole, broken = f"{scratch}/whole", f"{scratch}/broken"
        # Checkpoints this close together put many of the kills in the middle of a write.
        command = [lesson, "--checkpoint-every", "50", *rest, "--no-show", "--out"]
        start(*command, whole).communicate()
        command, kills, torn = [*command, broken], 0, 0
        for _ in range(KILLS_EACH):
            process = start(*command)
            process.stdout.readline()
            time.sleep(moments.uniform(0, 0.6))
            process.kill()
            process.communicate()
            kills += process.returncode < 0
            torn += Path(broken, ".checkpoint.npz.partial").exists()
            command = ["resume", broken, "--no-show"]
        start(*command).communicate()
        same = outcome(whole) == outcome(broken)
    return [
        f"`{flags.replace(str(AS_WRITTEN), AS_WRITTEN.name)}`",
        kills,
        torn,
        "identical" if same else "**different**",
    ]


def kills(_: Path) -> dict[str, str]:
    rows = joblib.Parallel(-1, prefer="threads")(map(joblib.delayed(try_killing), RUNS))
    return {"kills": table(["run", "kills", "in mid-write", "against the unbroken run"], rows)}
