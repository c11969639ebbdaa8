"""The eval net as an ONNX model, which runs without TensorFlow."""

import logging

from dqnlab.agent.base import NetworkState
from dqnlab.agent.layers import ops_behind
from dqnlab.agent.tf1 import setting_up, tf
from dqnlab.errors import InputError

OPSET = 15


def to_onnx(agent: NetworkState) -> bytes:
    """Its input `s` is a batch of what `q_values` takes, and its output `q` is Q."""
    with setting_up():
        return _convert(agent)


def _convert(agent: NetworkState) -> bytes:
    try:
        from onnx import defs
        from tf2onnx.convert import from_graph_def
    except ImportError:
        raise InputError('Export needs tf2onnx. In the checkout: pip install ".[onnx]"') from None
    logging.getLogger("tf2onnx").setLevel(logging.CRITICAL)
    with agent.sess.graph.as_default() as graph:
        q = agent.q_eval
        if any(op.type == "Bitcast" for op in ops_behind([q])):  # ONNX cannot cut tiles our way
            with tf.variable_scope("eval_net", reuse=True):
                q = agent._q(tf.identity(agent._layers.scale_input(agent.s)))
        q = tf.identity(q, "q")
    frozen = tf.graph_util.convert_variables_to_constants(
        agent.sess, graph.as_graph_def(), [q.op.name]
    )
    for node in frozen.node:
        if node.op == "Print":  # it passes its first input on
            node.op = "Identity"
            del node.input[1:]
    names = {agent.s.name: "s", q.name: "q"}
    model, _ = from_graph_def(
        frozen, "dqnlab", [agent.s.name], [q.name], opset=OPSET, tensors_to_rename=names
    )
    if unknown := {x.op_type for x in model.graph.node if not defs.has(x.op_type, x.domain)}:
        raise InputError(
            f"The net uses TensorFlow's op {min(unknown)}, which ONNX does not have, so it cannot "
            "be exported. Write that line of `network` with other ops."
        )
    return bytes(model.SerializeToString())
