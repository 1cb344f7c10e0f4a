"""The results folder: a benchmark's own files, with a record of what made them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from keepsight.datasets import Dataset, Sequence
from keepsight.errors import InputError
from keepsight.evaluation.protocols import Protocol
from keepsight.evaluation.protocols.base import Files
from keepsight.evaluation.specs import TrackerSpec, digest
from keepsight.formats.drafts import Drafts, write_whole

VERSION = 1
RUN_FILE = "run.json"


class Timing(NamedTuple):
    """The time spent in `update`, and the number of calls."""

    seconds: float
    frames: int


@dataclass(frozen=True)
class Store:
    """One tracker's results on one dataset. A sequence is done once its record exists, which is written last."""

    folder: Path

    @classmethod
    def open(cls, results: Path, spec: TrackerSpec, device: str, protocol: Protocol, dataset: Dataset) -> Self:
        identity = spec.identity | {"device": device.partition(":")[0]}
        store = cls(dataset_folder(results / f"{spec.name}-{digest(identity)[:10]}" / protocol.name, dataset))
        weights = spec.weights and str(spec.weights)
        facts = {"weights": weights, "protocol": protocol.name, "dataset": str(dataset.root.resolve())}
        write_whole(store.folder / RUN_FILE, _json({"version": VERSION, **identity, **facts}))
        return store

    def facts(self) -> dict[str, Any]:
        """What made these results; nothing, if another program did."""
        return _read_json(self.folder / RUN_FILE)

    def is_done(self, sequence: Sequence) -> bool:
        record = _read_json(self._record(sequence))
        is_current = record.get("inputs") == _inputs(sequence) and not record.get("outdated")
        return is_current and all((self.folder / name).exists() for name in record["files"])

    def timing(self, sequence: Sequence) -> Timing | None:
        record = _read_json(self._record(sequence))
        return Timing(record["seconds"], record["frames"]) if record else None

    def mark_outdated(self, sequence: Sequence) -> None:
        """After a run that failed. Earlier results stay, but must not pass for its own."""
        if record := _read_json(self._record(sequence)):
            write_whole(self._record(sequence), _json(record | {"outdated": True}))

    def check_current(self, sequence: Sequence) -> None:
        if _read_json(self._record(sequence)).get("outdated"):
            raise InputError(
                f"{self.folder}: the results for the sequence {sequence.name} are from before a run that failed; "
                f"run it again, or delete {self._record(sequence)} to use them all the same"
            )

    def save(self, sequence: Sequence, files: Files, timing: Timing) -> None:
        """Earlier results stay until all of these are written."""
        leftovers = set(_read_json(self._record(sequence)).get("files", [])) - files.keys()
        record = {"version": VERSION, "inputs": _inputs(sequence), "files": list(files), **timing._asdict()}
        with Drafts() as drafts:
            for name, content in files.items():
                drafts.file(self.folder / name).write_bytes(content)
            drafts.file(self._record(sequence)).write_bytes(_json(record))
        for file in (self.folder / name for name in leftovers):
            if self.folder.resolve() in file.resolve().parents:
                file.unlink(missing_ok=True)

    def _record(self, sequence: Sequence) -> Path:
        return self.folder / "records" / f"{sequence.name}.json"


def dataset_folder(parent: Path, dataset: Dataset) -> Path:
    """Named after the dataset, with a suffix if another of that name is already there."""
    root = str(dataset.root.resolve())
    plain = parent / dataset.name
    taken = _read_json(plain / RUN_FILE).get("dataset", root) != root
    return plain.with_name(f"{plain.name}-{digest(root)[:6]}") if taken else plain


def _inputs(sequence: Sequence) -> str:
    """Changes when the frames or the truth do."""
    source = sorted(sequence.source.iterdir()) if sequence.source.is_dir() else [sequence.source]
    stamps = [
        (file.name, (status := file.stat()).st_size, status.st_mtime_ns) for file in source + sequence.frames.files
    ]
    return digest([stamps, sequence.visible.tolist(), sequence.anchors is not None and sequence.anchors.tolist()])


def _json(value: dict[str, Any]) -> bytes:
    return json.dumps(value, indent=2, default=str).encode() + b"\n"


def _read_json(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    try:
        value = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict) or value.get("version") != VERSION:
        raise InputError(f"{path}: damaged, or written by another version of keepsight; delete it to run again")
    return value
