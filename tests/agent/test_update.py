"""One update, against arithmetic done by hand or in numpy."""

import numpy as np
import pytest
from helpers import answer_always, fill, same, weights

from RL_brain import DeepQNetwork


def forward(w, x):
    hidden = np.maximum(x @ w[0] + w[1], 0)
    return hidden, hidden @ w[2] + w[3]


def by_numpy(eval_w, target_w, batch, double_q, loss):
    """The targets, cost and gradients of a net with one hidden layer."""
    rows = np.arange(len(batch.a))
    hidden, q = forward(eval_w, batch.s)
    q_next = forward(target_w, batch.s_)[1]
    a_ = (forward(eval_w, batch.s_)[1] if double_q else q_next).argmax(axis=1)
    target = batch.r + batch.discount * q_next[rows, a_]
    error = target - q[rows, batch.a]
    if loss == "squared":
        losses, slope = error**2, 2 * error
    else:
        losses = np.where(abs(error) < 1, error**2 / 2, abs(error) - 0.5)
        slope = error.clip(-1, 1)
    d_q = np.zeros_like(q)
    d_q[rows, batch.a] = -batch.weight * slope / len(rows)
    d_hidden = d_q @ eval_w[2].T * (hidden > 0)
    gradients = [batch.s.T @ d_hidden, d_hidden.sum(0), hidden.T @ d_q, d_q.sum(0)]
    return target, np.mean(batch.weight * losses), gradients


@pytest.mark.parametrize("loss", ["squared", "huber"])
@pytest.mark.parametrize("double_q", [False, True])
@pytest.mark.parametrize("extras", [{}, dict(prioritized=True, max_grad_norm=0.05, n_step=2)])
def test_the_gradient_step_matches_numpy(double_q, loss, extras):
    agent = DeepQNetwork(3, 4, 0.2, double_q=double_q, loss=loss, optimizer="sgd", seed=1, **extras)
    fill(agent)
    for _ in range(60):
        agent.learn()
    before, frozen = weights(agent), weights(agent, "target_net")
    update = agent.learn(explain=True)
    assert update.disagree.any(), "the case must tell the two rules apart"
    target, cost, gradients = by_numpy(before, frozen, update, double_q, loss)
    if extras:
        length = np.sqrt(sum((g**2).sum() for g in gradients))
        assert length > 0.05 and update.weight.min() < 0.9
        gradients = [g * 0.05 / length for g in gradients]
    np.testing.assert_allclose(update.q_target, target, atol=1e-5)
    assert update.cost == pytest.approx(cost, rel=1e-4)
    for new, old, gradient in zip(weights(agent), before, gradients, strict=True):
        np.testing.assert_allclose(new, old - 0.2 * gradient, atol=1e-5)
    assert same(weights(agent, "target_net"), frozen)
    np.testing.assert_allclose(update.q_eval, forward(before, update.s)[1], atol=1e-5)
    np.testing.assert_allclose(update.q_after, forward(weights(agent), update.s)[1], atol=1e-5)
    assert agent.q_his[-1] == pytest.approx(update.q_eval.max(axis=1).mean(), abs=1e-5)


@pytest.mark.parametrize(
    ("optimizer", "step"),
    [
        ("rmsprop", lambda g: g / np.sqrt(0.9 + 0.1 * g**2)),  # its mean square starts at 1
        ("adam", lambda g: np.sqrt(0.001) * g / (np.sqrt(0.001 * g**2) + 1e-3)),
    ],
)
def test_each_optimizer_takes_its_published_first_step(optimizer, step):
    agent = fill(DeepQNetwork(3, 4, optimizer=optimizer, adam_epsilon=1e-3, seed=0))
    before = weights(agent)
    gradients = by_numpy(before, before, agent.learn(), False, "squared")[2]
    for new, old, gradient in zip(weights(agent), before, gradients, strict=True):
        np.testing.assert_allclose(new, old - 0.01 * step(gradient), atol=1e-5)


def set_up(eval_says, target_says, mask=None, **keywords):
    agent = DeepQNetwork(len(eval_says), 1, learning_rate=0, **keywords)
    agent.store_transition([0], 0, 0, [0], False, action_mask_=mask)
    agent.learn()
    answer_always(agent, "eval_net", eval_says)
    answer_always(agent, "target_net", target_says)
    return agent


