"""An update's arithmetic in words and numbers, and `--explain`, which steps through it."""

import sys
import textwrap
from collections.abc import Callable, Sequence

import numpy as np

from dqnlab.agent.update import Update
from dqnlab.log import Listener, RunAgain
from dqnlab.system import interrupt, on_stop_signal


def _state(s: np.ndarray) -> str:
    if s.ndim == 3:
        return f"{s.shape[0]} frames of {s.shape[1]}x{s.shape[2]}, mean {s.mean():.2f}"
    if s.size > 10 and np.count_nonzero(s) == s.max() == 1:
        return f"input {s.argmax()} of {s.size} is 1"
    return np.array2string(s, precision=3, separator=", ", suppress_small=True, threshold=10)


def row_lines(
    update: Update,
    row: int,
    actions: Sequence[str],
    state: Callable[[np.ndarray], str] = _state,
) -> list[str]:
    """The arithmetic of one transition. Every number is read from `learn(explain=True)`."""
    assert update.q_eval_next is not None and update.q_after is not None
    assert update.a_natural is not None and update.a_double is not None
    assert update.target_natural is not None and update.target_double is not None
    a, r, discount = int(update.a[row]), update.r[row], update.discount[row]
    learner, other = (
        ("this table", "other table") if update.from_table else ("eval net", "target net")
    )
    width = max(9, *(len(name) + 1 for name in actions))

    def values(label: str, q: np.ndarray) -> str:
        cells = (
            f"{x:.4f}" if ok else "illegal" for x, ok in zip(q, update.legal_[row], strict=True)
        )
        return f"{label:<13}" + "".join(f" {cell:>{width - 1}}" for cell in cells)

    def rule(name: str, picker: str, a_: int, target: float) -> list[str]:
        used = "  <- used" if update.double_q == (name == "double") else ""
        source, value = f"the {picker} picks {actions[a_]}", update.q_next[row, a_]
        if not update.follows_the_stock_rules(row):
            source, value = "by your own rule", (target - r) / (discount or np.nan)
        return [
            f"{name:<8} {source}",
            f"  target = {r:.4f} + {discount:.4g} x {_term(value)} = {target:.4f}{used}",
        ]

    before, after = update.q_eval[row, a], update.q_after[row, a]
    lines = [
        f"s  = {state(update.s[row])}   a = {actions[a]}",
        f"s_ = {state(update.s_[row])}   r = {r:.4f}",
        "",
        f"{'Q at s_':<13}" + "".join(f"{name:>{width}}" for name in actions),
        values(learner, update.q_eval_next[row]),
        values(other, update.q_next[row]),
        *rule("natural", other, update.a_natural[row], update.target_natural[row]),
        *rule("double", learner, update.a_double[row], update.target_double[row]),
        "",
        f"TD error = {update.q_target[row]:.4f} - {_term(before)} = {update.td_error[row]:+.4f}",
        f"Q(s, a): {before:.4f} before, {after:.4f} after",
    ]
    if not update.from_table:
        moved, error = (after - before) * np.sign(update.td_error[row]), abs(update.td_error[row])
        way = "AWAY FROM" if moved < 0 else "past" if moved > error else "toward"
        lines.append(f"The whole batch moves it. It went {way} its own target.")
    return [*lines, "", why(update, row)]


def why(update: Update, row: int) -> str:
    """Why the two targets are equal, or why they are not."""
    if not update.follows_the_stock_rules(row):
        return "These targets come from your own rule, and not from one action's Q."
    if update.discount[row] == 0:
        return "Nothing after s_ counts (the discount is 0), so both targets are just the reward."
    if update.replaced:
        return update.note
    if update.from_table and not update.double_q:
        return "Without --double-q there is only one table, so both rules give the same target."
    if update.disagree[row]:
        assert update.target_natural is not None and update.target_double is not None
        if _term(update.target_natural[row]) == _term(update.target_double[row]):
            return "The rules pick different actions, but here their targets are all but equal."
        valuer = "other table" if update.from_table else "target net"
        return (
            f"The rules disagree. Natural takes the largest of the {valuer}'s values, so double's "
            "target is smaller."
        )
    return "Both rules pick the same action, so the two targets are equal."


def _term(number: float) -> str:
    return f"{number:.4f}" if number >= 0 else f"({number:.4f})"


KEYS = (
    "Enter: next update | 25: skip 25 ahead | r: next replace | d: next disagreement\n"
    "row 3: another row of this batch | c: continue | q: stop the run"
)


class Explainer(Listener):
    """Reads one command a line, so a pipe can drive it. At the end of input, the run goes on."""

    def on_start(self) -> None:
        self.stop_at: int | str = self.log.agent.learn_step_counter + 1  # an update, or a key

    def wants_explanation(self) -> bool:
        if self.stop_at == "r":
            return self.log.agent.updates_to_replace == 0
        return self.stop_at in ("d", self.log.agent.learn_step_counter + 1)

    def on_end(self, run_again: RunAgain) -> None:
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
