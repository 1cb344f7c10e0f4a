"""The zip files that the servers of GOT-10k and TrackingNet take."""

import io
import zipfile
from pathlib import Path

import numpy as np

from keepsight.datasets import Sequence
from keepsight.errors import InputError
from keepsight.evaluation.protocols.base import Files, check_length
from keepsight.evaluation.protocols.one_pass import read_boxes
from keepsight.evaluation.protocols.result_names import find_result, repetitions
from keepsight.evaluation.selection import Selection
from keepsight.formats.annotation_text import read_values
from keepsight.formats.vot_rows import rows_text

TEST_SEQUENCES = {"got10k": 180, "trackingnet": 511}


def submission_zip(selection: Selection, folder: Path, *, partial: bool = False) -> bytes:
    """The zip of the results in `folder`, once every file in it has passed the checks.

    The servers score a missing or misread file as zero without saying so, and limit how often one may submit.
    """
    name, sequences = selection.protocol.name, [item.sequence for item in selection.items]
    if name not in TEST_SEQUENCES or len(selection.datasets) > 1:
        raise InputError("a submission is for the test folder of GOT-10k or TrackingNet, under its own protocol")
    if len(sequences) != TEST_SEQUENCES[name] and not partial:
        raise InputError(
            f"{selection.datasets[0].root}: the server expects {TEST_SEQUENCES[name]} sequences, "
            f"not {len(sequences)}; pass --partial to write the zip all the same"
        )
    files: Files = {}
    for sequence in sequences:
        files |= _got10k_files(sequence, folder) if name == "got10k" else _trackingnet_files(sequence, folder)
    if name == "trackingnet" and (clash := [(a, b) for a in files for b in files if a != b and a in b]):
        raise InputError("the server matches names by substring, and would confuse {} with {}".format(*clash[0]))
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, data in files.items():
            archive.writestr(path, data)
    return content.getvalue()


def _trackingnet_files(sequence: Sequence, folder: Path) -> Files:
    file = find_result(sequence, folder / f"{sequence.name}.txt")
    return {file.name: _checked_rows(file, sequence)}


def _got10k_files(sequence: Sequence, folder: Path) -> Files:
    runs = repetitions(sequence, folder)
    if len(runs) not in (1, 3):
        raise InputError(
            f"{runs[0].parent}: has {len(runs)} runs; GOT-10k takes three, or one if they would not differ"
        )
    times = find_result(sequence, runs[0].with_name(f"{sequence.name}_time.txt"))
    seconds = read_values(times)
    check_length(times, len(seconds) // len(runs), len(sequence))
    if len(seconds) % len(runs):
        raise InputError(f"{times}: needs a column for each of the {len(runs)} runs")
    files = {f"{sequence.name}/{file.name}": _checked_rows(file, sequence) for file in runs}
    rows = (",".join(f"{value:.8f}" for value in row) for row in seconds.reshape(-1, len(runs)))
    return files | {f"{sequence.name}/{times.name}": "".join(f"{row}\n" for row in rows).encode()}


def _checked_rows(file: Path, sequence: Sequence) -> bytes:
    boxes = read_boxes(file, len(sequence))
    if not (finite := np.isfinite(boxes).all(1)).all():
        raise InputError(f"{file}, row {finite.argmin() + 1}: the server needs four finite numbers for every frame")
    return rows_text(boxes)
