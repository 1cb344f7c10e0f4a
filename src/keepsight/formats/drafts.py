"""Writing outputs so that an existing one stays until its replacement is complete."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from keepsight.errors import DamagedFramesError, is_full_disk, root_cause
from keepsight.signals import uninterrupted


def partial_path(path: Path) -> Path:
    """Where a long run writes while the output of an earlier one is still needed: track.partial.csv for track.csv."""
    return _draft_path(path, hidden=False)


def unfinished(path: Path) -> Path:
    """What an interrupted or killed run wrote for the output `path`."""
    return partial if (partial := partial_path(path)).exists() else path


def is_device(path: Path) -> bool:
    """Devices and pipes, such as /dev/null, hold nothing to lose, and must not be renamed over."""
    return path.exists() and not path.is_file() and not path.is_dir()


@dataclass(frozen=True)
class _Draft:
    output: Path
    place: Path  # where it is being written, which may be the output itself
    earlier: tuple[Path, ...]  # the files that it replaces

    def holds_data(self) -> bool:
        if self.place.is_dir():
            return any(self.place.iterdir())
        return self.place.is_file() and self.place.stat().st_size > 0

    def files(self) -> list[tuple[Path, Path]]:
        """Each written file, and where it belongs."""
        if self.place.is_file():
            return [(self.place, Path(os.path.realpath(self.output)))]
        written = sorted(path for path in self.place.rglob("*") if path.is_file())
        return [(path, self.output / path.relative_to(self.place)) for path in written]


class Drafts(AbstractContextManager["Drafts"]):
    """Says where to write each output, and moves them all into place when the `with` block ends without an error.

    After an error or a signal nothing is left, unless the work is worth keeping. Close files before the block ends.

    Args:
        keep: an error leaves what was written, and gets a note that says where. An output that replaces nothing is
            written under its own name, to be read as it grows.
        resume: with `keep`, go on in what an interrupted run left.
    """

    def __init__(self, *, keep: bool = False, resume: bool = False) -> None:
        self._keep, self._resume = keep, resume
        self._drafts: list[_Draft] = []
        self._new_folders: list[Path] = []

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        with uninterrupted():
            if error is not None and not isinstance(error, DamagedFramesError):  # that comes after the last frame
                self._abandon(error)
                return
            try:
                self._commit()
            except OSError as failure:
                self._abandon(failure)
                raise

    def file(self, path: Path) -> Path:
        """The file to write in place of `path`. Its suffix may differ."""
        if is_device(path):
            return path
        self._make_folder(path.parent)
        place = self._add(path, (path,) if path.exists() else ())
        place.touch()
        if path.exists() and place != path:
            with suppress(OSError):  # not every file system has modes
                shutil.copymode(path, place)  # a private file stays private
        return place

    def folder(self, path: Path, earlier: Iterable[Path] = ()) -> Path:
        """The folder to write into. Its files will join those in `path`, of which the `earlier` ones are removed."""
        place = self._add(path, tuple(earlier))
        self._make_folder(place)
        return place

    def _commit(self) -> None:
        moves = [(draft, draft.files()) for draft in self._drafts if draft.place != draft.output]
        for draft, files in moves:
            if draft.place.is_dir():
                for folder in {draft.output, *(target.parent for _, target in files)}:
                    self._make_folder(folder)
            elif draft.earlier:
                _flush_to_disk(draft.place)
        for draft, files in moves:
            if draft.place.is_dir():
                for path in draft.earlier:  # first, so that even a kill cannot leave a mix of two runs
                    path.unlink(missing_ok=True)
            for written, target in files:
                written.replace(target)
            _remove(draft.place)
            self._drafts.remove(draft)

    def _add(self, output: Path, earlier: tuple[Path, ...]) -> Path:
        place = _draft_path(output, hidden=not self._keep)
        if self._keep and not place.exists() and (self._resume or not earlier):
            place, earlier = output, ()
        elif not self._resume:
            _remove(place)
        self._drafts.append(_Draft(output, place, earlier))
        return place

    def _make_folder(self, folder: Path) -> None:
        self._new_folders += [each for each in (*reversed(folder.parents), folder) if not each.exists()]
        folder.mkdir(parents=True, exist_ok=True)

    def _abandon(self, error: BaseException) -> None:
        if isinstance(cause := root_cause(error), OSError) and self._drafts:
            self._name_the_output(cause)
        kept = [draft for draft in self._drafts if self._keep and draft.holds_data()]
        for draft in self._drafts:
            if draft not in kept and not (draft.place == draft.output and draft.place.is_dir()):
                _remove(draft.place)
        for folder in sorted(self._new_folders, reverse=True):
            with suppress(OSError):  # it holds something
                folder.rmdir()
        if kept:
            error.add_note(f"what was written so far is in {' and '.join(str(draft.place) for draft in kept)}")
            if old := [str(draft.output) for draft in self._drafts if draft.earlier]:
                error.add_note(f"{' and '.join(old)} {'is' if len(old) == 1 else 'are'} unchanged")

    def _name_the_output(self, error: OSError) -> None:
        """Users know an output by its own name, and a failed write names no file at all."""
        if error.filename is None and is_full_disk(error):
            error.filename = str(self._drafts[-1].output)
        for draft in self._drafts:
            if isinstance(error.filename, str | Path) and Path(error.filename).is_relative_to(draft.place):
                error.filename = str(draft.output / Path(error.filename).relative_to(draft.place))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """The file to write, which becomes `path` if the block ends without an error."""
    with Drafts() as drafts:
        yield drafts.file(path)


def write_whole(path: Path, content: bytes) -> None:
    """An interruption leaves the old file or the new one, never half of one."""
    with replacing(path) as draft:
        draft.write_bytes(content)


def _draft_path(path: Path, *, hidden: bool) -> Path:
    """Always the same, so that the next run finds what a killed one left. A rename cannot leave the file system."""
    if path.is_symlink() or path.name in ("", ".."):
        path = Path(os.path.realpath(path))
    if path.is_dir() and (os.path.ismount(path) or not os.access(path.parent, os.W_OK)):
        return path / (".partial" if hidden else "keepsight.partial")
    return path.with_name(f".{path.name}.partial" if hidden else f"{path.stem}.partial{path.suffix}")


def _flush_to_disk(path: Path) -> None:
    """Or a power cut could keep the rename and lose the content. Some disks report being full only now."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            path.unlink()
