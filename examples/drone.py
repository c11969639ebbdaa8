"""A drone's path. It collects data from three sensors, and must land before its battery is flat.

    dqnlab train drone.py:Drone

`--env-args map_number=1` draws other places for the sensors. Units are metres and joules.
"""

import math
import random

SIDE, MOVE = 700, 100  # metres
BATTERY, JOULES_A_MOVE = 90_000, 3_000
HEADINGS = ((0, 1), (0, -1), (1, 0), (-1, 0))


class Drone:
    action_space = ("north", "south", "east", "west")

    def __init__(self, sensors=3, map_number=0):
        place = random.Random(map_number).uniform  # so every Drone() has the same map
        self.sensors = [(place(100, SIDE), place(100, SIDE)) for _ in range(sensors)]

    def reset(self):
        self.x, self.y, self.battery = 0, 0, BATTERY
        self.waiting = [1] * len(self.sensors)
        return self.look()

    def step(self, action):
        self.x, self.y = self.after(action)
        self.battery -= JOULES_A_MOVE
        collected = 0
        for i, sensor in enumerate(self.sensors):
            if self.waiting[i] and math.dist(sensor, (self.x, self.y)) < 110:
                self.waiting[i], collected = 0, collected + 1
        landed = (self.x, self.y) == (0, 0) and not any(self.waiting)
        reward = 10 * collected + 20 * landed - 0.5
        info = {"sensors": collected, "joules": JOULES_A_MOVE, "landed": landed}
        # The battery is in the observation, so running flat is a true ending.
        return self.look(), reward, landed or self.battery <= 0, info

    def action_masks(self):
        """True for each move that stays over the field."""
        return [min(self.after(a)) >= 0 and max(self.after(a)) <= SIDE for a in range(4)]

    def after(self, action):
        return self.x + MOVE * HEADINGS[action][0], self.y + MOVE * HEADINGS[action][1]

    def look(self):
        return [self.x, self.y, self.battery, *self.waiting]


def nearest_first(observation, env):
    """Fly to the nearest sensor that still waits, and then home."""
    goals = [x for x, waits in zip(env.sensors, env.waiting, strict=True) if waits] or [(0, 0)]
    goal = min(goals, key=lambda x: math.dist(x, (env.x, env.y)))
    legal = [a for a in range(4) if env.action_masks()[a]]
    return min(legal, key=lambda a: math.dist(goal, env.after(a)))