def test_double_q_can_be_flipped_between_updates():
    agent = set_up([1, 2], [5, 3])
    for double_q, target in ((False, 4.5), (True, 2.7), (False, 4.5)):
        agent.double_q = double_q
        update = agent.learn(explain=True)
        assert update.q_target == pytest.approx(target)
        assert update.td_error == pytest.approx(target - 1)
        assert (update.a_natural[0], update.a_double[0]) == (0, 1)
        assert (update.target_natural[0], update.target_double[0]) == pytest.approx((4.5, 2.7))


@pytest.mark.parametrize(("double_q", "target"), [(False, 4.5), (True, 2.7)])
def test_an_illegal_action_is_neither_chosen_nor_used_in_the_target(double_q, target):
    agent = set_up([1, 2, 9], [5, 3, 9], mask=[1, 1, 0], double_q=double_q)
    assert agent.learn().q_target == pytest.approx(target)
    for agent.epsilon, expected in ((1, {1}), (0, {0, 1})):
        assert {agent.choose_action([0], [1, 1, 0]) for _ in range(60)} == expected
        assert set(agent.choose_actions([[0]] * 60, [[1, 1, 0]] * 60)) == expected


def test_right_after_a_replace_both_rules_agree_and_the_record_says_why():
    agent = fill(DeepQNetwork(3, 4, replace_target_iter=5, seed=0))
    updates = [agent.learn(explain=True) for _ in range(11)]
    assert [u.number for u in updates if u.replaced] == [1, 6, 11]
    for update in updates[::5]:
        assert np.array_equal(update.q_next, update.q_eval_next)
        assert np.array_equal(update.target_natural, update.target_double)
        assert "just been replaced" in repr(update)
    assert not np.array_equal(updates[4].q_next, updates[4].q_eval_next)


def test_a_soft_update_moves_the_target_net_by_tau():
    agent = fill(DeepQNetwork(3, 4, tau=0.25, seed=0))
    first = weights(agent)
    agent.learn()
    assert same(weights(agent, "target_net"), first)
    second = weights(agent)
    agent.learn()
    for target, old, new in zip(weights(agent, "target_net"), first, second, strict=True):
        np.testing.assert_allclose(target, 0.75 * old + 0.25 * new, atol=1e-6)


@pytest.mark.parametrize("n_actions", [2, 11])
def test_the_cost_does_not_depend_on_the_number_of_actions(n_actions):
    assert set_up([1] * n_actions, [5] * n_actions).learn().cost == pytest.approx(3.5**2)


@pytest.mark.parametrize("n_step", [1, 3])
@pytest.mark.parametrize(("ending", "value"), [("terminated", 1), ("truncated", 10)])
def test_an_ending_stops_the_bootstrap_and_a_time_limit_does_not(ending, value, n_step):
    agent = DeepQNetwork(1, 1, 0.02, replace_target_iter=10, optimizer="sgd", n_step=n_step, seed=0)
    for step in range(1, 51):
        agent.store_transition([0], 0, 1, [0], ending == "terminated", step % 5 == 0)
    for _ in range(1200):
        agent.learn()
    assert agent.q_values([[0]]).item() == pytest.approx(value, abs=0.01)


def test_the_dueling_head_is_value_plus_centred_advantage():
    agent = DeepQNetwork(3, 4, dueling=True, seed=0)
    w1, b1, w_value, b_value, w_advantage, b_advantage = weights(agent)
    x = np.random.default_rng(0).normal(size=(5, 4))
    hidden, advantage = forward([w1, b1, w_advantage, b_advantage], x)
    expected = hidden @ w_value + b_value + advantage - advantage.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(agent.q_values(x), expected, atol=1e-5)


def test_the_net_sees_scaled_observations():
    agent = DeepQNetwork(3, 2, input_mean=[100, 0], input_std=[50, 0.1], seed=0)
    expected = forward(weights(agent), np.array([[1.0, 2.0]]))[1]
    np.testing.assert_allclose(agent.q_values([[150, 0.2]]), expected, atol=1e-5)


def test_the_learning_rate_follows_its_schedule():
    agent = fill(DeepQNetwork(3, 4, 0.1, lr_schedule=[(1, 1), (3, 0)], seed=0))
    rates, moved = [], []
    for _ in range(5):
        before = weights(agent)
        rates.append(agent.current_learning_rate)
        agent.learn()
        moved.append(not same(before, weights(agent)))
    assert rates == pytest.approx([0.1, 0.1, 0.05, 0, 0])
    assert moved == [True, True, True, False, False]


