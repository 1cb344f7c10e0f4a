"""The requests that the page makes. None of them names a file."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, abort, jsonify, request, send_file

from keepsight.formats.exports import FORMATS
from keepsight.tracks.exporting import Export
from keepsight.tracks.saved import open_track
from keepsight.ui import views
from keepsight.ui.editor import Editor
from keepsight.ui.pictures import Pictures

MAX_BINS = 8192
_NONE = type(None)


def api(editor: Editor, pictures: Pictures) -> Blueprint:
    routes = Blueprint("api", __name__)

    @routes.get("/setup")
    def setup() -> views.Json:
        return views.setup(editor)

    @routes.get("/state")
    def state() -> views.Json:
        found, run = views.state(editor), editor.run
        if latest := run and run.latest:
            pictures.offer(latest)
        return found | {"reached": latest.index if latest else None}

    @routes.get("/frames/<int:frame>")
    def results(frame: int) -> views.Json:
        return views.frame_results(editor, frame)

    @routes.get("/frames/<int:frame>/picture")
    def picture(frame: int) -> Response:
        return Response(pictures.jpeg(frame), mimetype="image/jpeg")

    @routes.get(f"/timeline/<int:first>/<int:last>/<int(min=1,max={MAX_BINS}):bins>")
    def timeline(first: int, last: int, bins: int) -> views.Json:
        editor.footage.check_frame(max(first, last))
        with editor.storage.reading() as work:
            return views.timeline(work, range(first, last + 1), bins)

    @routes.get("/doubt/<any(after,before):side>/<int:frame>/<int(max=100):percent>")
    def doubt(side: str, frame: int, percent: int) -> Response:
        editor.footage.check_frame(frame)
        with editor.storage.reading() as work:
            return jsonify(views.next_doubt(work, frame, percent / 100, backwards=side == "before"))

    @routes.post("/commands/<name>")
    def command(name: str) -> views.Json:
        target = _perform(editor, name)
        return state() | {"target": target}

    @routes.get(f"/exports/<any({','.join(map(repr, FORMATS))}):format_name>")
    def export(format_name: str) -> Response:
        editor.storage.commit()
        with ExitStack() as stack, editor.footage.twin() as footage, open_track(editor.storage.path) as track:
            made = Export(track, format_name, footage if "images" in request.args else None)
            made.write(file := stack.enter_context(tempfile.TemporaryFile()), as_zip=not made.single_name)
            file.seek(0)
            response = send_file(file, "application/octet-stream")
            response.headers["X-Suffix"] = Path(made.single_name).suffix if made.single_name else ".zip"
            stack.pop_all()  # the server closes the file once it is sent
            return response

    return routes


def _perform(editor: Editor, name: str) -> int | None:
    """Gives the target that was drawn, if one was."""
    match name:
        case "draw":
            return editor.draw(_field("target", int, _NONE), _field("frame", int), _field("box", list))
        case "remove-keyframe":
            editor.remove_keyframe(_field("target", int), _field("frame", int))
        case "mark":
            editor.mark(_field("target", int), _field("first", int), _field("last", int), _field("absent", bool))
        case "rename":
            editor.rename(_field("target", int), _field("label", str))
        case "remove":
            editor.remove(_field("target", int))
        case "track":
            editor.track(_field("frame", int), _field("target", int, _NONE), _field("backwards", bool))
        case "masks":
            editor.set_masks(_field("on", bool))
        case "undo" | "redo":
            editor.travel(-1 if name == "undo" else 1)
        case "stop":
            editor.stop()
        case _:
            abort(404)
    return None


def _field(name: str, *kinds: type) -> Any:
    body = request.get_json()
    if not isinstance(body, dict) or type(body.get(name)) not in kinds:
        abort(400, f"{name} is missing or of the wrong kind")
    return body.get(name)
