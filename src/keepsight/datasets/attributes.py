"""What makes each sequence hard, as OTB lists it or as a user's table does."""

import re
from pathlib import Path

from keepsight.datasets.sequence import loose_name
from keepsight.formats.annotation_text import read_lines

OTB_ATTRIBUTES = {
    "IV": "illumination variation",
    "SV": "scale variation",
    "OCC": "occlusion",
    "DEF": "deformation",
    "MB": "motion blur",
    "FM": "fast motion",
    "IPR": "in-plane rotation",
    "OPR": "out-of-plane rotation",
    "OV": "out of view",
    "BC": "background clutter",
    "LR": "low resolution",
}


def listed_attributes(file: Path) -> tuple[str, ...]:
    """From a sequence's own file, with a line such as `SV, DEF, FM`. There are none if it is not there."""
    return _named(_cells(",".join(read_lines(file)))) if file.is_file() else ()


def read_attribute_table(file: Path) -> dict[str, tuple[str, ...]]:
    """By `loose_name`. Each row has a sequence's name and then some of its attributes."""
    table: dict[str, tuple[str, ...]] = {}
    for name, *attributes in filter(None, map(_cells, read_lines(file))):
        table[loose_name(name)] = _named([*table.get(loose_name(name), ()), *attributes])
    return table


def _cells(line: str) -> list[str]:
    """A spreadsheet quotes a cell that holds a list, and its items count like further cells."""
    return [text for cell in re.split(r"[\t,;]", line) if (text := cell.strip().strip('"').strip())]


def _named(attributes: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(OTB_ATTRIBUTES.get(each.upper(), each) for each in attributes))
