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

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from typing import Any, NoReturn, SupportsFloat

import numpy as np
from numpy.typing import ArrayLike

from dqnlab.agent import checks, descent
from dqnlab.agent.base import NetworkState
from dqnlab.agent.layers import Layers, scale_input
from dqnlab.agent.tf1 import tf
from dqnlab.agent.update import Update
from dqnlab.envs.reading import greedy_action
from dqnlab.plots.history import show_history
from dqnlab.settings.keywords import TUTORIAL_NAMES, Keywords


class DeepQNetwork(NetworkState):
    """A DQN agent with a graph, a session and a random generator of its own."""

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
        **more: object,  # double_q, dueling, hidden, seed...: see docs/reference.md
    ) -> None:
        # dqnlab/agent/base.py sets self.gamma, self.epsilon, the memory and the counters.
        super().__init__(Keywords.read(locals(), more))
        self._start_session(output_graph)  # on a graph of its own, made by `_build_graph`

    # ------------------------------------------------------------------ the graph, built once

    def _build_graph(self) -> None:
        # The inputs: a batch of transitions from memory. With n_step, one spans several steps:
        # then r adds up their rewards, and the discount has a gamma for each.
        self.s = tf.placeholder(self.check.dtype, [None, *self.check.shape], "s")
        self.a = tf.placeholder(tf.int32, [None], "a")
        self.r = tf.placeholder(tf.float32, [None], "r")
        self.s_ = tf.placeholder(self.check.dtype, [None, *self.check.shape], "s_")
        self.discount = tf.placeholder(tf.float32, [None], "discount")  # gamma, or 0 at an ending
        self.legal_ = tf.placeholder(tf.bool, [None, self.n_actions], "legal_")
        self.weight = tf.placeholder(tf.float32, [None], "weight")  # 1 unless prioritized
        self.double = tf.placeholder(tf.bool, [], "double_q")
        self.rate = tf.placeholder(tf.float32, [], "learning_rate")

        # Two nets of one design, each with its own weights.
        x, x_ = scale_input(self.s, self.keywords), scale_input(self.s_, self.keywords)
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
            squares = descent.penalty(self.td_error, self.keywords)  # or Huber's loss, if asked
            self.loss = tf.reduce_mean(self.weight * squares)
            self.mean_q = tf.reduce_mean(tf.reduce_max(self.q_eval, axis=1))  # for the Q curve

        # One step downhill, for the eval net only.
        with tf.variable_scope("train"):
            self.train_op = descent.minimize(self.loss, e_params, self.rate, self.keywords)

        # The target net never learns. It is overwritten by the eval net, or drawn toward it.
        with tf.variable_scope("replace_target"):
            pairs = list(zip(t_params, e_params, strict=True))
            self.replace_target_op = tf.group([t.assign(e) for t, e in pairs])
            if self.tau:
                self.soft_update_op = tf.group([t.assign_add(self.tau * (e - t)) for t, e in pairs])

    def _net(self, x: tf.Tensor, scope: str) -> tf.Tensor:
        """Observations in, a Q value for each action out. One scope is one set of weights."""
        with tf.variable_scope(scope, reuse=tf.AUTO_REUSE):
            layers = Layers(scope, self.keywords, self.rng)
            for filters, size, stride in self.keywords.conv or ():  # only for images
                x = layers.conv(x, filters, size, stride)
            for units in self.keywords.hidden:
                x = layers.dense(x, units)  # [batch, units]
            if self.keywords.dueling:  # Wang et al. 2016: every step teaches V, whatever its action
                value = layers.output(x, 1, "Value", self.keywords.value_scale)
                advantage = layers.output(x, self.n_actions, "Advantage")
                q = value + (advantage - tf.reduce_mean(advantage, axis=1, keepdims=True))
            else:
                q = layers.output(x, self.n_actions)
            return layers.in_reward_units(q)  # [batch, n_actions]

    def _of_action(self, q: tf.Tensor, a: tf.Tensor) -> tf.Tensor:
        """q[i, a[i]] for each row i: [batch, n_actions] -> [batch]."""
        return tf.reduce_sum(q * tf.one_hot(a, self.n_actions), axis=1)

    # ------------------------------------------------------------------ act, store, learn

    def choose_action(self, observation: ArrayLike, action_mask: ArrayLike | None = None) -> int:
        """Epsilon-greedy: the best action with chance epsilon, and otherwise any legal one."""
        s, legal = self.check.observation(observation), self.check.legal_actions(action_mask)
        if self.random.uniform() < self.epsilon:  # with `hold`, one draw lasts several steps
            batch = self._for_the_net(s[np.newaxis])
            actions_value = self.sess.run(self.q_eval, feed_dict={self.s: batch})[0]
            return self.random.choice(self._best(actions_value, legal))
        return self.random.choice(legal)

    def _best(self, actions_value: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """The legal action with the largest Q, or all of those that tie for it."""
        q = actions_value[legal]
        largest = q[q.argmax()]
        checks.finite(largest, "Q", self.learn_step_counter)
        return legal[q == largest]

    def store_transition(
        self,
        s: ArrayLike,
        a: ArrayLike,
        r: SupportsFloat,
        s_: ArrayLike,
        terminated: bool | None = None,  # the episode truly ended: nothing follows s_
        truncated: bool = False,  # a time limit cut it off: s_ still had a future
        action_mask_: ArrayLike | None = None,  # the actions that are legal at s_
    ) -> None:
        """Remember one step. Once the memory is full, the oldest step makes way."""
        self._store(self.check.transition(s, a, r, s_, terminated, truncated, action_mask_))

    def _store(self, step: checks.Step, game: int = 0) -> None:  # games may run side by side
        s, a, r, s_, terminated, truncated, legal_ = step
        self._before_storing(step, game)  # it warns of a loop's usual slips
        discount = 0.0 if terminated else self.gamma
        self.memory.add(game, s, a, r, s_, discount, legal_, episode_over=terminated or truncated)
        self._after_storing(step, game)  # it counts the step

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
        both_rules = self._compare_rules(feed) if explain else {}

        # 3. One run of the graph makes the targets, measures the cost and changes the weights.
        shown = [self.q_eval, self.q_next, self.q_target, self.td_error, self.loss, self.mean_q]
        *results, _ = self.sess.run([*shown, self.train_op], feed_dict=feed)
        q_eval, q_next, q_target, td_error, cost, mean_q = results

        # 4. Note the cost, and explore a little less. A breakpoint here shows every number above.
        self._record_update(float(cost), float(mean_q))
        self.memory.reprioritize(batch, td_error)
        if self.epsilon_increment is not None:
            self.epsilon = min(self.epsilon + self.epsilon_increment, self.epsilon_max)
        return Update(
            *batch, q_eval, q_next, q_target, td_error, float(cost), updates + 1, self.double_q,
            replace, q_after=self.q_values(batch.s) if explain else None, **both_rules,
        )  # fmt: skip

    # That is the whole algorithm. The rest is for many games at once, and for looking and using.

    def choose_actions(
        self, observations: ArrayLike, action_masks: ArrayLike | None = None
    ) -> np.ndarray:
        """`choose_action` for several games in one pass of the net. Row i is game i."""
        actions = []
        games = checks.per_game(q=self.q_values(observations), action_masks=action_masks)
        for game, (actions_value, mask) in enumerate(games):
            legal, greedy = self.check.legal_actions(mask), self.random.uniform(game) < self.epsilon
            actions.append(
                self.random.choice(self._best(actions_value, legal) if greedy else legal)
            )
        return np.array(actions)

    def store_transitions(
        self, s: ArrayLike, a: ArrayLike, r: ArrayLike, s_: ArrayLike,
        terminated: ArrayLike | None = None, truncated: ArrayLike | None = None,
        action_masks_: ArrayLike | None = None,
    ) -> None:  # fmt: skip
        """`store_transition` for several games. If any row is bad, none is stored."""
        games = checks.per_game(
            s=s, a=a, r=r, s_=s_, terminated=terminated, truncated=truncated, masks=action_masks_
        )
        for game, step in enumerate([self.check.transition(*row) for row in games]):
            if not self.watch.is_only_a_reset(step, game):
                self._store(step, game)

    def q_values(self, observations: ArrayLike) -> np.ndarray:
        """The eval net's values, [batch, n_actions]. Looking changes nothing."""
        s = self.check.observations(observations)
        return self.sess.run(self.q_eval, feed_dict={self.s: self._for_the_net(s)})[: len(s)]

    def act(self, observation: object, info: object = None) -> int | np.ndarray:
        """For use after training: the greedy action, in the problem's own terms."""
        return greedy_action(self.q_values, self.keywords.reading, observation, info)

    def _compare_rules(self, feed: dict[tf.Tensor, Any]) -> dict[str, Any]:
        """Run the target's part of the graph with double_q off, then on, and train nothing."""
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


def __getattr__(name: str) -> NoReturn:  # for `from RL_brain import DoubleDQN`, and its like
    if "DQN" in name and name in TUTORIAL_NAMES:
        raise ImportError(f"There is no {name}. {TUTORIAL_NAMES[name]}")
    raise AttributeError(f"module 'RL_brain' has no attribute {name!r}")
