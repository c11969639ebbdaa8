"""Each lesson's own flags, and its presets. The values that a learner turns are in its script."""

from typing import Annotated

import joblib
from tyro.conf import Suppress

from dqnlab.envs import grids as layouts
from dqnlab.envs.atari import SCREEN, is_book_pong, is_sparse
from dqnlab.measure.atari import AtariJudge
from dqnlab.measure.classic import CartPoleJudge, PendulumJudge
from dqnlab.settings import valid
from dqnlab.settings.lessons import AgentSettings, TableSettings
from dqnlab.settings.valid import Incidental, Learning, Length, OfTheTask, Values

# What the tutorial's class has, where its scripts do not say otherwise.
TUTORIAL = dict(
    hidden=(10,),
    optimizer="rmsprop",
    learning_rate=0.01,
    lr_schedule=(),
    e_greedy=0.9,
    memory_size=2_000,
    batch_size=32,
)
# The maze with little noise in its updates. Then neither rule overestimates for long.
STEADY = dict(
    optimizer="adam",
    batch_size=32,
    learning_rate=0.003,
    lr_schedule=((3_000, 1.0), (6_000, 0.1)),
)


class LakeSettings(TableSettings):
    """Train a Q table on FrozenLake-v1.

    dqnlab frozenlake --e-greedy 0.3
    """

    presets = {
        "book": dict(
            steps=100_000,
            reward_decay=0.9,
            learning_rate=0.2,
            settle_after=None,
            e_greedy=0.0,  # never greedy, so it plays only at random
            test_episodes=20,
            stop_above=0.8,
            check_every=100,
        )
    }

    test_episodes: Learning[valid.Whole] = 0
    """Greedy test episodes to play after every update, as the book does."""
    stop_above: valid.Number | None = None
    """Stop when those episodes average more than this. If there are any, it is 0.8, which takes
    luck to pass."""

    check_every = 2_000
    checkpoint_every = 50_000

    @classmethod
    def defaults_for(cls, given: Values) -> Values:
        lines = cls.script_lines()
        is_tested = {**lines, **given}.get("test_episodes")
        return {"stop_above": lines.get("stop_above", 0.8)} if is_tested else {}

    @classmethod
    def for_lesson(cls) -> Values:
        return dict(
            without_stop=dict(stop_above=None),
            without_tests=dict(test_episodes=0),
            comparison_steps=60_000,
            comparison="--task frozenlake",
        )


class MazeSettings(AgentSettings):
    """Train a DQN on a maze, in a window where you can watch it learn.

    dqnlab maze --double-q
    dqnlab maze --layout cliff --slip 0.2
    """

    presets = {
        "tutorial": dict(
            TUTORIAL,
            episodes=300,
            steps=200_000,
            learn_every=5,
            e_greedy_increment=None,
            replace_target_iter=200,
        ),
        "steady": STEADY,
        # Chosen to show overestimation at its worst: see docs/course/9-overestimation.md.
        "trap": dict(
            STEADY,
            reward_decay=0.98,
            reward_noise=0.05,
            one_hot=True,
            learning_rate=0.005,
            lr_schedule=((3_000, 1.0), (6_000, 0.02)),
        ),
    }

    layout: valid.MazeFile | None = None
    """A maze file, or one of: cliff, lake, pits, rooms. By default, the tutorial's maze."""
    slip: OfTheTask[valid.Fraction] = 0.0
    """The chance that a move slips to one side or the other."""
    one_hot: bool = False
    """Give the net an input for each cell. By default, it is on for mazes larger than 4 by 4."""
    random_starts: bool = False
    """Train on short episodes that begin anywhere. By default, it too is on for those mazes."""
    paused: Incidental[bool] = False
    """Open the window paused, before the first move."""

    check_every = 100

    @classmethod
    def defaults_for(cls, given: Values) -> Values:
        """A larger maze is a harder problem: see "Larger mazes" in docs/maze.md."""
        cells = layouts.load(given.get("layout", cls.layout)).grid.size
        if cells <= 16:
            return {}
        steps = min(max(150 * cells, 8_000), 150_000)
        larger = dict(
            one_hot=cells <= 1_600,
            random_starts=True,
            steps=steps,
            double_q=True,
            hidden=(128,),
            e_greedy=0.5,
            optimizer="adam",
            learning_rate=0.001,
            learn_after=500,
            learn_every=2,
            batch_size=64,
            replace_target_iter=50,
            memory_size=steps,
            check_every=steps // 60,
            checkpoint_every=20_000,
        )
        return cls.scheduled({**larger, **given}, explore_for=1, slow_down_from=0.5)

    @classmethod
    def for_lesson(cls) -> Values:
        return dict(comparison="--task maze")

    def for_maze(self) -> Values:
        """The settings that are keywords of `MazeEnv`."""
        names = ("layout", "slip", "reward_noise", "one_hot", "random_starts")
        return {name: vars(self)[name] for name in names}


