"""Labelling a folder of videos, one by one, so that a run can be taken up again."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import cv2

from keepsight.datasets.files import VIDEO_SUFFIXES, files_with, subfolders
from keepsight.datasets.labels import MANIFEST, SUFFIX, Manifest, State, labels_file
from keepsight.errors import InputError
from keepsight.formats.destinations import check_destinations, check_partials
from keepsight.formats.drafts import Drafts, partial_path, write_whole
from keepsight.labelling.seeds import Seed, read_seeds
from keepsight.labelling.settings import LabelSettings
from keepsight.labelling.sheet import draw_sheet
from keepsight.media.footage import Footage
from keepsight.progress import progress
from keepsight.weights.digests import weights_digest

if TYPE_CHECKING:
    from keepsight.nn.sam2 import Sam2Video

SHEET_SUFFIX = ".sheet.jpg"


@dataclass(frozen=True)
class Job:
    video: Path
    output: Path  # its tracks
    seeds: tuple[Seed, ...]
    settings: LabelSettings
    weights: Path | None
    precision: str | None
    alone: bool = True  # no other process reports progress

    @property
    def done(self) -> bool:
        """A video that was replaced since is labelled again."""
        return self.output.is_file() and self.output.stat().st_mtime >= self.video.stat().st_mtime


class Outcome(NamedTuple):
    video: Path
    tracks: int = 0
    boxes: int = 0
    failure: str | None = None


class Plan(NamedTuple):
    output: Path
    manifest: Manifest
    jobs: list[Job]
    afresh: bool
    replaced: list[Path]

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Write the manifest. The labels that are replaced go only once the block has ended without an error."""
        with Drafts(keep=True, resume=not self.afresh) as drafts:
            folder = drafts.folder(self.output, self.replaced) if self.replaced else self.output
            write_whole(folder / MANIFEST, self.manifest.model_dump_json(indent=2).encode())
            yield


def plan_labelling(
    source: Path,
    output: Path,
    settings: LabelSettings,
    *,
    seeds: Path | None = None,
    weights: Path | None = None,
    precision: str | None = None,
    overwrite: bool = False,
) -> Plan:
    """A job for each video at or under `source`. Nothing is written yet."""
    folder, found = (source.parent, [source]) if source.is_file() else (source, _videos_under(source))
    if not found:
        raise InputError(f"{source}: holds no video ({', '.join(VIDEO_SUFFIXES)})")
    if seeds is None and not settings.grid:
        raise InputError("with grid=0 no object is looked for, so give some with --seeds")
    videos = [video.relative_to(folder) for video in found]
    seeded = {} if seeds is None else read_seeds(seeds, folder, videos)
    check_destinations([], inputs=found, overwrite=False, folders=[output])
    manifest = Manifest(
        model=settings.model if weights is None else f"{weights.resolve().name}, sha256 {weights_digest(weights)}",
        videos=_path_from(output, folder),
        settings=asdict(settings),
        seeds={video.as_posix(): [(frame, *box) for frame, box in each] for video, each in seeded.items()},
    )
    earlier = Manifest.read(output) if (output / MANIFEST).exists() else None
    replacing = overwrite and earlier is not None
    place = partial_path(output) if replacing else output
    jobs = [
        Job(folder / video, labels_file(place, video), tuple(seeded.get(video, ())), settings, weights, precision)
        for video in videos
    ]
    if earlier is not None and not overwrite:
        if any(output.rglob(f"*{SUFFIX}")) and (difference := _difference(earlier, manifest, jobs, videos)):
            raise InputError(f"{output}: holds labels made with {difference}; pass --overwrite or another --output")
        others = {name: each for name, each in earlier.seeds.items() if Path(name) not in videos}
        manifest.seeds |= others
    if not replacing:
        return Plan(output, manifest, jobs, afresh=False, replaced=[])
    check_partials([output], inputs=found, overwrite=True)
    resumes = (place / MANIFEST).exists() and not _difference(Manifest.read(place), manifest, jobs, videos)
    replaced = [output / MANIFEST, *output.rglob(f"*{SUFFIX}"), *output.rglob(f"*{SHEET_SUFFIX}")]
    return Plan(output, manifest, jobs, afresh=not resumes, replaced=replaced)


class Labeller:
    """Keeps the model loaded from job to job. A video that cannot be read fails alone."""

    def __init__(self, device: str) -> None:
        self._device = device
        self._model: Sam2Video | None = None

    def load(self, job: Job) -> "Sam2Video":
        from keepsight.segmentation.sam2 import open_sam2

        self._model = self._model or open_sam2(job.settings, job.weights, self._device, job.precision)
        return self._model

    def __call__(self, job: Job) -> Outcome:
        from keepsight.labelling.video import label_video

        model = self.load(job)
        try:
            with Footage(job.video) as footage:
                if footage.damage:
                    raise InputError(footage.damage)
                counted = partial(progress, title=job.video.name) if job.alone else None
                labels = label_video(model, footage, job.settings, job.seeds, counted)
                sheet = cv2.imencode(".jpg", draw_sheet(labels, footage)[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
        except InputError as error:
            return Outcome(job.video, failure=str(error))
        write_whole(job.output.with_name(job.video.name + SHEET_SUFFIX), sheet.tobytes())
        labels.write(job.output)
        return Outcome(job.video, len(labels.origins), int((labels.states == State.SEEN).sum()))


def _videos_under(folder: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    """Links to folders are followed, but not round in a circle."""
    if (real := folder.resolve()) in above:
        return []
    deeper = (video for child in subfolders(folder) for video in _videos_under(child, (*above, real)))
    return [*files_with(folder, VIDEO_SUFFIXES), *deeper]


def _path_from(output: Path, folder: Path) -> str:
    """Relative, so that the two can move together. Windows has no such path from one drive to another."""
    start, end = output.resolve(), folder.resolve()
    return Path(os.path.relpath(end, start) if start.anchor == end.anchor else end).as_posix()


def _difference(earlier: Manifest, now: Manifest, jobs: list[Job], videos: list[Path]) -> str | None:
    if earlier.videos != now.videos:
        return f"the videos in {earlier.videos}"
    if earlier.model != now.model:
        return f"the model {earlier.model}"
    for name, value in now.settings.items():
        if earlier.settings.get(name) != value:
            return f"{name}={earlier.settings.get(name)}"
    for job, video in zip(jobs, videos, strict=True):
        if job.done and earlier.seeds.get(video.as_posix()) != now.seeds.get(video.as_posix()):
            return f"other seeds for {video}"
    return None
