"""The requests that the page makes. None of them names a file."""

from typing import Any

from flask import Blueprint, Response, abort, jsonify, request, send_file

from keepsight.ui import views
from keepsight.ui.doubts import next_doubt
from keepsight.ui.editor import Editor
from keepsight.ui.exports import Exporter, Order
from keepsight.ui.pictures import Pictures

MAX_BINS = 8192
_NONE = type(None)


def api(editor: Editor, pictures: Pictures, exporter: Exporter) -> Blueprint:
    routes = Blueprint("api", __name__)

    @routes.get("/setup")
    def setup() -> views.Json:
        return views.setup(editor)

    @routes.get("/state")
    def state() -> views.Json:
        found, run, writing = views.state(editor), editor.run, exporter.latest
        if latest := run and run.latest:
            pictures.offer(latest)
        export = writing and views.export_progress(writing, editor.video.name)
        return found | {"reached": latest.index if latest else None, "export": export}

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

    @routes.get("/doubt/<any(after,before):side>/<int:frame>/<int:selected>")
    def doubt(side: str, frame: int, selected: int) -> Response:
        with editor.storage.reading() as work:
            found = next_doubt(work, frame, selected, backwards=side == "before")
        return jsonify(found and {"frame": found[0], "target": found[1]})

    @routes.get("/sheet/<int:target>/<int:first>/<int:last>")
    def sheet(target: int, first: int, last: int) -> list[views.Json]:
        editor.footage.check_frame(max(first, last))
        with editor.storage.reading() as work:
            work.check_target(target)
            return views.sheet(work, target, range(first, last + 1))

    @routes.get("/crops/<int:target>/<int:frame>")
    def crop(target: int, frame: int) -> Response:
        editor.footage.check_frame(frame)
        with editor.storage.reading() as work:
            work.check_target(target)
            (entry,) = list(work.entries([target], range(frame, frame + 1))) or abort(404)
        return Response(pictures.crop(frame, entry.row.box), mimetype="image/jpeg")

    @routes.post("/commands/<name>")
    def command(name: str) -> views.Json:
        if name == "draw":
            pictures.check_sound(_field("frame", int))
        target = _perform(editor, exporter, name)
        return state() | {"target": target}

    @routes.get("/exports/<name>/<int:target>")
    def preview(name: str, target: int) -> views.Json:
        with editor.storage.reading() as work:
            return views.export_preview(work, Order(name, target or None))

    @routes.get("/downloads/<int:number>")
    def download(number: int) -> Response:
        writing = exporter.latest
        if not (writing and writing.file and writing.number == number):
            abort(404, "that export is gone; write it again")
        name = views.export_progress(writing, editor.video.name)["file"]
        return send_file(writing.file, "application/octet-stream", as_attachment=True, download_name=name)

    return routes


def _perform(editor: Editor, exporter: Exporter, name: str) -> int | None:
    """Gives the target that was drawn, if one was."""
    match name:
        case "draw":
            return editor.draw(_field("target", int, _NONE), _field("frame", int), _field("box", list))
        case "keep":
            editor.keep(_field("target", int), _field("frame", int))
        case "remove-keyframe":
            editor.remove_keyframe(_field("target", int), _field("frame", int))
        case "mark":
            editor.mark(_field("target", int), _field("first", int), _field("last", int), _field("absent", bool))
        case "rename":
            editor.rename(_field("target", int), _field("text", str))
        case "classify":
            editor.classify(_field("target", int), _field("text", str))
        case "remove":
            editor.remove(_field("target", int))
        case "track":
            editor.track(_field("frame", int), _field("target", int, _NONE), _field("backwards", bool))
        case "continue" | "check":
            editor.go_on(checks=name == "check")
        case "doubt-level":
            editor.set_doubt_level(_field("percent", int))
        case "masks":
            editor.set_masks(_field("on", bool))
        case "undo" | "redo":
            editor.travel(-1 if name == "undo" else 1)
        case "stop":
            editor.stop()
        case "export":
            target, aspect = _field("target", int, _NONE), _field("aspect", str, _NONE)
            exporter.start(Order(_field("format", str), target, bool(_field("images", bool, _NONE)), aspect))
        case "cancel-export":
            exporter.close()
        case _:
            abort(404)
    return None


def _field(name: str, *kinds: type) -> Any:
    body = request.get_json()
    if not isinstance(body, dict) or type(body.get(name)) not in kinds:
        abort(400, f"{name} is missing or of the wrong kind")
    return body.get(name)
