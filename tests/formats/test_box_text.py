import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight import InputError
from keepsight.datasets.files import read_truth
from keepsight.formats.box_text import parse_region, read_rows
from keepsight.geometry.regions import enclosing_box

BOXES = [[10, 20.5, 30, 40], [-1, 2, 3, 4]]
ABSENT = [np.nan] * 4


def parse_box(*arguments):
    return enclosing_box(parse_region(*arguments))


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "boxes.txt").write_bytes(text.encode(encoding))
        return tmp_path / "boxes.txt"

    return save


@given(
    st.lists(st.floats(-1e5, 1e5), min_size=4, max_size=4),
    st.sampled_from([",", ", ", " ", "   ", "\t", ";", " ; "]),
    st.sampled_from(["{}", "({})", "[{}]", " [ {} ] ", "[[{}]]", '"{}"', "{},"]),
)
def test_separators_and_brackets_give_the_same_box(numbers, separator, wrapping):
    assert list(parse_box(wrapping.format(separator.join(map(repr, numbers))))) == numbers


@given(st.text('0123456789.,; \t-e()na"', max_size=30))
def test_any_text_gives_a_region_or_a_refusal(text):
    try:
        region = parse_region(text)
    except InputError:
        return
    assert region.shape in ((4,), (8,))


def test_corners_only_when_asked():
    assert parse_box("10,20,30,50") == (10, 20, 30, 50)
    assert parse_box("10,20,30,50", "xyxy") == (10, 20, 20, 30)


@pytest.mark.parametrize(
    "text",
    ["5,0,10,5,5,10,0,5", "[(5, 0), (10, 5), (5, 10), (0, 5)]", "(5,0) (10,5) (5,10) (0,5)", "5 0;10 5;5 10;0 5"],
)
def test_eight_numbers_are_a_polygon(text):
    assert parse_region(text).tolist() == [5, 0, 10, 5, 5, 10, 0, 5]
    assert parse_box(text) == (0, 0, 10, 10)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3", "3 numbers"),
        ("1,2,3,x", "'x'"),
        ("1,,2,3,4", "a gap"),
        ("", "a gap"),
        ("1,(2),3,4", "minus sign"),
        ("10,5;20,5;30,5;40,5", "decimal commas"),
        ('"10,5","20,5","30,5","40,5"', "decimal commas"),
        ("10,5 20 30 40", "decimals take a point"),
        ("1,234;20;30;40", "decimal comma or thousands"),
    ],
)
def test_what_is_not_a_box_is_refused_with_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_box(text)


@pytest.mark.parametrize(
    "text",
    [
        "10,20.5,30,40\n-1,2,3,4",
        "\ufeff10,20.5,30,40\r\n\r\n-1\t2 3;4\r\n\r\n",
        "10 20.5 30 40\r-1 2 3 4\r",
        "# from my tool\nx,y,w,h\n10,20.5,30,40\n-1 2 3 4\n",
        "My boxes\n\nleft;top;width;height\n10;20.5;30;40\n-1;2;3;4\n",
        "# y x h w\n20.5 10 40 30\n# then\n2 -1 4 3\n",
        "label,x,y,w,h\n#7,10,20.5,30,40\n#8,\N{MINUS SIGN}1,2,3,4\n",
        "a b c d\n10 20.5 30 40\n-1 2 3 4\n",
        'id,"Y (px)","X (px)",Height,Width,note\n1,20.5,10,40,30,"a, b"\n2,2,-1,4,3,\n',
        ",x,y,w,h\n0,10,20.5,30,40\n1,-1,2,3,4\n",
        "x,y,w,h,,\n10,20.5,30,40,,\n-1,2,3,4,,\n",
        "label;x;y;w;h\ndisc;10,0;20,5;30,0;40,0\na, b;-1;2;3;4\n",
        "x;y;w;h\n10,0;20,5;30,0;40,0\n-1,0;2,0;3,0;4,0\n",
        "sep=;\r\n10,0;20,5;30,0;40,0\r\n-1,0;2,0;3,0;4,0\r\n",
        "sep=|\nx|y|w|h\n10|20.5|30|40\n-1|2|3|4\n",
        "10,000\t20,500\t30,000\t40,000\n-1\t2\t3\t4,00\n",
        'x,y,w,h\n10,"20,5",30,40\n-1,2,3,4\n',
    ],
)
def test_files_as_people_save_them(saved, text):
    assert read_truth(saved(text))[0].tolist() == BOXES


@pytest.mark.parametrize("row", ["1.234;20,5;30;40", "1.234,0;20,5;30;40", '"1,234",20.5,30,40', "1 234;20,5;30;40"])
def test_thousands_are_told_from_decimals_by_the_other_numbers(saved, row):
    assert read_truth(saved(f"x;y;w;h\n{row}\n"))[0].tolist() == [[1234, 20.5, 30, 40]]


def test_corners_in_pairs_are_not_taken_for_thousands():
    assert parse_box("100 200;300 200;300 400;100 400") == (100, 200, 200, 200)


def test_rows_without_a_target_are_absent(saved):
    regions, _ = read_truth(saved("NaN,NaN,NaN,NaN\n1,2,3,4\n0,0,0,0\n,,,\n5,5,0,9\nnan\n"))
    np.testing.assert_array_equal(regions, [ABSENT, [1, 2, 3, 4], *[ABSENT] * 4])


def test_polygons_among_boxes_are_kept_beside_their_boxes(saved):
    boxes, regions = read_truth(saved("5,0,10,5,5,10,0,5\n1,2,3,4\n0,0,0,0,0,0,0,0\n"))
    np.testing.assert_array_equal(boxes, [[0, 0, 10, 10], [1, 2, 3, 4], ABSENT])
    assert regions[0].tolist() == [5, 0, 10, 5, 5, 10, 0, 5]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y,w,h\n1,2,3,4\n\n1,2,3\n", "line 4: '1,2,3' has 3 numbers"),
        ("1O,2,3,4\n1,2,3,4\n", "line 1: .*'1O'"),
        ("#DIV/0!,2,3,4\n1,2,3,4\n", "line 1"),
        ("1,2,3,4\nx,y,w,h\n", "line 2"),
        ("x1,y1,x2,y2\n1,2,3,4\n", "line 1: .*--box-format xyxy"),
        ("cx,cy,w,h\n1,2,3,4\n", "line 1: .*--box-format cxcywh"),
        ("label,x,y,w,h\ncar,1,2,3\n", "line 2: .*header has 5"),
        ("x,y,w,h\n", "no box"),
        ("", "no box"),
    ],
)
def test_a_bad_file_is_named_with_its_line(saved, text, cause):
    with pytest.raises(InputError, match=f"boxes.txt.*{cause}"):
        read_truth(saved(text))


def test_another_encoding_is_named(saved):
    with pytest.raises(InputError, match="UTF-8"):
        read_truth(saved("1,2,3,4", "utf-16"))


def test_labels_come_from_a_named_column(saved):
    rows = read_rows(saved('label,xmin,ymin,xmax,ymax\nred car,1,2,4,6\n"a, b",1,2,4,6\n'), "xyxy")
    assert [(row.label, row.region.tolist()) for row in rows] == [("red car", [1, 2, 3, 4]), ("a, b", [1, 2, 3, 4])]
