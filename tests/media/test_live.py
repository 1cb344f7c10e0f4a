"""Streams from a server of our own on loopback, and a stand-in for a camera."""

import errno
import socket
import sys
import threading
import time
from contextlib import nullcontext
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import av
import cv2
import pytest

from keepsight import InputError
from keepsight.media import containers, live
from keepsight.media.sources import open_source
from keepsight.media.threads import ReadAhead, WriteBehind
from tests.support.videos import difference, read_frames, read_until_refused, square_frames, write_video

FRAMES = square_frames(100)


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.delenv("http_proxy", raising=False)
    monkeypatch.delenv("https_proxy", raising=False)


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    monkeypatch.setattr(live, "RECONNECT", 0)
    monkeypatch.setattr(live, "_RETRY_PAUSE", 0.01)


@pytest.fixture
def serve():
    """Starts a server that answers a request with each of `replies`, and gives its URL."""
    finished, threads = threading.Event(), []

    def start(*replies, sized=False, stall=False, pause=0):
        waiting = list(replies)

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                data = waiting.pop(0)
                self.send_response_only(200 if data else 404)
                if sized:
                    self.send_header("Content-Length", len(data))
                self.end_headers()
                for part in data if isinstance(data, list) else [data]:
                    self.wfile.write(part)
                    time.sleep(pause)
                if stall:
                    finished.wait(30)

        def run():
            with server:
                for _ in replies:
                    server.handle_request()

        server = HTTPServer(("127.0.0.1", 0), Handler)
        server.timeout = 10
        threads.append(threading.Thread(target=run))
        threads[-1].start()
        return f"http://127.0.0.1:{server.server_port}/video"

    yield start
    finished.set()
    for thread in threads:
        thread.join()


@pytest.fixture
def stream_bytes(tmp_path):
    return write_video(tmp_path / "a.ts", FRAMES, options={"bf": "0", "crf": "10"}).read_bytes()


def read_slowly(source, pause):
    frames = []
    with open_source(source) as opened, pytest.raises(InputError, match="ended at") if opened.live else nullcontext():
        frames.extend((frame, time.sleep(pause))[0] for frame in opened)
    return frames


def test_a_live_stream_drops_frames_and_keeps_numbers_and_times(serve, stream_bytes):
    frames = read_slowly(serve(stream_bytes), 0.1)
    assert len(frames) < 50
    assert (frames[0].index, frames[-1].index) == (0, 99)
    for frame in frames:
        assert frame.time == pytest.approx(frame.index / 25)
        assert difference(frame.image, FRAMES[frame.index]) < 2.5


def test_a_stream_without_timestamps_is_timed_on_arrival(serve):
    jpegs = [cv2.imencode(".jpg", image)[1].tobytes() for image in FRAMES[:8]]
    head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
    frames = read_slowly(serve([head % len(jpeg) + jpeg + b"\r\n" for jpeg in jpegs], pause=0.25), 0)
    assert frames[-1].index == 7
    assert frames[-1].time > 0.5  # at FFmpeg's made-up rate it would be 0.28


def test_a_file_on_a_web_server_loses_no_frame(serve, tmp_path):
    path = write_video(tmp_path / "a.mp4", FRAMES[:20], container_options={"movflags": "faststart"})
    assert [frame.index for frame in read_slowly(serve(path.read_bytes(), sized=True), 0.01)] == list(range(20))


def test_a_stream_that_falls_silent_is_reported(serve, stream_bytes, monkeypatch):
    monkeypatch.setattr(containers, "TIMEOUT", 1.0)
    frames, message = read_until_refused(serve(stream_bytes, stall=True))
    assert frames[-1].index > 90
    assert "no data for 1 s" in message


def test_a_stream_that_hangs_up_ends_with_a_failure_that_names_the_frame(serve, stream_bytes, cli):
    status, out, err = cli("track", serve(stream_bytes), "--box", "8,10,12,12", "--tracker", "opencv-csrt")
    assert status == 2
    assert "the stream ended at frame 99, after 3.96 s: it hung up" in err
    assert out.splitlines()[-1].startswith("99,")


