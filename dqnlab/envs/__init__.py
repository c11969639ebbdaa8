"""The worlds that agents act in: users' problems, mazes and Atari."""

from dqnlab.envs.loading import adapt

__all__ = ["adapt"]
