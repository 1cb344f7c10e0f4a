"""`keepsight label`, and reading what it writes."""

import json
import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from keepsight import InputError
from keepsight.datasets import find_datasets
from keepsight.datasets.labels import MANIFEST, Manifest, VideoLabels, packed_mask
from keepsight.geometry.boxes import iou
from keepsight.geometry.masks import mask_iou
from keepsight.labelling.seeds import read_seeds
from keepsight.media.synthetic import SyntheticClip
from keepsight.training.data.sources import read_subjects
from tests.support.sam2 import require_published_sam2, write_tiny_sam2
from tests.support.videos import square_frames, write_video

VIDEOS = [Path("a.mp4"), Path("day 2/a.mp4"), Path("day 2/b.mp4")]


@pytest.fixture
def videos(tmp_path):
    (tmp_path / "videos/day 2").mkdir(parents=True)
    for video in VIDEOS:
        write_video(tmp_path / "videos" / video, square_frames(4), rate=10)
    return tmp_path / "videos"


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return write_tiny_sam2(tmp_path_factory.mktemp("sam2"))


@pytest.fixture
def label(cli, videos, weights):
    small = [word for setting in ("size=64", "grid=2", "shortest_track=2") for word in ("--set", setting)]
    return lambda *more: cli("label", videos, "--output", videos.parent / "out", "--weights", weights, *small, *more)


@pytest.fixture
def labelled(videos):
    """In a.mp4, a whole that is seen, hidden, not known and seen again, and a part of it in frame 0."""
    folder, corner = videos.parent / "labels", np.triu(np.ones((12, 12), bool))
    masks = [packed_mask(corner), b"", packed_mask(~corner.T | corner), packed_mask(np.ones((2, 4), bool))]
    VideoLabels(
        shape=np.array([4, 48, 64]),
        origins=np.array(["seed", "part"]),
        wholes=np.array([-1, 0]),
        tracks=np.array([0, 0, 0, 1]),
        frames=np.array([0, 1, 3, 0]),
        states=np.array([1, 2, 1, 1]),
        boxes=np.array([(8, 10, 12, 12), (0, 0, 0, 0), (14, 10, 12, 12), (9, 10, 4, 2)]),
        mask_ends=np.cumsum([len(mask) for mask in masks]),
        mask_bytes=np.frombuffer(b"".join(masks), np.uint8),
    ).write(folder / "a.mp4.tracks.npz")
    (folder / MANIFEST).write_text(Manifest(model="test", videos="../videos", settings={}).model_dump_json())
    return folder


def test_tracks_are_read_as_sequences_that_share_their_frames(labelled):
    ((whole, part),) = (dataset.sequences for dataset in find_datasets(labelled))
    assert whole.frames is part.frames
    assert (part.part_of, whole.part_of, part.attributes) == (whole.name, None, ("model-labelled", "part"))
    assert np.array([whole.visible, whole.hidden, whole.unknown]).tolist() == [[1, 0, 0, 1], [0, 1, 0, 0], [0, 0, 1, 0]]
    assert whole.boxes[3].tolist() == [14, 10, 12, 12]
    assert np.array_equal(whole.masks[0][10:22, 8:20], np.triu(np.ones((12, 12), bool)))
    assert [whole.masks[index].sum() for index in range(3)] == [78, 0, 0]
    assert part.masks[0][10:12, 9:13].sum() == part.masks[0].sum() == 8


def test_training_takes_only_hidden_frames_as_absences(labelled):
    assert [len(subject.absences) for subject in dict.fromkeys(read_subjects(labelled))] == [1, 0]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "a.mp4.tracks.npz").write_bytes(b"PK\3\4"), "is damaged"),
        (lambda folder: (folder / MANIFEST).write_text('{"version": 2}'), "version"),
        (lambda folder: shutil.rmtree(folder.parent / "videos"), 'if they moved, correct "videos"'),
    ],
)
def test_a_spoilt_folder_says_what_is_wrong(labelled, spoil, message):
    spoil(labelled)
    with pytest.raises(InputError, match=message):
        find_datasets(labelled)


def test_seeds_name_a_video_in_any_clear_way_and_a_track_counts_once(videos, tmp_path):
    file = tmp_path / "seeds.csv"
    rows = ["b,1,1,8,9,10,11", "b,1,2,1,1,5,5", "day 2\\b.mp4,2,0,1,2,3,4", "a.mp4,1,3,1,1,5,5"]
    file.write_text("\n".join(["clip,track,frame,x,y,w,h", *rows]))
    expected = {VIDEOS[2]: [(1, (8, 9, 10, 11)), (0, (1, 2, 3, 4))], VIDEOS[0]: [(3, (1, 1, 5, 5))]}
    assert read_seeds(file, videos, VIDEOS) == expected


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,0,1,1,5,5", "a may be a.mp4 or day 2"),
        ("c,0,1,1,5,5", "c is no video"),
        (",0,1,1,5,5", "expected values under the header"),
        ("b,4,1,1,5,5", "there is no frame 4"),
        ("b,0,100,1,5,5", "box .* outside the frame"),
    ],
)
def test_a_wrong_seed_is_refused_with_its_line(videos, tmp_path, row, message):
    (tmp_path / "seeds.csv").write_text(f"video,frame,x,y,w,h\n{row}\n")
    with pytest.raises(InputError, match=f"line 2: {message}"):
        read_seeds(tmp_path / "seeds.csv", videos, VIDEOS)


