"""The `keepsight` command."""

import pkgutil
import sys
import threading
from contextlib import suppress
from typing import Any

import click

from keepsight.errors import KeepsightError, is_full_disk, root_cause
from keepsight.signals import terminate_as_interrupt

# A command's module is imported only when it runs, which keeps the start quick.
COMMANDS = {
    "track": "keepsight.cli.track:track",
    "batch": "keepsight.cli.batch:batch",
    "demo": "keepsight.cli.demo:demo",
    "ui": "keepsight.cli.ui:ui",
    "convert": "keepsight.cli.convert:convert",
    "render": "keepsight.cli.render:render_track",
    "measure": "keepsight.cli.measure:measure",
    "list": "keepsight.cli.listing:list_trackers",
    "eval": "keepsight.cli.evaluate:evaluate",
    "score": "keepsight.cli.score:score",
    "submit": "keepsight.cli.submit:submit",
    "trax": "keepsight.cli.trax:trax",
    "label": "keepsight.cli.label:label",
    "train": "keepsight.cli.train:train",
    "finetune": "keepsight.cli.finetune:finetune",
    "export": "keepsight.cli.export:export",
    "bench": "keepsight.cli.bench:bench",
    "explain": "keepsight.cli.explain:explain",
}
INTERRUPTED = 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return pkgutil.resolve_name(COMMANDS[cmd_name]) if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt as interrupt:  # click would drop its notes, and write to a terminal that may be gone
            return _fail("interrupted", INTERRUPTED, interrupt)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="keepsight")
def keepsight() -> None:
    """Track anything in a video."""


def run(arguments: list[str] | None = None) -> int:
    """Run a command and return its exit status. A failure is one line on standard error."""
    try:
        with terminate_as_interrupt():
            return keepsight.main(arguments, prog_name="keepsight", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.ClickException as error:
        return _fail(error.format_message(), error.exit_code, error)
    except KeepsightError as error:
        return _fail(str(error), error.exit_status, error)
    except (Exception, KeyboardInterrupt) as error:
        cause = root_cause(error)
        if isinstance(cause, KeyboardInterrupt | click.Abort):
            return _fail("interrupted", INTERRUPTED, error)
        if isinstance(cause, OSError):
            return _fail(
                f"{cause.filename}: {cause.strerror}" if cause.filename else cause.strerror or str(cause), 1, error
            )
        raise


def main() -> None:
    threading.excepthook = _thread_failed
    sys.exit(run())


def _thread_failed(failure: threading.ExceptHookArgs) -> None:
    """TensorBoard's writer prints a full disk in its own thread, and then raises it in ours too."""
    if not is_full_disk(failure.exc_value):
        threading.__excepthook__(failure)


def _fail(message: str, status: int, error: BaseException) -> int:
    """The error's notes say what became of the outputs."""
    with suppress(OSError):  # the terminal was closed, or the log is on the full disk
        click.echo("; ".join([f"keepsight: {message}", *getattr(error, "__notes__", ())]), err=True)
    return status
