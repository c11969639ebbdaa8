"""The class as its users meet it: names, acting, and living beside other code."""

import gc
import inspect
import itertools
import warnings
import weakref
from collections import Counter
from pathlib import Path

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
import pytest
import tensorflow as tf2
from helpers import answer_always, events, fill, params, same, weights

from RL_brain import DeepQNetwork, tf


def test_the_first_ten_parameters_are_the_tutorials():
    found = list(inspect.signature(DeepQNetwork).parameters.values())[:10]
    assert [p.name for p in found[:2]] == ["n_actions", "n_features"]
    assert [(p.name, p.default) for p in found[2:]] == [
        *[("learning_rate", 0.01), ("reward_decay", 0.9), ("e_greedy", 0.9)],
        *[("replace_target_iter", 300), ("memory_size", 500), ("batch_size", 32)],
        *[("e_greedy_increment", None), ("output_graph", False)],
    ]


def test_double_q_is_in_the_signature_and_each_target_has_its_own_name():
    assert inspect.signature(DeepQNetwork).parameters["double_q"].default is False
    agent = DeepQNetwork(2, 1)
    answer_always(agent, "eval_net", [1, 2])
    answer_always(agent, "target_net", [5, 3])
    feed = {agent.s_: [[0]], agent.r: [1], agent.discount: [0.5], agent.legal_: [[True, True]]}
    assert agent.sess.run([agent.natural_target, agent.double_target], feed) == [3.5, 2.5]
    for agent.double_q, target in ((False, 3.5), (True, 2.5)):
        assert agent.sess.run(agent.q_target, feed) == target


def test_two_agents_go_in_one_picture_and_the_cost_curve_marks_each_replace(pixels):
    natural, double = (fill(DeepQNetwork(3, 4, double_q=on)) for on in (False, True))
    for update in range(40):
        natural.replace_target_iter = 10 if update < 20 else 7
        natural.learn(), double.learn()
    ax = natural.plot_q(label="off")
    assert double.plot_q("both.png", ax=ax, label="on") is ax and Path("both.png").exists()
    assert [x.get_text() for x in ax.get_legend().get_texts()] == ["off", "on"]
    assert [list(line.get_ydata()) for line in ax.lines] == [natural.q_his, double.q_his]
    assert ax.lines[0].get_color() != ax.lines[1].get_color() and not Path("runs").exists()
    natural.save("agent.npz")
    (marks,) = DeepQNetwork.load("agent.npz").plot_cost("cost.png").collections
    assert [segment[0, 0] for segment in marks.get_segments()] == [1, 11, 22, 29, 36]
    plt.close("all")


def test_the_default_graph_is_the_tutorials():
    agent = DeepQNetwork(np.int64(4), np.int64(200), output_graph=True, seed=0)
    for net in ("eval_net", "target_net"):
        names = [v.op.name for v in params(agent, net)]
        assert names == [f"{net}/{x}" for x in ("l1/w1", "l1/b1", "l2/w2", "l2/b2")]
    w1, b1, _, _ = weights(agent)
    assert w1.shape == (200, 10) and w1.std() == pytest.approx(0.3, abs=0.02)
    assert b1 == pytest.approx(0.1)
    (graph,) = (event.graph_def for event in events("logs") if event.graph_def)
    nodes = {node.name for node in tf.GraphDef.FromString(graph).node}
    assert {"s", "s_"} <= nodes
    assert {"Q_target", "loss", "train"} <= {name.split("/")[0] for name in nodes}
    assert any("RMSProp" in name for name in nodes)
    assert not same(weights(agent), weights(agent, "target_net"))
    agent.sess.run(agent.replace_target_op)
    assert same(weights(agent), weights(agent, "target_net"))


def test_epsilon_is_the_chance_of_the_greedy_action_and_ties_break_at_random():
    agent = DeepQNetwork(4, 1, e_greedy=0.8, seed=0)
    answer_always(agent, "eval_net", [1, 0, 1, 0])
    actions = [agent.choose_action([0]) for _ in range(4000)]
    assert {type(action) for action in actions} == {int}
    counts = Counter(actions)
    assert [counts[a] / 4000 for a in range(4)] == pytest.approx([0.45, 0.05] * 2, abs=0.025)


