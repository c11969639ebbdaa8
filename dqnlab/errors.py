"""The errors that a command shows as one plain message, with no traceback."""


class InputError(ValueError):
    """A setting, file or argument is wrong. The message says what to do about it."""


class DivergedError(FloatingPointError):
    """The net's numbers are no longer finite."""
