"""What the Q table needs besides its algorithm: saving, and a record of an update."""

import os
from typing import Any, Self

import numpy as np

from dqnlab import archive, keywords
from dqnlab.saving import agent_file, read_agent
from dqnlab.update import Update

RULES = {
    **keywords.RULES,
    "n_states": keywords.COUNT,
    "learning_rate": keywords.FRACTION,
    "settle_after": keywords.optional(keywords.COUNT),
}


class SavedTable:
    kind = "QTable"  # its name in saved files
    q: np.ndarray
    visits: np.ndarray
    rng: np.random.Generator
    double_q: bool

    def __init__(self, arguments: dict[str, Any]) -> None:
        keywords.require(arguments, RULES)
        self.keywords = {name: value for name, value in arguments.items() if name in RULES}
        self.cost_his: list[float] = []  # each update's squared TD error
        self.q_his: list[float] = []

    @property
    def learn_step_counter(self) -> int:
        return len(self.cost_his)

    def get_state(self, memory: bool) -> dict[str, Any]:
        return {
            "keywords": self.keywords,
            "q": self.q,
            "visits": self.visits,
            "rng": self.rng.bit_generator.state,
            "cost_his": np.array(self.cost_his if memory else []),
            "q_his": np.array(self.q_his if memory else []),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        self.q[:], self.visits[:] = state["q"], state["visits"]
        self.rng.bit_generator.state = state["rng"]
        self.cost_his, self.q_his = state["cost_his"].tolist(), state["q_his"].tolist()

    def save(self, path: str | os.PathLike[str], memory: bool = True) -> None:
        """`memory=False` leaves out the curves."""
        archive.write(agent_file(path), self.kind, self.get_state(memory))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        state = read_agent(path, cls.kind)
        with archive.reading(agent_file(path)):
            table = cls(**state["keywords"])
            table.set_state(state)
        return table


def table_update(
    table: SavedTable, step: tuple[Any, ...], q_target: float, this: Any, other: Any, after: Any
) -> Update:
    """A table's update as a batch of one. The other table stands where the target net would."""
    s, a, r, s_, discount = step
    natural, double = other[s_].argmax(), this[s_].argmax()
    td_error = q_target - this[s, a]
    row = dict(
        rows=0, s=s, a=a, r=r, s_=s_, discount=discount, legal_=np.ones(len(this[s]), bool),
        weight=1, q_eval=this[s], q_next=other[s_], q_target=q_target, td_error=td_error,
        q_eval_next=this[s_], q_after=after[s], a_natural=natural, a_double=double,
        target_natural=r + discount * other[s_, natural], target_double=q_target,
    )  # fmt: skip
    return Update(
        **{name: np.array([value]) for name, value in row.items()},
        cost=td_error**2, number=table.learn_step_counter, double_q=table.double_q, replaced=False,
    )  # fmt: skip