class CartPoleSettings(AgentSettings):
    """Train a DQN on CartPole-v1.

    dqnlab cartpole --render
    dqnlab cartpole --no-double-q --stop-above None
    """

    presets = {
        "tutorial": dict(
            TUTORIAL,
            episodes=100,
            steps=50_000,
            learn_after=1_000,
            learn_every=1,
            reward_decay=0.9,
            e_greedy_increment=0.001,
            replace_target_iter=100,
            n_step=1,
            double_q=False,
            dueling=False,
            shaped_reward=True,
            stop_above=None,
        )
    }

    render: Incidental[bool] = False
    """Afterwards, watch the saved agent play."""
    test_every: valid.Count | None = 250
    """Steps between tests of the greedy agent. The best is kept; with None, the last."""
    stop_above: valid.Number | None = 495.0
    """Stop when 100 test episodes average more. It is above 475, because the best of
    many tests is too high by chance."""
    shaped_reward: bool = False
    """Learn from the tutorial's reward for a centred cart and an upright pole."""

    def judge(self) -> CartPoleJudge:
        return CartPoleJudge(self, self.shaped_reward)

    @classmethod
    def for_lesson(cls) -> Values:
        return dict(
            without_stop=dict(stop_above=None),
            without_tests=dict(test_every=None),
            watch_after=lambda settings: settings.render,
            comparison_steps=15_000,
            comparison="--task cartpole",
        )


class PendulumSettings(AgentSettings):
    """Train a DQN on Pendulum-v1.

    dqnlab pendulum --double-q --explain
    """

    presets = {"tutorial": dict(resets=False, steps=23_000)}

    actions: Annotated[int, valid.whole(2, valid.MOST_ACTIONS)] = 11
    """The number of torques, evenly spaced from -2 to 2."""
    resets: bool = True
    """Start afresh every 200 steps. The tutorial never does."""

    def judge(self) -> PendulumJudge:
        return PendulumJudge(self.actions, self)

    @classmethod
    def for_lesson(cls) -> Values:
        return dict(comparison="--task pendulum")


# For any Atari game. What depends on the game or on the steps is in `defaults_for`.
GENERAL = dict(
    steps=1_000_000,
    crop=None,
    pixel_scale=16.0,
    layer_norm=True,
    n_step=4,
    reward_decay=0.99,
    batch_size=64,
    learn_every=8,
    replace_target_iter=250,
    memory_size=400_000,
    checkpoint_every=250_000,
    priority_beta_increment=None,
)
BOOK = dict(
    steps=10_000_000,
    games=1,
    no_ops=0,
    size=84,
    crop=(34, 194),  # which keeps rows 18 to 101 of 110
    subtract_background=False,
    pixel_scale=255.0,
    conv=((32, 8, 4), (64, 4, 2), (64, 3, 1)),
    hidden=(512,),
    dueling=False,
    double_q=False,
    n_step=1,
    learning_rate=1e-4,
    lr_schedule=(),
    adam_epsilon=1e-8,
    reward_decay=0.99,
    batch_size=32,
    memory_size=10_000,
    learn_after=10_000,
    learn_every=1,
    prioritized=False,
    replace_target_iter=1_000,
    exploration=((0, 1.0), (100_000, 0.02)),
    threads=0,
    final_tests=0,
)
ROWS = valid.Range(
    lambda x: valid.SPAN.holds(x) and x[0] + 40 <= x[1] <= SCREEN[0],
    "two of the screen's rows, from 0 to 210 and at least 40 apart",
)


