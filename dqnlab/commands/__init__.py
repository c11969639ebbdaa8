"""The `dqnlab` command. Only this package knows the lessons by name."""
