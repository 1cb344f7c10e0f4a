"""Writing a saved track in another format: as one file, a folder or a zip archive."""

import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import IO

from keepsight.errors import InputError
from keepsight.formats.destinations import check_destinations
from keepsight.formats.drafts import Drafts, replacing
from keepsight.formats.exports import FORMATS
from keepsight.formats.exports.base import File, Track, frame_stem, frames_of
from keepsight.media.footage import Footage
from keepsight.media.images import jpeg_bytes
from keepsight.progress import progress
from keepsight.stretches import in_words, stretches_of

# All that an export puts in a folder. --overwrite removes these, or a shorter export would leave a mix of two.
_FOLDER_FILES = re.compile(
    r"data\.yaml|annotations/instances_default\.json|(groundtruth_rect|keyframe_data)\.\d+\.txt"
    r"|labels/(train|val)/frame_\d{6,}\.txt|images/(train|val|default)/frame_\d{6,}\.jpg"
)


class Export:
    """To be written once. With `images`, the frames of that footage that it describes go in too.

    `report` is told how many images are done, and of how many, before each piece is written. It may raise to cancel.
    """

    def __init__(
        self,
        track: Track,
        format_name: str,
        images: Footage | None = None,
        report: Callable[[int, int], object] = lambda done, total: None,
    ) -> None:
        kind = FORMATS[format_name]
        if kind.needs_video and track.video is None:
            raise InputError(f"{format_name} needs the frames' size, which a CSV lacks; name the video with --source")
        if images and not kind.images:
            raise InputError(f"{format_name} holds no images")
        folders = kind.images(track) if images and kind.images else {}
        self._report, self._done, self._total = report, 0, len(folders)
        files = chain(kind.files(track), self._images(images, folders) if images else ())
        opening = list(islice(files, 2))
        self._files = chain(opening, files)
        self.single_name = Path(opening[0].name).name if len(opening) == 1 else None  # None if there are several

    def save(self, path: Path, *, inputs: Iterable[Path], overwrite: bool) -> None:
        is_zip = path.suffix.lower() == ".zip"
        if is_zip or self.single_name:
            check_destinations([path], inputs=inputs, overwrite=overwrite)
            with replacing(path) as draft, draft.open("wb") as file:
                self.write(file, as_zip=is_zip)
            return
        earlier = [each for each in path.rglob("*") if _FOLDER_FILES.fullmatch(each.relative_to(path).as_posix())]
        check_destinations(earlier, inputs=inputs, overwrite=overwrite, folders=[path])
        with Drafts() as drafts:
            folder = drafts.folder(path, earlier)
            for name, content in self._files:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with (folder / name).open("wb") as file:
                    self._put(file, content)

    def write(self, file: IO[bytes], *, as_zip: bool) -> None:
        if not as_zip:
            (only,) = self._files
            self._put(file, only.content)
            return
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, content in self._files:
                with archive.open(name, "w", force_zip64=True) as member:
                    self._put(member, content)

    def _images(self, footage: Footage, folders: Mapping[int, str]) -> Iterator[File]:
        for frame, folder in progress(folders.items(), len(folders), "images"):
            yield File(f"{folder}/{frame_stem(frame)}.jpg", [jpeg_bytes(footage.frame(frame).image)])
            self._done += 1

    def _put(self, file: IO[bytes], content: Iterable[str | bytes]) -> None:
        for piece in content:
            self._report(self._done, self._total)
            file.write(piece.encode() if isinstance(piece, str) else piece)


def missing(track: Track, format_name: str | None = None) -> list[str]:
    """Sentences on what an export in that format will lack."""
    kind, sentences = FORMATS.get(format_name or ""), []
    for label in track.labels:
        if stretches := track.stretches(label, "untracked"):
            sentences.append(f"{label!r} is not tracked in {in_words(stretches)}.")
        if kind and kind.has_masks and track.masked and (stretches := track.stretches(label, "unmasked")):
            sentences.append(f"{label!r} has no mask in {in_words(stretches)}.")
    if kind and kind.images and track.video and (frames := frames_of(track, "tracked") - kind.images(track).keys()):
        sentences.append(
            f"The set leaves out {in_words(stretches_of(frames))}, since a target "
            "there is lost or unfinished, and would be learnt as background. Mark it absent where it is gone."
        )
    return sentences
