"""What dqnlab saves, as types. docs/runs.md describes the same files for their users.

These are today's shapes. `compat.py` brings an older file into them as it is opened.
"""

import enum
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from dqnlab.archive import FORMAT, Json
from dqnlab.settings.valid import Values

SETTINGS, SUMMARY, MAZE = "settings.json", "summary.json", "maze.txt"
AGENT, CHECKPOINT = "agent.npz", "checkpoint.npz"
RandomState = Mapping[str, Any]  # a generator's state, in the form that its library gives it
Columns = dict[str, np.ndarray]  # a table, by the names of its columns
ByWay = dict[str, Columns]  # with each measure as an episode's sum, its mean, and its last value


# ---------------------------------------------------------------------- agent.npz


class Kept(TypedDict):
    step: int
    score: float


class SavedAgent(TypedDict):
    keywords: Values
    rng: RandomState
    cost_his: np.ndarray
    q_his: np.ndarray
    kept: NotRequired[Kept]  # in a run's folder


class SavedTable(SavedAgent):
    q: np.ndarray
    visits: np.ndarray


MadeBy = TypedDict(
    "MadeBy",
    {
        "class": str,
        "arguments": list[object] | None,  # None, if the call is not known
        "keywords": Values,
        "unsaved_keywords": list[str],
        "attributes": Values,
        "unsaved_attributes": list[str],
    },
)


class SavedPriorities(TypedDict):
    leaves: np.ndarray
    highest: float


class SavedMemory(TypedDict):
    rows: np.ndarray
    written: int
    reward_range: list[float] | None
    episodes: list[tuple[int, np.ndarray, list[int], list[int]]]  # a game, and its `Episode`
    priorities: SavedPriorities | None


class SavedWatch(TypedDict):
    endings: dict[str, int]


class SavedNet(SavedAgent):
    attributes: Values
    variables: dict[str, np.ndarray]
    made_by: MadeBy
    probe_q: np.ndarray
    held: dict[str, tuple[int, list[float]]]
    watch: SavedWatch
    largest_reward: float
    replace_his: np.ndarray
    memory_counter: int
    memory: SavedMemory | None


# ---------------------------------------------------------------------- checkpoint.npz


class Event(enum.IntEnum):
    """What can happen to a user's problem. A step has its action beside it, a reseed its seed."""

    STEP = 0
    RESET = 1
    FIRST_RESET = 2  # with the run's seed
    SET_ASIDE = 3  # the generators' states, before a test
    GO_BACK = 4  # to those
    RESEED = 5
    SETTLE = 6  # the warm-up is over


class Fingerprint(TypedDict):
    """What a user's problem is known by."""

    code: dict[str, str]  # a hash for each file
    data: dict[str, str]
    written: list[str]  # the files that it writes are its own notes, and no data
    play: int  # the checksum of its warm-up


class EpisodeStart(TypedDict):
    rng: RandomState | None  # None, if the episode began with the run's seed
    events: NotRequired[int]  # these three are for a user's problem
    checksum: NotRequired[int]
    limit: NotRequired[tuple[int, int]]  # and the longest episode


class Place(TypedDict):
    """Where an environment stands."""

    start: EpisodeStart
    earlier: list[list[int]]  # the actions of any whole episodes since that start
    actions: np.ndarray  # and of the episode in progress
    observation: np.ndarray
    rng: RandomState
    history: NotRequired[np.ndarray]  # of a user's problem, before that start: [events, 2]
    repeats: NotRequired[bool]


class Survey(TypedDict):
    """What the first random play found."""

    steps: int  # that it took
    length: int  # to expect of an episode
    lines: list[str]  # how the problem was read


class SavedJudge(TypedDict):
    survey: Survey
    spent: int
    test_steps: int


class Counters(TypedDict):
    steps_done: int
    over: bool
    changes: list[str]
    best_score: float
    best_step: int
    final_tests: list[float]
    reward_range: list[float]
    value_range: list[float]


