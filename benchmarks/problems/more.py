"""More problems with exact optima. The defaults were tuned on the first six, and not on the rest."""

import itertools
import math

import numpy as np
from scipy.stats import binom, norm, poisson
from solvable import Solvable

MOVES = ((-1, 0), (1, 0), (0, 1), (0, -1))


def clip(value, low, high):
    return min(max(value, low), high)


class Battery(Solvable):
    """Buy and sell power at a price that follows the hour and wanders. Masks guard the battery."""

    n_actions, length, starts = 5, 96, [(0, 0, 0)]

    def price(self, hour, surge):
        return 60 + 25 * math.sin(2 * math.pi * (hour - 12) / 24) + 12 * surge

    def features(self, state):
        hour, surge, charge = state
        return hour, self.price(hour, surge), 2.5 * charge

    def legal(self, state):
        return [0 <= state[2] + flow <= 10 for flow in range(-2, 3)]

    def outcomes(self, state, action):
        hour, surge, charge = state
        flow = action - 2
        money = -flow * self.price(hour, surge) * (1.05 if flow > 0 else 0.95) - flow**2
        for change, chance in ((-1, 0.2 + 0.05 * surge), (0, 0.6), (1, 0.2 - 0.05 * surge)):
            yield chance, ((hour + 1) % 24, clip(surge + change, -3, 3), charge + flow), money


class Offload(Solvable):
    """Six devices each compute at home, at the edge or in the cloud, which makes 729 actions."""

    n_actions, length, starts = 729, 20, list(itertools.product(range(1, 6), range(1, 5)))
    PLACES = np.array(list(itertools.product(range(3), repeat=6)))
    WORK, SPEED = np.array([1, 1.5, 2, 2.5, 3, 1]), np.array([0.5, 1.5, 0.8, 2, 1, 1.2])

    def outcomes(self, state, action):
        load, signal = state
        work, places = self.WORK * (0.7 + 0.1 * load), self.PLACES[action]
        at_edge = work * (0.1 * load * (places == 1).sum() + 0.6 / signal)
        delay = np.choose(places, [work / self.SPEED, at_edge, 1.2 + work / signal]).sum()
        for state_ in self.starts:
            yield 1 / 20, state_, -delay


class Tickets(Solvable):
    """Price 12 seats over the 40 days to a deadline. A sale brings about 100,000."""

    n_actions, length, starts = 8, 41, [(40, 12)]

    def outcomes(self, state, action):
        days, seats = state
        price = 50_000 + 25_000 * action
        rate = 1.5 * math.exp(-price / (70_000 + 1_200 * (40 - days)))
        chances = [*poisson.pmf(range(3), rate), poisson.sf(2, rate)]
        for asked, chance in enumerate(chances):
            sold = min(asked, seats)
            over = days == 1 or sold == seats
            yield chance, None if over else (days - 1, seats - sold), sold * price


class Orchard(Solvable):
    """Watering costs now, and pays at a harvest 30 steps away. Rewards are in thousandths."""

    n_actions, length, starts = 3, 120, [(0, 3, 0)]

    def outcomes(self, state, action):
        age, water, growth = state
        if action == 2:
            yield 1, (0, water, 0), 1e-3 * (growth * min(age / 30, 1) ** 3 - 1)
            return
        growth = min(growth + (2 <= water <= 4), 30) if age < 30 else max(growth - 1, 0)
        for rain, chance in ((-1, 0.6), (0, 0.25), (2, 0.15)):
            state_ = min(age + 1, 35), clip(water + 2 * action + rain, 0, 6), growth
            yield chance, state_, -2e-4 * action


class Queues(Solvable):
    """Send each job to a fast queue or a slow one, or refuse it. Chance swamps the gaps."""

    n_actions, length, starts = 3, 200, [(0, 0)]

    def outcomes(self, state, action):
        fast, slow = min(state[0] + (action == 0), 15), min(state[1] + (action == 1), 15)
        cost = fast + slow + 14 * (action == 2 or (fast, slow) == state)
        for a, b, luck in itertools.product((0, 1), (0, 1), (-10, 10)):
            chance = (0.6 if a else 0.4) * (0.3 if b else 0.7) / 2
            yield chance, (max(fast - a, 0), max(slow - b, 0)), luck - cost


