"""A file of events for TensorBoard. TensorFlow's own writer fails in a folder with a Chinese name
on Windows, so Python opens the file."""

import time
import uuid
from collections.abc import Mapping
from pathlib import Path

ENDING = ".dqnlab"  # of our files' names


class EventFile:
    def __init__(self, folder: Path, graph: bytes) -> None:
        from tensorboard.compat.proto.event_pb2 import Event, SessionLog
        from tensorboard.summary.writer.record_writer import RecordWriter

        folder.mkdir(parents=True, exist_ok=True)
        name = f"events.out.tfevents.{time.time():.6f}.{uuid.uuid4().hex[:4]}{ENDING}"
        self._event, self._file = Event, RecordWriter((folder / name).open("wb", buffering=0))
        self._write(file_version="brain.Event:2")
        self._write(session_log=SessionLog(status=SessionLog.START))  # forget any earlier file
        if graph:
            self._write(graph_def=graph)

    def add(self, step: int, scalars: Mapping[str, float]) -> None:
        values = [{"tag": tag, "simple_value": value} for tag, value in scalars.items()]
        self._write(step=step, summary={"value": values})

    def close(self) -> None:
        self._file.close()

    def _write(self, **fields: object) -> None:
        self._file.write(self._event(wall_time=time.time(), **fields).SerializeToString())
