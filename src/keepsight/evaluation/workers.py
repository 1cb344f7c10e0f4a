"""Running one sequence, wherever its worker is."""

from collections.abc import Generator
from dataclasses import replace
from typing import NamedTuple

from keepsight.datasets import Sequence
from keepsight.errors import KeepsightError, one_line
from keepsight.evaluation.follower import Follower
from keepsight.evaluation.protocols import Protocol
from keepsight.evaluation.protocols.base import Files
from keepsight.evaluation.specs import TrackerSpec
from keepsight.evaluation.store import Timing
from keepsight.tracker import Tracker


class Job(NamedTuple):
    number: int
    spec: TrackerSpec
    protocol: Protocol
    sequence: Sequence


class Outcome(NamedTuple):
    """A job's files come back to be written, so workers need no access to the results folder."""

    number: int
    files: Files
    timing: Timing
    error: str | None = None


Outcomes = Generator[Outcome, None, None]


class Worker:
    """Keeps the last tracker loaded. Failing to load one ends the evaluation; failing on a sequence does not."""

    def __init__(self, device: str) -> None:
        self._device = device
        self._loaded: tuple[TrackerSpec, Tracker] | None = None

    def __call__(self, job: Job) -> Outcome:
        if self._loaded is None or self._loaded[0] != job.spec:
            self._loaded = None
            self._loaded = job.spec, job.spec.create(self._device)
            # The job carries the identity under which its results will be filed; a copy works it out afresh.
            if replace(job.spec).identity["weights_sha256"] != job.spec.identity["weights_sha256"]:
                raise KeepsightError(f"{job.spec.label}: the weights are not those with which this run began")
        follower = Follower(self._loaded[1].spawn(), job.spec.masks)
        try:
            files, problem = job.protocol.run(follower, job.sequence), None
        except Exception as error:
            files, problem = {}, one_line(error)
        return Outcome(job.number, files, Timing(sum(follower.update_seconds), len(follower.update_seconds)), problem)