class Gusts(Solvable):
    """Sail across a windy bay with rocks. Each move costs 1, and a wreck 60."""

    n_actions, length, starts = 4, 100, [(4, 0), (6, 0)]
    WIND, ROCKS = (0, 0, 0, 1, 1, 1, 2, 2, 1, 0, 0, 0), {(0, 3), (2, 5), (0, 8), (5, 8), (6, 10)}

    def outcomes(self, state, action):
        wind = self.WIND[state[1]]
        for gust, chance in ((-1, 0.15), (0, 0.7), (1, 0.15)) if wind else ((0, 1),):
            row, column = state[0] + MOVES[action][0] - wind - gust, state[1] + MOVES[action][1]
            cell = clip(row, 0, 8), clip(column, 0, 11)
            wreck = cell in self.ROCKS
            yield chance, None if wreck or cell == (7, 9) else cell, -60 if wreck else -1


# ---------------------------------------------------------------- kept back while tuning


class Pig(Solvable):
    """Roll a die again, or bank the turn's points. A one loses them. Ten turns."""

    n_actions, length, starts = 2, 200, [(10, 0)]

    def outcomes(self, state, roll):
        turns, points = state
        next_turn = (turns - 1, 0) if turns > 1 else None
        if not roll:
            yield 1, next_turn, points
            return
        yield 1 / 6, next_turn, 0
        for face in range(2, 7):
            yield 1 / 6, (turns, min(points + face, 60)), 0


class Courier(Solvable):
    """Fetch a parcel and deliver it, again and again, without running out of fuel."""

    n_actions, length, starts = 4, 150, [(2, 2, 14, 0)]

    def outcomes(self, state, action):
        row, column, fuel, loaded = state
        cell = clip(row + MOVES[action][0], 0, 4), clip(column + MOVES[action][1], 0, 4)
        fuel, done = 14 if cell == (2, 2) else fuel - 1, loaded and cell == (4, 3)
        loaded = int(cell == (0, 1) or (loaded and not done))
        yield 1, (*cell, fuel, loaded) if fuel else None, 40 * done - 1 - 20 * (fuel == 0)


class Fishery(Solvable):
    """Choose a quota from a stock that regrows by chance, and can collapse. Units are tonnes."""

    n_actions, length, starts = 12, 80, [(stock,) for stock in (8, 20, 36)]

    def features(self, state):
        return (500 * state[0],)

    def outcomes(self, state, quota):
        catch = min(quota, state[0])
        left = state[0] - catch
        mean = left + 0.45 * left * (1 - left / 40) * (left - 3) / (left + 3)
        edges = norm.cdf(np.arange(50) + 0.5, mean, 0.01 + 0.1 * left)
        for stock, chance in enumerate(np.diff(edges, prepend=0, append=1)):
            if chance > 0:
                yield chance, (stock,) if stock else None, 9_000 * catch - 300 * quota**2


class Lights(Solvable):
    """Keep or switch a traffic light. A switch wastes two steps."""

    n_actions, length, starts = 2, 200, [(0, 0, 0, 0)]

    def legal(self, state):
        return [True, state[3] == 0]

    def outcomes(self, state, switch):
        north, east, green, amber = state
        green, amber = (1 - green, 2) if switch else (green, max(amber - 1, 0))
        passing = [int(amber == 0 and green == road) for road in (0, 1)]
        for a, b in itertools.product((0, 1), (0, 1)):
            waiting = clip(north + a - passing[0], 0, 14), clip(east + b - passing[1], 0, 14)
            chance = (0.35 if a else 0.65) * (0.2 if b else 0.8)
            yield chance, (*waiting, green, amber), -0.001 * sum(waiting)


class Knapsack(Solvable):
    """Bid for 25 lots in turn, from one budget. 21 bids, masked by the money left."""

    n_actions, length, starts = 21, 26, [(25, 60, worth) for worth in (4, 10, 16, 22)]

    def legal(self, state):
        return [bid <= state[1] for bid in range(21)]

    def outcomes(self, state, bid):
        lots, money, worth = state
        win = float(binom.cdf(bid - 1, 20, 0.4))
        for won, worth_ in itertools.product((0, 1), (4, 10, 16, 22)):
            state_ = (lots - 1, money - bid * won, worth_) if lots > 1 else None
            yield (win if won else 1 - win) / 4, state_, worth * won


class Thermostat(Solvable):
    """Heat a slow room before people arrive. The heat takes two steps to be felt."""

    n_actions, length, starts = 3, 144, [(0, 16, 0, 0)]

    def outcomes(self, state, power):
        hour, degrees, older, newer = state
        discomfort = 0.5 * (degrees - 21) ** 2 * (8 <= hour < 18)
        for loss, chance in ((0, 0.3), (1, 0.7)) if degrees > 12 else ((0, 1),):
            state_ = (hour + 1) % 24, min(degrees + older - loss, 28), newer, power
            yield chance, state_, -discomfort - power * (2 if 6 <= hour < 10 else 1)
