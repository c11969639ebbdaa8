"""Your six functions, put together. It belongs to the course's page on the whole algorithm.

There is no gap here. It trains a table and two DQNs in the maze, with no other code of ours than
the maze, and holds them against the exact values. Read it, and then change it as you like.
"""

from collections.abc import Callable, Iterator

import numpy as np
import tensorflow.compat.v1 as tf
from double_target import double_target
from epsilon_greedy import epsilon_greedy
from q_learning import q_learning
from replace_op import replace_op
from replay_ring import replay_ring
from target import target

from maze_env import MazeEnv

STEPS, GAMMA, E_GREEDY = 5_000, 0.9, 0.5
MEMORY_SIZE, BATCH_SIZE, REPLACE_EVERY = 2_000, 32, 50
CELLS = np.eye(16)  # a row for each cell: the net's input is 1 where the agent stands
Step = tuple[int, int, float, int, bool]  # s, a, r, s_ and terminated


def steps(q_of: Callable[[int], np.ndarray], rng: np.random.Generator) -> Iterator[Step]:
    """Play in the maze, and hand over each step. `q_of` gives the four Q values of a cell."""
    env = MazeEnv(one_hot=True, random_starts=True)
    s = int(env.reset(seed=0)[0].argmax())
    for _ in range(STEPS):
        a = epsilon_greedy(q_of(s), E_GREEDY, rng)
        observation_, r, terminated, _, _ = env.step(a)
        s_ = int(observation_.argmax())
        yield s, a, r, s_, terminated
        s = int(env.reset()[0].argmax()) if terminated else s_


def train_table(rng: np.random.Generator) -> np.ndarray:
    Q = np.zeros((16, 4))
    for s, a, r, s_, terminated in steps(lambda s: Q[s], rng):
        Q[s, a] = q_learning(Q, s, a, r, s_, terminated, GAMMA, 0.5)
    return Q


def network(x: tf.Tensor, scope: str) -> tf.Tensor:
    with tf.variable_scope(scope):
        x = tf.nn.relu(x @ tf.get_variable("w1", [16, 32]) + tf.get_variable("b1", [32]))
        return x @ tf.get_variable("w2", [32, 4])


def train_dqn(rng: np.random.Generator, double_q: bool) -> np.ndarray:
    with tf.Graph().as_default(), tf.Session() as sess:
        tf.set_random_seed(0)
        x = tf.placeholder(tf.float32, [None, 16])
        action, q_target = tf.placeholder(tf.int32, [None]), tf.placeholder(tf.float32, [None])
        eval_net, target_net = network(x, "eval_net"), network(x, "target_net")
        q_taken = tf.reduce_sum(eval_net * tf.one_hot(action, 4), axis=1)
        train_op = tf.train.AdamOptimizer(0.003).minimize(tf.reduce_mean((q_target - q_taken) ** 2))
        replace = replace_op(*(tf.trainable_variables(net) for net in ("target_net", "eval_net")))
        sess.run(tf.global_variables_initializer())

        memory, count = np.zeros((MEMORY_SIZE, 5), int), 0  # the maze's rewards are whole numbers
        for step in steps(lambda s: sess.run(eval_net, {x: CELLS[[s]]})[0], rng):
            if count % REPLACE_EVERY == 0:
                sess.run(replace)
            count = replay_ring(memory, count, np.array(step))

            s, a, r, s_, ended = memory[rng.integers(min(count, MEMORY_SIZE), size=BATCH_SIZE)].T
            q_eval_next, q_next = sess.run([eval_net, target_net], {x: CELLS[s_]})
            if double_q:
                targets = double_target(r, q_eval_next, q_next, ended == 1, GAMMA)
            else:
                targets = target(r, q_next, ended == 1, GAMMA)
            sess.run(train_op, {x: CELLS[s], action: a, q_target: targets})
        return sess.run(eval_net, {x: CELLS})


def main() -> None:
    maze, rng = MazeEnv(), np.random.default_rng(0)
    exact = maze.optimal_q(GAMMA).max(axis=2)
    learned = {
        "your table": train_table(rng),
        "your natural DQN": train_dqn(rng, double_q=False),
        "your double DQN": train_dqn(rng, double_q=True),
    }
    print("The exact value of each cell:", exact.round(3), sep="\n")
    for name, q in learned.items():
        values = q.max(axis=1).reshape(4, 4) * maze.layout.reachable  # the goal and pit show 0
        print(f"\nWhat {name} has learned. Its largest error is {abs(values - exact).max():.3f}.")
        print(values.round(3) + 0)


if __name__ == "__main__":
    main()
