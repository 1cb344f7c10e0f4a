import os
import signal
from pathlib import Path

import pytest

from keepsight import InputError
from keepsight.formats.destinations import check_partials
from keepsight.formats.drafts import Drafts, replacing, unfinished, write_whole
from keepsight.signals import terminate_as_interrupt

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs the signals, links and modes of POSIX")
OLD = {"a.csv": "old", "masks/1.png": "old", "masks/2.png": "old", "masks/notes.txt": "mine"}


@pytest.fixture(autouse=True)
def _old_outputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("masks").mkdir()
    for name, text in OLD.items():
        Path(name).write_text(text)


def files():
    return {path.as_posix(): path.read_text() for path in Path().rglob("*") if path.is_file()}


def write_all(text, *, fail=False, **options):
    with Drafts(**options) as drafts:
        for name in ("a.csv", "new/deep/b.csv"):
            with drafts.file(Path(name)).open("a") as file:
                file.write(text)
        (drafts.folder(Path("masks"), Path("masks").glob("*.png")) / f"{text}.png").write_text(text)
        if fail:
            raise KeyboardInterrupt


def test_outputs_replace_the_earlier_ones_and_nothing_else():
    write_all("1")
    assert files() == {"a.csv": "1", "new/deep/b.csv": "1", "masks/1.png": "1", "masks/notes.txt": "mine"}
    assert sorted(os.listdir()) == ["a.csv", "masks", "new"]  # noqa: PTH208


def test_a_failure_leaves_no_trace():
    with pytest.raises(KeyboardInterrupt):
        write_all("1", fail=True)
    assert (files(), sorted(os.listdir())) == (OLD, ["a.csv", "masks"])  # noqa: PTH208


def test_work_that_is_kept_is_named_and_can_be_taken_up_again():
    with pytest.raises(KeyboardInterrupt) as caught:
        write_all("1", fail=True, keep=True)
    assert files() == OLD | {"a.partial.csv": "1", "new/deep/b.csv": "1", "masks.partial/1.png": "1"}
    assert caught.value.__notes__ == [
        f"what was written so far is in a.partial.csv and {Path('new/deep/b.csv')} and masks.partial",
        "a.csv and masks are unchanged",
    ]
    assert [unfinished(Path(name)).name for name in ("a.csv", "new/deep/b.csv")] == ["a.partial.csv", "b.csv"]
    write_all("3", keep=True, resume=True)
    masks = {"masks/1.png": "1", "masks/3.png": "3", "masks/notes.txt": "mine"}
    assert files() == {"a.csv": "13", "new/deep/b.csv": "13", **masks}


def test_a_fresh_run_does_not_mix_with_an_interrupted_one():
    with pytest.raises(KeyboardInterrupt):
        write_all("1", fail=True, keep=True)
    Path("new/deep/b.csv").unlink()
    write_all("3", keep=True)
    assert files() == {"a.csv": "3", "new/deep/b.csv": "3", "masks/3.png": "3", "masks/notes.txt": "mine"}


def test_an_interrupted_runs_work_is_guarded_like_an_output():
    Path("masks.partial").mkdir()
    Path("masks.partial/1.png").touch()
    with pytest.raises(InputError, match=r"masks\.partial: is from an interrupted run"):
        check_partials([Path("masks")], inputs=[], overwrite=False)
    with pytest.raises(InputError, match="is an input"):
        check_partials([Path("masks")], inputs=[Path("masks.partial/1.png")], overwrite=True)


@posix_only
def test_a_link_stays_a_link_and_a_private_file_private():
    Path("a.csv").chmod(0o600)
    Path("link.csv").symlink_to("a.csv")
    write_whole(Path("link.csv"), b"new")
    assert (Path("link.csv").is_symlink(), files()["a.csv"], Path("a.csv").stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )


@posix_only
def test_a_pipe_is_written_into_and_not_replaced():
    os.mkfifo("pipe")
    with replacing(Path("pipe")) as draft:
        assert draft == Path("pipe")
    assert Path("pipe").is_fifo()


@posix_only
def test_a_signal_waits_until_all_outputs_are_in_place(monkeypatch):
    replace = Path.replace
    monkeypatch.setattr(Path, "replace", lambda *paths: (signal.raise_signal(signal.SIGTERM), replace(*paths)))
    with pytest.raises(KeyboardInterrupt), terminate_as_interrupt():
        write_all("1")
    assert files() == {"a.csv": "1", "new/deep/b.csv": "1", "masks/1.png": "1", "masks/notes.txt": "mine"}


@posix_only
def test_a_run_under_nohup_outlives_its_terminal():
    previous = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with terminate_as_interrupt():
            assert signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    finally:
        signal.signal(signal.SIGHUP, previous)
