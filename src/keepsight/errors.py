"""The errors that keepsight raises on purpose."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager


class KeepsightError(Exception):
    """A failure with a one-line message meant for the user. The command line prints it without a traceback."""

    exit_status = 1


class InputError(KeepsightError, ValueError):
    """A refusal: a file, value or array cannot be used, and the message names the cause."""

    exit_status = 2


class DamagedFramesError(InputError):
    """Raised after the last frame of a source in which some could not be shown. What was made of it is complete."""


class DamagedImageError(InputError):
    """An image file cannot be decoded. Among others that can, it is a damaged frame."""


class MissingExtraError(KeepsightError, ImportError):
    """What was asked for needs an optional dependency. The message gives the install command."""

    exit_status = 2


@contextmanager
def refusals_from(place: object) -> Iterator[None]:
    """An `InputError` in the block begins with `place`, such as a file and its line, unless that is None."""
    try:
        yield
    except InputError as error:
        if place is None:
            raise
        raise InputError(f"{place}: {error}") from error


def is_full_disk(error: BaseException | None) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def root_cause(error: BaseException) -> BaseException:
    """The interrupt or the full disk behind an error, or else the error. Libraries fail anew as they clean up."""
    cause: BaseException | None = error
    while cause is not None and not isinstance(cause, KeyboardInterrupt) and not is_full_disk(cause):
        cause = cause.__context__
    return cause or error


def one_line(error: Exception) -> str:
    """For a report that goes on after the error."""
    text = " ".join(str(error).split())
    return text if isinstance(error, KeepsightError) else f"{type(error).__name__}: {text}"
