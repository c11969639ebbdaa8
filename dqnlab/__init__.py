"""The plumbing behind the lessons. What a lesson may import is in `dqnlab.api`."""

__version__ = "0.2.0"
