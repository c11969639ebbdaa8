"""Gradient descent: how an error counts, and the step that makes it smaller."""

from __future__ import annotations

from dqnlab.agent.tf1 import tf
from dqnlab.settings.keywords import Keywords


def penalty(error: tf.Tensor, keywords: Keywords) -> tf.Tensor:
    """The square. Or Huber's loss, a parabola that goes on as a line, so no one error dominates."""
    if keywords.loss == "squared":
        return tf.square(error)
    within = tf.clip_by_value(error, -float(keywords.q_scale), float(keywords.q_scale))
    return within * (error - within / 2)


def minimize(
    loss: tf.Tensor, params: list[tf.Variable], rate: tf.Tensor, keywords: Keywords
) -> tf.Operation:
    """The op that moves `params`, and nothing else, one step downhill."""
    gradients = tf.gradients(loss, params, gate_gradients=True)
    if keywords.q_scale != 1:  # it entered them twice: in the error, and in the net's last step
        gradients = [gradient / float(keywords.q_scale) ** 2 for gradient in gradients]
    if keywords.max_grad_norm:
        gradients, _ = tf.clip_by_global_norm(gradients, keywords.max_grad_norm)
    optimizer = {
        "rmsprop": tf.train.RMSPropOptimizer(rate),
        "adam": tf.train.AdamOptimizer(rate, epsilon=keywords.adam_epsilon),
        "sgd": tf.train.GradientDescentOptimizer(rate),
    }[keywords.optimizer]
    return optimizer.apply_gradients(zip(gradients, params, strict=True))
