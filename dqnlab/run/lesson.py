"""All that dqnlab knows of a lesson. Each script ends by making one of these."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from dqnlab.agent.interface import Agent
from dqnlab.log import Log
from dqnlab.measure.judge import Judge
from dqnlab.settings.lessons import RunSettings
from dqnlab.settings.valid import Values

S = TypeVar("S", bound=RunSettings)


@dataclass(frozen=True)
class Lesson(Generic[S]):
    name: str  # its command
    settings: type[S]
    train: Callable[[S, Log], Agent]  # the loop
    judge: Callable[[S], Judge]  # how it is measured
    agent: type[Agent]  # what `train` makes, and so what loads its files

    without_stop: Values = field(default_factory=dict)  # the settings that train on when solved
    watch_after: Callable[[S], bool] = lambda settings: False  # show the saved agent at play

    # In a comparison, both arms must train equally long. So nothing is tested, and nothing stops.
    without_tests: Values = field(default_factory=dict)
    comparison_steps: int | None = None  # None keeps the lesson's own
    slow: bool = False  # then it has fewer seeds, and says first how long it will take
    comparison: str = ""  # the flags of `dqnlab double` that show what `double_q` does in this task


AnyLesson = Lesson[Any]  # a lesson with any kind of settings
