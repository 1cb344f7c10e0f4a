import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from keepsight.runtime.cache import KEPT, cache_folder, cached_export, conversion_key
from keepsight.weights.exports import Manifest


def write(folder):
    folder.mkdir()
    Manifest("any", {}, {}).write(folder)


def entries(folder):
    return sorted(path.name for path in folder.iterdir() if path.name != ".lock")


def test_the_key_follows_content_settings_and_versions_but_not_the_path(tmp_path, monkeypatch):
    for name, content in {"a": b"one", "copy": b"one", "b": b"two"}.items():
        (tmp_path / name).write_bytes(content)
    key = conversion_key("atom", tmp_path / "a", {"depth": 18})
    assert conversion_key("atom", tmp_path / "copy", {"depth": 18}) == key
    assert conversion_key("atom", tmp_path / "b", {"depth": 18}) != key
    assert conversion_key("atom", tmp_path / "a", {"depth": 50}) != key
    monkeypatch.setattr("importlib.metadata.version", lambda _package: "another")
    assert conversion_key("atom", tmp_path / "a", {"depth": 18}) != key


def test_callers_that_come_together_convert_once_and_all_get_the_whole(tmp_path):
    writers, together = [], threading.Barrier(3)

    def slowly(folder):
        writers.append(folder)
        write(folder)
        time.sleep(0.1)
        (folder / "last").touch()

    def fetch(_):
        together.wait()
        return (cached_export(tmp_path, "key", slowly) / "last").exists()

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(fetch, range(3)))
    assert len(writers) == 1


def test_an_interrupted_conversion_leaves_nothing(tmp_path):
    def interrupted(folder):
        write(folder)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached_export(tmp_path, "key", interrupted)
    assert entries(tmp_path) == []


def test_what_a_killed_process_or_a_cleaner_left_is_replaced(tmp_path):
    write(tmp_path / ".unfinished")
    (tmp_path / "key").mkdir()
    (tmp_path / "key" / "search.onnx").touch()
    assert entries(cached_export(tmp_path, "key", write)) == ["export.json"]
    assert entries(tmp_path) == ["key"]


def test_the_conversion_that_was_unused_for_longest_makes_room(tmp_path):
    for age in range(KEPT):
        os.utime(cached_export(tmp_path, str(age), write), (age, age))
    cached_export(tmp_path, "0", write)
    cached_export(tmp_path, "new", write)
    assert entries(tmp_path) == ["0", *map(str, range(2, KEPT)), "new"]


def test_the_folder_follows_the_environment(tmp_path, monkeypatch):
    assert cache_folder() is None
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "general"))
    monkeypatch.setenv("KEEPSIGHT_CACHE", str(tmp_path / "ours"))
    assert cache_folder().is_relative_to(tmp_path / "ours")
    monkeypatch.delenv("KEEPSIGHT_CACHE")
    assert cache_folder().is_relative_to(tmp_path / "general")
