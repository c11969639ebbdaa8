"""Replay, against a plain list of transitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from dqnlab.agent.memory import Priorities, empty_memory
from dqnlab.settings.keywords import Keywords
from RL_brain import DeepQNetwork

GAMMA, STACK = 0.5, (3, 2, 2)
MOVES = st.lists(
    st.tuples(st.integers(0, 2), st.sampled_from(["on"] * 5 + ["terminated", "truncated", "jump"])),
    min_size=1,
    max_size=60,
)


def play(memory, shape, moves, style):
    """Store the moves. Returns every episode as a plain list; a step's action is its number."""
    rng, episodes, current = np.random.default_rng(0), [], {}

    def fresh():
        return rng.integers(1, 256, shape).astype("f4" if style == "vector" else "u1")

    for number, (game, ending) in enumerate(moves):
        if game not in current:
            s = fresh()
            if style in ("zeros", "repeats"):
                s[:-1] = 0 if style == "zeros" else s[-1]
            current[game] = s, []
            episodes.append(current[game][1])
        (s, episode), s_ = current.pop(game), fresh()
        if style in ("zeros", "repeats", "distinct"):
            s_[:-1] = s[1:]
        discount, legal_ = GAMMA * (ending != "terminated"), rng.random(2) < 0.5
        step = dict(
            s=s, a=number, r=float(rng.integers(9)), s_=s_, discount=discount, legal_=legal_
        )
        memory.add(game, **step, episode_over=ending in ("terminated", "truncated"))
        episode.append(step)
        if ending == "on":
            current[game] = s_, episode
    return episodes


@pytest.mark.parametrize("style", ["vector", "zeros", "repeats", "distinct", "colours"])
@given(moves=MOVES, size=st.integers(6, 40), n_step=st.integers(1, 4), prioritized=st.booleans())
def test_every_row_drawn_is_a_transition_of_one_episode(style, moves, size, n_step, prioritized):
    shape = (5,) if style == "vector" else STACK
    keywords = dict(memory_size=size, n_step=n_step, prioritized=prioritized)
    memory = empty_memory(Keywords(n_actions=2, n_features=shape, **keywords))  # an agent is slow
    windows = {
        step["a"]: episode[i : i + n_step]
        for episode in play(memory, shape, moves, style)
        for i, step in enumerate(episode)
    }
    batch = memory.sample(np.random.default_rng(0), 1000, beta=0.5)
    for a, i in zip(*np.unique(batch.a, return_index=True), strict=True):
        window = windows[a]
        assert np.array_equal(batch.s[i], window[0]["s"])
        assert np.array_equal(batch.s_[i], window[-1]["s_"])
        assert np.array_equal(batch.legal_[i], window[-1]["legal_"])
        assert batch.r[i] == sum(GAMMA**k * step["r"] for k, step in enumerate(window))
        assert batch.discount[i] == np.prod([step["discount"] for step in window])
    assert len(moves) - 1 in batch.a
    if style == "vector" or memory.written <= size:
        assert set(batch.a) == set(range(len(moves))[-size:])


@pytest.mark.parametrize("prioritized", [False, True])
def test_only_stored_rows_are_drawn(prioritized):
    agent = DeepQNetwork(2, 1, prioritized=prioritized, seed=0)
    for i in range(1, 6):
        agent.store_transition([i], 0, i, [i + 1], False)
    updates = [agent.learn() for _ in range(20)]
    assert {r for update in updates for r in update.r} == {1, 2, 3, 4, 5}
    assert all(((update.weight > 0) & (update.weight <= 1)).all() for update in updates)


def test_parallel_games_keep_their_own_n_step_sums():
    agent = DeepQNetwork(2, 1, reward_decay=0.5, n_step=3)
    for rewards, ended, cut in (
        ([1, 16], [0, 0], [0, 1]),
        ([2, 32], [1, 0], [0, 0]),
        ([4, 64], [0, 0], [0, 0]),
    ):
        agent.store_transitions([[0], [0]], [0, 0], rewards, [[0], [0]], ended, cut)
    assert agent.memory["r"][:6].tolist() == [1 + 1, 16, 2, 32 + 32, 4, 64]
    assert agent.memory["discount"][:6].tolist() == [0, 0.5, 0, 0.25, 0.5, 0.5]


def test_an_atari_step_takes_one_row_of_at_most_8_kb():
    memory = DeepQNetwork(2, (4, 84, 84), memory_size=100, n_step=3).memory
    play(memory, (4, 84, 84), [(0, "on")] * 50, "zeros")
    assert np.asarray(memory).itemsize <= 8000 and np.asarray(memory)["frame"].dtype == np.uint8
    assert memory.written == 50 + 2  # the first stack holds a black frame and a real one


def test_rows_are_drawn_in_proportion_to_priority_and_weights_undo_it():
    rng, tree = np.random.default_rng(0), Priorities(40_000)
    rows, priority = rng.choice(40_000, 50, replace=False), rng.uniform(0.5, 10, 50)
    tree.set(rows, priority)
    drawn = np.concatenate([tree.draw(rng, 10_000) for _ in range(10)])
    counts = np.bincount(drawn, minlength=40_000)[rows]
    assert counts.sum() == len(drawn) and len(tree.levels) == 4
    assert stats.chisquare(counts, len(drawn) * priority / priority.sum()).pvalue > 0.001
    assert tree.weights(rows, beta=1) == pytest.approx(priority.min() / priority)
