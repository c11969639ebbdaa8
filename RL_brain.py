"""Deep Q-learning, whole, in one class.

Q(s, a) is the discounted reward to come if we take action a in state s and play well after.
True values obey Bellman's equation:

    Q(s, a) = r + gamma * max Q(s_, a_)        where s_ is the state that follows

DQN (Mnih et al. 2015) trains a network until the left side matches the right. But the right side
moves as the net learns. Two devices keep that steady:

- Replay. Steps go into a memory, and each update draws a random batch from it. So a step is
  used many times, and a batch is not thirty-two copies of the present moment.
- A target net. The right side is computed by a frozen copy of the net, replaced now and then.
  So the eval net, the one that acts and learns, aims at a target that holds still.

As in TensorFlow 1, the constructor builds a graph, which holds no numbers. `sess.run` later feeds
it arrays and hands back arrays. So a breakpoint in `network` fires only while the graph is built.
To see numbers, put one in `choose_action` or `learn`. The interface is Morvan Zhou's.

Three attributes only do chores. `self.check` turns input into clean arrays, `self.keywords` holds
all the constructor's keywords, and `self.game` is 0 unless several games are played side by side.
"""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from typing import Any, SupportsFloat

import numpy as np
from numpy.typing import ArrayLike

from dqnlab.agent import checks
from dqnlab.agent.base import NetworkState
from dqnlab.agent.exploration import Dice
from dqnlab.agent.layers import flatten
from dqnlab.agent.memory import empty_memory
from dqnlab.agent.tf1 import tf
from dqnlab.agent.update import Rule, Update
from dqnlab.settings.keywords import missing_class


