"""Opening the maze's classroom, on a Python that may have no Tk."""

from dqnlab.agent.base import NetworkState
from dqnlab.classroom.window import open_window
from dqnlab.log import Log
from dqnlab.measure.grids import MazeJudge


def open_classroom(agent: NetworkState, judge: MazeJudge, log: Log, paused: bool) -> None:
    if root := open_window("dqnlab: the maze", otherwise="the maze trains without its window"):
        from dqnlab.classroom.room import Classroom

        log.listeners.append(Classroom(root, agent, judge, log, paused))
