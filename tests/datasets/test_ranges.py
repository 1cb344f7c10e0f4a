import pytest

from keepsight.datasets.ranges import FrameRange, read_ranges, uav123_ranges
from keepsight.errors import InputError
from tests.support.benchmarks import write


@pytest.mark.parametrize(
    "text",
    [
        "sequence,first,last\nmy car,3,9\n",
        '\ufeffMy ranges\r\n\r\nLast;Sequence;First;Folder\r\n9; "my car";3;\r\n;;;\r\n',
        "sequence\tfirst\tlast\nmy car\t003\t9.0",
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    assert read_ranges(write(tmp_path / "r.csv", text)) == {"my car": FrameRange("my car", 3, 9)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,1,2", "header row"),
        ("sequence,first,last\na,5,2", "line 2"),
        ("sequence,first,last\na,1", "line 2"),
        ("sequence,first,last\na,1,2\na,1,3", "line 3: a is listed twice"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_ranges(write(tmp_path / "r.csv", text))


def test_uav123s_table():
    ranges = uav123_ranges()
    assert (len(ranges), ranges["car1_2"], ranges["car1_s"].folder) == (123, ("car1", 751, 1627), "car1_s")
    assert uav123_ranges(every=3)["wakeboard7"] == ("wakeboard7", 1, 67)
