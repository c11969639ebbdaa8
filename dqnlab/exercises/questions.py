"""Each exercise's worked cases, and the mistakes that are usual in it."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from dqnlab.agent.tf1 import setting_up, tf
from dqnlab.exercises import answers
from dqnlab.exercises.checking import Case, Exercise, Function, WrongForm, numbers

NO_ENDING = "The ending is ignored. After an ending nothing follows, so the target is just r."
NO_DISCOUNT = "The discount is missing. Multiply the next state's value by gamma."
DISCOUNTED_REWARD = "The reward is discounted too. Only the next state's value should be."
ENDING_REVERSED = "The ending is the wrong way round: the future counts only if NOT terminated."
ZERO_AT_ENDING = "The last reward is lost. After an ending, the target is r, and not 0."


def _case(**arguments: object) -> Case:
    """Each call gets arrays of its own, since the reader's function may change them."""
    words = ", ".join(f"{name}={value}" for name, value in arguments.items())

    def ask(function: Function) -> object:
        return function(*(np.array(x) if isinstance(x, list) else x for x in arguments.values()))

    return Case(f"With {words}:", ask)


def _rule(target: Function, move: Function = lambda q, t, alpha: q + alpha * (t - q)) -> Function:
    """The Q-learning rule, with another target or another way to move toward it."""

    def rule(
        Q: np.ndarray, s: int, a: int, r: float, s_: int, end: bool, gamma: float, alpha: float
    ) -> float:
        return move(Q[s, a], target(r, gamma * (not end), gamma, Q[s_], Q[s], a), alpha)

    return rule


def _right(r: float, discount: float, gamma: float, q_: np.ndarray, *_: object) -> float:
    return r + discount * q_.max()


TABLE = [[0.2, 0.7], [0.5, 2.0], [-1.0, -3.0]]
Q_LEARNING = Exercise(
    answers.q_learning,
    [
        _case(Q=TABLE, s=0, a=0, r=1.0, s_=1, terminated=False, gamma=0.9, alpha=0.1),
        _case(Q=TABLE, s=0, a=1, r=-1.0, s_=1, terminated=True, gamma=0.9, alpha=0.5),
        _case(Q=TABLE, s=1, a=1, r=0.0, s_=2, terminated=False, gamma=0.5, alpha=0.25),
    ],
    {
        NO_ENDING: _rule(lambda r, d, gamma, q_, q, a: r + gamma * q_.max()),
        ENDING_REVERSED: _rule(lambda r, d, gamma, q_, q, a: r + (gamma - d) * q_.max()),
        NO_DISCOUNT: _rule(lambda r, d, gamma, q_, q, a: r + (d > 0) * q_.max()),
        "It uses argmax, which is the best action's number. Its value is max.": _rule(
            lambda r, d, gamma, q_, q, a: r + d * q_.argmax()
        ),
        "It looks at the old state s. The target needs the next state, s_.": _rule(
            lambda r, d, gamma, q_, q, a: r + d * q.max()
        ),
        "It repeats the action a in the next state. Take the best action there.": _rule(
            lambda r, d, gamma, q_, q, a: r + d * q_[a]
        ),
        "It jumps all the way to the target. Move only the share alpha of the way.": _rule(
            _right, lambda q, t, alpha: t
        ),
        "It adds the target itself. Add the TD error: the target minus the old value.": _rule(
            _right, lambda q, t, alpha: q + alpha * t
        ),
        "It moves away from the target. The TD error is the target minus the old value.": _rule(
            _right, lambda q, t, alpha: q - alpha * (t - q)
        ),
        "It returns the change alone. Add the old value to it.": _rule(
            _right, lambda q, t, alpha: alpha * (t - q)
        ),
    },
)


def _shares(q: list[float], e_greedy: float) -> Case:
    def ask(function: Function) -> np.ndarray:
        rng = np.random.default_rng(0)
        taken = numbers([numbers(function(np.array(q), e_greedy, rng)) for _ in range(20_000)])
        if taken.ndim > 1 or not np.isin(taken, range(len(q))).all():
            odd = taken[0] if taken.ndim > 1 else np.setdiff1d(taken, range(len(q)))[0]
            why = f"With q={q} it gave {odd}, but an action is a number from 0 to {len(q) - 1}."
            if odd in q:
                why += " That is a Q value. max gives the value, and argmax gives its place."
            raise WrongForm(why)
        return np.bincount(taken.astype(int), minlength=len(q)) / len(taken)

    return Case(f"How often is each action taken, with q={q} and e_greedy={e_greedy}?", ask)


