"""Opening files, streams and cameras with FFmpeg, each with no more reach than it needs."""

import re
import ssl
import sys
import warnings
from pathlib import Path
from typing import Any

import av
import av.device
from av.container import InputContainer

from keepsight.errors import InputError
from keepsight.media.frames import MAX_FRAME_SIDE

PACED_SCHEMES = ("rtmp", "rtmps", "rtp", "rtsp", "rtsps", "srt", "udp")  # the sender does not wait for us
URL_SCHEMES = ("http", "https", "tcp", *PACED_SCHEMES)
TIMEOUT = 10.0  # seconds of silence after which a stream counts as broken
# Opening decodes a frame or two to learn the format. Past 8K, that must wait until the size has been checked.
UNCHECKED_PIXELS = 8192 * 4352
_PROBE = {"max_pixels": str(UNCHECKED_PIXELS)}
# PyAV 18, the last for Python 3.11, fails on a title that is not UTF-8. PyAV 19 does not, and refuses the argument.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}


def url_scheme(source: str) -> str | None:
    scheme, separator, _ = source.partition("://")
    return scheme.lower() if separator and scheme.lower() in URL_SCHEMES else None


def without_secrets(url: str) -> str:
    """The URL without user, password and query, fit for a message."""
    return re.sub(r"://[^/]*@", "://", url).partition("?")[0]


def open_file(path: Path) -> InputContainer:
    """The name is never read as a protocol or a pattern, and a playlist cannot lead to the network."""
    name, options = f"file:{path}", {"protocol_whitelist": "file", "pattern_type": "none"}
    try:
        container = _open(name, options)
        if all(stream.codec_context is None or stream.codec_context.width for stream in container.streams.video):
            return container
        container.close()
        # A frame that was too large to probe leaves the size unknown, so read the headers alone.
        return _open(name, options, probe={"skip_frame": "all"})
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except av.FFmpegError as error:
        # FFmpeg has no error of its own for a frame size that it could not even address.
        large = "" if isinstance(error, av.InvalidDataError | EOFError) else f", or over {MAX_FRAME_SIDE} px a side"
        raise InputError(f"{path}: not a video, or too damaged to open{large}") from error


def open_url(url: str) -> InputContainer:
    options = {
        "protocol_whitelist": ",".join([*URL_SCHEMES, "crypto", "httpproxy", "tls"]),
        "rtsp_flags": "prefer_tcp",
        "analyzeduration": "1000000",  # microseconds; a live picture is that stale when tracking starts
        "fpsprobesize": "0",
        "tls_verify": "1",
    }
    if authorities := ssl.get_default_verify_paths().cafile:
        options["ca_file"] = authorities
    scheme, rest = url.split("://", 1)
    try:
        return _open(f"{scheme.lower()}://{rest}", options, timeout=TIMEOUT)
    except av.ProtocolNotFoundError:
        raise InputError(
            f"{without_secrets(url)}: PyAV's FFmpeg was built without this protocol; let another relay the stream, "
            "as with: ffmpeg -i URL -c copy -f mpegts udp://127.0.0.1:5000"
        ) from None
    except av.FFmpegError as error:
        # FFmpeg's own message quotes the URL, password and all.
        raise InputError(f"{without_secrets(url)}: cannot open the stream: {reason(error)}") from None


def open_camera(number: int) -> InputContainer:
    try:
        if sys.platform == "darwin":
            return av.open(f"{number}:none", "r", format="avfoundation", container_options={"framerate": "30"})
        if sys.platform == "win32":
            cameras = [device for device in av.device.enumerate_input_devices("dshow") if "video" in device.media_types]
            if number >= len(cameras):
                raise InputError(f"camera {number}: this computer has {len(cameras)} cameras, counted from 0")
            return av.open(f"video={cameras[number].name}", "r", format="dshow")
        return av.open(f"/dev/video{number}", "r", format="v4l2")
    except av.FFmpegError as error:
        raise InputError(f"camera {number}: cannot open it: {reason(error)}") from error


def _open(
    name: str, options: dict[str, str], probe: dict[str, str] = _PROBE, timeout: float | None = None
) -> InputContainer:
    # Which demuxer and protocols will read it is not known beforehand, so there are options for all that may.
    warnings.filterwarnings("ignore", "The demuxer did not use", module=__name__)
    return av.open(name, "r", options=probe, container_options=options, timeout=timeout, **_ANY_METADATA)


def reason(error: av.FFmpegError) -> str:
    return f"no data for {TIMEOUT:g} s" if isinstance(error, av.error.ExitError) else str(error.strerror)
