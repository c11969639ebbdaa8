"""The command line of a comparison or a study."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import tyro

from dqnlab.archive import Data
from dqnlab.commands.process import as_a_command
from dqnlab.settings import flags, source, valid
from dqnlab.studies.plan import SweepSettings

S = TypeVar("S", bound=SweepSettings)


def run_sweep(kind: type[S], run: Callable[[S], Data], argv: Sequence[str] | None) -> None:
    """Flags that `kind` does not know are the lesson's. A failed run gives exit status 1."""
    with as_a_command():
        source.refuse_idle_lines(kind)
        words = flags.words_for(kind, argv, valid.defaults(kind))
        settings, others = tyro.cli(kind, args=words, return_unknown_args=True)
        if run(settings.changed(lesson_flags=tuple(others)))["failed"]:
            raise SystemExit(1)
