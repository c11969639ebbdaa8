"""The agents in the window. There is one, or else natural DQN with double DQN beside it."""

import gc
import sys
import threading
from array import array
from collections.abc import Callable

from dqnlab.agent.base import NetworkState
from dqnlab.agent.update import Update
from dqnlab.classroom.walk import Walk
from dqnlab.classroom.window import Window
from dqnlab.envs.grids import Layout
from dqnlab.log import Log
from dqnlab.measure.grids import MazeJudge


class Side:
    """What the window keeps of one agent. It lasts as long as the agent, which may train more
    after its run has ended."""

    def __init__(self) -> None:
        self.update: Update | None = None
        self.walk: Walk | None = None
        self.update_steps, self.costs = array("d"), array("d")
        self.replaces: dict[int, str] = {}  # by step, as marks on a chart
        self.flips: dict[int, str] = {}  # what double_q was set to

    def follow(self, log: Log) -> None:
        assert isinstance(log.agent, NetworkState) and isinstance(log.judge, MazeJudge)
        self.log, self.agent, self.judge, self.maze = log, log.agent, log.judge, log.judge.maze
        self.walk = None

    def record(self, update: Update) -> None:
        self.update = update
        self.update_steps.append(self.log.steps_done)
        self.costs.append(update.cost)
        if update.replaced:
            self.replaces[self.log.steps_done] = ""

    def set_layout(self, layout: Layout) -> None:
        self.maze.set_layout(layout)
        self.judge.follow_maze()
        self.walk = None

    def set_exploration(self, exploration: float) -> None:
        """It no longer follows its schedule."""
        self.agent.epsilon = self.agent.epsilon_max = 1 - exploration
        self.agent.epsilon_increment = None


class Twin(Window):
    """Hears a second run of the lesson, and keeps it in step with the window's own.

    Its loop has a thread, so that it can wait in the middle of a turn. But the two loops take
    turns, and never run at once. This one never touches Tk.
    """

    def __init__(self, lead: Log) -> None:
        super().__init__(lead)  # until its own run begins
        self.side = Side()
        self._its_turn, self._leads_turn = threading.Semaphore(0), threading.Semaphore(0)

    def begin(self, lead: Log, run: Callable[[], None]) -> None:
        lead.keep_open(self)
        self._lead, self._is_running = lead, True
        self._error: BaseException | None = None
        gc.collect()  # what an earlier window left must be freed in Tk's own thread
        threading.Thread(target=self._run, args=[run], daemon=True).start()
        self._leads_turn.acquire()
        if self._error:
            raise self._error

    def take_turn(self) -> None:
        """Let it go on to its next move or update."""
        if self._is_running:
            self._its_turn.release()
            self._leads_turn.acquire()

    def close(self) -> None:
        """The window's own run has ended. So this one ends too, and is saved."""
        if self._is_running:
            self.log.stopped = self._lead.stopped or bool(sys.exception())
            print("On the right, double DQN:", flush=True)
            while self._is_running:
                self.take_turn()
            print("On the left, natural DQN:", flush=True)
        if self._error:
            raise self._error

    def _run(self, run: Callable[[], None]) -> None:
        try:
            run()
        except BaseException as error:
            self._error, self._lead.stopped = error, True
        self._is_running = False
        self._leads_turn.release()

    def _wait(self) -> None:
        self._leads_turn.release()
        self._its_turn.acquire()

    def on_ready(self) -> None:
        self.side.follow(self.log)
        self._wait()

    def on_step(self) -> None:
        self._wait()

    def on_update(self, update: Update) -> None:
        self.side.record(update)
        self._wait()
