"""A run's tables as CSV files and TensorBoard events, written row by row."""

import csv
import math
from collections import deque
from contextlib import suppress
from pathlib import Path

from dqnlab import archive, events, spreadsheets
from dqnlab.measure.curves import COLUMNS, Curves, Row

MOST_EPISODES = 10_000  # after these, TensorBoard gets only one in ten
TAGS = {
    "episodes": {"reward": "reward"},
    "learning": {name: name for name in ("exploration", "speed", "cost", "q")},
    "truth": {"q": "truth/q", "true_value": "truth/true_value"},
    "tests": {"score": "test_reward"},
}


class Writers:
    """Starts every file afresh from the given rows, so a resumed run repeats and misses none."""

    def __init__(self, path: Path, graph: bytes, curves: Curves) -> None:
        for old in path.glob(f"events.out.tfevents.*{events.ENDING}"):
            with suppress(PermissionError):  # on Windows, while TensorBoard has it open
                old.unlink()
        self._events = events.EventFile(path, graph)
        self.columns = {name: curves.columns(name) for name in COLUMNS}
        encoding = spreadsheets.encoding_for("".join(curves.measures))
        self._files = {
            name: archive.open_for_lines(path / f"{name}.csv", encoding) for name in COLUMNS
        }
        self._csv = {name: csv.writer(file) for name, file in self._files.items()}
        self._rewards: deque[float] = deque(maxlen=100)
        for name, rows in curves.rows.items():
            self._csv[name].writerow(map(spreadsheets.cell, self.columns[name]))
            for row in rows:
                self.add(name, row)

    def add(self, table: str, row: Row) -> None:
        self._csv[table].writerow(spreadsheets.numbers(row))
        named = dict(zip(self.columns[table], row, strict=True))
        scalars = {tag: named[column] for column, tag in TAGS[table].items()}
        if table == "episodes":
            scalars |= {f"measures/{x}": named[x] for x in named if x not in COLUMNS[table]}
            self._rewards.append(named["reward"])
            scalars["reward_100"] = sum(self._rewards) / len(self._rewards)
            if named["episode"] > MOST_EPISODES and named["episode"] % 10:
                return
        self._events.add(
            int(named["step"]), {tag: x for tag, x in scalars.items() if not math.isnan(x)}
        )

    def close(self) -> None:
        self._events.close()
        for file in self._files.values():
            file.close()
