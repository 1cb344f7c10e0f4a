"""Users' text in CSV cells, kept from being run as a formula."""

import re

# Spreadsheets in many countries split a line at semicolons, so a cell may also begin after one.
_CELL_START = r"(?:^|(?<=[;\t\r\n]))"
# Apostrophes are passed over, so that text which already has one comes back unchanged.
_FORMULA_AHEAD = r"""(?=[\s'"]*[-=+@\uff0d\uff1d\uff0b\uff20])"""


def to_cell(text: str) -> str:
    """The text, with an apostrophe wherever a spreadsheet would otherwise start to compute."""
    return re.sub(_CELL_START + _FORMULA_AHEAD, "'", text)


def from_cell(cell: str) -> str:
    """The inverse of `to_cell`."""
    return re.sub(f"{_CELL_START}'{_FORMULA_AHEAD}", "", cell)
