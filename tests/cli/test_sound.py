from pathlib import Path

import av
import pytest

from keepsight.formats.track_csv import COLUMNS
from tests.support.bright import bright_tracker  # noqa: F401
from tests.support.sound import FLASH, LENGTH, RATE, click_time_and_end, cues, flash_time, write_clip

START, END = 10, 31
CUT = "--start", START, "--end", END


@pytest.fixture
def render(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{n},{n / RATE},1,{8 + 2 * (n % 20)},10,12,12,1,1" for n in range(LENGTH)]
    Path("a.csv").write_text("\n".join([",".join(COLUMNS), *rows]))

    def run(source, output, *options):
        outcome = cli("render", source, "a.csv", "-o", output, *options)
        assert outcome.status == 0, outcome.err
        return output

    return run


def codecs(path):
    with av.open(str(path)) as container:
        return [stream.codec_context.codec.canonical_name for stream in container.streams]


def sound_packets(path):
    with av.open(str(path)) as container:
        return [bytes(packet) for packet in container.demux(audio=0) if packet.size]


def assert_in_step(path, start=START, end=END):
    click, sound_end = click_time_and_end(path)
    assert flash_time(path) == pytest.approx((FLASH - start) / RATE, abs=0.025)
    assert click == pytest.approx(flash_time(path), abs=0.25 / RATE)
    assert sound_end == pytest.approx((end + 1 - start) / RATE, abs=0.1)


@pytest.mark.parametrize(
    ("source", "making", "output", "codec"),
    [
        ("in.mp4", {}, "out.mp4", "aac"),
        ("in.mp4", {"delay": 7}, "out.mov", "aac"),
        ("in.mp4", {}, "out.mkv", "aac"),
        ("in.mp4", {}, "out.webm", "opus"),
        ("in.ts", {"delay": 3}, "out.mp4", "aac"),
        ("in.ts", {}, "out.mkv", "aac"),
        ("in.mkv", {"sound": "libopus"}, "out.webm", "opus"),
        ("in.mkv", {"sound": "libopus"}, "out.mov", "aac"),
        ("in.mkv", {"sound": "ac3", "delay": 2}, "out.mp4", "ac3"),
        ("in.avi", {"sound": "pcm_alaw", "video": "mpeg4"}, "out.mp4", "aac"),
    ],
)
def test_a_click_stays_with_its_flash_in_a_trimmed_and_cropped_render(render, source, making, output, codec):
    render(write_clip(source, **making), output, "--crop", "--aspect", "9:16", *CUT)
    assert codecs(output)[1:] == [codec]
    assert_in_step(output)


@pytest.mark.parametrize("output", ["out.mp4", "out.mkv", "out.webm"])
def test_the_whole_of_the_sound_is_kept_and_is_copied_where_it_can_be(render, output):
    assert_in_step(render(write_clip("in.mp4"), output), 0, LENGTH - 1)
    with av.open(output) as container:
        assert container.streams.audio[0].language == "fra"
    assert (sound_packets(output)[-70:] == sound_packets("in.mp4")[-70:]) == (output != "out.webm")


@pytest.mark.parametrize(
    ("source", "written", "output", "codec"),
    [
        ("in.mp4", "mov_text", "out.mp4", "mov_text"),
        ("in.mp4", "mov_text", "out.mkv", "subrip"),
        ("in.mkv", "subrip", "out.mov", "mov_text"),
        ("in.mkv", "subrip", "out.webm", "webvtt"),
        ("in.mkv", "ass", "out.mkv", "ass"),
    ],
)
def test_subtitles_are_cut_to_the_render(render, source, written, output, codec):
    render(write_clip(source, subtitles=written), output, *CUT)
    assert codecs(output)[2:] == [codec]
    found = cues(output)
    assert [words for *_, words in found] == ["é, across the start", "flash", "across the end"]
    times = [time for cue in found for time in cue[:2]]
    assert times == pytest.approx([0, 0.2, 0.48, 0.56, 0.7, 0.88], abs=0.01)


@pytest.mark.parametrize(("output", "first_end"), [("out.mp4", 1.1), ("out.mkv", 1.3)])
def test_a_subtitle_that_overlaps_another_begins_on_time(render, output, first_end):
    render(write_clip("in.mkv", subtitles="subrip", lines=[(0.1, 1.3, "a"), (1.1, 1.5, "b")]), output)
    assert [time for cue in cues(output) for time in cue[:2]] == pytest.approx([0.1, first_end, 1.1, 1.5], abs=0.01)


@pytest.mark.parametrize("options", [(), ("--fps", 200)], ids=["as filmed", "slow motion"])
def test_an_annotated_video_keeps_them_too(cli, render, options):
    write_clip("in.mp4", subtitles="mov_text")
    tracking = "--tracker", "bright", "--box", "28,10,12,12"
    assert cli("track", "in.mp4", *tracking, *CUT, *options, "--video", "out.mp4").status == 0
    assert_in_step("out.mp4")
    assert len(cues("out.mp4")) == 3
    assert cli("track", "in.mp4", *tracking, "--no-sound", "--video", "silent.mp4").status == 0
    assert codecs("silent.mp4") == ["h264"]


def test_recordings_that_were_joined_stay_in_step(render):
    Path("joined.ts").write_bytes(2 * write_clip(Path("in.ts")).read_bytes())
    render("joined.ts", "out.mp4", "--start", LENGTH + START, "--end", LENGTH + END)
    assert click_time_and_end("out.mp4")[0] == pytest.approx(flash_time("out.mp4"), abs=1 / RATE)


def test_cover_art_other_views_and_the_place_are_left_behind(render):
    write_clip("in.mkv", cover=True)
    assert sorted(codecs("in.mkv")) == ["aac", "h264", "h264", "png"]
    assert codecs(render("in.mkv", "out.mkv", "--blur")) == ["h264", "aac"]
    assert (b"48.8584" in Path("in.mkv").read_bytes(), b"48.8584" in Path("out.mkv").read_bytes()) == (True, False)
    assert codecs(render("in.mkv", "silent.mkv", "--blur", "--no-sound")) == ["h264"]
