"""Writing a saved track in another format: as one file, a folder or a zip archive."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO

from keepsight.errors import InputError
from keepsight.formats.destinations import check_destinations
from keepsight.formats.drafts import Drafts, replacing
from keepsight.formats.exports import FORMATS
from keepsight.formats.exports.base import File, Track, frame_stem, visible_by_frame
from keepsight.media.footage import Footage
from keepsight.media.images import jpeg_bytes
from keepsight.progress import progress

# All that an export puts in a folder. --overwrite removes these, or a shorter export would leave a mix of two.
_FOLDER_FILES = re.compile(
    r"data\.yaml|annotations/instances_default\.json|(groundtruth_rect|keyframe_data)\.\d+\.txt"
    r"|labels/train/frame_\d{6,}\.txt|images/(train|default)/frame_\d{6,}\.jpg"
)


class Export:
    """To be written once. With `images`, the tracked frames of that footage go in too."""

    def __init__(self, track: Track, format_name: str, images: Footage | None = None) -> None:
        kind = FORMATS[format_name]
        if kind.needs_video and track.video is None:
            raise InputError(f"{format_name} needs the frames' size, which a CSV lacks; name the video with --source")
        if images and not kind.image_folder:
            raise InputError(f"{format_name} holds no images")
        files = chain(kind.files(track), _images(track, images, kind.image_folder) if images else ())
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
                    _put(file, content)

    def write(self, file: IO[bytes], *, as_zip: bool) -> None:
        if not as_zip:
            (only,) = self._files
            _put(file, only.content)
            return
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, content in self._files:
                with archive.open(name, "w", force_zip64=True) as member:
                    _put(member, content)


def _images(track: Track, footage: Footage, folder: str | None) -> Iterator[File]:
    for frame, _ in progress(visible_by_frame(track), None, "images"):
        yield File(f"{folder}/{frame_stem(frame)}.jpg", [jpeg_bytes(footage.frame(frame).image)])


def _put(file: IO[bytes], content: Iterable[str | bytes]) -> None:
    for piece in content:
        file.write(piece.encode() if isinstance(piece, str) else piece)
