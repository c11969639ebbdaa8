"""Task offloading. A phone gets a task in each time slot, and chooses where to compute it.

    dqnlab study offloading.py:Offloading --baseline offloading.py:all_edge offloading.py:fastest

It is a plain class in raw units. The queues make today's choice matter tomorrow.
"""

import numpy as np

SLOT = 0.25  # seconds between tasks
PHONE_HZ, CLOUD_HZ, CYCLES_PER_BIT = 1e9, 2e10, 500
BACKBONE = 0.6  # seconds to the cloud and back
COMPUTE_WATTS, RADIO_WATTS = 0.9, 0.3


class Offloading:
    action_space = ("phone", "edge", "cloud")

    def __init__(self, edge_ghz=3.0, slots=100):
        self.edge_hz, self.slots = edge_ghz * 1e9, slots

    def reset(self):
        self.slot, self.rate = 0, 8e6  # bits a second over the radio
        self.queues = np.zeros(3)  # seconds of work waiting in each place
        return self.new_task()

    def step(self, place):
        delay, energy, work = (x[place] for x in self.costs())
        self.queues[place] += work
        self.queues = np.maximum(self.queues - SLOT, 0)
        self.slot += 1
        # The day goes on after the last slot. So this is a time limit, and not a true ending.
        info = {"delay": delay, "energy": energy, "TimeLimit.truncated": self.slot == self.slots}
        return self.new_task(), -(delay + energy), self.slot == self.slots, info

    def new_task(self):
        self.bits = np.random.uniform(2e5, 2e6)
        self.rate = np.clip(self.rate * np.random.lognormal(0, 0.2), 2e6, 2e7)
        if np.random.random() < 0.15:  # another user sends a task to the edge
            self.queues[1] += 1e9 / self.edge_hz
        return [self.bits, self.rate, self.queues[0], self.queues[1]]

    def costs(self):
        """For each place: this task's delay and energy, and the work that it adds to the queue."""
        work = self.bits * CYCLES_PER_BIT / np.array([PHONE_HZ, self.edge_hz, CLOUD_HZ])
        upload = self.bits / self.rate * np.array([0, 1, 1])
        delay = upload + self.queues + work + [0, 0, BACKBONE]
        return delay, RADIO_WATTS * upload + [COMPUTE_WATTS * work[0], 0, 0], work * [1, 1, 0]


def all_edge(observation):
    return 1


def fastest(observation, env):
    """Whichever place finishes this task soonest."""
    return int(np.argmin(env.costs()[0]))
