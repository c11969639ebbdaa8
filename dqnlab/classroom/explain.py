"""`--explain`: step through the updates in the terminal."""

import sys
import textwrap

import numpy as np

from dqnlab.agent.update import Update
from dqnlab.classroom.arithmetic import row_lines
from dqnlab.log import Listener, Log
from dqnlab.signals import interrupt, on_stop_signal

KEYS = (
    "Enter: next update | 25: skip 25 ahead | r: next replace | d: next disagreement\n"
    "row 3: another row of this batch | c: continue | q: stop the run"
)


class Explainer(Listener):
    """Reads one command a line, so a pipe can drive it. At the end of input, the run goes on."""

    def __init__(self, log: Log) -> None:
        self.log = log

    def on_start(self) -> None:
        self.stop_at: int | str = self.log.agent.learn_step_counter + 1  # an update, or a key

    def wants_explanation(self) -> bool:
        if self.stop_at == "r":
            return self.log.agent.updates_to_replace == 0
        return self.stop_at in ("d", self.log.agent.learn_step_counter + 1)

    def on_end(self) -> None:
        if self.stop_at != "c" and not self.log.stopped:
            print("The run ended before the next stop.")

    def on_update(self, update: Update) -> None:
        if update.a_natural is None:
            return
        found = {"r": update.replaced, "d": update.disagree.any(), update.number: True}
        if found.get(self.stop_at):
            self._show(update, int(np.argmax(update.disagree)))
            print(KEYS)
            while not self._obey(self._read(), update):
                pass

    def _show(self, update: Update, row: int) -> None:
        rule, rows = "double" if update.double_q else "natural", len(update.a)
        print(
            f"\n=== Update {update.number:,} at step {self.log.steps_done:,}: {rule} target, cost "
            f"{update.cost:.4g}\nThe rules disagree on {update.disagree.sum()} of {rows} rows. "
            f"Row {row}:\n"
        )
        names = self.log.judge.task.action_names or [f"a{a}" for a in range(update.q_next.shape[1])]
        *lines, reason = row_lines(update, row, names)
        print(*lines, textwrap.fill(reason, 80), "", sep="\n")

    def _read(self) -> str:
        print("> ", end="", flush=True)
        try:
            with on_stop_signal(interrupt):  # the run's own handler would leave us waiting here
                command = input()
        except (EOFError, RuntimeError):  # the input has ended, or pythonw has none
            command = "c"
        except KeyboardInterrupt:
            command = "q"
        if not (sys.stdin and sys.stdin.isatty()):
            print(command)
        return command.strip().lower()

    def _obey(self, command: str, update: Update) -> bool:
        """Act on a command. Returns whether the run should move on."""
        row = command.removeprefix("row").strip()
        if command == "" or (command.isdecimal() and int(command) > 0):
            self.stop_at = update.number + int(command or 1)
        elif command == "r" and self.log.agent.updates_to_replace is None:
            print("This agent never replaces a target net.")
            return False
        elif command in ("r", "d", "c", "q"):
            self.stop_at = command
            self.log.stopped |= command == "q"
        else:
            if command.startswith("row") and row.isdecimal() and int(row) < len(update.a):
                self._show(update, int(row))
            else:
                print(
                    f"{command!r} is not a command; rows go from 0 to {len(update.a) - 1}.\n{KEYS}"
                )
            return False
        return True
