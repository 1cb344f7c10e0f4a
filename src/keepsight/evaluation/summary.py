"""Scores as tables, as text and as JSON."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from keepsight.evaluation.attributes import Attributes, attribute_groups
from keepsight.evaluation.scoring import Difference, Scores, differences
from keepsight.evaluation.selection import Selection
from keepsight.formats.tables import aligned

VERSION = 1
Table = list[list[str]]  # the first row is the header


@dataclass(frozen=True)
class Summary:
    selection: Selection
    everyone: list[Scores]
    attributes: Attributes = field(default_factory=dict)  # as the benchmark or the user states them

    @cached_property
    def by_attribute(self) -> dict[str, list[str]]:
        return attribute_groups(self.selection.items, self.attributes)

    @property
    def attribute_note(self) -> str:
        if not self.attributes:
            return "No attributes are stated for these sequences, so they are measured on the true boxes."
        return f"Attributes are stated for {len(self.attributes)} of {len(self.selection.items)} sequences."

    @cached_property
    def differences(self) -> list[Difference]:
        return differences(self.everyone)

    @cached_property
    def by_dataset(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for item in self.selection.items:
            groups.setdefault(item.dataset.name, []).append(item.key)
        return groups

    @property
    def title(self) -> str:
        protocol, count = self.selection.protocol, len(self.selection.items)
        return f"{count} sequence{'s' * (count != 1)}, {protocol.name} protocol"

    def overall_table(self) -> Table:
        table = [["tracker", *self.everyone[0].measures(), "ms a frame", "failed"]]
        for scores in self.everyone:
            speed = "-" if scores.ms_per_frame is None else f"{scores.ms_per_frame:.1f}"
            table.append(
                [scores.label, *map(number, scores.measures().values()), speed, str(len(scores.results.failures))]
            )
        return table

    def group_table(self, kind: str, groups: dict[str, list[str]]) -> Table:
        """Each tracker's main measure over each group of sequences."""
        measure = self.selection.protocol.for_parts
        table = [[f"{measure} by {kind}", *(scores.label for scores in self.everyone)]]
        for name, keys in groups.items():
            cells = [
                "failed" if set(keys) <= scores.results.failures.keys() else number(scores.measures(keys)[measure])
                for scores in self.everyone
            ]
            table.append([name if kind == "sequence" else f"{name} ({len(keys)})", *cells])
        return table

    def sequence_table(self) -> Table:
        return self.group_table("sequence", {item.key: [item.key] for item in self.selection.items})

    def difference_table(self) -> Table:
        return [[f"difference in {self.selection.protocol.headline}", "mean", "95% from", "to", "verdict"]] + [
            [f"{one.second} minus {one.first}", *(f"{gap:+.4f}" for gap in (one.value, one.low, one.high)), one.verdict]
            for one in self.differences
        ]

    def seed_table(self) -> Table:
        """It has only its header unless some tracker ran with several seeds."""
        headline = self.selection.protocol.headline
        table = [[f"{headline} over seeds", "seeds", "lowest", "highest"]]
        for scores in self.everyone:
            if values := [run.measures()[headline] for run in scores.repeats]:
                table.append([scores.label, str(len(values)), number(min(values)), number(max(values))])
        return table

    def text(self) -> str:
        """The totals come last, where a terminal leaves them in view."""
        blocks = [aligned(self.sequence_table())]
        if len(self.by_dataset) > 1:
            blocks.append(aligned(self.group_table("dataset", self.by_dataset)))
        if self.attributes and self.by_attribute:
            blocks.append(f"{self.attribute_note}\n{aligned(self.group_table('attribute', self.by_attribute))}")
        if len(seeds := self.seed_table()) > 1:
            blocks.append(aligned(seeds))
        blocks.append(f"{self.title}\n{aligned(self.overall_table())}")
        if self.differences:
            blocks.append(aligned(self.difference_table()))
        return "\n\n".join(blocks)

    def as_json(self) -> dict[str, Any]:
        """One tracker's entry is also at the top level. A measure that is not defined is None."""
        trackers = {scores.label: self._entry(scores) for scores in self.everyone}
        protocol = self.selection.protocol
        return {
            "version": VERSION,
            "protocol": protocol.name,
            "toolkit": protocol.toolkit,
            **(trackers[self.everyone[0].label] if len(trackers) == 1 else {}),
            "trackers": trackers,
            "differences": [
                {"measure": protocol.headline, **one._asdict(), "verdict": one.verdict} for one in self.differences
            ],
        }

    def _entry(self, scores: Scores) -> dict[str, Any]:
        def measures(keys: list[str] | None) -> dict[str, float | None]:
            return {name: None if math.isnan(value) else value for name, value in scores.measures(keys).items()}

        return {
            **measures(None),
            "ms_per_frame": scores.ms_per_frame,
            **scores.results.as_json(),
            "datasets": {name: measures(keys) for name, keys in self.by_dataset.items()},
            "attributes": {name: measures(keys) for name, keys in self.by_attribute.items()},
            "sequences": {key: measures([key]) for key in scores.tallies},
            **({"repeats": [self._entry(run) for run in scores.repeats]} if scores.repeats else {}),
        }


def number(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.4f}"