EPSILON_GREEDY = Exercise(
    answers.epsilon_greedy,
    [_shares([0.1, 0.7, -0.5, 0.3], 0.8), _shares([-2.5, -1.5, -0.5], 0.4)],
    {
        "The chances are the wrong way round: e_greedy is the chance of the BEST action.": (
            lambda q, e, rng: answers.epsilon_greedy(q, 1 - e, rng)
        ),
        "It never explores.": lambda q, e, rng: q.argmax(),
        "It always explores.": lambda q, e, rng: rng.integers(len(q)),
        "It takes the action with the smallest Q. Take the largest.": (
            lambda q, e, rng: answers.epsilon_greedy(-q, e, rng)
        ),
        "The last action is never explored. rng.integers(n) already stops at n - 1.": (
            lambda q, e, rng: q.argmax() if rng.random() < e else rng.integers(len(q) - 1)
        ),
        "The random choice leaves out the best action. Choose among all of them.": (
            lambda q, e, rng: (q.argmax() + (rng.random() > e) * rng.integers(1, len(q))) % len(q)
        ),
    },
    tolerance=0.025,  # over five standard errors, for a reader who brings a generator of their own
)


def _stored(places: int, rows: int) -> Case:
    def ask(function: Function) -> np.ndarray:
        memory, count = np.zeros((places, 2)), 0
        for number in range(1, rows + 1):
            count = int(numbers(function(memory, count, np.full(2, 10.0 * number))))
        return np.append(memory.mean(axis=1), count)

    words = f"Store the rows 10, 20, ... {10 * rows} in {places} places."
    return Case(f"{words} What is in each place, and what is the count?", ask)


def _ring(
    place: Callable[[int, int], int], after: Callable[[int, int], int] = lambda n, size: n + 1
) -> Function:
    def ring(memory: np.ndarray, count: int, row: np.ndarray) -> int:
        memory[place(count, len(memory)) :][:1] = row  # a place past the end stores nothing
        return after(count, len(memory))

    return ring


REPLAY_RING = Exercise(
    answers.replay_ring,
    [_stored(3, 2), _stored(3, 5), _stored(4, 11)],
    {
        "It begins at place 1. Write the row first, and count it afterwards.": _ring(
            lambda n, size: (n + 1) % size
        ),
        "The last place is never used. count % n already stops at n - 1.": _ring(
            lambda n, size: n % (size - 1)
        ),
        "Once it is full, new rows are thrown away. They should replace the oldest.": _ring(
            lambda n, size: n
        ),
        "Once it is full, it always writes to the same place. Go round the ring.": _ring(
            lambda n, size: min(n, size - 1)
        ),
        "The count never rises. Return it with 1 added.": _ring(lambda n, _: 0, lambda n, _: n),
        "The count goes round too. Only the place should: the count says how full it is.": _ring(
            lambda n, size: n, lambda n, size: (n + 1) % size
        ),
        "The memory does not change. Write into it, with memory[place] = row.": _ring(
            lambda n, size: size
        ),
    },
    {IndexError: "It runs past the end of the memory. The place is count % len(memory)."},
)

