"""`keepsight list`."""

import click

from keepsight.methods.entry import Entry
from keepsight.methods.registry import TRACKERS
from keepsight.weights.exports import SHIPPED


@click.command("list")
def list_trackers() -> None:
    """Show the trackers and their weights."""
    rows = [("name", "weights", "what it is")]
    rows += [(entry.name, _weights(entry), entry.summary) for entry in TRACKERS.values()]
    name_width, weights_width = (max(len(row[column]) for row in rows) for column in range(2))
    for name, weights, summary in rows:
        click.echo(f"{name:{name_width}}  {weights:{weights_width}}  {summary}")


def _weights(entry: Entry) -> str:
    if entry.shipped is not None:
        return f"shipped, {sum(file.stat().st_size for file in (SHIPPED / entry.shipped).iterdir()) / 1e6:.0f} MB"
    if entry.pretrained:
        return "downloaded on first use"
    return "none needed" if entry.model is None else "yours, by --weights"
