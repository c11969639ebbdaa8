"""The parts of `DeepQNetwork` that are not the algorithm: its counters, and its saved state."""

from __future__ import annotations

from abc import ABC, abstractmethod
from os import PathLike
from pathlib import Path
from typing import ClassVar, NoReturn, Self

import numpy as np

from dqnlab.agent import checks, device, saving
from dqnlab.agent.exploration import RandomChoices
from dqnlab.agent.frames import FrameMemory
from dqnlab.agent.loops import LoopWatch
from dqnlab.agent.memory import Memory
from dqnlab.agent.tf1 import setting_up, tf
from dqnlab.archive import Data
from dqnlab.errors import DivergedError
from dqnlab.events import EventFile
from dqnlab.settings import valid
from dqnlab.settings.keywords import TUTORIAL_NAMES, Keywords

# What may have changed since the constructor, by learning or by the user's hand.
ATTRIBUTES = {  # each with the keyword that it starts from
    **{"lr": "learning_rate", "gamma": "reward_decay", "epsilon_max": "e_greedy"},
    **{"epsilon": "", "epsilon_increment": "e_greedy_increment", "learn_step_counter": ""},
    **{x: x for x in ("replace_target_iter", "batch_size", "double_q", "priority_beta")},
}


class NetworkState(ABC):
    """All that a `DeepQNetwork` holds. It neither acts nor learns: `RL_brain.py` does that."""

    kind: ClassVar[str] = "DeepQNetwork"
    sess: tf.Session
    s: tf.Tensor
    s_: tf.Tensor
    q_eval: tf.Tensor
    q_next: tf.Tensor
    replace_target_op: tf.Operation

    def __init__(self, keywords: Keywords) -> None:
        self.keywords = k = keywords
        self.n_actions, self.n_features = k.n_actions, k.n_features if k.images else k.n_features[0]
        self.lr, self.gamma, self.double_q = k.learning_rate, k.reward_decay, k.double_q
        self.epsilon_max, self.epsilon_increment = k.e_greedy, k.e_greedy_increment
        self.epsilon = k.e_greedy if k.e_greedy_increment is None else 0.0
        self.replace_target_iter, self.tau = k.replace_target_iter, k.tau
        self.memory_size, self.batch_size = k.memory_size, k.batch_size
        self.priority_beta = k.priority_beta
        self.memory_counter = self.learn_step_counter = 0
        self.restart_step = self.restart_update = 0  # those two, at the last `restart`
        self.largest_reward = 0.0
        self.cost_his: list[float] = []  # one entry per update
        self.q_his: list[float] = []  # the batch's mean of max Q(s), one entry per update

        self.rng = np.random.default_rng(k.seed)  # for the first weights, batches and actions
        self.random = RandomChoices(self.rng, k.hold)  # the actions' share of it
        self.check = checks.Checks(k.n_features, k.n_actions, k.image_dtype)
        self.watch = LoopWatch()
        self.memory = self._empty_memory()

    def _empty_memory(self) -> Memory:
        k = self.keywords
        ring = FrameMemory if k.images else Memory
        return ring(
            k.memory_size,
            k.n_features,
            k.n_actions,
            k.n_step,
            k.prioritized,
            k.q_scale,
            k.image_dtype,
        )

    @abstractmethod
    def _build_graph(self) -> None: ...

    def _start_session(self, output_graph: bool | str | PathLike[str] = False) -> None:
        with setting_up(), tf.Graph().as_default() as graph:
            from dqnlab.agent.session import Session  # importing it starts TensorFlow

            self.device = device.best_device(self.keywords.images)
            with tf.device(self.device):
                self._build_graph()
                config = device.session_config(
                    self.device, self.keywords.images, self.keywords.threads
                )
                self.sess = Session(graph, config)
                self.sess.run(tf.global_variables_initializer())
        if output_graph:
            EventFile(
                Path("logs" if output_graph is True else output_graph), self.graph_bytes()
            ).close()

    def _for_the_net(self, batch: np.ndarray) -> np.ndarray:
        """The batch as it is, except that a conv net gets a lone image twice.

        For a batch of one, TensorFlow asks oneDNN for a layout that has no quick kernel on a
        processor without AVX-512. There, one image takes a hundred times as long as two.
        """
        return batch.repeat(2, axis=0) if self.keywords.conv and len(batch) == 1 else batch

    def _before_storing(self, step: checks.Step, game: int) -> None:
        self.watch.warn_of_slips(step, game, self.memory.jumps(game, step.s))
        if self.keywords.cut_returns and self.random.latest.pop(game, 0) >= self.epsilon:
            self.memory.cut_returns(game)  # the action was random, so earlier rows stop short of it

    def _after_storing(self, step: checks.Step, game: int) -> None:
        self.memory_counter += 1
        if step.terminated or step.truncated:
            self.random.end_episode(game)
        if self.keywords.fit_q_scale:
            self.largest_reward = largest = max(self.largest_reward, abs(step.r))
            scale = self.keywords.q_scale
            if largest > 200 * scale:
                self._change_q_scale(largest / 20)
            elif 0 < largest < scale / 10 and self.learn_step_counter:
                self._change_q_scale(largest)

    def _change_q_scale(self, scale: float) -> None:
        """Build the graph anew. If the scale grows, the last layer shrinks, so Q stays as it was.
        If it falls, what the net has learned so far is noise, and may as well fall with it."""
        state, factor = self.get_state(memory=False), min(self.keywords.q_scale / scale, 1)
        last_layer = len(self.keywords.conv or ()) + len(self.keywords.hidden) + 1
        for name, value in state["variables"].items():
            if name.endswith((f"/w{last_layer}", f"/b{last_layer}")):
                state["variables"][name] = value * factor
        self.keywords.q_scale = min(max(scale, 1e-15), 1e15)
        if self.memory.priorities:
            self.memory.priorities.unit = scale
        self._start_session()
        self.set_weights(state)
        self.rng.bit_generator.state = state["rng"]

    def restart(self) -> None:
        """Draw new weights, and begin the optimizer and `lr_schedule` again. The memory is emptied,
        or it would teach the old habits. The counters and curves go on."""
        self.memory = self._empty_memory()
        variables = self.sess.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)
        self.sess.run([variable.initializer for variable in variables])
        self.sess.run(self.replace_target_op)
        self.restart_step, self.restart_update = self.memory_counter, self.learn_step_counter

    def _record_update(self, cost: float, mean_q: float) -> None:
        checks.finite(cost, "The cost", self.learn_step_counter + 1)
        self.cost_his.append(cost)
        self.q_his.append(mean_q)
        self.learn_step_counter += 1
        if increment := self.keywords.priority_beta_increment:
            self.priority_beta = min(self.priority_beta + increment, 1.0)

    @property
    def current_learning_rate(self) -> float:
        if not self.keywords.lr_schedule:
            return self.lr
        updates, factors = zip(*self.keywords.lr_schedule, strict=True)
        done = self.learn_step_counter - self.restart_update
        return self.lr * float(np.interp(done, updates, factors))

    @property
    def updates_to_replace(self) -> int | None:
        return None if self.tau else -self.learn_step_counter % self.replace_target_iter

    @property
    def q(self) -> NoReturn:
        raise AttributeError(f"There is no `q`. {TUTORIAL_NAMES['q']}")

    running_q = q

    def graph_bytes(self) -> bytes:
        return bytes(self.sess.graph.as_graph_def(add_shapes=True).SerializeToString())

    # ------------------------------------------------------------------ saving

    def save(self, path: str | PathLike[str], memory: bool = True) -> None:
        """Write all that learning needs to go on exactly. `memory=False` makes a small file."""
        saving.write_agent(path, self.kind, self.get_state(memory))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """The agent in a file that `save` wrote, or in a run folder."""
        with saving.reading_agent(path, cls.kind) as state:
            # Naming output_graph here keeps a stranger's file from choosing a place to write to.
            agent = cls(**state["keywords"], output_graph=False)  # type: ignore[call-arg]
            agent.set_state(state)
        return agent

    def get_state(self, memory: bool) -> Data:
        variables = self.sess.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)
        values = self.sess.run({variable.op.name: variable for variable in variables})
        if not all(np.isfinite(value).all() for value in values.values()):
            raise DivergedError("The net's weights are no longer finite, so nothing was saved.")
        return {
            "keywords": dict(vars(self.keywords)),
            "attributes": {name: getattr(self, name) for name in ATTRIBUTES},
            "variables": {name: np.asarray(value) for name, value in values.items()},
            "rng": self.rng.bit_generator.state,
            "held": dict(self.random.held),
            "watch": self.watch.get_state(),
            "largest_reward": self.largest_reward,
            "restart": [self.restart_step if memory else 0, self.restart_update],
            "cost_his": np.array(self.cost_his, np.float32),
            "q_his": np.array(self.q_his, np.float32),
            "memory_counter": self.memory_counter if memory else 0,
            "memory": self.memory.get_state() if memory else None,
        }

    def set_weights(self, state: Data) -> None:
        variables = self.sess.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)
        self.sess.run(
            [variable.initializer for variable in variables],
            {v.initializer.inputs[1]: state["variables"][v.op.name] for v in variables},
        )

    def set_state(self, state: Data) -> None:
        self.set_weights(state)
        same = {
            k for k, x in vars(self.keywords).items() if x == valid.plain(state["keywords"].get(k))
        }
        for name, keyword in ATTRIBUTES.items():
            if keyword in same or not keyword:  # a keyword that was changed on purpose wins
                setattr(self, name, state["attributes"][name])
        if not {"e_greedy", "e_greedy_increment"} <= same and self.epsilon_increment is None:
            self.epsilon = self.epsilon_max
        self.rng.bit_generator.state = state["rng"]
        self.random.held = dict(state.get("held", {}))
        self.cost_his, self.q_his = state["cost_his"].tolist(), state["q_his"].tolist()
        self.largest_reward = state.get("largest_reward", 0.0)
        self.restart_step, self.restart_update = state.get("restart", (0, 0))
        self.memory_counter = state["memory_counter"]
        if state["memory"]:
            self.watch.set_state(state.get("watch") or self.watch.get_state())
            self.memory.set_state(state["memory"])
