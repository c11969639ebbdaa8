"""The random numbers of epsilon-greedy."""

from collections.abc import Sequence

import numpy as np


class Dice:
    """Two dice, thrown together for each action. One says whether to explore, and the other which
    action to take.

    So an action always uses two random numbers, whatever Q is, and the two arms of a comparison
    draw alike for ever. With `hold` above 1, a throw stands for several steps, since single random
    steps tend to cancel out (Dabney, Ostrovski and Barreto 2021).
    """

    def __init__(self, rng: np.random.Generator, hold: int = 1) -> None:
        self.rng, self.hold = rng, hold
        self.held: dict[str, tuple[int, list[float]]] = {}  # by game: steps left, and the numbers
        self.first = 0.0  # of the latest throw
        self.second: float | None = None  # until `pick` has used it

    def roll(self, game: int = 0) -> float:
        """Throw both dice. Returns the first: a random number from 0 to 1."""
        throw = self.rng.random(2).tolist() if self.hold == 1 else self._held(game)
        self.first, self.second = throw
        return self.first

    def pick(self, actions: Sequence[int] | np.ndarray) -> int:
        """The action that the second die shows. With no `roll` before, that die is thrown now."""
        die, self.second = self.rng.random() if self.second is None else self.second, None
        return int(actions[int(die * len(actions))])

    def end_hold(self, game: int) -> None:
        self.held.pop(str(game), None)

    def _held(self, game: int) -> list[float]:
        left, numbers = self.held.get(str(game), (0, []))
        if left == 0:
            length, *numbers = self.rng.random(3).tolist()
            left = min(int(1 / (1 - length)), self.hold)  # n steps or more, with chance 1 / n
        self.held[str(game)] = left - 1, numbers
        return numbers
