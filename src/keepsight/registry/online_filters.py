"""The published trackers of this family."""

from keepsight.registry.entry import Entry

ENTRIES: list[Entry] = []
