"""The parts of an update: in the graph, and in the record that `DeepQNetwork.learn` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dqnlab.agent.tf1 import tf


class Rule(NamedTuple):
    """The part of the graph that learns from one target: the natural one, or the double one."""

    q_target: tf.Tensor  # [batch]
    td_error: tf.Tensor  # [batch]
    loss: tf.Tensor
    train_op: tf.Operation


class BothRules(NamedTuple):
    q_eval_next: np.ndarray
    target_natural: np.ndarray
    target_double: np.ndarray


@dataclass(slots=True, repr=False)
class Update:
    """One update's batch and arithmetic. Row i of every array is transition i of the batch."""

    rows: np.ndarray  # where in memory the batch came from
    s: np.ndarray
    a: np.ndarray
    r: np.ndarray
    s_: np.ndarray
    discount: np.ndarray  # gamma ** steps, or 0 after a true ending
    legal_: np.ndarray  # [batch, n_actions]
    weight: np.ndarray  # importance weights
    q_eval: np.ndarray  # [batch, n_actions]: the eval net at s, before the update
    q_next: np.ndarray  # [batch, n_actions]: the target net at s_
    q_target: np.ndarray
    td_error: np.ndarray  # q_target - q_eval[a]
    cost: float
    number: int  # 1 for the first update
    double_q: bool  # the rule that made q_target
    replaced: bool  # whether the target net was replaced just before

    # Only after learn(explain=True):
    q_eval_next: np.ndarray | None = None  # [batch, n_actions]: the eval net at s_
    a_natural: np.ndarray | None = None  # the action at s_ that each rule picks
    a_double: np.ndarray | None = None
    target_natural: np.ndarray | None = None  # the target that each rule gives
    target_double: np.ndarray | None = None
    q_after: np.ndarray | None = None  # [batch, n_actions]: the eval net at s, after the update

    from_table: bool = False  # then the "eval net" is the table that learned

    def add_explanation(self, both: BothRules, q_after: np.ndarray) -> None:
        self.q_eval_next, self.target_natural, self.target_double = both
        self.a_natural, self.a_double = (
            np.where(self.legal_, q, -np.inf).argmax(axis=1)
            for q in (self.q_next, both.q_eval_next)
        )
        self.q_after = q_after

    def follows_the_stock_rules(self, row: int) -> bool:
        """Whether each target is the reward plus the discounted Q of that rule's action."""
        picks = ((self.a_natural, self.target_natural), (self.a_double, self.target_double))
        r, future = self.r[row], self.discount[row] * self.q_next[row]
        rounding = 1e-5 * (abs(r) + np.abs(future).max())
        return all(
            a is None or target is None or abs(r + future[a[row]] - target[row]) <= rounding
            for a, target in picks
        )

    @property
    def disagree(self) -> np.ndarray:
        """The rows where the two rules pick different actions at an `s_` that has a future."""
        if self.a_natural is None:
            raise ValueError("Both rules' actions are only kept by learn(explain=True).")
        return np.asarray((self.a_natural != self.a_double) & (self.discount > 0))

    @property
    def note(self) -> str:
        if not self.replaced:
            return ""
        return (
            "The target net has just been replaced by a copy of the eval net, so both nets pick "
            "the same action and the natural and double targets are equal."
        )

    def __repr__(self) -> str:
        rule = "double" if self.double_q else "natural"
        return (
            f"<Update {self.number}, {rule} target, cost {self.cost:.4g}. {self.note}".strip() + ">"
        )
