"""Streams from a server of our own on loopback, and a stand-in for a camera."""

import socket
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import av
import cv2
import pytest

from keepsight import InputError
from keepsight.media import containers
from keepsight.media.sources import open_source
from keepsight.media.threads import ReadAhead, WriteBehind
from tests.support.videos import difference, read_until_refused, square_frames, write_video

FRAMES = square_frames(100)


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.delenv("http_proxy", raising=False)
    monkeypatch.delenv("https_proxy", raising=False)


@pytest.fixture
def serve():
    """Starts a server that answers one request with `data`, and gives its URL."""
    finished, threads = threading.Event(), []

    def start(data, *, sized=False, status=200, stall=False, pause=0):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response_only(status)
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
    with open_source(source) as frames:
        return [(frame, time.sleep(pause))[0] for frame in frames]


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


def test_a_refusal_does_not_show_the_password(serve):
    url = serve(b"", status=404).replace("://", "://me:secret@") + "?token=secret"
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