def test_epsilon_climbs_from_0_with_each_update_and_stops_at_e_greedy():
    agent = fill(DeepQNetwork(2, 3, e_greedy_increment=0.4))
    seen = [agent.epsilon] + [(agent.learn(), agent.epsilon)[1] for _ in range(4)]
    assert seen == pytest.approx([0, 0.4, 0.8, 0.9, 0.9])


def test_looking_explaining_and_other_agents_change_nothing():
    plain, watched = (fill(DeepQNetwork(3, 4, double_q=True, seed=5)) for _ in range(2))
    other = fill(DeepQNetwork(3, 4))
    for _ in range(30):
        plain.learn()
        watched.q_values(np.ones((2, 4)))
        other.learn()
        watched.learn(explain=True)
    watched.plot_cost("cost.png")
    watched.plot_q()
    assert same(weights(plain), weights(watched)) and plain.cost_his == watched.cost_his
    assert plain.rng.random() == watched.rng.random()
    assert Path("cost.png").exists() and len(list(Path("runs").glob("*/q.png"))) == 1


def test_both_arms_of_a_seed_share_weights_and_random_draws():
    arms = [fill(DeepQNetwork(3, 4, double_q=on, seed=3)) for on in (False, True)]
    assert same(*map(weights, arms))
    for _ in range(50):
        assert np.array_equal(*(agent.learn().rows for agent in arms))
        for agent in arms:
            agent.choose_action(np.ones(4))
    assert not same(weights(DeepQNetwork(3, 4, seed=4)), weights(DeepQNetwork(3, 4, seed=3)))


def test_nothing_global_is_touched():
    before = np.random.get_state()[1].copy(), len(tf.get_default_graph().get_operations())
    fill(DeepQNetwork(3, 4, seed=0)).learn()
    assert np.array_equal(before[0], np.random.get_state()[1])
    assert before[1] == len(tf.get_default_graph().get_operations())
    assert (tf2.constant(2) * 3).numpy() == 6


def test_an_update_is_one_session_call_and_a_replace_is_another(monkeypatch):
    agent, calls = fill(DeepQNetwork(3, 4, double_q=True)), []
    run = agent.sess.run
    monkeypatch.setattr(agent.sess, "run", lambda *a, **k: calls.append(1) or run(*a, **k))
    agent.learn()
    assert len(calls) == 2
    assert agent.learn().a_double is None and len(calls) == 3


def test_four_arguments_bring_one_warning_when_episodes_restart():
    agent = DeepQNetwork(2, 1)
    with warnings.catch_warnings(record=True, action="always") as caught:
        for s in (0, 1, 2):
            agent.store_transition([s], 0, 0, [s + 1])
        agent.store_transition([7], 0, 0, [0], False)
        assert not caught
        for _ in range(3):
            agent.store_transition([5], 0, 0, [6])
    assert len(caught) == 1 and "terminated" in str(caught[0].message)
    assert caught[0].filename == __file__
    assert agent.learn().discount == pytest.approx(0.9)


def test_the_fast_session_gives_what_an_ordinary_one_does():
    agent = DeepQNetwork(3, 4, seed=0)
    x = np.arange(8.0).reshape(4, 2).T
    ordinary = tf.Session.run(agent.sess, agent.q_eval, {agent.s: x})
    assert np.array_equal(agent.sess.run(agent.q_eval, {agent.s: x}), ordinary)
    assert np.array_equal(agent.sess.run(agent.q_eval.name, {"s:0": x.tolist()}), ordinary)
    assert np.array_equal(agent.sess.run({"q": (agent.q_eval,)}, {agent.s: x})["q"][0], ordinary)
    nothing, q = agent.sess.run([agent.replace_target_op, agent.q_eval], {agent.s: x})
    assert nothing is None and np.array_equal(q, ordinary)
    with agent.sess.graph.as_default():
        added_later = agent.q_eval * 2
    assert np.array_equal(agent.sess.run(added_later, {agent.s: x}), 2 * ordinary)
    with pytest.raises(ValueError, match="Cannot feed value of shape"):
        agent.sess.run(agent.q_eval, {agent.s: x[0]})
    with pytest.raises(tf.errors.InvalidArgumentError, match="must feed"):
        agent.sess.run(agent.q_eval)
    agent.sess.close()
    with pytest.raises(RuntimeError, match="closed"):
        agent.sess.run(agent.q_eval, {agent.s: x})


