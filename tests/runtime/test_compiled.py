"""Compiled graphs in the cache never change a result, and are never needed."""

import os
import shutil
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from keepsight.runtime import compiled
from keepsight.runtime.compiled import read_entry, write_entry
from keepsight.runtime.openvino import OpenvinoNetwork, openvino
from keepsight.weights.exports import SHIPPED, Manifest

EXPORT = Path(__file__).parents[1] / "released/0.1.0/run/weights"


def inputs_of(folder, graph):
    manifest, rng = Manifest.read(folder), np.random.default_rng(0)
    return [
        (rng.random(manifest.input_shape(graph, name)) * (255 if "uint8" in kind else 1)).astype(kind.split("[")[0])
        for name, kind in manifest.graphs[graph]["inputs"].items()
    ]


def answer(folder=EXPORT):
    return OpenvinoNetwork(folder)("search", *inputs_of(folder, "search"))[0].tolist()


@pytest.fixture(scope="module")
def uncached():
    return answer()


@pytest.fixture
def entries(uncached, tmp_path, monkeypatch):
    monkeypatch.setenv("KEEPSIGHT_CACHE", str(tmp_path / "cache"))
    return lambda: sorted((tmp_path / "cache").glob("*/*"))


def forbid_compiling(monkeypatch):
    monkeypatch.setattr(openvino.Core, "compile_model", lambda *_: pytest.fail("compiled again"))


def test_the_default_tracker_is_compiled_once_and_answers_alike(entries, monkeypatch):
    first = answer(SHIPPED / "keepsight-s")
    forbid_compiling(monkeypatch)
    assert answer(SHIPPED / "keepsight-s") == first


def test_a_batch_needs_neither_the_export_nor_the_entry_to_stay(entries, uncached, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    network = OpenvinoNetwork(shutil.copytree(EXPORT, tmp_path / "export"))
    shutil.rmtree(tmp_path, ignore_errors=True)
    forbid_compiling(monkeypatch)
    for outputs in network.batch("search", [inputs_of(EXPORT, "search")] * 2):
        assert np.allclose(outputs[0], uncached, atol=0.05)


def flipped(content):
    return content[:5000] + bytes(byte ^ 0x55 for byte in content[5000:9000]) + content[9000:]


def foreign(_content):
    return (body := b"another format " * 99) + zlib.crc32(body).to_bytes(4)


@pytest.mark.parametrize("damage", [flipped, foreign, lambda content: content[:-999], lambda _content: b""])
def test_a_damaged_entry_is_replaced(entries, uncached, damage, monkeypatch):
    answer()
    damaged = {path: damage(path.read_bytes()) for path in entries()}
    for path, content in damaged.items():
        path.unlink()
        path.write_bytes(content)
    assert answer() == uncached
    assert [path.read_bytes() != content for path, content in damaged.items()] == [True, True]
    forbid_compiling(monkeypatch)
    assert answer() == uncached


def test_replaced_weights_of_the_same_size_and_date_are_compiled_anew(entries, uncached, tmp_path):
    folder = shutil.copytree(EXPORT, tmp_path / "export")
    assert answer(folder) == uncached
    content = (weights := folder / "weights.safetensors").read_bytes()
    weights.unlink()
    start = 8 + int.from_bytes(content[:8], "little")
    weights.write_bytes(content[:start] + bytes(len(content) - start))
    shutil.copystat(EXPORT / weights.name, weights)
    assert answer(folder) != uncached


def test_another_processor_has_entries_of_its_own(entries, monkeypatch):
    answer()
    monkeypatch.setattr("cv2.checkHardwareSupport", lambda _feature: False)
    answer()
    assert len(entries()) == 4


def test_a_cache_that_cannot_be_written_or_found_or_is_off_is_done_without(entries, uncached, tmp_path, monkeypatch):
    (tmp_path / "cache").touch()
    assert answer() == uncached
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for place in ("off", "~nobody-has-this-name/cache"):
        monkeypatch.setenv("KEEPSIGHT_CACHE", place)
        assert answer() == uncached
    assert list(tmp_path.iterdir()) == [tmp_path / "cache"]


def test_writers_that_come_together_never_show_half_an_entry(tmp_path):
    def write_and_read(value):
        write_entry(tmp_path / "entry.blob", memoryview(bytes([value]) * 100_000))
        return len(set(read_entry(tmp_path / "entry.blob")[:100_000]))

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(write_and_read, range(40))) == {1}
    assert [path.name for path in tmp_path.iterdir()] == ["entry.blob"]


def test_the_entries_that_were_unused_for_longest_make_room(tmp_path, monkeypatch):
    monkeypatch.setattr(compiled, "KEPT_BYTES", 350)
    for age, name in enumerate("abc"):
        write_entry(path := tmp_path / f"{name}.blob", memoryview(bytes(100)))
        os.utime(path, (age, age))
    read_entry(tmp_path / "a.blob")
    write_entry(tmp_path / "d.blob", memoryview(bytes(100)))
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["a", "c", "d"]


def test_openvinos_converter_is_imported_only_when_it_is_asked_for_and_quietly():
    program = """import sys, keepsight.runtime.openvino
assert "openvino.tools.ovc" not in sys.modules
from openvino import convert_model
assert callable(convert_model) and "openvino_telemetry" not in sys.modules"""
    subprocess.run([sys.executable, "-c", program], check=True)
