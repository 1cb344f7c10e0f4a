"""The output folder, which knows what each of its tracks was made from.

A track grows as NAME.partial.csv, and is NAME.csv only when it is complete.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from keepsight.batch.jobs import Job
from keepsight.batch.worker import Outcome
from keepsight.errors import InputError
from keepsight.formats.destinations import check_destinations
from keepsight.formats.drafts import write_whole
from keepsight.geometry.starts import Normalised
from keepsight.media.footage import fingerprint
from keepsight.media.sources import source_paths

RECORDS = ".keepsight-batch"
VERSION = 1


class TrackFile:
    """One job's place in the folder."""

    def __init__(self, folder: Path, job: Job, made_with: object) -> None:
        """`made_with` stands for the settings."""
        self.job, self.path = job, folder / f"{job.name}.csv"
        self.partial, self._record = folder / f"{job.name}.partial.csv", folder / RECORDS / f"{job.name}.json"
        if not job.video.exists():
            raise InputError(f"{job.video}: no such file or folder")
        # A video counts by its content, so that a project can be moved or copied.
        files = [path for path in source_paths(job.video) if path.is_file()]
        boxes = [
            (box.frame, box.label, np.asarray(box.region).tolist(), isinstance(box.region, Normalised))
            for box in job.boxes
        ]
        made_from = json.dumps([fingerprint(files), boxes, made_with], sort_keys=True)
        self._digest = hashlib.sha256(made_from.encode()).hexdigest()
        self.size = sum(path.stat().st_size for path in files)

    def prepare(self, *, overwrite: bool) -> bool:
        """Whether there is work left. Files that this job did not write are given up only with `overwrite`."""
        record = self._read_record()
        complete = record.get("complete")
        if record.get("made_from") == self._digest and (complete or overwrite or not self.path.exists()):
            return self.partial.exists() or not (complete and self.path.is_file())
        check_destinations([self.path, self.partial], inputs=[self.job.table, self.job.video], overwrite=True)
        if not overwrite and (others := [path for path in (self.path, self.partial) if path.exists()]):
            raise InputError(f"{others[0]}: is from another video, box or setting; pass --overwrite to replace it")
        self.partial.unlink(missing_ok=True)
        self._write_record(complete=False)
        return True

    def finish(self, outcome: Outcome) -> None:
        if outcome.rows is not None:
            write_whole(self.partial, outcome.rows)
        if outcome.complete:
            self._write_record(complete=True)  # first, or a kill in between would leave a track that nobody claims
            self.partial.replace(self.path)

    def _read_record(self) -> dict[str, Any]:
        try:
            record = json.loads(self._record.read_bytes())
        except (FileNotFoundError, ValueError):
            return {}
        return record if isinstance(record, dict) and record.get("version") == VERSION else {}

    def _write_record(self, *, complete: bool) -> None:
        record = {"version": VERSION, "made_from": self._digest, "complete": complete}
        write_whole(self._record, json.dumps(record).encode())
