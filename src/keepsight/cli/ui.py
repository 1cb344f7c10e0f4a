"""`keepsight ui`."""

import webbrowser
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from threading import Thread
from typing import Any

import click

from keepsight.cli.options import (
    PATH,
    tracker_arguments,
    tracker_options,
)
from keepsight.cli.sources import fps_option, open_footage
from keepsight.formats.destinations import check_destinations
from keepsight.formats.work_file import SUFFIX
from keepsight.loading import create
from keepsight.media.sources import source_paths
from keepsight.ui.editor import Editor


@click.command()
@click.argument("source")
@click.option("--work", type=PATH, help=f"The file that keeps the work. Default: SOURCE{SUFFIX}.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any that is free.")
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
@click.option("--segmenter", help="What outlines the target when masks are on: light (default) or sam2.")
@fps_option
@tracker_options
def ui(
    source: str,
    work: Path | None,
    port: int,
    no_browser: bool,
    segmenter: str | None,
    fps: float | None,
    **options: Any,
) -> None:
    """Draw, watch and correct a track in the browser.

    SOURCE is a video file or a folder of frames. Work is saved as it is done, and the same command opens it again.
    """
    from keepsight.ui.server import PageServer, listen  # or the list of commands would wait for Flask

    arguments = tracker_arguments(**options, segmenter=segmenter or "light")
    trackers = cache(lambda masks: create(**arguments, masks=masks))
    with open_footage(source, fps) as footage:
        work = work or Path(f"{footage.path.resolve() if footage.path.is_dir() else source}{SUFFIX}")
        # The file is opened, never replaced.
        check_destinations([work], inputs=source_paths(source), overwrite=True)
        trackers(segmenter is not None)  # a wrong name is refused here rather than on the page
        work.parent.mkdir(parents=True, exist_ok=True)
        with (
            listen(port) as listener,  # first, since opening the work takes it from any other page
            closing(Editor(footage, work, trackers)) as editor,
            closing(PageServer(editor, listener)) as server,
        ):
            click.echo(f"Work is saved in {work}. Press Ctrl-C to end. The page is at", err=True)
            click.echo(server.url)
            if not no_browser:  # some browsers return only once they are closed
                Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
            with suppress(KeyboardInterrupt):
                server.run()
