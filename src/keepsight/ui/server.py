"""The local server, which answers this computer's user and nobody else.

It listens on loopback. A secret in the address keeps out other users and other sites, and the browser's own headers
are checked as well, so that neither a link nor a rebound host name leads in.
"""

import logging
import re
import secrets
import socket
from html import escape
from pathlib import Path

from flask import Flask, Response, abort, jsonify, request, send_from_directory
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from keepsight.errors import InputError, KeepsightError
from keepsight.ui.editor import Editor
from keepsight.ui.exports import Exporter
from keepsight.ui.pictures import Pictures
from keepsight.ui.routes import api

HOST = "127.0.0.1"
MAX_REQUEST_BYTES = 2**16
_PAGE = Path(__file__).parent / "page"
# Windows would take these from its registry, where other programs change them.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_WRONG_ADDRESS = (
    "this address is old or incomplete, since it changes every time keepsight ui starts. "
    "Open the address that it printed last in the terminal. Your work is saved"
)
# It can load nothing, since the page's files need the secret too.
_PROBLEM_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="color-scheme" content="dark"><title>keepsight</title>
<body style="max-width: 34em; margin: 20vh auto; background: #0c0f14; font: 17px/1.5 system-ui, sans-serif">
<h1>This page cannot be opened</h1>
<p>{}.</p>
"""


def create_app(editor: Editor, pictures: Pictures, exporter: Exporter, secret: str) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.register_blueprint(api(editor, pictures, exporter), url_prefix=f"/{secret}/api")

    @app.before_request
    def refuse_strangers() -> None:
        # Any port will do, since a tunnel may change it.
        if not re.fullmatch(r"(127\.0\.0\.1|localhost)(:\d+)?", host := request.headers.get("Host", "")):
            abort(403, "this page answers to 127.0.0.1 and localhost only")
        is_own_origin = request.headers.get("Origin", f"http://{host}") == f"http://{host}"
        if not is_own_origin or request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
            abort(403, "requests from other sites are refused; paste the address into the address bar")
        if not secrets.compare_digest(request.path.lstrip("/").partition("/")[0].encode(), secret.encode()):
            abort(403, _WRONG_ADDRESS)

    @app.get(f"/{secret}/")
    @app.get(f"/{secret}/<name>")
    def page(name: str = "index.html") -> Response:
        return send_from_directory(_PAGE, name, mimetype=_TYPES.get(Path(name).suffix))

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        if response.status_code >= 400 and response.mimetype == "text/html":
            response.headers["Content-Security-Policy"] += "; style-src 'unsafe-inline'"
        return response

    @app.errorhandler(HTTPException)
    @app.errorhandler(KeepsightError)
    @app.errorhandler(OSError)
    def explain(error: Exception) -> tuple[Response, int]:
        if isinstance(error, HTTPException):
            problem, status = str(error.description).removesuffix("."), error.code or 500
        else:
            problem, status = str(error), 400 if isinstance(error, InputError) else 500
        if "text/html" in request.accept_mimetypes.values():  # a person has opened the address, not our script
            return Response(_PROBLEM_PAGE.format(escape(problem[:1].upper() + problem[1:]))), status
        return jsonify(problem=problem), status

    return app


def listen(port: int = 0) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(f"cannot listen on port {port}; leave out --port to take a free one") from error


class PageServer:
    def __init__(self, editor: Editor, listener: socket.socket) -> None:
        secret, self._pictures = secrets.token_urlsafe(16), Pictures(editor.footage)
        self._exporter = Exporter(editor.footage, editor.storage)
        self.url = f"http://{HOST}:{listener.getsockname()[1]}/{secret}/"
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a request has to wait
        app = create_app(editor, self._pictures, self._exporter, secret)
        self._server = create_server(app, sockets=[listener], max_request_body_size=MAX_REQUEST_BYTES)

    def run(self) -> None:
        """Until Ctrl-C."""
        self._server.run()

    def close(self) -> None:
        self._server.close()
        self._exporter.close()
        self._pictures.close()
