"""The kinds of as_written.py in other forms. Each docstring gives the right result."""

import random
from pathlib import Path

import gymnasium as gym
import numpy as np
from as_written import Cue, Plain, Season, TwoDials
from gymnasium import spaces


class Counted(Cue):
    """Writes down how often it was made, stepped and closed."""

    length = 50

    def __init__(self):
        self.steps = 0
        self.note("made")

    def step(self, action):
        self.steps += 1
        return super().step(action)

    def close(self):
        self.note(f"closed after {self.steps}")

    def note(self, line):
        with Path("life.txt").open("a") as file:
            print(line, file=file)


class Endless(Plain):
    """It never ends. Cut off at 1,000 steps, its score is 1,000."""

    def reset(self):
        return super().reset()[:1]

    def step(self, action):
        observation, reward, _ = super().step(action)
        return observation[:1], reward, False


class Survivor(Endless):
    """A wrong answer ends it, so only good play is endless."""

    def step(self, action):
        observation, reward, _ = super().step(action)
        return observation, reward, reward == 0


class Year(Season):
    """Its episodes are longer than a short run. Score 8,760."""

    length = 8_760


def wrapped():
    """Score 1,200."""
    return gym.wrappers.TimeLimit(Season(), 1_200)


class Rewinds(Cue):
    """A seed rewinds its data, as Gymnasium asks. Score 25 over its four days."""

    def reset(self, *, seed=None, options=None):
        self.day = 0 if seed is not None else (self.day + 1) % 4
        return super().reset(seed=seed)

    def pay(self, action):
        return (1 + self.day) * super().pay(action)


class Carries(Cue):
    """What it pays depends on all the actions ever taken."""

    total = 0

    def pay(self, action):
        self.total += action
        return super().pay(action) * (1 + self.total % 7)


class OwnGenerators(Cue):
    """Its layout and its cues come from generators that it makes itself. Score 10."""

    def __init__(self):
        self.answers = self.np_random.permutation(3)[np.random.default_rng().permutation(3)]

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.rng = np.random.RandomState(seed)
        return super().reset(seed=seed)

    def draw(self):
        return int(self.rng.randint(3))

    def pay(self, action):
        self.rng.rand(action)  # so that the actions shift its later draws
        return float(action == self.answers[self.cue])


def tires(observation, env):
    """On Survivor, it fails at its 3,000th step."""
    return (env.cue + (env.turn == 2_999)) % 3


class Unseeded(Cue):
    """No seed can reach its generator."""

    def draw(self):
        return random.SystemRandom().randrange(3)


class MaskedDials(TwoDials):
    """The mask has a part for each dial, in a row. Score 10."""

    def action_masks(self):
        return [*(np.arange(3) != (self.cue + 1) % 3), False, True, True, True]

    def pay(self, action):
        assert action[0] != (self.cue + 1) % 3 and action[1] != 0, "illegal action"
        return super().pay(action)


class Messy(Cue):
    """Actions from -1, a huge reading, text, and tiny rewards. Score 0.0001."""

    action_space = spaces.Discrete(3, start=-1)
    observation_space = spaces.Dict(
        reading=spaces.Box(-np.inf, np.inf, (1,)),
        light=spaces.Tuple([spaces.Discrete(2, start=5)]),
        mission=spaces.Text(9),
    )

    def pay(self, action):
        return super().pay(action + 1) / 1e5

    def look(self):
        self.cue = self.draw()
        return dict(reading=np.float32([50_000 + 1000 * self.cue]), light=(5,), mission="go"), {}


class FloatImage(Cue):
    """Values from -1 to 1, colours last. Score 10."""

    observation_space = spaces.Box(-1, 1, (6, 6, 2))

    def look(self):
        self.cue, image = self.draw(), np.full((6, 6, 2), -0.25, np.float32)
        image[self.cue, :, 1] = 0.25
        return image, {}


class Tutorial(Plain):
    """It reuses one array, ends on a word, and leaves its size unsaid. Score 10."""

    def __init__(self):
        self.state = np.zeros(2, np.float32)

    def step(self, action):
        self.state[:], reward, done = super().step(action)
        return "terminal" if done else self.state, reward, done


class LateMeasure(Plain):
    """Its measures have awkward names, and one of them first comes in episode 60."""

    episodes = 0

    def step(self, action):
        observation, reward, done = super().step(action)
        self.episodes += done
        late = {"=延迟_%": 3} if done and self.episodes >= 60 else {}
        return observation, reward, done, {"reward": 2, "rows": [1, 2], **late}


class OldLimit(Plain):
    """The old gym's way to say that time ran out."""

    def step(self, action):
        observation, reward, done = super().step(action)
        return observation, reward, done, {"TimeLimit.truncated": done}


class Barren(Cue):
    def pay(self, action):
        return 0


class Hopeless(Cue):
    """The cue is never shown."""

    def look(self):
        return super().look()[0] * 0, {}


class Millions(Cue):
    action_space = spaces.MultiDiscrete([10] * 7)


class OutOfRange(Cue):
    observation_space = spaces.Discrete(2)


class Grows(Plain):
    def step(self, action):
        return [0] * 3, *super().step(action)[1:]


class Blind(Messy):
    def look(self):
        return {"light": (5,)}, {}


class Typo(Plain):
    def step(self, action):
        return self.stat, 0, False
