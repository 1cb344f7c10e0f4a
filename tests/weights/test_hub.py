import hashlib

import pytest

from keepsight.errors import InputError
from keepsight.methods.registry import TRACKERS
from keepsight.weights import hub


def test_a_pinned_model_is_fetched_at_its_commit_and_refused_if_it_differs(tmp_path, monkeypatch):
    file, revisions = tmp_path / "file", []
    monkeypatch.setattr(hub, "hf_hub_download", lambda *_, revision, **_options: revisions.append(revision) or file)
    monkeypatch.setitem(hub.PINNED, "a/b", ("commit", {"model.bin": hashlib.sha256(b"right").hexdigest()}))
    file.write_bytes(b"right")
    assert hub.download_file("a/b", "model.bin") == hub.download_file("users/own", "model.bin") == file
    assert revisions == ["commit", None]
    file.write_bytes(b"wrong")
    with pytest.raises(InputError, match=r"not the expected model\.bin of a/b"):
        hub.download_file("a/b", "model.bin")


def test_every_backbone_that_a_tracker_downloads_is_pinned():
    assert {getattr(entry.config, "frozen_backbone", None) for entry in TRACKERS.values()} - {None} <= set(hub.PINNED)
