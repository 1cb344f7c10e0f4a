"""`keepsight trax`."""

from typing import Any

import click

from keepsight.cli.options import runtime_options, settings_option, tracker_option, weights_option
from keepsight.evaluation.toolkits import TRAX_REGIONS, serve_trax
from keepsight.extras import require_extra
from keepsight.loading import create


@click.command()
@tracker_option
@weights_option
@settings_option
@runtime_options
@click.option("--region", type=click.Choice(TRAX_REGIONS), default=TRAX_REGIONS[0], show_default=True)
@click.option("--segmenter", default="light", show_default=True, help="What makes polygons and masks: light or sam2.")
def trax(tracker: str, settings: dict[str, Any], region: str, **options: Any) -> None:
    """Serve a tracker to the VOT toolkit, which starts this command itself."""
    require_extra("trax", "keepsight trax")
    serve_trax(create(tracker, masks=region != "rectangle", **options, **settings), tracker, region)
