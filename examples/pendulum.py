"""The tutorial's two Pendulum agents, as a bare program, with their Q curves in one picture."""

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np

from RL_brain import DeepQNetwork

TORQUES = np.linspace(-2, 2, 11)  # one for each action
MEMORY, UPDATES = 3_000, 20_000


def train(RL: DeepQNetwork) -> None:
    env = gym.make("Pendulum-v1").unwrapped  # so it has no time limit, and is never reset
    observation, _ = env.reset(seed=0)
    for step in range(MEMORY + UPDATES):
        action = RL.choose_action(observation)
        observation_, reward, _, _, _ = env.step([TORQUES[action]])
        RL.store_transition(observation, action, reward / 10, observation_, terminated=False)
        if step >= MEMORY:
            RL.learn()
        observation = observation_


common = dict(learning_rate=0.005, hidden=(20,), memory_size=MEMORY, replace_target_iter=200)
natural = DeepQNetwork(11, 3, double_q=False, e_greedy_increment=0.001, seed=0, **common)
double = DeepQNetwork(11, 3, double_q=True, e_greedy_increment=0.001, seed=0, **common)
train(natural)
train(double)

ax = natural.plot_q(label="natural")
double.plot_q(ax=ax, label="double")
ax.axhline(0, color="black", linestyle=":", label="a true Q is never above 0")
ax.legend()
plt.savefig("pendulum.png")
print("The picture is in pendulum.png")
plt.show()
