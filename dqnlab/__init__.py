"""The plumbing behind the lessons: what a learner need not read."""

__version__ = "0.1.0"
