import socket

import cv2
import numpy as np
import pytest

from keepsight.ui import pictures
from keepsight.ui.server import PageServer, listen
from tests.support.bright import bright_tracker  # noqa: F401
from tests.support.scenes import LENGTH, upper_box
from tests.support.videos import difference, read_frames

DRAW = {"target": None, "frame": 0, "box": upper_box(0)}


@pytest.mark.parametrize(
    ("path", "headers"),
    [
        ("secret", {"Host": "rebound.example:8000"}),
        ("secret", {"Host": "localhost.rebound.example"}),
        ("secret", {"Origin": "http://other.example"}),
        ("secret", {"Origin": "http://localhost:9999"}),
        ("secret", {"Origin": "null"}),
        ("secret", {"Sec-Fetch-Site": "cross-site"}),
        ("secret", {"Sec-Fetch-Site": "same-site"}),
        ("guess", {}),
        ("sécret", {}),
    ],
)
def test_strangers_can_neither_see_nor_change_anything(client, path, headers):
    assert client.get(f"/{path}/", headers=headers).status_code == 403
    assert client.get(f"/{path}/api/frames/0/picture", headers=headers).status_code == 403
    assert client.post(f"/{path}/api/commands/draw", json=DRAW, headers=headers).status_code == 403
    assert client.get("/secret/api/state").json["targets"] == []


def test_only_the_pages_own_files_are_served(client):
    with client.get("/secret/main.js") as script:
        assert script.mimetype == "text/javascript"
        assert "default-src 'self'" in script.headers["Content-Security-Policy"]
    for path in ("../server.py", "..%2Fserver.py", "clip.mp4", "api/frames/-1/picture"):
        assert client.get(f"/secret/{path}").status_code == 404


@pytest.mark.parametrize(
    ("name", "fields", "words"),
    [
        ("draw", DRAW | {"box": [200, 0, 5, 5]}, "wholly outside"),
        ("draw", DRAW | {"box": ["a", None]}, "a target is a box"),
        ("draw", DRAW | {"frame": 10**30}, "there is no frame"),
        ("draw", DRAW | {"frame": "0"}, "wrong kind"),
        ("draw", DRAW | {"target": 7}, "no longer there"),
        ("rename", {"target": 1, "text": "2"}, "another target"),
        ("rename", {"target": 1, "text": "a\0b"}, "one line of text"),
        ("remove-keyframe", {"target": 1, "frame": 3}, "not a keyframe"),
        ("remove", [], "missing"),
        ("keep", {"target": 1, "frame": 3}, "no sure box"),
        ("classify", {"target": 1, "text": "a\nb"}, "one line of text"),
        ("doubt-level", {"percent": 101}, "from 0 to 100"),
        ("export", {"format": "gif"}, "no such format"),
    ],
)
def test_a_refused_command_says_why_and_changes_nothing(client, name, fields, words):
    for _ in range(2):
        client.post("/secret/api/commands/draw", json=DRAW)
    before, response = client.get("/secret/api/state").json, client.post(f"/secret/api/commands/{name}", json=fields)
    assert (response.status_code, words in response.json["problem"]) == (400, True), response.json
    assert client.get("/secret/api/state").json == before


def test_each_picture_is_the_frame_that_is_tracked_even_from_a_full_cache(client, scene, monkeypatch):
    monkeypatch.setattr(pictures, "CACHE_BYTES", 3000)
    frames = read_frames(scene)
    for number in (17, 3, *range(LENGTH)[::-1], 8):
        jpeg = client.get(f"/secret/api/frames/{number}/picture").data
        shown = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
        assert np.argmin([difference(shown, frame.image) for frame in frames]) == number
        assert client.get(f"/secret/api/frames/{number}").json["time"] == frames[number].time


def test_an_export_that_fails_says_why_and_leaves_no_file(client):
    export = client.post("/secret/api/commands/export", json={"format": "mot-gt"}).json["export"]
    while export["running"]:
        export = client.get("/secret/api/state").json["export"]
    assert (export["problem"], export["file"]) == ("there is no box yet", None)
    assert client.get(f"/secret/api/downloads/{export['number']}").status_code == 404


def test_it_listens_on_loopback_only(editor):
    server = PageServer(editor, listen())
    try:
        assert server._server.socket.getsockname()[0] == "127.0.0.1"
    finally:
        server.close()


def test_the_command_refuses_a_taken_port_a_stream_and_the_video_as_its_work(cli, scene, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        options = "--tracker", "bright", "--no-browser", "--port", taken.getsockname()[1]
        assert "cannot listen on port" in cli("ui", scene, *options, "--work", tmp_path / "a").err
        assert "is the input" in cli("ui", scene, *options, "--work", scene).err
        assert "must be recorded first" in cli("ui", f"rtsp://127.0.0.1:{options[-1]}/live", *options).err
