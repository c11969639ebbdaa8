"""The usual slips of a training loop, seen from the steps that it stores."""

import warnings
import zlib

from dqnlab.agent.checks import Step
from dqnlab.archive import Data

RESTART = (
    "An episode restarted, but store_transition was not told that it had ended, so the target adds "
    "a future that never comes. Pass the ending: store_transition(s, a, r, s_, terminated=done)."
)
REUSE = (
    "s and s_ are equal at every step, though they change from one step to the next. The "
    "environment seems to reuse one array, so nothing can be learned. Copy each observation: "
    "observation_ = observation_.copy()"
)


class LoopWatch:
    def __init__(self) -> None:
        self._warned: set[str] = set()
        self._reused: dict[int, int] = {}  # by game: such steps in a row
        # For vector environments. Observations are known by their checksums.
        self._endings: dict[str, int] = {}  # by game, if its latest step was an ending
        self._starts: list[int] = []  # each game's very first observation
        self._resets_take_a_step = True  # until a loop shows otherwise

    def warn_of_slips(self, step: Step, game: int, jumped: bool) -> None:
        """`jumped` says that `s` is not where the game's unfinished episode left off."""
        reused = jumped and step.s.tobytes() == step.s_.tobytes()
        self._reused[game] = self._reused.get(game, 0) + 1 if reused else 0
        if self._reused[game] == 3:
            self._warn(REUSE)
        elif jumped and not reused and step.terminated is None:
            self._warn(RESTART)

    def is_only_a_reset(self, step: Step, game: int) -> bool:
        """By default, Gymnasium's vector environments spend the step after an ending on the reset.
        It leads from the last observation to a new first one, with no reward. It is not a move."""
        ending, over = self._endings.pop(str(game), None), step.terminated or step.truncated
        if game == len(self._starts):
            self._starts.append(zlib.crc32(step.s.tobytes()))
        if over:
            last = zlib.crc32(step.s_.tobytes())
            # An ending never leads to a start. If it seems to, s_ was from the next episode.
            if not (
                step.terminated and last in self._starts and last != zlib.crc32(step.s.tobytes())
            ):
                self._endings[str(game)] = last
        if ending is None:
            return False
        self._resets_take_a_step &= (
            ending == zlib.crc32(step.s.tobytes()) and step.r == 0 and not over
        )
        return self._resets_take_a_step

    def get_state(self) -> Data:
        return {
            "endings": self._endings,
            "starts": self._starts,
            "resets": self._resets_take_a_step,
        }

    def set_state(self, state: Data) -> None:
        self._endings, self._starts = dict(state["endings"]), list(state["starts"])
        self._resets_take_a_step = state["resets"]

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            warnings.warn(message, stacklevel=5)
