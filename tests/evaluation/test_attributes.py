import pytest

from tests.support import benchmarks as make
from tests.support.benchmarks import parsed, refusal, write
from tests.support.bright import bright_tracker  # noqa: F401


@pytest.fixture
def evaluate(cli, tmp_path):
    for name in ("a", "b", "Car-1"):
        make.make_otb(tmp_path / "data", name)
    return lambda *more: cli("eval", tmp_path / "data", "--tracker", "bright", "--results", tmp_path / "out", *more)


def test_otbs_own_files_give_its_attributes(evaluate, tmp_path):
    write(tmp_path / "data/a/attrs.txt", "SV, DEF, FM")
    write(tmp_path / "data/b/attrs.txt", "SV, FM, OV\n")
    assert list(parsed(evaluate("--json"))["attributes"]) == ["fast motion", "scale variation"]
    assert "stated for 2 of 3 sequences" in evaluate().out


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("a\tSV, night\nCar-1\tSV, night, IV\nb\n", "utf-8"),
        ('sequence,attributes\r\nA,"sv, night"\r\n\r\ncar_1,"SV, night"\r\n', "utf-8-sig"),
        ("a;SV;\na;night;\nCar-1 ; SV ; night", "utf-8"),
    ],
)
def test_a_table_as_people_save_it_replaces_them(evaluate, tmp_path, text, encoding):
    write(tmp_path / "data/b/attrs.txt", "SV, IV")
    (tmp_path / "table.txt").write_bytes(text.encode(encoding))
    assert list(parsed(evaluate("--json", "--attributes", tmp_path / "table.txt"))["attributes"]) == [
        "night",
        "scale variation",
    ]


def test_a_table_of_other_sequences_is_refused_before_the_run(evaluate, tmp_path):
    write(tmp_path / "table.txt", "x,SV\na SV\n")
    assert "none of these sequences" in refusal(evaluate("--attributes", tmp_path / "table.txt"))
    assert not (tmp_path / "out").exists()