def test_an_update_sets_the_priority_of_its_rows():
    agent = fill(DeepQNetwork(3, 4, prioritized=True, seed=0))
    update = agent.learn()
    expected = (abs(update.td_error) + 0.001) ** 0.6
    np.testing.assert_allclose(agent.memory.priorities.leaves[update.rows], expected, rtol=1e-5)


@pytest.mark.parametrize("loss", ["squared", "huber"])
@pytest.mark.parametrize("optimizer", ["adam", "rmsprop"])
@pytest.mark.parametrize("scale", [2.0**-14, 2.0**10])  # powers of two round alike
def test_with_q_scale_the_size_of_the_rewards_makes_no_difference(scale, optimizer, loss):
    def trained(unit):
        agent = DeepQNetwork(3, 1, q_scale=unit, optimizer=optimizer, loss=loss, seed=0)
        for s in range(6):
            agent.store_transition([s], s % 3, (s - 2) * unit, [s + 1], s == 5)
        for _ in range(50):
            agent.learn()
        return agent.q_values([[0], [4]])

    np.testing.assert_allclose(trained(scale), scale * trained(1), rtol=1e-5)


def test_an_observation_of_zeros_still_trains_every_layer():
    agent = DeepQNetwork(2, 1, hidden=(16, 16), optimizer="adam", seed=0)
    agent.store_transition([0], 0, 1, [0], True)
    _, *before = weights(agent)  # the first layer's weights multiply the zeros
    agent.learn()
    assert not any(map(np.array_equal, before, weights(agent)[1:]))


def test_a_new_row_gets_the_highest_priority_so_far():
    agent = DeepQNetwork(3, 4, prioritized=True, seed=0)
    agent.store_transition([0] * 4, 0, 1000, [0] * 4, True)
    error = agent.learn().td_error[0]
    agent.store_transition([0] * 4, 0, 0, [0] * 4, True)
    assert agent.memory.priorities.leaves[1] == pytest.approx(error**0.6, rel=1e-4)


def test_prioritized_draws_do_not_depend_on_the_rewards_units():
    def draws(unit):
        agent = DeepQNetwork(3, 1, q_scale=unit, prioritized=True, seed=0)
        for s in range(40):
            agent.store_transition([s / 40], s % 3, (s % 5) ** 2 * unit, [0], True)
        return [agent.learn().rows.tolist() for _ in range(20)]

    assert draws(2.0**-10) == draws(1)


def test_a_cut_return_stops_before_a_random_action():
    agent = DeepQNetwork(2, 1, reward_decay=0.5, n_step=3, cut_returns=True)
    for reward, agent.epsilon in ((1, 0), (2, 1), (4, 0), (8, 1), (16, 1)):  # 0 makes it random
        agent.store_transition([0], agent.choose_action([0]), reward, [0], False)
    assert agent.memory["r"][:5].tolist() == [1 + 1, 2, 4 + 4 + 4, 8 + 8, 16]
    assert agent.memory["discount"][:5].tolist() == [0.25, 0.5, 0.125, 0.25, 0.5]


def test_the_value_head_is_scaled_and_large_inputs_are_squashed():
    agent = DeepQNetwork(1, 1, dueling=True, value_scale=10, input_squash=2, seed=0)
    w1, b1, w_value, b_value, _, _ = weights(agent)
    x = np.array([[0.01], [1e6]])
    value = forward([w1, b1, w_value, b_value], 2 * np.arcsinh(x / 2))[1]
    np.testing.assert_allclose(agent.q_values(x), 10 * value, rtol=1e-4)


@pytest.mark.parametrize("prize", [1e-5, 1e6])
def test_q_scale_follows_a_reward_that_comes_late(prize):
    agent = DeepQNetwork(2, 1, hidden=(16, 16), optimizer="adam", fit_q_scale=True, seed=0)
    agent.store_transition([0], 0, 0, [0], True)
    agent.learn()
    before = agent.q_values([[0]])
    agent.store_transition([0], 1, prize, [0], True)
    if prize > 1:
        np.testing.assert_allclose(agent.q_values([[0]]), before, rtol=1e-4)
    for _ in range(600):
        agent.learn()
    agent.save("agent.npz")
    assert DeepQNetwork.load("agent.npz").q_values([[0]])[0] / prize == pytest.approx(
        [0, 1], abs=0.02
    )
