"""How our parameter names appear in the authors' checkpoints."""

import re
from collections.abc import Collection
from dataclasses import dataclass


@dataclass(frozen=True)
class KeyMap:
    """All patterns are regular expressions. BatchNorm's step counters need no rule: they may be there or not.

    Attributes:
        renames: pairs (pattern, replacement) that turn our name into the authors'. All apply, in order, as `re.sub`.
        unused: patterns for the start of the authors' keys that we do not need. A file may hold them or not.
        optional: patterns for the start of our keys. A file may lack all that one of them matches. Those keep their
            starting values, which must be neutral.
    """

    renames: tuple[tuple[str, str], ...] = ()
    unused: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()

    def stored_name(self, ours: str) -> str:
        for pattern, replacement in self.renames:
            ours = re.sub(pattern, replacement, ours)
        return ours

    def is_unused(self, stored: str) -> bool:
        return any(re.match(pattern, stored) for pattern in self.unused)

    def optional_parts(self, ours: Collection[str]) -> list[set[str]]:
        return [{key for key in ours if re.match(pattern, key)} for pattern in self.optional]
