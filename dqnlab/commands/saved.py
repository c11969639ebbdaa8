"""Opening a saved run: its lesson, and its settings."""

from pathlib import Path

from dqnlab import archive
from dqnlab.archive import Data
from dqnlab.commands.lessons import lesson_named
from dqnlab.errors import InputError
from dqnlab.lesson import AnyLesson
from dqnlab.records import folder, sources
from dqnlab.settings.lessons import RunSettings


def read_single_run(run: Path) -> Data:
    saved = folder.read_settings(run)
    if saved.get("lesson") == "double":
        raise InputError(f"{run} is a comparison, which keeps no agent. See its comparison.png.")
    return saved


def open_run(run: Path, typed_env: str | None) -> tuple[AnyLesson, RunSettings]:
    saved = read_single_run(run)
    with archive.reading(run / folder.SETTINGS):
        lesson = lesson_named(saved["lesson"])
        settings = lesson.settings.from_saved(saved)
    return lesson, sources.as_saved(settings, run, typed_env)
