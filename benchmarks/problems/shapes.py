"""Problems of any size whose own code takes almost no time, so that what is timed is ours."""

import gymnasium as gym
import numpy as np

STATES = 997


class Quick(gym.Env):
    """Each state has one action that pays. The next state is drawn at random."""

    def __init__(self, inputs=4, actions=5, length=50):
        self.action_space, self.length = gym.spaces.Discrete(actions), length
        self.observation_space = gym.spaces.Box(-1, 1, (inputs,), np.float32)
        self.table = np.random.default_rng(0).uniform(-1, 1, (STATES, inputs)).astype(np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.age = int(self.np_random.random() * STATES), 0
        return self.table[self.state], {}

    def step(self, action):
        reward = float(action == self.state % int(self.action_space.n))
        self.state, self.age = int(self.np_random.random() * STATES), self.age + 1
        return self.table[self.state], reward, self.age >= self.length, False, {}


class Picture(Quick):
    def __init__(self, side=10):
        super().__init__(inputs=side * side)
        self.observation_space = gym.spaces.Box(0, 255, (side, side), np.uint8)
        self.table = (self.table.reshape(-1, side, side) * 127 + 128).astype(np.uint8)


def first(observation):
    return 0
