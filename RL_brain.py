"""Deep Q-learning, whole, in one class.

Q(s, a) is the discounted reward to come if we take action a in state s and play well after.
True values obey Bellman's equation:

    Q(s, a) = r + gamma * max Q(s_, a_)        where s_ is the state that follows

DQN (Mnih et al. 2015) trains a network until the left side matches the right. Two devices keep
that from chasing its own tail:

- Replay. Steps go into a memory, and each update draws a random batch from it. So a step is
  used many times, and a batch is not thirty-two copies of the present moment.
- A target net. The right side is computed by a frozen copy of the net, replaced now and then.
  So the eval net, the one that acts and learns, aims at a target that holds still.

Read `_build_graph` for the mathematics, then `choose_action`, `store_transition` and `learn`.
As in TensorFlow 1, the graph is built once and holds no numbers: `sess.run` feeds arrays to its
placeholders and hands back arrays. The interface is that of Morvan Zhou's tutorial.
"""

import math
from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from dqnlab import checks, device, keywords, saving
from dqnlab.frames import FrameMemory
from dqnlab.memory import Batch, Memory
from dqnlab.plots import show_history
from dqnlab.session import Session
from dqnlab.tf1 import tf
from dqnlab.update import Update


class DeepQNetwork:
    """A DQN agent with a graph, a session and a random generator of its own."""

    kind = "DeepQNetwork"  # its name in saved files

    def __init__(
        self,
        n_actions: int,
        n_features: int | Sequence[int],  # a vector's length, or (frames, height, width)
        learning_rate: float = 0.01,
        reward_decay: float = 0.9,  # gamma
        e_greedy: float = 0.9,  # the chance of the GREEDY action: 1 minus the papers' epsilon
        replace_target_iter: int = 300,  # updates between replaces of the target net
        memory_size: int = 500,
        batch_size: int = 32,
        e_greedy_increment: float | None = None,  # start at 0, and add this after each update
        output_graph: bool | str | PathLike[str] = False,  # for TensorBoard; True means logs/
        *,
        double_q: bool = False,  # one net picks the next action, the other values it
        dueling: bool = False,  # learn a state's value apart from each action's advantage
        prioritized: bool = False,  # replay surprising steps more often
        n_step: int = 1,  # real rewards to add up before trusting the target net
        hidden: Sequence[int] = (10,),
        seed: int | None = None,
        conv: Literal["nature"] | Sequence[Sequence[int]] | None = None,  # (filters, size, stride)
        init: Literal["tutorial", "scaled"] | None = None,  # the first weights: see `_weights`
        input_mean: ArrayLike = 0,  # the net sees (observation - input_mean) / input_std
        input_std: ArrayLike | None = None,  # 1 for vectors, 255 for images
        q_scale: float = 1,  # the size of a usual reward: the net learns Q in these units
        optimizer: Literal["rmsprop", "adam", "sgd"] = "rmsprop",
        adam_epsilon: float = 1e-8,
        loss: Literal["squared", "huber"] = "squared",
        lr_schedule: Sequence[Sequence[float]] | None = None,  # (update, factor), joined by lines
        max_grad_norm: float | None = None,
        tau: float | None = None,  # instead of replacing, move the target this far each update
        priority_beta: float = 0.5,  # how much of prioritized replay's skew to undo; 1 is all
        hold: int = 1,  # keep to one random action for up to this many steps
        threads: int = 1,  # for the arithmetic; 0 is every core
    ) -> None:
        self.keywords = keywords.checked(locals())
        shape = tuple(self.keywords["n_features"])
        images = len(shape) == 3
        self.n_actions = n_actions
        self.n_features: Any = shape if images else shape[0]
        self.lr, self.gamma = learning_rate, reward_decay
        self.epsilon_max, self.epsilon_increment = e_greedy, e_greedy_increment
        self.epsilon = e_greedy if e_greedy_increment is None else 0.0
        self.replace_target_iter, self.tau = replace_target_iter, tau
        self.memory_size, self.batch_size = memory_size, batch_size
        self.double_q, self.priority_beta, self.q_scale = double_q, priority_beta, float(q_scale)
        self.memory_counter = self.learn_step_counter = 0
        self.cost_his: list[float] = []  # one entry per update
        self.q_his: list[float] = []  # the batch's mean of max Q(s), one entry per update
        self.hold = hold
        self._held: dict[str, tuple[int, list[float]]] = {}  # by game: steps left, and the dice
        self.rng = np.random.default_rng(seed)

        self._check = checks.Checks(shape, n_actions)
        self.memory = (FrameMemory if images else Memory)(
            int(memory_size), shape, n_actions, n_step, prioritized
        )
        self.device = device.best_device(images)
        with tf.Graph().as_default() as graph, tf.device(self.device):
            self._build_graph(shape)
            self.sess = Session(graph, device.session_config(self.device, images, threads))
            self.sess.run(tf.global_variables_initializer())
            if output_graph:
                tf.summary.FileWriter(
                    "logs" if output_graph is True else output_graph, graph
                ).close()

    # ------------------------------------------------------------------ the graph, built once

    def _build_graph(self, shape: tuple[int, ...]) -> None:
        # The inputs: a batch of transitions from memory.
        self.s = tf.placeholder(self._check.dtype, [None, *shape], "s")
        self.a = tf.placeholder(tf.int32, [None], "a")
        self.r = tf.placeholder(tf.float32, [None], "r")
        self.s_ = tf.placeholder(self._check.dtype, [None, *shape], "s_")
        self.discount = tf.placeholder(tf.float32, [None], "discount")  # gamma, or 0 at an ending
        self.legal_ = tf.placeholder(tf.bool, [None, self.n_actions], "legal_")
        self.weight = tf.placeholder(tf.float32, [None], "weight")  # 1 unless prioritized
        self.double = tf.placeholder(tf.bool, [], "double_q")
        self.rate = tf.placeholder(tf.float32, [], "learning_rate")

        # Two nets of one design, each with its own weights.
        x, x_ = self._scaled(self.s), self._scaled(self.s_)
        self.q_eval = self._net(x, "eval_net")  # [batch, n_actions]
        self.q_next = self._net(x_, "target_net")  # [batch, n_actions]
        e_params = tf.get_collection("eval_net_params")
        t_params = tf.get_collection("target_net_params")

        # The target: the right side of Bellman's equation. Natural DQN lets the target net both
        # pick the next action and value it. The largest of several noisy estimates tends to be
        # one that is too high, so Q drifts upward. Double DQN (van Hasselt et al. 2016) lets the
        # eval net pick, since its errors are not quite the target net's.
        with tf.name_scope("target"):
            picker = tf.cond(self.double, lambda: self._net(x_, "eval_net"), lambda: self.q_next)
            self.a_ = tf.argmax(tf.where_v2(self.legal_, picker, tf.float32.min), axis=1)  # [batch]
            backup = self.r + self.discount * self._of_action(self.q_next, self.a_)  # [batch]
        self.q_target = tf.stop_gradient(backup, "Q_target")  # a fixed label, as in regression

        # The cost: how far the left side is from the right, for the action that was taken.
        with tf.variable_scope("loss"):
            self.td_error = self.q_target - self._of_action(self.q_eval, self.a)  # [batch]
            penalty = self._huber if self.keywords["loss"] == "huber" else tf.square
            self.loss = tf.reduce_mean(self.weight * penalty(self.td_error))
            self.mean_q = tf.reduce_mean(tf.reduce_max(self.q_eval, axis=1))  # for the Q curve

        # One step downhill, for the eval net only. By default `_tamed` changes nothing.
        with tf.variable_scope("train"):
            gradients = self._tamed(tf.gradients(self.loss, e_params, gate_gradients=True))
            self.train_op = self._optimizer().apply_gradients(zip(gradients, e_params, strict=True))

        # The target net never learns. It is overwritten by the eval net, or drawn toward it.
        with tf.variable_scope("replace_target"):
            pairs = list(zip(t_params, e_params, strict=True))
            self.replace_target_op = tf.group([t.assign(e) for t, e in pairs])
            if self.tau:
                self.soft_update_op = tf.group([t.assign_add(self.tau * (e - t)) for t, e in pairs])

    def _net(self, x: tf.Tensor, net: str) -> tf.Tensor:
        """Observations in, a Q value for each action out. One scope is one set of weights."""
        with tf.variable_scope(net, reuse=tf.AUTO_REUSE):
            x, n = self._conv_layers(x, net) if x.shape.rank == 4 else (x, 1)  # n counts layers
            for units in self.keywords["hidden"]:
                x, n = tf.nn.relu(self._dense(x, units, net, n)), n + 1
            head = self._dueling if self.keywords["dueling"] else self._dense
            q = head(x, self.n_actions, net, n, gain=0.1)  # [batch, n_actions]
            return q if self.q_scale == 1 else q * self.q_scale

    def _dense(
        self, x: tf.Tensor, units: int, net: str, n: int, gain: float = 1, name: str = ""
    ) -> tf.Tensor:
        with tf.variable_scope(name or f"l{n}"):
            w, b = self._weights(net, n, [x.shape[1], units], gain)
            return tf.nn.bias_add(x @ w, b)  # [batch, units]

    def _of_action(self, q: tf.Tensor, a: tf.Tensor) -> tf.Tensor:
        """q[i, a[i]] for each row i: [batch, n_actions] -> [batch]."""
        return tf.reduce_sum(q * tf.one_hot(a, self.n_actions), axis=1)

    # ------------------------------------------------------------------ act, store, learn

    def choose_action(self, observation: ArrayLike, action_mask: ArrayLike | None = None) -> int:
        """The best action with chance epsilon, and otherwise any legal one."""
        s = self._check.observation(observation)
        actions_value = self.sess.run(self.q_eval, feed_dict={self.s: s[np.newaxis]})
        return self._epsilon_greedy(actions_value[0].tolist(), action_mask)

    def _epsilon_greedy(self, q: list[float], mask: ArrayLike | None, game: int = 0) -> int:
        checks.finite(sum(q), "Q", self.learn_step_counter)
        choices = self._check.legal_actions(mask)
        # Two dice between 0 and 1: whether to be greedy, and which of the choices to take.
        whether, which = self.rng.random(2).tolist() if self.hold == 1 else self._held_dice(game)
        if whether < self.epsilon:
            best = max(q[a] for a in choices)
            choices = [a for a in choices if q[a] == best]  # more than one only in a tie
        return choices[int(which * len(choices))]

    def store_transition(
        self,
        s: ArrayLike,
        a: ArrayLike,
        r: Any,
        s_: ArrayLike,
        terminated: bool | None = None,  # the episode truly ended: nothing follows s_
        truncated: bool = False,  # a time limit cut it off: s_ still had a future
        action_mask_: ArrayLike | None = None,  # the actions that are legal at s_
    ) -> None:
        """Remember one step. Once the memory is full, the oldest step makes way."""
        self._remember(0, self._check.transition(s, a, r, s_, terminated, truncated, action_mask_))

    def _remember(self, game: int, step: checks.Step) -> None:
        s, a, r, s_, terminated, truncated, legal_ = step
        if terminated is None and self.memory.jumps(game, s):  # it ended, and we were not told
            self._check.warn_of_restart()
        discount = 0.0 if terminated else self.gamma
        self.memory.add(game, s, a, r, s_, discount, legal_, episode_over=terminated or truncated)
        self.memory_counter += 1

    def learn(self, explain: bool = False) -> Update:
        """One update. With `explain`, the record also says what each rule would have done."""
        # 1. Draw a batch of past steps.
        batch = self.memory.sample(self.rng, self.batch_size, self.priority_beta)
        feed = {
            self.s: batch.s, self.a: batch.a, self.r: batch.r, self.s_: batch.s_,
            self.discount: batch.discount, self.legal_: batch.legal_, self.weight: batch.weight,
            self.double: self.double_q, self.rate: self.current_learning_rate,
        }  # fmt: skip

        # 2. Bring the target net up to date, if it is time.
        updates = self.learn_step_counter
        replace = updates == 0 or (not self.tau and updates % self.replace_target_iter == 0)
        if replace or self.tau:
            self.sess.run(self.replace_target_op if replace else self.soft_update_op)
        both_rules = self._ask_both_rules(feed) if explain else {}

        # 3. One run of the graph makes the targets, measures the cost and changes the weights.
        shown = [self.q_eval, self.q_next, self.q_target, self.td_error, self.loss, self.mean_q]
        *results, _ = self.sess.run([*shown, self.train_op], feed_dict=feed)
        q_eval, q_next, q_target, td_error, cost, mean_q = results

        # 4. A breakpoint here shows every number above as a numpy array.
        self._keep_books(batch, td_error, float(cost), float(mean_q))
        return Update(
            *batch, q_eval, q_next, q_target, td_error, float(cost), updates + 1, self.double_q,
            replace, q_after=self.q_values(batch.s) if explain else None, **both_rules,
        )  # fmt: skip

    def _keep_books(self, batch: Batch, td_error: np.ndarray, cost: float, mean_q: float) -> None:
        checks.finite(cost, "The cost", self.learn_step_counter + 1)
        self.memory.reprioritize(batch, td_error)
        self.cost_his.append(cost)
        self.q_his.append(mean_q)
        self.learn_step_counter += 1
        if self.epsilon_increment is not None:
            self.epsilon = min(self.epsilon + self.epsilon_increment, self.epsilon_max)

    # That is the whole update. What follows are details and variants, for a second reading.

    # ------------------------------------------------------------------ first weights, variants

    def _weights(self, net: str, n: int, shape: list[int], gain: float = 1) -> tuple[Any, Any]:
        """Layer n's weights and biases, filed in the net's collection."""
        if self.keywords["init"] == "tutorial":
            spread, bias = 0.3, 0.1
        else:  # scaled to the number of inputs, so that signals keep their size through any depth
            spread = gain / math.sqrt(math.prod(shape[:-1]))
            bias = 0.01 if len(shape) == 2 else 0.0  # or an input of zeros wakes no dense unit
        normal = tf.random_normal_initializer(0.0, spread, seed=int(self.rng.integers(2**31)))
        filed = {"collections": [f"{net}_params", tf.GraphKeys.GLOBAL_VARIABLES]}
        w = tf.get_variable(f"w{n}", shape, initializer=normal, **filed)
        b = tf.get_variable(f"b{n}", shape[-1:], initializer=tf.constant_initializer(bias), **filed)
        return w, b

    def _scaled(self, s: tf.Tensor) -> tf.Tensor:
        """Observations as the nets want them: floats near 0, and an image's frames last."""
        mean, std = (np.float32(self.keywords[name]) for name in ("input_mean", "input_std"))
        with tf.name_scope("input"):
            x = tf.cast(s, tf.float32)
            x = x - mean if np.any(mean != 0) else x
            x = x * (1 / std) if np.any(std != 1) else x
            return tf.transpose(x, [0, 2, 3, 1]) if s.shape.rank == 4 else x

    def _conv_layers(self, x: tf.Tensor, net: str) -> tuple[tf.Tensor, int]:
        """Images in, a flat vector out; and the number of the next layer."""
        for n, (filters, size, stride) in enumerate(self.keywords["conv"], 1):
            with tf.variable_scope(f"l{n}"):  # [batch, height, width, filters]
                w, b = self._weights(net, n, [size, size, x.shape[-1], filters])
                x = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(x, w, stride, "VALID"), b))
        return tf.reshape(x, [-1, math.prod(x.shape[1:])]), len(self.keywords["conv"]) + 1

    def _dueling(self, x: tf.Tensor, units: int, net: str, n: int, gain: float) -> tf.Tensor:
        """Wang et al. 2016: Q = V + A - mean A, so every step teaches V, whatever its action."""
        value = self._dense(x, 1, net, n, gain, "Value")
        advantage = self._dense(x, units, net, n, gain, "Advantage")
        return value + (advantage - tf.reduce_mean(advantage, axis=1, keepdims=True))

    def _huber(self, error: tf.Tensor) -> tf.Tensor:
        """A parabola within 1 (times q_scale) and a line beyond, so that no one error dominates."""
        within = tf.clip_by_value(error, -self.q_scale, self.q_scale)
        return within * (error - within / 2)

    def _tamed(self, gradients: list[tf.Tensor]) -> list[tf.Tensor]:
        """The gradients as they would be with rewards near 1, and no longer than allowed."""
        if self.q_scale != 1:  # it entered them twice: in the error, and in the net's last step
            gradients = [gradient / self.q_scale**2 for gradient in gradients]
        limit = self.keywords["max_grad_norm"]
        return tf.clip_by_global_norm(gradients, limit)[0] if limit else gradients

    def _optimizer(self) -> Any:
        return {
            "rmsprop": tf.train.RMSPropOptimizer(self.rate),
            "adam": tf.train.AdamOptimizer(self.rate, epsilon=self.keywords["adam_epsilon"]),
            "sgd": tf.train.GradientDescentOptimizer(self.rate),
        }[self.keywords["optimizer"]]

    def _held_dice(self, game: int) -> list[float]:
        """Dabney et al. 2021: random steps cancel out, so one throw may stand for many steps."""
        left, dice = self._held.get(str(game), (0, []))
        if left == 0:
            length, *dice = self.rng.random(3).tolist()
            left = min(int(1 / (1 - length)), self.hold)  # n steps or more, with chance 1 / n
        self._held[str(game)] = left - 1, dice
        return dice

    @property
    def current_learning_rate(self) -> float:
        if not self.keywords["lr_schedule"]:
            return self.lr
        updates, factors = zip(*self.keywords["lr_schedule"], strict=True)
        return self.lr * float(np.interp(self.learn_step_counter, updates, factors))

    # ------------------------------------------------------------------ parallel games

    def choose_actions(self, observations: ArrayLike, action_masks: Any = None) -> np.ndarray:
        """`choose_action` for several games in one pass of the net. Row i is game i."""
        games = checks.per_game(q=self.q_values(observations).tolist(), action_masks=action_masks)
        return np.array([self._epsilon_greedy(q, mask, i) for i, (q, mask) in enumerate(games)])

    def store_transitions(
        self, s: Any, a: Any, r: Any, s_: Any,
        terminated: Any = None, truncated: Any = None, action_masks_: Any = None,
    ) -> None:  # fmt: skip
        """`store_transition` for several games. If any row is bad, none is stored."""
        games = checks.per_game(
            s=s, a=a, r=r, s_=s_, terminated=terminated, truncated=truncated, masks=action_masks_
        )
        for game, step in enumerate([self._check.transition(*row) for row in games]):
            self._remember(game, step)

    # ------------------------------------------------------------------ look and keep

    def q_values(self, observations: ArrayLike) -> np.ndarray:
        """The eval net's values, [batch, n_actions]. Looking changes nothing."""
        s = self._check.observations(observations)
        return self.sess.run(self.q_eval, feed_dict={self.s: s})

    def _ask_both_rules(self, feed: dict[tf.Tensor, Any]) -> dict[str, Any]:
        """Run the target's part of the graph with the switch off, then on, and train nothing."""
        answers = {"q_eval_next": self.q_values(feed[self.s_])}
        for rule, switch in (("natural", False), ("double", True)):
            answers[f"a_{rule}"], answers[f"target_{rule}"] = self.sess.run(
                [self.a_, self.q_target], feed_dict={**feed, self.double: switch}
            )
        return answers

    def plot_cost(self, path: str | PathLike[str] | None = None) -> None:
        """Show the cost of each update, or save the picture to `path`."""
        show_history(self.cost_his, "cost", path)

    def plot_q(self, path: str | PathLike[str] | None = None) -> None:
        """Show the mean max Q of each update's batch, or save the picture to `path`."""
        show_history(self.q_his, "q", path)

    def save(self, path: str | PathLike[str], memory: bool = True) -> None:
        """Write all that learning needs to go on exactly. `memory=False` makes a small file."""
        saving.save(self, path, memory)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """The agent in a file that `save` wrote, or in a run folder."""
        return saving.load(cls, path)

    get_state = saving.get_state
    set_state = saving.set_state
