"""The random numbers of epsilon-greedy."""

from collections.abc import Sequence

import numpy as np


class RandomChoices:
    """Call `uniform`, then `choice`, once for each action.

    Together they always use two random numbers, whatever Q is. So the two arms of a comparison
    draw alike for ever. With `hold` above 1, the same two numbers serve for several steps, since
    single random steps tend to cancel out (Dabney, Ostrovski and Barreto 2021).
    """

    def __init__(self, rng: np.random.Generator, hold: int) -> None:
        self.rng, self.hold = rng, hold
        self.held: dict[str, tuple[int, list[float]]] = {}  # by game: steps left, and the numbers
        self.latest: dict[int, float] = {}  # by game: what `uniform` gave for its latest action
        self._which = 0.0

    def uniform(self, game: int = 0) -> float:
        """A random number from 0 to 1."""
        number, self._which = self.rng.random(2).tolist() if self.hold == 1 else self._held(game)
        self.latest[game] = number
        return number

    def choice(self, actions: Sequence[int] | np.ndarray) -> int:
        """One of the actions, each with the same chance."""
        return int(actions[int(self._which * len(actions))])

    def end_episode(self, game: int) -> None:
        self.held.pop(str(game), None)

    def _held(self, game: int) -> list[float]:
        left, numbers = self.held.get(str(game), (0, []))
        if left == 0:
            length, *numbers = self.rng.random(3).tolist()
            left = min(int(1 / (1 - length)), self.hold)  # n steps or more, with chance 1 / n
        self.held[str(game)] = left - 1, numbers
        return numbers
