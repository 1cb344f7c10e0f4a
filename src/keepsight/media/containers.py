"""Opening files, streams and cameras with FFmpeg, each with no more reach than it needs."""

import re
import ssl
import sys
from pathlib import Path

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
        container = av.open(name, "r", options=_PROBE, container_options=options, metadata_errors="replace")
        if all(stream.codec_context is None or stream.width for stream in container.streams.video):
            return container
        container.close()
        # A frame that was too large to probe leaves the size unknown, so read the headers alone.
        return av.open(name, "r", options={"skip_frame": "all"}, container_options=options, metadata_errors="replace")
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
        return av.open(
            f"{scheme.lower()}://{rest}",
            "r",
            options=_PROBE,
            container_options=options,
            metadata_errors="replace",
            timeout=TIMEOUT,
        )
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


def reason(error: av.FFmpegError) -> str:
    return f"no data for {TIMEOUT:g} s" if isinstance(error, av.error.ExitError) else str(error.strerror)
