"""The worlds that agents act in: users' problems, mazes and Atari."""

from dqnlab.envs.adapter import adapt

__all__ = ["adapt"]