def test_a_run_goes_past_a_bad_video_and_is_resumed(label, videos):
    out = videos.parent / "out"
    (videos / VIDEOS[1]).write_text("no video")
    first = label()
    assert (first.status, "model-labelled tracks for 2 of 3 videos" in first.out) == (1, True)
    assert json.loads((out / MANIFEST).read_text())["labels"] == "model-labelled"
    assert cv2.imread(str(out / "day 2/b.mp4.sheet.jpg")) is not None
    shutil.copy(videos / VIDEOS[0], videos / VIDEOS[1])
    os.utime(out / "day 2/b.mp4.tracks.npz", (0, 0))  # as if the video had been replaced since
    second = label()
    assert second.status == 0
    assert [f"{videos / video}:" in second.err for video in VIDEOS] == [False, True, True]


def test_labels_of_two_kinds_are_never_mixed(label, videos, tmp_path):
    out = videos.parent / "out"
    assert label().status == 0
    (tmp_path / "seeds.csv").write_text("video,frame,x,y,w,h\nb,0,8,10,12,12")
    assert "made with objects=14; pass --overwrite" in label("--set", "objects=2").err
    assert "made with other seeds" in label("--seeds", tmp_path / "seeds.csv").err
    assert label("--overwrite", "--device", "nowhere").status == 2
    assert len(list(out.rglob("*.npz"))) == 3
    (videos / VIDEOS[0]).unlink()
    assert label("--seeds", tmp_path / "seeds.csv", "--overwrite").status == 0
    assert sorted(file.name for file in out.iterdir()) == ["day 2", MANIFEST]
    assert label("--seeds", tmp_path / "seeds.csv").status == 0


def test_old_labels_stay_until_the_new_ones_are_complete(label, videos, monkeypatch):
    from keepsight.labelling.folder import Labeller

    out, work = videos.parent / "out", Labeller.__call__

    def contents():
        return {file: file.read_bytes() for file in out.rglob("*") if file.is_file()}

    def interrupted(self, job):
        if job.video != videos / VIDEOS[0]:
            raise KeyboardInterrupt
        return work(self, job)

    label()
    old = contents()
    with monkeypatch.context() as patch:
        patch.setattr(Labeller, "__call__", interrupted)
        assert f"is in {out}.partial" in label("--set", "objects=2", "--overwrite").err
    assert contents() == old
    resumed = label("--set", "objects=2", "--overwrite")
    assert [f"{videos / video}:" in resumed.err for video in VIDEOS] == [False, True, True]
    assert (contents().keys(), out.with_name("out.partial").exists()) == (old.keys(), False)
    assert contents()[out / MANIFEST] != old[out / MANIFEST]


def test_runs_in_a_batch_each_keep_to_their_own_frames(weights):
    from keepsight.configs.sam2 import Sam2Config
    from keepsight.labelling.following import Run, Shot
    from keepsight.segmentation.sam2 import open_sam2

    model = open_sam2(Sam2Config(size=64), weights, "cpu", "float32")
    starts = np.random.default_rng(0).normal(size=(3, 16, 16))
    runs = [Run(*pair) for pair in zip(starts, [range(1, -1, -1), range(4, 5), range(1, 5)], strict=True)]
    with model.inference():
        shot = Shot(model, list(SyntheticClip(5, 64, 64)))
        for run, together in zip(runs, shot.follow(runs), strict=True):
            assert len(together.logits) == len(run.frames)
            assert together.logits == pytest.approx(shot.follow([run])[0].logits, abs=0.01)


def test_the_published_model_finds_and_labels_the_moving_object(cli, tmp_path):
    require_published_sam2()
    clip = SyntheticClip(10)
    video = write_video(tmp_path / "clip.mp4", list(clip), rate=30)
    small = [word for each in ("grid=4", "objects=1", "shortest_track=3") for word in ("--set", each)]
    assert cli("label", video, "--output", tmp_path / "out", *small).status == 0
    (track,) = find_datasets(tmp_path / "out")[0].sequences
    assert np.flatnonzero(track.visible).tolist() == [0, 3, 6, 9]
    assert iou(track.boxes, clip.boxes)[track.visible].min() > 0.85
    assert mask_iou(track.masks[9], clip.mask(9)) > 0.85
