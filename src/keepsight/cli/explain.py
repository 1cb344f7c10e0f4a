"""`keepsight explain`."""

from pathlib import Path
from typing import Any

import click
import cv2

from keepsight.arrays import Image
from keepsight.cli.options import overwrite_option, settings_option, tracker_option, weights_option
from keepsight.cli.sources import POSITION, box_format_option
from keepsight.errors import InputError
from keepsight.extras import require_extra
from keepsight.formats.box_text import BoxFormat, parse_region
from keepsight.formats.destinations import check_destinations, check_partials
from keepsight.formats.drafts import Drafts, write_whole
from keepsight.loading import configured
from keepsight.media.moments import Position
from keepsight.media.sources import frame_number, open_source, source_paths
from keepsight.methods.registry import find_entry
from keepsight.progress import progress

DEFAULT_LENGTH = 30
MAX_SHEETS = 500


@click.command()
@click.argument("source")
@click.option("--box", required=True, metavar="X,Y,W,H", help="The target; 8 numbers are a polygon.")
@box_format_option
@click.option("--start", type=POSITION, default=0, help="The frame that the box is in: a number from 0, or a time.")
@click.option("--end", type=POSITION, help=f"The last frame to track. Default: {DEFAULT_LENGTH} after the start.")
@click.option("--every", type=click.IntRange(1), default=10, show_default=True, help="Frames between pictures.")
@click.option("--output", "-o", required=True, type=click.Path(path_type=Path), metavar="DIR", help="For the pictures.")
@overwrite_option
@tracker_option
@weights_option
@settings_option
def explain(
    source: str,
    box: str,
    box_format: BoxFormat,
    start: Position,
    end: Position | None,
    every: int,
    output: Path,
    overwrite: bool,
    tracker: str,
    weights: Path | None,
    settings: dict[str, Any],
) -> None:
    """Draw what a transformer tracker attends to.

    The first tracked frame, and every so many after it, each get a PNG with the score map and each layer's attention
    over the templates and the search image.
    """
    region = parse_region(box, box_format)
    start = frame_number(source, start)
    end = start + DEFAULT_LENGTH if end is None else frame_number(source, end)
    drawn = range(start + 1, end + 1, every)
    if not 0 < len(drawn) <= MAX_SHEETS:
        raise InputError(f"--start, --end and --every give {len(drawn)} pictures; there must be 1 to {MAX_SHEETS}")
    sheets = {index: output / f"frame-{index:06d}.png" for index in drawn}
    token_file = output / "temporal-token.png"
    inputs = [*source_paths(source), *([weights] if weights else [])]
    check_destinations([*sheets.values(), token_file], inputs=inputs, overwrite=overwrite, folders=[output])
    check_partials([output], inputs=inputs, overwrite=overwrite)
    configured(find_entry(tracker), settings)  # refuses names that `create` would take for its own parameters

    require_extra("torch", "keepsight explain")
    from keepsight.explain.explainer import Explainer
    from keepsight.explain.sheets import frame_sheet, token_sheet, token_tile

    explainer, tiles = Explainer(tracker, weights=weights, **settings), []
    with Drafts(keep=True) as drafts, open_source(source, start=start, end=drawn[-1]) as frames:
        folder = drafts.folder(output, filter(Path.exists, [*sheets.values(), token_file]))
        for index, frame in enumerate(progress(frames, frames.length, "explained"), start):
            if index == start:
                frame.check_sound()
                explainer.init(frame.image, region)
            elif frame.damaged:
                continue
            elif index in sheets:
                explanation = explainer.explain(frame.image)
                _write(folder, sheets[index], frame_sheet(frame.image, index, explanation))
                if (tile := token_tile(index, explanation)) is not None:
                    tiles.append(tile)
            else:
                explainer.update(frame.image)
        if index == start:
            raise InputError(f"{frames.name}: has no frame after frame {start} to track")
        if tiles:
            _write(folder, token_file, token_sheet(tiles))


def _write(draft_folder: Path, path: Path, image: Image) -> None:
    write_whole(draft_folder / path.name, cv2.imencode(".png", cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1].tobytes())
    click.echo(path)
