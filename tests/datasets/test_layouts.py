import shutil

import numpy as np
import pytest

from keepsight.datasets import find_datasets
from keepsight.datasets.ranges import FrameRange
from keepsight.errors import InputError
from keepsight.media.images import write_labels
from tests.support import benchmarks as make
from tests.support.benchmarks import square_boxes, write, write_boxes, write_images
from tests.support.videos import square_frames, write_video

MAKERS = [
    (make.make_otb, "otb"),
    (make.make_lasot, "lasot"),
    (make.make_got10k, "got10k"),
    (make.make_trackingnet, "trackingnet"),
    (make.make_uav123, "uav123"),
    (make.make_vot, "vot"),
    (make.make_vot2020, "vot"),
    (make.make_davis, "davis"),
    (make.make_own, "own"),
]


def sequences(root, **options):
    (dataset,) = find_datasets(root, **options)
    return {sequence.name: sequence for sequence in dataset.sequences}


@pytest.mark.parametrize(("maker", "layout"), MAKERS)
def test_each_layout_is_recognised_and_read(tmp_path, maker, layout):
    (dataset,) = find_datasets(maker(tmp_path / "dätä [1]", count=12))
    (sequence,) = dataset.sequences
    sequence.check_frames()
    assert (dataset.name, dataset.layout, sequence.size) == ("dätä [1]", layout, (64, 48))
    np.testing.assert_array_equal(sequence.boxes, square_boxes(12))
    np.testing.assert_array_equal(list(sequence.frames), square_frames(12))


def test_a_folder_of_datasets_gives_each_by_its_path(tmp_path):
    for maker, _ in MAKERS:
        maker(tmp_path / maker.__name__ / "val")
    write(tmp_path / "README.txt", "notes")
    write(tmp_path / "results" / "a.txt", "1,2,3,4")
    found = {dataset.name: dataset.layout for dataset in find_datasets(tmp_path)}
    assert found == {f"{maker.__name__}/val": layout for maker, layout in MAKERS}


def test_one_sequence_is_read_without_its_neighbours(tmp_path):
    make.make_otb(make.make_otb(tmp_path, "a"), "b")
    assert list(sequences(tmp_path / "b")) == ["b"]


def test_what_is_missing_is_named(tmp_path):
    write(make.make_vot(tmp_path) / "list.txt", "\ufeffa\r\ngone\r\n\r\n")
    write_images(tmp_path / "unlabelled", square_frames(2))
    assert find_datasets(tmp_path)[0].missing == ("gone", "unlabelled")


def test_otb_targets_and_known_ranges(tmp_path):
    for name in ("Jogging", "Human4"):
        truth = make.make_otb(tmp_path, name) / name / "groundtruth_rect.txt"
        shutil.copy(truth, truth.with_suffix(".2.txt"))
        truth.rename(truth.with_suffix(".1.txt"))
    write(tmp_path / "Human4" / "groundtruth_rect.1.txt", "")
    write_images(make.make_otb(tmp_path, "David", 3) / "David" / "img", square_frames(4), first=299)
    found = sequences(tmp_path)
    assert list(found) == ["David", "Human4", "Jogging.1", "Jogging.2"]
    assert [file.stem for file in found["David"].frames.files] == ["0300", "0301", "0302"]


def test_more_frames_than_rows_are_refused_until_a_range_is_given(tmp_path):
    write_boxes(make.make_otb(tmp_path) / "a" / "groundtruth_rect.txt", square_boxes(6)[2:])
    with pytest.raises(InputError, match=r"a: .*describes 4 frames.* has 6.*--ranges"):
        sequences(tmp_path)["a"].check_frames()
    ranged = sequences(tmp_path, ranges={"a": FrameRange("a", 3, 6)})["a"]
    np.testing.assert_array_equal(list(ranged.frames), square_frames(6)[2:])


@pytest.mark.parametrize(("form", "first"), [("UAV123", 775), ("UAV123_10fps", 259)])
def test_a_part_of_a_uav_video_starts_at_its_known_frame(tmp_path, form, first):
    write_images(tmp_path / "data_seq" / form / "bird1", square_frames(3), first=first - 1, digits=6)
    write_boxes(tmp_path / "anno" / form / "bird1_2.txt", square_boxes(2))
    assert [int(file.stem) for file in sequences(tmp_path)["bird1_2"].frames.files] == [first, first + 1]


def test_lasot_keeps_its_test_set_out_of_training(tmp_path):
    make.make_lasot(make.make_lasot(tmp_path, "cat-1"), "cat-2")
    write(tmp_path / "testing_set.txt", "cat-2\ndog-1\n")
    write(tmp_path / "cat" / "cat-2" / "out_of_view.txt", "0,1,0,0,0,0")
    write(tmp_path / "cat" / "cat-2" / "full_occlusion.txt", "0,0,0,1,0,0")
    assert list(sequences(tmp_path, training=True)) == ["cat-1"]
    (test,) = find_datasets(tmp_path)
    assert test.missing == ("dog-1",)
    assert [sequence.visible.tolist() for sequence in test.sequences] == [[True, False, True, False, True, True]]


def test_davis_objects_are_sequences_of_their_own(tmp_path):
    make.make_davis(make.make_davis(tmp_path, "two", 3), "other", 3)
    write(tmp_path / "ImageSets" / "2017" / "val.txt", "two\n")
    labels = np.zeros((48, 64), np.uint8)
    labels[:4, :5], labels[10:12, 20:23] = 1, 2
    for file in (tmp_path / "Annotations" / "480p" / "two").iterdir():
        write_labels(file, labels, np.array([(0, 0, 0), (128, 0, 0), (0, 128, 0)]))
    found = sequences(tmp_path)
    assert {name: one.boxes[0].tolist() for name, one in found.items()} == {
        "two.1": [0, 0, 5, 4],
        "two.2": [20, 10, 3, 2],
    }
    np.testing.assert_array_equal(found["two.2"].masks[1], labels == 2)


def test_videos_beside_box_files_of_the_same_name(tmp_path):
    for name in ("a", "b", "unlabelled"):
        write_video(tmp_path / f"{name}.mp4", square_frames(6))
    for name in "ab":
        write_boxes(tmp_path / f"{name}.txt", square_boxes(6))
    assert {name: len(one.frames) for name, one in sequences(tmp_path).items()} == {"a": 6, "b": 6}
    assert find_datasets(tmp_path)[0].missing == ("unlabelled",)


def test_rows_without_area_mean_that_the_target_is_absent(tmp_path):
    make.make_own(tmp_path, count=4, boxes=[(1, 2, 3, 4), (0, 0, 0, 0), (np.nan,) * 4, (5, 5, -1, 3)])
    sequence = sequences(tmp_path)["a"]
    assert sequence.visible.tolist() == [True, False, False, False]
    assert np.isnan(sequence.boxes[1:]).all()


def test_unclear_and_empty_folders_are_refused(tmp_path):
    with pytest.raises(InputError, match="found no sequences"):
        find_datasets(tmp_path)
    write(make.make_own(tmp_path) / "a" / "track.csv", "1,2,3,4")
    with pytest.raises(InputError, match=r"whether the truth is boxes\.csv or track\.csv"):
        sequences(tmp_path)


def test_the_dev_set_has_its_nineteen_box_tracks(shared):
    datasets = [dataset for dataset in find_datasets(shared / "data" / "dev") if dataset.layout != "davis"]
    found = [sequence for dataset in datasets for sequence in dataset.sequences]
    assert (len(found), sum(map(len, found)), sum(len(sequence.frames) for sequence in found)) == (19, 4148, 4148)
