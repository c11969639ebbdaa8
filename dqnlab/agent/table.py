"""The parts of the Q table that are not the algorithm: its numbers, saving, and a record."""

import os
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from dqnlab.agent import saving
from dqnlab.agent.device import CPU
from dqnlab.agent.exploration import RandomChoices
from dqnlab.agent.update import Update
from dqnlab.archive import Data
from dqnlab.settings.keywords import TableKeywords


class TableState:
    """All that a Q table holds. It neither acts nor learns: `run_frozenlake.py` does that."""

    kind: ClassVar[str] = "QTable"
    device = CPU
    updates_to_replace: int | None = None

    def __init__(self, n_states: int, n_actions: int, **keywords: object) -> None:
        k = TableKeywords(**keywords)  # type: ignore[arg-type]
        self.keywords = {"n_states": n_states, "n_actions": n_actions, **vars(k)}
        self.lr, self.settle_after, self.gamma = k.learning_rate, k.settle_after, k.reward_decay
        self.epsilon, self.double_q = k.e_greedy, k.double_q
        self.q = np.zeros((2 if k.double_q else 1, n_states, n_actions))
        self.visits = np.zeros_like(self.q)
        self.rng = np.random.default_rng(k.seed)
        self.random = RandomChoices(self.rng, hold=1)
        self.learn_step_counter = 0
        self.cost_his: list[float] = []  # each update's squared TD error
        self.q_his: list[float] = []

    def q_values(self, observations: ArrayLike) -> np.ndarray:
        """[batch, n_actions]: the table, or the mean of the two."""
        return np.asarray(self.q[:, observations].sum(axis=0) / len(self.q))  # type: ignore[index]

    def _start_update(self, s: int, a: int, explain: bool) -> tuple[int, float]:
        """Which table learns, and the step size. That falls with each visit, so that an entry
        settles instead of following every slip."""
        table = int(self.rng.random() * len(self.q))
        self._before = self.q.copy() if explain else None
        step_size = self.lr / (1 + self.visits[table, s, a] / (self.settle_after or np.inf))
        self.visits[table, s, a] += 1
        return table, step_size

    def _record_update(
        self, table: int, s: int, a: int, r: float, s_: int, discount: float, td_error: float
    ) -> Update | None:
        """If it was to be explained, this returns the update as a batch of one row."""
        before = self._before
        self.cost_his.append(float(td_error**2))
        self.q_his.append(max(self.q[table, s].tolist()))
        self.learn_step_counter += 1
        if before is None:
            return None
        this, other = before[table], before[table - 1]  # the other stands for the target net
        natural, double = other[s_].argmax(), this[s_].argmax()
        q_target = r + discount * other[s_, double]
        row = dict(
            rows=0, s=s, a=a, r=r, s_=s_, discount=discount, legal_=np.ones(len(this[s]), bool),
            weight=1, q_eval=this[s], q_next=other[s_], q_target=q_target, td_error=td_error,
            q_eval_next=this[s_], q_after=self.q[table, s], a_natural=natural, a_double=double,
            target_natural=r + discount * other[s_, natural], target_double=q_target,
        )  # fmt: skip
        return Update(
            **{name: np.array([value]) for name, value in row.items()}, cost=td_error**2,
            number=self.learn_step_counter, double_q=self.double_q, replaced=False, from_table=True,
        )  # fmt: skip

    def graph_bytes(self) -> bytes:
        return b""

    def get_state(self, memory: bool) -> Data:
        return {
            "keywords": self.keywords,
            "q": self.q.copy(),
            "visits": self.visits.copy(),
            "rng": self.rng.bit_generator.state,
            "cost_his": np.array(self.cost_his if memory else []),
            "q_his": np.array(self.q_his if memory else []),
        }

    def set_weights(self, state: Data) -> None:
        self.q[:], self.visits[:] = state["q"], state["visits"]

    def set_state(self, state: Data) -> None:
        self.set_weights(state)
        self.rng.bit_generator.state = state["rng"]
        self.cost_his, self.q_his = state["cost_his"].tolist(), state["q_his"].tolist()
        self.learn_step_counter = len(self.cost_his)

    def save(self, path: str | os.PathLike[str], memory: bool = True) -> None:
        """`memory=False` leaves out the curves."""
        saving.write_agent(path, self.kind, self.get_state(memory))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        with saving.reading_agent(path, cls.kind) as state:
            table = cls(**state["keywords"])
            table.set_state(state)
        return table