def test_a_stream_that_comes_back_goes_on_with_its_numbers_and_times(serve, stream_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr(live, "RECONNECT", 60)
    later = write_video(tmp_path / "b.ts", FRAMES[5:], options={"bf": "0", "crf": "10"}).read_bytes()
    frames = read_frames(serve(stream_bytes, b"", later), end=150)
    assert frames[-1].index == 150
    assert frames[-1].time >= 150 / 25
    assert difference(frames[-1].image, FRAMES[55]) < 2.5


def test_a_recording_that_is_served_as_a_stream_is_not_tracked_twice(serve, stream_bytes, monkeypatch):
    monkeypatch.setattr(live, "RECONNECT", 60)
    frames, message = read_until_refused(serve(stream_bytes, stream_bytes))
    assert frames[-1].index == 99
    assert "starts over" in message


def test_a_live_run_can_end_at_a_time(serve, stream_bytes):
    assert read_frames(serve(stream_bytes), end=timedelta(seconds=2))[-1].index == 50


def test_a_protocol_that_pyav_lacks_is_named_as_the_cause():
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="built without this protocol"):
            open_source(f"srt://127.0.0.1:{listener.getsockname()[1]}")


class ImpatientCamera:
    """As FFmpeg's on macOS: it answers EAGAIN before each frame, and for ever after the last."""

    def __init__(self, container):
        self._container, self._packets, self._ready = container, container.demux(), False

    def __getattr__(self, name):
        return getattr(self._container, name)

    def demux(self, _stream):
        self._ready = not self._ready
        if self._ready and (packet := next(self._packets, None)):
            yield packet
        av.error.err_check(-errno.EAGAIN)


def test_a_camera_that_has_no_frame_yet_is_asked_again(tmp_path, monkeypatch):
    path = write_video(tmp_path / "a.mkv", FRAMES[:10], codec="ffv1")
    monkeypatch.setattr(containers, "open_camera", lambda _: ImpatientCamera(av.open(str(path))))
    monkeypatch.setattr(containers, "TIMEOUT", 1.0)
    frames, message = read_until_refused(0)
    assert frames[-1].index == 9
    assert "no data for 1 s" in message


def test_a_refusal_does_not_show_the_password(serve):
    url = serve(b"").replace("://", "://me:secret@") + "?token=secret"
    with pytest.raises(InputError, match=r"127\.0\.0\.1:\d+/video: .*404") as refusal:
        open_source(url)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://127.0.0.1:{}/a.ts\n#EXT-X-ENDLIST\n"),
        ("a.mp4", "ffconcat version 1.0\nfile http://127.0.0.1:{}/a.ts\n"),
    ],
)
def test_a_local_playlist_cannot_reach_the_network(tmp_path, name, text):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (tmp_path / name).write_text(text.format(listener.getsockname()[1]))
        with pytest.raises(InputError, match=name):
            open_source(tmp_path / name)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize("source", [2, "2", "/dev/video2"])
def test_a_camera_is_live(tmp_path, monkeypatch, source):
    path, asked, real_open = write_video(tmp_path / "a.mkv", FRAMES[:30]), [], av.open

    def stand_in(name, mode, format):
        asked.append((name, format))
        return real_open(str(path))

    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(av, "open", stand_in)
    frames = read_slowly(source, 0.05)
    assert asked == [("/dev/video2", "v4l2")]
    assert frames[0].index == 0
    assert len(frames) < frames[-1].index == 29


def test_reading_ahead_is_bounded_and_stops_when_closed():
    made, closed = [], threading.Event()

    def numbers():
        try:
            for number in range(1000):
                made.append(number)
                yield number
        finally:
            closed.set()

    ahead = ReadAhead(numbers(), depth=2)
    assert [next(ahead), next(ahead)] == [0, 1]
    time.sleep(0.05)
    ahead.close()
    assert closed.wait(5)
    assert len(made) <= 5


def test_writing_behind_keeps_order_and_passes_errors_on():
    written = []
    behind = WriteBehind(lambda number: written.append(6 // number), finish=lambda: written.append("end"))
    for number in (1, 2, 3, 0):
        behind.put(number)
    with pytest.raises(ZeroDivisionError):
        behind.close()
    assert written == [6, 3, 2, "end"]