BATCH = dict(r=[0.0, 1.0, -0.5], q_next=[[0.5, 2.0], [3.0, 1.0], [-1.0, -4.0]])
ENDINGS = dict(terminated=[False, True, False], gamma=0.9)
WHOLE_ARRAYS = (
    "These are arrays, with a row for each step. `if` cannot test a whole array, so use np.where. "
    "To work along each row, use axis=1."
)
TARGET = Exercise(
    answers.target,
    [_case(**BATCH, **ENDINGS), _case(**BATCH, terminated=[True, False, False], gamma=0.5)],
    {
        NO_ENDING: lambda r, q, end, gamma: r + gamma * q.max(axis=1),
        ENDING_REVERSED: lambda r, q, end, gamma: answers.target(r, q, ~end, gamma),
        ZERO_AT_ENDING: lambda r, q, end, gamma: ~end * answers.target(r, q, end, gamma),
        NO_DISCOUNT: lambda r, q, end, gamma: answers.target(r, q, end, 1),
        DISCOUNTED_REWARD: lambda r, q, end, gamma: answers.target(
            np.where(end, r, gamma * r), q, end, gamma
        ),
        "It takes the largest Q of the whole batch. Each row needs its own: use axis=1.": (
            lambda r, q, end, gamma: r + ~end * gamma * q.max()
        ),
        "It uses argmax, which is the best action's number. Its value is max.": (
            lambda r, q, end, gamma: r + ~end * gamma * q.argmax(axis=1)
        ),
        "It takes the mean over the actions. The agent will take the best one, so use max.": (
            lambda r, q, end, gamma: r + ~end * gamma * q.mean(axis=1)
        ),
    },
    {ValueError: WHOLE_ARRAYS},
)


def _replaced(function: Function) -> list[float]:
    with setting_up(), tf.Graph().as_default(), tf.Session() as sess:
        nets = [[tf.Variable(x) for x in net] for net in ((0.0, 0.0), (1.0, 2.0))]
        ops = function(*map(list, nets))
        if ops is None:
            numbers(ops)
        sess.run(tf.global_variables_initializer())
        sess.run(nets[1][0].assign(3.0))
        sess.run(ops)
        return [float(x) for net in sess.run(nets) for x in net]


REPLACE_OP = Exercise(
    answers.replace_op,
    [
        Case(
            "The target net holds 0 and 0, and the eval net has learned 3 and 2. After the ops "
            "have run, what do the target net and the eval net hold?",
            _replaced,
        )
    ],
    {
        "It copies backward, and wipes out what was learned. x.assign(y) changes x.": (
            lambda ts, es: answers.replace_op(es, ts)
        ),
        "Nothing is copied. Python's = only gives a new name. Return the ops that assign gives.": (
            lambda ts, es: es
        ),
        "Only the first variable is copied. Return an op for each pair.": (
            lambda ts, es: ts[0].assign(es[0])
        ),
        "Only the last variable is copied. Keep each op in a list, and return the list.": (
            lambda ts, es: ts[-1].assign(es[-1])
        ),
    },
    {AttributeError: "Each argument is a list. Call assign on each variable in it."},
)

PICKER = [[0.7, 0.1], [0.2, 0.4], [-3.0, -2.0]]
DOUBLE_TARGET = Exercise(
    answers.double_target,
    [
        _case(r=BATCH["r"], q_eval_next=PICKER, q_next=BATCH["q_next"], terminated=ends, gamma=0.9)
        for ends in ([False, True, False], [False, False, False])
    ],
    {
        "That is the natural target: the target net picks. Let the eval net pick.": (
            lambda r, e, t, end, gamma: answers.target(r, t, end, gamma)
        ),
        "The eval net both picks and values. Let the target net value the pick.": (
            lambda r, e, t, end, gamma: answers.target(r, e, end, gamma)
        ),
        "The nets are swapped. The eval net picks, and the target net values.": (
            lambda r, e, t, end, gamma: answers.double_target(r, t, e, end, gamma)
        ),
        NO_ENDING: lambda r, e, t, end, gamma: answers.double_target(r, e, t, end & False, gamma),
        ENDING_REVERSED: lambda r, e, t, end, gamma: answers.double_target(r, e, t, ~end, gamma),
        NO_DISCOUNT: lambda r, e, t, end, gamma: answers.double_target(r, e, t, end, 1),
        "q_next[:, picked] takes whole columns. Take one number from each row.": (
            lambda r, e, t, end, gamma: np.where(end, r, r + gamma * t[:, e.argmax(axis=1)])
        ),
    },
    {ValueError: WHOLE_ARRAYS, IndexError: "Pick with argmax(axis=1), which gives whole numbers."},
)

EXERCISES = {
    x.answer.__name__: x
    for x in (Q_LEARNING, EPSILON_GREEDY, REPLAY_RING, TARGET, REPLACE_OP, DOUBLE_TARGET)
}
