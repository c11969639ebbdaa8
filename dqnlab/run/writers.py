"""A run's CSV files, and its events for TensorBoard."""

import csv
import math
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from dqnlab import archive, events, spreadsheets
from dqnlab.measure.curves import COLUMNS, Curves, Row

WAIT, MOST_WAITING = 0.25, 1_000  # seconds and rows. Rows cost less if they are written together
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
        self.columns = {name: tuple(curves[name]) for name in COLUMNS}
        encoding = spreadsheets.encoding_for("".join(curves.measures))
        self._files = {
            name: archive.open_for_lines(path / f"{name}.csv", encoding) for name in COLUMNS
        }
        self._rewards: deque[float] = deque(maxlen=100)
        self.waiting: list[tuple[str, Row]] = []
        self._written_at = -math.inf
        for name, file in self._files.items():
            csv.writer(file).writerow(map(spreadsheets.cell, self.columns[name]))
            for row in curves[name].rows():
                self.add(name, row)
        self.write()

    def add(self, table: str, row: Row) -> None:
        self.waiting.append((table, row))
        self.write_if_due()

    def write_if_due(self) -> None:
        if len(self.waiting) >= MOST_WAITING or time.monotonic() > self._written_at + WAIT:
            self.write()

    def write(self) -> None:
        rows, self.waiting, self._written_at = self.waiting, [], time.monotonic()
        for name, file in self._files.items():
            file.write("".join(spreadsheets.line(row) for table, row in rows if table == name))
        for table, row in rows:
            self._write_event(table, row)

    def close(self) -> None:
        self.write()
        self._events.close()
        for file in self._files.values():
            file.close()

    def _write_event(self, table: str, row: Row) -> None:
        """Of episodes from the 1,000th on, TensorBoard gets one in ten, then one in a hundred..."""
        if table == "episodes":
            number, _, reward, *_ = row
            self._rewards.append(reward)
            if number >= 1_000 and number % 10 ** (len(str(int(number))) - 3):
                return
        named = dict(zip(self.columns[table], row, strict=True))
        scalars = {tag: named[column] for column, tag in TAGS[table].items()}
        if table == "episodes":
            scalars |= {f"measures/{x}": named[x] for x in named if x not in COLUMNS[table]}
            scalars["reward_100"] = sum(self._rewards) / len(self._rewards)
        known = {tag: x for tag, x in scalars.items() if not math.isnan(x)}
        self._events.add(int(named["step"]), known)
