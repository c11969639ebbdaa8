"""A run's tables as CSV files and TensorBoard events, written row by row."""

import csv
import math
from collections import deque
from pathlib import Path

from dqnlab import spreadsheets
from dqnlab.agent.tf1 import tf
from dqnlab.measure.curves import COLUMNS, Curves, Row

EVENTS = ".dqnlab"  # the ending of our event files' names
TAGS = {
    "episodes": {"reward": "reward"},
    "learning": {name: name for name in ("exploration", "speed", "cost", "q")},
    "truth": {"q": "truth/q", "true_value": "truth/true_value"},
    "tests": {"score": "test_reward"},
}


class Writers:
    """Starts every file afresh from the given rows, so a resumed run repeats and misses none."""

    def __init__(self, path: Path, graph: bytes, curves: Curves) -> None:
        for old in path.glob(f"events.out.tfevents.*{EVENTS}"):
            old.unlink()
        with tf.Graph().as_default():
            self._events = tf.summary.FileWriter(
                str(path), max_queue=1000, flush_secs=5, filename_suffix=EVENTS
            )
        if graph:
            self._events.add_event(tf.Event(graph_def=graph))
        self.columns = {name: curves.columns(name) for name in COLUMNS}
        encoding = spreadsheets.encoding_for("".join(curves.measures))
        self._files = {
            name: (path / f"{name}.csv").open("w", 1, encoding, newline="") for name in COLUMNS
        }
        self._csv = {name: csv.writer(file) for name, file in self._files.items()}
        self._rewards: deque[float] = deque(maxlen=100)
        for name, rows in curves.rows.items():
            self._csv[name].writerow(map(spreadsheets.cell, self.columns[name]))
            for row in rows:
                self.add(name, row)

    def add(self, table: str, row: Row) -> None:
        self._csv[table].writerow("" if math.isnan(x) else f"{x:.10g}" for x in row)
        named = dict(zip(self.columns[table], row, strict=True))
        scalars = {tag: named[column] for column, tag in TAGS[table].items()}
        if table == "episodes":
            scalars |= {f"measures/{x}": named[x] for x in named if x not in COLUMNS[table]}
            self._rewards.append(named["reward"])
            scalars["reward_100"] = sum(self._rewards) / len(self._rewards)
        summary = tf.Summary()
        for tag, value in scalars.items():
            if not math.isnan(value):
                summary.value.add(tag=tag, simple_value=value)
        self._events.add_summary(summary, int(named["step"]))

    def close(self) -> None:
        self._events.close()
        for file in self._files.values():
            file.close()
