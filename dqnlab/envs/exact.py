"""True values of a small world whose rules are known: no sampling, no net."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import spsolve

from dqnlab.errors import InputError


@dataclass(frozen=True)
class Model:
    """Every outcome of every move. Each array is [states, actions, outcomes]."""

    chance: np.ndarray
    next_state: np.ndarray
    reward: np.ndarray
    ends: np.ndarray  # whether the outcome ends the episode

    def optimal_q(self, gamma: float) -> np.ndarray:
        """Q*, [states, actions]: apply Bellman's equation until no value changes."""
        reward, onward = self._expected(gamma)
        value = np.zeros(len(self.chance))
        while True:
            q = (reward + onward @ value).reshape(-1, len(value))
            value, before = q.max(axis=0), value
            # Relative, since a cell far from the goal has a tiny value that still picks its move.
            if (np.abs(value - before) <= 1e-13 * np.abs(value) + 1e-300).all():
                return np.asarray(q.T)

    def policy_value(self, policy: np.ndarray, gamma: float) -> np.ndarray:
        """The discounted return from each state, if action `policy[s]` is always taken in s."""
        reward, onward = self._expected(gamma)
        taken = policy * len(policy) + np.arange(len(policy))
        return np.asarray(spsolve(eye_array(len(policy)) - onward[taken], reward[taken]))

    def success(self, steps: int, policy: np.ndarray | None = None) -> np.ndarray:
        """From each state, the chance of a positive reward within `steps` moves.

        Without a policy: the best chance that any has, even one that watches the clock.
        """
        chance = np.zeros(len(self.chance))
        for _ in range(steps):
            outcomes = np.where(self.ends, self.reward > 0, chance[self.next_state])
            moves = (self.chance * outcomes).sum(axis=2)
            chance = moves.max(axis=1) if policy is None else moves[np.arange(len(moves)), policy]
        return chance

    def play_at_random(self, start: int, steps: int, rng: np.random.Generator) -> np.ndarray:
        """The total rewards of 400 episodes of random moves, played side by side."""
        totals, playing, state = np.zeros(400), np.arange(400), np.full(400, start)
        below = self.chance.cumsum(axis=2)[..., :-1]
        for _ in range(steps):
            action, luck = (
                rng.integers(below.shape[1], size=len(state)),
                rng.random((len(state), 1)),
            )
            move = state, action, (below[state, action] <= luck).sum(axis=1)
            totals[playing] += self.reward[move]
            playing, state = playing[~self.ends[move]], self.next_state[move][~self.ends[move]]
            if len(playing) == 0:
                break
        return totals

    def _expected(self, gamma: float) -> tuple[np.ndarray, csr_array]:
        """Each move's mean reward, and its discounted chances of going on to each state.

        Move `action * states + state` is a row of both.
        """
        if not 0 <= gamma < 1:
            raise InputError(
                f"The discount is {gamma}, but exact values need one from 0 to below 1."
            )
        states, actions, _ = self.chance.shape
        state, action, _ = np.indices(self.chance.shape)
        where = ((action * states + state).ravel(), self.next_state.ravel())
        weights = (gamma * self.chance * ~self.ends).ravel()
        onward = csr_array((weights, where), shape=(actions * states, states))
        return (self.chance * self.reward).sum(axis=2).T.ravel(), onward