class DeepQNetwork(NetworkState):  # which adds save, load, plot_cost, plot_q and parallel games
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
        double_q: bool = False,  # which rule makes the target: see `next_value`
        hidden: int | Sequence[int] = (10,),  # the units in each hidden layer
        optimizer: str = "rmsprop",
        seed: int | None = None,
        **more: Any,  # dueling, prioritized, n_step...: see docs/reference.md
    ) -> None:
        self.n_actions = n_actions
        self.n_features = n_features
        self.lr = learning_rate
        self.gamma = reward_decay
        self.epsilon_max = e_greedy
        self.epsilon_increment = e_greedy_increment
        self.replace_target_iter = replace_target_iter
        self.memory_size = memory_size
        self.batch_size = batch_size
        self.double_q = double_q
        self.keywords = self._check_keywords(hidden=hidden, optimizer=optimizer, seed=seed, **more)

        self.epsilon = self.epsilon_max if self.epsilon_increment is None else 0.0
        self.priority_beta = self.keywords.priority_beta
        self.rng = np.random.default_rng(seed)  # for the first weights, the batches and the actions
        self.dice = Dice(self.rng, self.keywords.hold)
        self.memory = empty_memory(self.keywords)  # one numpy array, allocated once
        self.memory_counter = 0  # steps stored
        self.learn_step_counter = 0  # updates made
        self.cost_his = []  # each update's cost
        self.q_his = []  # each update's mean of max Q(s) over its batch
        self.replace_his = []  # the updates that began with a replace

        with self._new_graph_then_session(output_graph):  # self.sess exists after this block
            self._build_graph()

    # ------------------------------------------------------------------ three methods to change

    def network(self, x: tf.Tensor) -> tf.Tensor:
        """Scaled observations in, a Q for each action out. Weights that you make here with
        `tf.get_variable` are trained, copied to the target net and saved, like the others."""
        for filters, size, stride in self.keywords.conv or ():  # only for images
            x = tf.nn.relu(self.conv2d(x, filters, size, stride))
        for units in self.keywords.hidden:
            x = self.dense(x, units)  # [batch, units]
            if self.keywords.layer_norm:
                x -= tf.reduce_mean(x, axis=1, keepdims=True)
                x *= tf.rsqrt(tf.reduce_mean(tf.square(x), axis=1, keepdims=True) + 1e-5)
            x = tf.nn.relu(x)
        if self.keywords.dueling:  # Wang et al. 2016: every step teaches V, whatever its action
            value = self.keywords.value_scale * self.dense(x, 1, "Value", last=True)
            advantage = self.dense(x, self.n_actions, "Advantage", last=True)
            return value + (advantage - tf.reduce_mean(advantage, axis=1, keepdims=True))
        return self.dense(x, self.n_actions, last=True)  # [batch, n_actions]

    def dense(self, x: tf.Tensor, units: int, name: str = "", last: bool = False) -> tf.Tensor:
        """One layer, without its ReLU. A last layer starts small, so that Q starts near 0."""
        x = flatten(x)  # [batch, inputs]
        w, b = self._layers.new_weights([x.shape[1], units], name, last)
        return tf.nn.bias_add(x @ w, b)  # x @ w + b

    def next_value(self, q_eval_: tf.Tensor, q_next: tf.Tensor, double_q: bool) -> tf.Tensor:
        """What s_ is worth, [batch], from the eval net's Q at s_ and the target net's. It runs
        twice, to put both rules in the graph. The `if` in `learn` picks one for each update."""
        if double_q:
            # Double DQN (van Hasselt et al. 2016): the eval net picks the action.
            return self._of_action(q_next, tf.argmax(q_eval_, axis=1))
        # Natural DQN: the target net picks it too. The largest of several noisy estimates tends to
        # be one that is too high, so Q drifts upward.
        return tf.reduce_max(q_next, axis=1)

    def row_loss(self, td_error: tf.Tensor) -> tf.Tensor:
        """How much each row's error costs, [batch]."""
        if self.keywords.loss == "huber":  # a parabola that goes on as a line: no error dominates
            within = tf.clip_by_value(td_error, -self._q_scale.size, self._q_scale.size)
            return within * (td_error - within / 2)
        return tf.square(td_error)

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
        self.rate = tf.placeholder(tf.float32, [], "learning_rate")

        # Two nets of one design. Each scope is one set of weights.
        x, x_ = self._layers.scale_input(self.s), self._layers.scale_input(self.s_)
        with tf.variable_scope("eval_net"):
            self.q_eval = self._q(x)  # [batch, n_actions]
        with tf.variable_scope("target_net"):
            self.q_next = self._q(x_)
        with tf.variable_scope("eval_net", reuse=True):
            self.q_eval_ = self._q(x_)  # the eval net again, at s_. Only double Q needs it
        e_params, t_params = self._layers.check_weights(self.q_eval, self.q_next, self.q_eval_)
        with tf.name_scope("Q_curve"):
            self.mean_q = tf.reduce_mean(tf.reduce_max(self.q_eval, axis=1))

        # The right side of Bellman's equation, by each rule. `learn` chooses between them.
        with tf.name_scope("Q_target"):
            self.natural_target = self._target(double_q=False)  # [batch]
            self.double_target = self._target(double_q=True)

        with tf.variable_scope("train"):
            optimizer = {  # a new one also needs its name in dqnlab/settings/keywords.py
                "rmsprop": tf.train.RMSPropOptimizer(self.rate),
                "adam": tf.train.AdamOptimizer(self.rate, epsilon=self.keywords.adam_epsilon),
                "sgd": tf.train.GradientDescentOptimizer(self.rate),
            }[self.keywords.optimizer]
            self.natural_rule = self._descend_toward(self.natural_target, optimizer)
            self.double_rule = self._descend_toward(self.double_target, optimizer)

        # The target net never learns. It is overwritten by the eval net, or drawn toward it.
        with tf.variable_scope("replace_target"):
            pairs = list(zip(t_params, e_params, strict=True))
            self.replace_target_op = tf.group([t.assign(e) for t, e in pairs])
            if tau := self.keywords.tau:
                self.soft_update_op = tf.group([t.assign_add(tau * (e - t)) for t, e in pairs])

    def _q(self, x: tf.Tensor) -> tf.Tensor:
        self._layers.count_from_l1()  # each pass names its layers l1, l2...
        q = checks.shaped(self.network(x), "network", self.n_actions)
        return self._q_scale.times(q)  # by 1, unless rewards are very large or small

    def _target(self, double_q: bool) -> tf.Tensor:
        lowest = tf.fill(tf.shape(self.legal_), tf.float32.min)  # so that no illegal action wins
        q_eval_ = tf.where(self.legal_, self.q_eval_, lowest)
        q_next = tf.where(self.legal_, self.q_next, lowest)
        value = checks.shaped(self.next_value(q_eval_, q_next, double_q), "next_value")
        return tf.stop_gradient(self.r + self.discount * value)  # a fixed label, as in regression

    def _descend_toward(self, q_target: tf.Tensor, optimizer: tf.train.Optimizer) -> Rule:
        # The cost: how far the left side is from the right, for the action that was taken.
        with tf.name_scope("loss/"):  # with the slash, both rules share one box in TensorBoard
            td_error = q_target - self._of_action(self.q_eval, self.a)  # [batch]
            loss = tf.reduce_mean(self.weight * checks.shaped(self.row_loss(td_error), "row_loss"))

        # One step downhill, for the eval net only.
        weights = tf.trainable_variables("eval_net/")
        gradients = tf.gradients(loss, weights, gate_gradients=True)  # all, before any is applied
        gradients = self._q_scale.undo(gradients)  # so that they do not grow with the rewards
        if self.keywords.max_grad_norm:
            gradients, _ = tf.clip_by_global_norm(gradients, self.keywords.max_grad_norm)
        train_op = optimizer.apply_gradients(zip(gradients, weights, strict=True))
        return Rule(q_target, td_error, loss, train_op)

    def _of_action(self, q: tf.Tensor, a: tf.Tensor) -> tf.Tensor:
        """q[i, a[i]] for each row i: [batch, n_actions] -> [batch]."""
        return tf.reduce_sum(q * tf.one_hot(a, self.n_actions), axis=1)

    # ------------------------------------------------------------------ act, store, learn

    def q_values(self, observations: ArrayLike) -> np.ndarray:
        """The eval net's values, [batch, n_actions]. Looking changes nothing."""
        return self.sess.run(self.q_eval, feed_dict={self.s: self.check.observations(observations)})

    def choose_action(self, observation: ArrayLike, action_mask: ArrayLike | None = None) -> int:
        """Epsilon-greedy: the best action with chance epsilon, and otherwise any legal one."""
        s = self.check.observation(observation)
        legal = self.check.legal_actions(action_mask)  # their numbers: with no mask, all of them
        if self.dice.roll(self.game) < self.epsilon:  # a random number from 0 to 1
            q = self.sess.run(self.q_eval, feed_dict={self.s: s[np.newaxis]})[0][legal]
            best = checks.finite(q[q.argmax()], "Q", self.learn_step_counter)
            return self.dice.pick(legal[q == best])  # a tie is broken at random
        if self.keywords.cut_returns:  # sums of n_step rewards stop short of a random action
            self.memory.cut_returns(self.game)
        return self.dice.pick(legal)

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
        """Remember one step. Once the memory is full, it overwrites the oldest step."""
        s, a, r, s_, legal_ = self._check_step(s, a, r, s_, terminated, truncated, action_mask_)
        discount = 0.0 if terminated else self.gamma
        episode_over = bool(terminated or truncated)
        self.memory.add(self.game, s, a, r, s_, discount, legal_, episode_over)
        self.memory_counter += 1
        if episode_over:
            self.dice.end_hold(self.game)
        if self.keywords.fit_q_scale:
            self._fit_q_scale(r)

    def learn(self, explain: bool = False, rows: ArrayLike | None = None) -> Update:
        """One update. With `explain`, the record also says what each rule would have done."""
        # 1. Draw a batch of past steps, unless a replay rule of yours has chosen their rows.
        batch = self.memory.sample(self.rng, self.batch_size, self.priority_beta, rows)
        feed = {
            self.s: batch.s,
            self.a: batch.a,
            self.r: batch.r,
            self.s_: batch.s_,
            self.discount: batch.discount,
            self.legal_: batch.legal_,
            self.weight: batch.weight,
            self.rate: self.current_learning_rate,  # self.lr, times lr_schedule's factor
        }

        # 2. Bring the target net up to date, if it is time.
        if self.keywords.tau and self.learn_step_counter > 0:
            self.sess.run(self.soft_update_op)
        elif self.learn_step_counter % self.replace_target_iter == 0:
            self.sess.run(self.replace_target_op)
            self.replace_his.append(self.learn_step_counter + 1)
        both_rules = self._ask_both_rules(feed) if explain else None

        # 3. Choose the rule. Both are in the graph, and only the chosen one runs.
        if self.double_q:
            rule = self.double_rule
        else:
            rule = self.natural_rule

        # 4. One run of the graph makes the targets, measures the cost and changes the weights.
        wanted = [self.q_eval, self.q_next, self.mean_q, rule.q_target, rule.td_error, rule.loss]
        results = self.sess.run([*wanted, rule.train_op], feed_dict=feed)
        q_eval, q_next, mean_q, q_target, td_error, cost, _ = results

        # 5. Count the update, and explore a little less. A breakpoint here shows every number.
        self.cost_his.append(checks.finite(float(cost), "The cost", self.learn_step_counter + 1))
        self.q_his.append(float(mean_q))
        self.learn_step_counter += 1
        if self.epsilon_increment is not None:
            self.epsilon = min(self.epsilon + self.epsilon_increment, self.epsilon_max)
        if self.keywords.prioritized:  # surprising steps will be drawn more often
            self.memory.reprioritize(batch, td_error)
            increment = self.keywords.priority_beta_increment or 0.0
            self.priority_beta = min(self.priority_beta + increment, 1.0)
        return self._as_a_record(batch, q_eval, q_next, q_target, td_error, both_rules)


__getattr__ = missing_class  # it says what to write in place of the tutorial's DoubleDQN
