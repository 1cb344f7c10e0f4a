"""`keepsight list`."""

import click

from keepsight.extras import require_extra
from keepsight.formats.tables import aligned
from keepsight.methods.entry import Entry
from keepsight.methods.registry import TRACKERS
from keepsight.weights.exports import SHIPPED


@click.command("list")
@click.option("--sizes", is_flag=True, help="Count each network's parameters, and its multiply-adds for one frame.")
def list_trackers(sizes: bool) -> None:
    """Show the trackers and their weights."""
    rows = [("name", "weights", *("parameters", "multiply-adds") * sizes, "what it is")]
    rows += [
        (entry.name, _weights(entry), *(_sizes(entry) if sizes else ()), entry.summary) for entry in TRACKERS.values()
    ]
    click.echo(aligned(rows, left=len(rows[0])))


def _sizes(entry: Entry) -> tuple[str, str]:
    if entry.model is None:
        return "-", "-"
    require_extra("torch", "--sizes")
    from keepsight.timing.sizes import size_of

    parameters, multiply_adds = size_of(entry)
    return f"{parameters / 1e6:6.1f} M", f"{multiply_adds / 1e9:6.1f} G"


def _weights(entry: Entry) -> str:
    if entry.shipped is not None:
        return f"shipped, {sum(file.stat().st_size for file in (SHIPPED / entry.shipped).iterdir()) / 1e6:.0f} MB"
    if entry.pretrained:
        return "downloaded on first use"
    return "none needed" if entry.model is None else "yours, by --weights"
