"""Lesson: Q-learning (Watkins 1989) with a table, on the slippery FrozenLake. With 16 states and
4 actions, Q is 64 numbers. After each step, one of them moves a little way toward its target."""

import gymnasium as gym

from dqnlab.api import LakeJudge, LakeSettings, Lesson, Log, RewardNoise, TableState, run_lesson


class Settings(LakeSettings):  # each line is also a flag: python run_frozenlake.py --double-q
    double_q = False  # True keeps two tables (van Hasselt 2010)
    steps = 150_000
    reward_decay = 0.99  # gamma
    learning_rate = 0.5  # the first step size
    settle_after = 200  # visits after which an entry's step size has halved
    e_greedy = 0.6  # the chance of the greedy action


def train(settings: Settings, log: Log) -> TableState:
    env = log.track(RewardNoise(gym.make("FrozenLake-v1"), settings.reward_noise))
    judge = LakeJudge(settings)  # knows the exact values; the agent never sees them
    RL = TableState(n_states=16, n_actions=4, **settings.for_agent())  # RL.q[table, s, a] is all 0

    s, _ = env.reset(seed=settings.seeds.training)
    for step in log.steps(RL, judge):
        # Act: the best action with chance epsilon, and otherwise any.
        q = RL.q_values(s).tolist()  # the table's row, or the mean of the two tables' rows
        if RL.dice.roll() < RL.epsilon:
            a = RL.dice.pick([action for action in range(4) if q[action] == max(q)])
        else:
            a = RL.dice.pick(range(4))
        s_, r, terminated, truncated, _ = env.step(a)
        log.step(r, terminated, truncated)

        # Learn. With two tables, a coin decides which one does.
        i = int(RL.rng.random() * len(RL.q))
        Q, visits, old = RL.q[i], RL.visits[i], RL.q[i, s, a]
        if RL.double_q:
            next_value = RL.q[1 - i, s_, Q[s_].argmax()]  # the other table's Q of Q's best action
        else:
            next_value = Q[s_].max()
        discount = 0.0 if terminated else RL.gamma  # after an ending, no more reward will come
        td_error = float(r) + discount * next_value - old  # the target minus the old guess
        alpha = RL.lr / (1 + visits[s, a] / RL.settle_after) if RL.settle_after else RL.lr
        Q[s, a] += alpha * td_error
        visits[s, a] += 1
        log.update(RL.record(i, (s, a, float(r), s_, discount), old, td_error, log.explaining))

        s = env.reset()[0] if terminated or truncated else s_
        if settings.test_episodes:  # as in the book: --preset book
            seed = settings.seeds.tests + step * settings.test_episodes
            log.keep_best(judge.play(RL, settings.test_episodes, seed).mean(), settings.stop_above)
    return RL


LESSON = Lesson("frozenlake", Settings, train, LakeJudge, TableState, **Settings.for_lesson())
if __name__ == "__main__":
    run_lesson(LESSON)
