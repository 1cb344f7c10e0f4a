"""Numbers and separators as the spreadsheets of different countries write them."""

import re
from dataclasses import dataclass
from typing import Self

from keepsight.errors import InputError

_SAMPLE = 2**16  # characters of a file that show its notation
_LARGEST_PIXEL = 16384  # a number that would be larger has no thousands in it
_SPACED = re.compile(r"[-+]?\d{1,3}([ '\u2019\u00a0\u202f]\d{3})+([.,]\d+)?")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(\{other}\d+)?") for mark, other in (".,", ",.")}
_DECIMAL = {mark: re.compile(rf"[-+]?\d+\{mark}\d+(e[-+]?\d+)?", re.IGNORECASE) for mark in ".,"}
# A cell that could hold a comma lies between semicolons, tabs or quotes.
_FENCED = re.compile(r'(?:^|(?<=[;\t"])) *([-+]?\d[\d.,]*) *(?=[;\t"]|$)', re.MULTILINE)


def declared_separator(line: str) -> str | None:
    """Excel reads a first line such as `sep=;`, so programs write one for it."""
    match = re.fullmatch(r'"?sep=(.)"?[,;\t ]*', line.strip(" \r\n"), re.IGNORECASE)
    return match[1] if match else None


@dataclass(frozen=True)
class Notation:
    """What one file's numbers reveal of its decimal mark, which settles those such as 1,234."""

    mark: str | None = None

    @classmethod
    def of(cls, text: str) -> Self:
        cells = _FENCED.findall(sample := text[:_SAMPLE].replace("\r", "\n"))
        has_comma = any(_shows(cell, ",") for cell in cells)
        has_point = any(_shows(cell, ".") for cell in re.split(r'[;\s"]|(?<=\d),(?!\d{3}\b)|(?<!\d),', sample))
        return cls(None if has_comma == has_point else "," if has_comma else ".")

    def plain(self, cell: str) -> str:
        """A number as Python writes it. Any other text stays as it is."""
        cell = cell.strip().replace("\N{MINUS SIGN}", "-")
        if _SPACED.fullmatch(cell):
            return re.sub(r"[^-+\d.,]", "", cell).replace(",", ".")
        if "," not in cell:
            return cell.replace(".", "") if self.mark == "," and _GROUPED["."].fullmatch(cell) else cell
        if _GROUPED[","].fullmatch(cell):
            if self.mark == "." or not _DECIMAL[","].fullmatch(cell):
                return cell.replace(",", "")
            if self.mark is None and abs(int(cell.replace(",", ""))) <= _LARGEST_PIXEL:
                raise InputError(f"{cell!r} may have a decimal comma or thousands; write decimals with a point")
        if _DECIMAL[","].fullmatch(cell) or _GROUPED["."].fullmatch(cell):
            return cell.replace(".", "").replace(",", ".")
        return cell


def _shows(cell: str, mark: str) -> bool:
    """Whether the cell is a number in which `mark` can only be the decimal one."""
    if _DECIMAL[mark].fullmatch(cell):
        return not _GROUPED[mark].fullmatch(cell)
    return mark in cell and bool(_GROUPED[".,".replace(mark, "")].fullmatch(cell))
