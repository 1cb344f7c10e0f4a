"""The errors that keepsight raises on purpose."""


class KeepsightError(Exception):
    """A failure with a one-line message meant for the user. The command line prints it without a traceback."""

    exit_status = 1


class InputError(KeepsightError, ValueError):
    """A refusal: a file, value or array cannot be used, and the message names the cause."""

    exit_status = 2


class MissingExtraError(KeepsightError, ImportError):
    """What was asked for needs an optional dependency. The message gives the install command."""

    exit_status = 2
