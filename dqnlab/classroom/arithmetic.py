"""One row of an update, in words and numbers, for the terminal and the window alike."""

from collections.abc import Callable, Sequence

import numpy as np

from dqnlab.agent.update import Update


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
        return (
            "The rules disagree. Natural takes the lower row's max, so double's target is smaller."
        )
    return "Both rows are largest at the same action, so the two targets are equal."


def _term(number: float) -> str:
    return f"{number:.4f}" if number >= 0 else f"({number:.4f})"
