"""The op that replaces the target net. It belongs to page 7 of the course.

Return a list of ops. Running them must copy each variable of the eval net into the matching
variable of the target net. The two lists of variables are in the same order.

x.assign(y) changes nothing yet. It gives an op, which copies y into x each time that a session
runs it. zip(xs, ys) goes through two lists side by side.

Write your code in place of the line with NotImplementedError. Then run: dqnlab exercises
"""

import tensorflow.compat.v1 as tf


def replace_op(
    target_params: list[tf.Variable],
    eval_params: list[tf.Variable],
) -> list[tf.Operation]:
    raise NotImplementedError