class Checkpoint(TypedDict):
    agent: SavedAgent
    env: Place | None
    judge: SavedJudge | None
    task: Fingerprint | None
    made_by: str  # the release, and a hash of the agent's code
    settings: Values
    tables: Mapping[str, Sequence[ArrayLike]]  # each one's columns
    measures: list[str]
    log: Counters
    playing: list[list[float]]
    since: tuple[int, int, float]
    seconds: float


# ---------------------------------------------------------------------- a run's summary.json


class AtTheStart(NamedTuple):
    q_start: float
    earned_start: float
    best_start: float


class Crossing(NamedTuple):
    success: float
    best_success: float


class Sticky(NamedTuple):
    sticky_score: float
    sticky_error: float


class OwnEpisodes(NamedTuple):
    measures: dict[str, float]  # each one's mean, over the episodes that gave it
    measured_episodes: dict[str, int]  # how many those were
    measured_as: dict[str, str]  # sum, mean or last
    repeats: bool
    reproducible: bool
    cut_episodes: int
    cut_at: int | None


@dataclass(kw_only=True)
class Assessment:
    """What a judge says of the saved agent. Each part is for one kind of task."""

    solved: bool | None
    grid: AtTheStart | None = None
    lake: Crossing | None = None
    atari: Sticky | None = None
    problem: OwnEpisodes | None = None


@dataclass(kw_only=True)
class Summary(Assessment):
    steps: int
    steps_allowed: int
    episodes: int
    seconds: float
    interrupted: bool
    changes: list[str]
    agent_step: int
    score: float
    score_error: float
    scored_episodes: int
    all_alike: bool  # every episode was the same, so they count as one
    bias: float
    random_score: float
    random_error: float
    reward_100: float
    stored_rewards: list[float] | None  # if they are not the task's
    lucky_test: float | None
    findings: list[str] = field(default_factory=list)

    def as_json(self) -> Json:
        """The entries of a part stand among the others, and what does not apply is left out."""
        entries: Json = {"format": FORMAT, "solved": self.solved}
        for name, value in vars(self).items():
            if hasattr(value, "_asdict"):
                entries |= value._asdict()
            elif value is not None:
                entries[name] = value
        return entries


# ---------------------------------------------------------------------- an experiment


class SavedCell(TypedDict):
    """One arm at one varied value, in the experiment's settings.json."""

    arm: str
    value: str | None
    file: str | None  # a hash of the user's maze or rule
    agent: str | None  # and of the user's class
    problem: Fingerprint | None
    settings: Values


def _no_numbers() -> np.ndarray:
    return np.zeros(0)


@dataclass(kw_only=True)
class Outcome:
    """One finished run, as it is kept under seeds/."""

    score: float
    updates: int = 0
    seconds: float = math.nan
    # In a comparison: a number for each check of Q against the truth...
    step: np.ndarray = field(default_factory=_no_numbers)
    q: np.ndarray = field(default_factory=_no_numbers)
    true_value: np.ndarray = field(default_factory=_no_numbers)
    landmark_q: np.ndarray = field(default_factory=_no_numbers)
    cost: np.ndarray = field(default_factory=_no_numbers)
    disagreement: np.ndarray = field(default_factory=_no_numbers)
    # ...and for each cell of a grid.
    late_probe_bias: np.ndarray | None = None
    final_q: np.ndarray | None = None
    data: dict[str, str] = field(default_factory=dict)  # a hash of each file that the run read
    made_by: str = ""  # the release, and a hash of the agent's code. It is empty for a baseline
    # In a study: the scored episodes' rewards, and their measures, which may be NaN...
    scores: Columns = field(default_factory=dict)  # as sums
    measured: ByWay = field(default_factory=dict)
    longest: int = 0
    cut_at: int | None = None
    all_alike: bool = False
    reproducible: bool = True
    # ...and, of an agent, the rewards of the first few of those episodes as it learned.
    curve_steps: np.ndarray = field(default_factory=_no_numbers)
    curve: np.ndarray = field(default_factory=_no_numbers)  # [points, episodes]
    measured_curves: ByWay = field(default_factory=dict)
    agent_step: int = 0
    set_by_class: Values = field(default_factory=dict)  # the settings that a user's class overruled
    findings: list[str] = field(default_factory=list)
