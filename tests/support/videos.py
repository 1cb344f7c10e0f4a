"""Small video files, written without the product's own writer."""

from fractions import Fraction

import av
import numpy as np

from keepsight.errors import InputError
from keepsight.media.sources import open_source


def square_frames(count=6, width=64, height=48):
    """A white square of 12 px on a dark ground, at (8 + 2n, 10) in frame n; it wraps round after 20 frames."""
    frames = np.full((count, height, width, 3), (20, 40, 70), np.uint8)
    for index, frame in enumerate(frames):
        left = 8 + 2 * (index % 20)
        frame[10:22, left : left + 12] = 255
    return frames


def write_video(
    path,
    images,
    *,
    codec="libx264",
    pix_fmt="yuv420p",
    rate=25,
    times_ms=None,
    options=None,
    container_options=None,
    container_format=None,
    prepare=lambda stream: None,
    **conversion,
):
    """`prepare` may set more on the stream, and `conversion` goes to the change from RGB."""
    with av.open(f"file:{path}", "w", container_format, container_options=container_options) as container:
        stream = container.add_stream(codec, rate, options)
        stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
        stream.codec_context.pix_fmt, stream.codec_context.thread_count = pix_fmt, 1
        tick = stream.codec_context.time_base = Fraction(1, 1000 if times_ms else rate)
        prepare(stream)
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, "rgb24").reformat(format=pix_fmt, threads=1, **conversion)
            frame.pts, frame.time_base = times_ms[index] if times_ms else index, tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def packet_spans(path):
    """The offset and size of each video packet."""
    with av.open(str(path)) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


def read_frames(source, **options):
    with open_source(source, **options) as frames:
        return list(frames)


def read_until_refused(source):
    """The frames that came before the refusal, and its message."""
    frames = []
    try:
        with open_source(source) as opened:
            frames.extend(opened)
    except InputError as error:
        return frames, str(error)
    raise AssertionError(f"{source} was read to the end: {len(frames)} frames")


def difference(first, second):
    return np.abs(first.astype(int) - second).mean()
