"""`dqnlab play`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tyro.conf import Positional

from dqnlab.classroom.play import play
from dqnlab.commands.process import as_a_command
from dqnlab.commands.saved import open_agent, open_run
from dqnlab.settings import flags, valid


@dataclass
class Play(valid.Checked):
    """Watch a saved run's agent play one greedy episode, beside its Q values.

    dqnlab play runs/first --record first.gif
    """

    run: Positional[Path]
    """The run's folder."""
    record: Path | None = None
    """Write a .gif or .mp4 instead of opening a window."""
    steps: valid.Count | None = None
    """Stop after this many steps. A GIF holds 5,000 unless you say otherwise."""
    seed: valid.Whole = 0
    """Which episode."""
    env: str | None = None
    """The run's FILE.py:NAME, if it has moved or the run is someone else's."""
    script: Path | None = None
    """Your own copy of a lesson, if that made the run and has moved."""
    show: bool = True
    """Open a window, where there is a display."""

    def execute(self) -> None:
        lesson, settings = open_run(self.run, self.env, self.script)
        agent = open_agent(self.run, self.script)
        task = lesson.judge(settings).task
        play(agent, task, self.record, self.show, self.seed, self.steps)


def main(argv: Sequence[str] | None = None) -> None:
    with as_a_command():
        flags.command(Play, argv).execute()
