"""Users' text in CSV cells, kept from being run as a formula."""

import re

# Leading apostrophes are part of the pattern, so that text which already has one comes back unchanged.
_FORMULA = re.compile(r"'*(\s*[-=+@\uff0d\uff1d\uff0b\uff20]|[\t\r\n])")


def to_cell(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet would otherwise compute it."""
    return f"'{text}" if _FORMULA.match(text) else text


def from_cell(cell: str) -> str:
    """The inverse of `to_cell`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
