"""How often a lesson learns, over seeds 0 to N - 1.

python benchmarks/seeds.py 20 maze
python benchmarks/seeds.py 5 train Acrobot-v1
"""

import sys

from common import over_seeds, spread

from dqnlab.__main__ import COMMANDS

if __name__ == "__main__":
    count, lesson, *flags = sys.argv[1:]
    runs = over_seeds(COMMANDS[lesson][0], flags, range(int(count)))
    print(
        " ".join([lesson, *flags]) + f": {sum(bool(x['solved']) for x in runs)} of {count} solved"
    )
    for name in ("score", "steps", "seconds", "q_start", "success"):
        if name in runs[0]:
            print(f"  {name}: {spread((run[name] for run in runs), ',.6g')}")
    for seed, run in enumerate(runs):
        for finding in run["findings"]:
            print(f"  seed {seed}: {finding}")