def test_held_exploration_comes_in_runs_and_keeps_its_share():
    agent = DeepQNetwork(1000, 1, e_greedy=0.7, hold=8, seed=0)
    actions = np.array([agent.choose_actions([[0]] * 50) for _ in range(400)]).T
    random = actions != agent.q_values([[0]]).argmax()
    assert random.mean() == pytest.approx(0.3, abs=0.02)
    runs = [[(a, len(list(run))) for a, run in itertools.groupby(game)] for game in actions]
    greedy = actions[~random][0]
    lengths = np.array([n for game in runs for a, n in game if a != greedy])
    for n in (2, 4, 8):
        assert np.mean(lengths >= n) == pytest.approx(1 / n, abs=0.03)
    assert np.mean(lengths > 8) < 0.001 and len(set(map(bytes, actions))) == 50


def test_a_held_throw_never_picks_an_illegal_action():
    agent = DeepQNetwork(4, 1, e_greedy=0, hold=50, seed=0)
    masks = np.eye(4)[np.arange(200) % 4]
    assert [agent.choose_action([0], mask) for mask in masks] == [0, 1, 2, 3] * 50


def test_a_dropped_agent_is_freed():
    agent = fill(DeepQNetwork(3, 4))
    agent.learn()
    held = [weakref.ref(x) for x in (agent.sess, agent.sess.graph, agent.memory)]
    del agent
    gc.collect()
    assert [ref() for ref in held] == [None] * 3


def test_a_held_action_ends_with_its_episode():
    agent, first = DeepQNetwork(1000, 1, e_greedy=0, hold=50, seed=0), []
    for _ in range(200):
        first.append(agent.choose_action([0]))
        agent.store_transition([0], first[-1], 0, [0], terminated=True)
    assert np.mean(np.diff(first) == 0) < 0.02


def test_one_array_passed_as_both_states_brings_one_warning():
    agent, state = DeepQNetwork(2, 1), np.zeros(1)
    with warnings.catch_warnings(record=True, action="always") as caught:
        for _ in range(10):  # standing still is no mistake
            agent.store_transition(state, 0, 0, state)
        assert not caught
        for _ in range(10):
            state += 1
            agent.store_transition(state, 0, 0, state)
    assert len(caught) == 1 and "reuse one array" in str(caught[0].message)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_reset_of_a_vector_environment_is_not_stored_as_a_move(mode):
    envs = gym.make_vec("CartPole-v1", 3, "sync", vector_kwargs={"autoreset_mode": mode})
    agent, s, moves = DeepQNetwork(2, 4, seed=0), envs.reset(seed=0)[0], 0
    for _ in range(100):
        a = agent.choose_actions(s)
        s_, r, terminated, truncated, _ = envs.step(a)
        agent.store_transitions(s, a, r, s_, terminated, truncated)
        s, moves = s_, moves + r.sum()  # each real move earns 1
    assert agent.memory_counter == moves == agent.memory["r"].sum()
    assert (moves < 300) == (mode == "NextStep")


def test_without_the_private_call_an_agent_learns_the_same(monkeypatch):
    def costs():
        agent = fill(DeepQNetwork(3, 4, seed=0))
        return [agent.learn().cost for _ in range(5)], len(agent.sess._calls)

    fast = costs()
    monkeypatch.setattr("dqnlab.agent.session.PRIVATE_CALL", "_that_is_gone")
    assert costs() == (fast[0], 0) and fast[1] > 0


def test_the_tutorials_other_names_say_what_to_write_instead():
    for name, keyword in dict(
        DoubleDQN="double_q", DuelingDQN="dueling", DQNPrioritizedReplay="prioritized"
    ).items():
        with pytest.raises(ImportError, match=f"{keyword}=True"):
            exec(f"from RL_brain import {name}")
    with pytest.raises(TypeError, match="Leave out sess="):
        DeepQNetwork(2, 2, sess=None)
    with pytest.raises(AttributeError, match="q_his"):
        _ = DeepQNetwork(2, 2).q
