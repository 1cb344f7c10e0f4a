"""A clip in which a click sounds just as a frame flashes, and ways to find both again."""

from fractions import Fraction

import av
import numpy as np
from av.subtitles.subtitle import SubtitleSet

from tests.support.videos import square_frames

RATE, SAMPLE_RATE, LENGTH, FLASH = 25, 48000, 40, 22
CUES = [(0.0, 0.2, "early"), (0.3, 0.6, "é, across the start"), (0.88, 0.96, "flash"), (1.1, 1.5, "across the end")]
_ASS_HEADER = b"""[Script Info]
ScriptType: v4.00+

[V4+ Styles]
Format: Name, Fontname, Fontsize
Style: Default,Arial,16

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
"""


def write_clip(path, *, sound="aac", subtitles=None, video="libx264", delay=0, cover=False, lines=CUES):
    """The picture begins `delay` frames after the sound. With `cover`, it has cover art and a second view too."""
    images = square_frames(LENGTH)
    images[FLASH] = 255
    with av.open(str(path), "w") as container:
        container.metadata["location"] = "+48.8584+002.2945/"
        views = [container.add_stream(video, RATE, width=64, height=48) for _ in range(1 + cover)]
        audio = container.add_stream(sound, SAMPLE_RATE, layout="mono")
        audio.metadata["language"] = "fra"
        text = subtitles and container.add_stream(subtitles)
        if text:
            text.codec_context.subtitle_header, text.codec_context.time_base = _ASS_HEADER, Fraction(1, 1000)
        if cover:
            art = av.CodecContext.create("png", "w")
            art.width, art.height, art.pix_fmt = 64, 48, "rgb24"
            (picture,) = art.encode(av.VideoFrame.from_ndarray(images[0], "rgb24"))
            container.add_attachment("cover.png", "image/png", bytes(picture))
        samples = np.zeros((1, (LENGTH + delay) * SAMPLE_RATE // RATE), np.float32)
        samples[0, (FLASH + delay) * SAMPLE_RATE // RATE :][:96] = 0.9 * np.sin(np.arange(96) / 4)
        noise = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
        noise.sample_rate, noise.pts, noise.time_base = SAMPLE_RATE, 0, Fraction(1, SAMPLE_RATE)
        packets = audio.encode(noise) + audio.encode(None)
        for view in views:
            for index, image in enumerate(images):
                frame = av.VideoFrame.from_ndarray(image, "rgb24")
                frame.pts, frame.time_base = index + delay, Fraction(1, RATE)
                packets += view.encode(frame)
            packets += view.encode(None)
        for start, end, words in lines if text else ():
            cue = SubtitleSet.create(f"0,0,Default,,0,0,0,,{words}".encode(), 0, 1)
            packet = text.codec_context.encode_subtitle(cue)
            packet.stream, packet.time_base = text, Fraction(1, 1000)
            packet.pts = packet.dts = round(1000 * (start + delay / RATE))
            packet.duration = round(1000 * (end - start))
            packets.append(packet)
        container.mux(sorted(packets, key=lambda packet: (packet.dts or 0) * packet.time_base))
    return path


def flash_time(path):
    with av.open(str(path)) as container:
        return max((frame.to_ndarray(format="gray").mean(), frame.time) for frame in container.decode(video=0))[1]


def click_time_and_end(path):
    """As a player goes through the sound: from its first timestamp on, without regard to later ones."""
    with av.open(str(path)) as container:
        frames = list(container.decode(audio=0))
    samples = np.abs(np.concatenate([frame.to_ndarray()[0] for frame in frames]).astype(float))
    start, rate = frames[0].time, frames[0].sample_rate
    return start + np.argmax(samples > samples.max() / 2) / rate, start + len(samples) / rate


def cues(path):
    with av.open(str(path)) as container:
        return [
            (float(packet.pts * packet.time_base), float((packet.pts + packet.duration) * packet.time_base), words)
            for packet in container.demux(subtitles=0)
            for cue in (packet.decode() if packet.size else ())
            if (words := cue.dialogue.decode())
        ]
