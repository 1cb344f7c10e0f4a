"""`keepsight trax`."""

from typing import Any

import click

from keepsight.cli.options import (
    tracker_arguments,
    tracker_options,
)
from keepsight.evaluation.toolkits import TRAX_REGIONS, serve_trax
from keepsight.extras import require_extra
from keepsight.loading import create


@click.command()
@tracker_options
@click.option("--region", type=click.Choice(TRAX_REGIONS), default=TRAX_REGIONS[0], show_default=True)
@click.option("--segmenter", default="light", show_default=True, help="What makes polygons and masks: light or sam2.")
def trax(region: str, **options: Any) -> None:
    """Serve a tracker to the VOT toolkit, which starts this command itself."""
    require_extra("trax", "keepsight trax")
    serve_trax(create(**tracker_arguments(**options), masks=region != "rectangle"), options["tracker"], region)