class AtariSettings(AgentSettings):
    """Train a DQN on an Atari game.

    dqnlab pong
    dqnlab pong --env ALE/Breakout-v5
    """

    presets = {"general": {}, "book": BOOK}

    env: valid.Environment = "PongNoFrameskip-v4"
    """Any Atari id. It is played by its own rules: ALE/Pong-v5 has sticky actions."""
    reward: Length[valid.Number | None] = None
    """Stop when the last 100 games average more than this. None means 19.5 for the book's Pong,
    and no mark for other games."""
    stop: Length[bool] = True
    """Stop when the game is solved, and not after all the steps."""

    # -- The games
    games: Annotated[int, valid.whole(1, 256)] = 16
    """Games played side by side."""
    emulator_threads: Incidental[valid.Count | None] = None
    """Threads that play them. By default, one for each core but one. It changes no number."""
    no_ops: valid.Whole = 30
    """A training game starts after up to this many idle frames, so that games differ."""
    size: Annotated[int, valid.whole(1, 256)] = 44
    """The side of the grey square that the net sees."""
    crop: Annotated[tuple[int, int], ROWS] | None = None
    """FIRST END: the square shows only these of the screen's 210 rows."""
    subtract_background: bool = True
    """Show the net how a frame differs from the median frame of some random play."""
    pixel_scale: valid.Positive = 6.0
    """What pixels are divided by."""

    # -- The net
    conv: valid.ConvLayers = ((16, 4, 4), (32, 3, 2))
    """FILTERS SIZE STRIDE for each conv layer."""

    # -- Exploring
    exploration: Learning[valid.Chances] = ((0, 1.0), (100_000, 0.02))
    """Pairs of STEP CHANCE of a random action, joined by straight lines."""
    e_greedy: Suppress[float] = 1.0  # `exploration` takes the place of these two
    e_greedy_increment: Suppress[float | None] = None

    # -- The run
    final_tests: Learning[valid.Whole] = 6
    """Once past the mark, train on until the greedy agent passes it too, or this many tests."""

    check_every = 50_000
    checkpoint_every = 200_000

    def judge(self) -> AtariJudge:
        return AtariJudge(self.env, self.size, self, self.reward, self.crop, self.emulator_threads)

    def for_games(self) -> Values:
        """The settings that are keywords of `Games`. One core is left to the net."""
        threads = self.emulator_threads or max(joblib.cpu_count() - 1, 1)
        return dict(crop=self.crop, no_ops=self.no_ops, threads=threads)

    @classmethod
    def defaults_for(cls, given: Values) -> Values:
        """The script's lines fit the book's Pong alone. Every other id gets the general preset."""
        chosen = cls.from_saved(given)
        if chosen.preset != "general" and is_book_pong(chosen.env):
            return {}
        run = cls.from_saved({**GENERAL, **given})
        falling = ((0, 1.0), (0.05, 0.03), (0.5, 0.01), (1, 0.002))  # by the share of the run
        return dict(
            GENERAL,
            # Held random actions can find a rare reward. Where rewards are common, they do harm.
            hold=100 if is_sparse(run.env) else 1,
            exploration=tuple((share * run.steps, chance) for share, chance in falling),
            lr_schedule=((run.updates / 5, 1.0), (run.updates, 0.03)),
        )

    @classmethod
    def for_lesson(cls) -> Values:
        return dict(
            without_stop=dict(stop=False),
            without_tests=dict(stop=False),
            comparison_steps=200_000,
            slow=True,
        )

    def exploration_advice(self, more: bool) -> str:
        return f"an --exploration that falls {'later' if more else 'sooner'}"
