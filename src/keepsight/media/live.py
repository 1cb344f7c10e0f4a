"""Cameras and live streams, which lose packets, stall and hang up."""

import dataclasses
import errno
import logging
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from time import perf_counter, sleep

import av
import numpy as np
from av.container import InputContainer

from keepsight.errors import InputError
from keepsight.media import containers
from keepsight.media.damage import Packet
from keepsight.media.decoding import VideoReader
from keepsight.media.frames import Frame, Playback
from keepsight.media.salvage import Decoded

RECONNECT = 30.0  # seconds for which a source that has ended is tried again
_RETRY_PAUSE, _POLL_PAUSE = 0.5, 0.002  # seconds

_log = logging.getLogger("keepsight")


class LiveReader:
    """Its frames' numbers and times go on across connections, so a run keeps its targets."""

    live, length = True, None

    def __init__(self, container: InputContainer, name: str, connect: Callable[[], InputContainer]) -> None:
        self.name, self._connect = name, connect
        self._connection = _Connection(container, name)
        self.playback = self._connection.playback
        self._closed, self._reading = threading.Event(), False

    def read(self, start: int) -> Generator[Frame, None, None]:
        self._reading = True
        first = last = None
        arrived = perf_counter()
        while True:
            cause, offset = "it hung up", None
            try:
                with closing(self._connection), closing(self._connection.read(0)) as frames:
                    for frame in frames:
                        if first is None:
                            first, self.playback = frame.image.copy(), self._connection.playback
                        elif frame.index == 0 and np.array_equal(frame.image, first):
                            raise _ReplayError
                        if offset is None:
                            offset = last.time + max(perf_counter() - arrived, last.duration) if last else 0.0
                        arrived = perf_counter()
                        last = dataclasses.replace(frame, index=last.index + 1 if last else 0, time=frame.time + offset)
                        if last.index >= start:
                            yield last
            except _ReplayError:
                raise self._ending(last, "on reconnecting it starts over, as a recording does") from None
            except av.FFmpegError as error:
                cause = containers.reason(error)
            if last is None:
                raise InputError(f"{self.name}: has no frame that can be decoded: {cause}")
            if offset is not None:  # a connection that gave no frame earns no more time
                deadline = perf_counter() + RECONNECT
                _log.warning(f"{self.name}: lost after frame {last.index} ({cause}); trying for {RECONNECT:g} s")
            if not self._reconnect(deadline):
                raise self._ending(last, f"{cause}, and it did not come back within {RECONNECT:g} s")

    def number_at(self, seconds: float) -> int:
        raise InputError(f"{self.name}: a live source has no frame at a set time; give the frame's number")

    def close(self) -> None:
        """Any thread may call it. A read in progress closes its connection itself."""
        self._closed.set()
        if not self._reading:
            self._connection.close()

    def _reconnect(self, deadline: float) -> bool:
        while not self._closed.wait(_RETRY_PAUSE) and perf_counter() < deadline:
            with suppress(InputError):
                self._connection = _Connection(self._connect(), self.name)
                return True
        return False

    def _ending(self, last: Frame | None, why: str) -> InputError:
        assert last is not None
        return InputError(f"{self.name}: the stream ended at frame {last.index}, after {last.time:.2f} s: {why}")


class _ReplayError(Exception):
    """To go on would track the same frames for ever."""


class _Connection(VideoReader):
    def __init__(self, container: InputContainer, name: str) -> None:
        super().__init__(container, name)
        # Network cameras often send bare JPEGs, for which FFmpeg would make up 25 frames a second.
        self._timed_on_arrival = bool(container.format.flags & av.format.Flags.no_timestamps.value)  # type: ignore[operator]
        if self._timed_on_arrival:
            self.playback = dataclasses.replace(self.playback, time_base=Playback.time_base)

    def read(self, start: int) -> Generator[Frame, None, None]:
        return self._frames(start)

    def _decode(self, first_packet: int = 0) -> Generator[Decoded, None, None]:
        """Lost packets are part of life on a network, and a blemished picture is better there than none."""
        for packet in self._packets():
            with suppress(av.InvalidDataError):
                for frame in self._stream.decode(packet):
                    if self._timed_on_arrival:
                        frame.duration = 0
                        yield Decoded(frame, round(perf_counter() / self.playback.time_base))
                    else:
                        yield Decoded(frame, frame.best_effort_timestamp)

    def _packets(self) -> Iterator["Packet | None"]:
        """They end with None, which empties the decoder."""
        arrived = perf_counter()
        while True:
            try:
                for packet in self._container.demux(self._stream):
                    if packet.size:
                        yield packet
                        arrived = perf_counter()
                break
            except BlockingIOError:  # FFmpeg's camera on macOS does not wait for a frame
                if perf_counter() - arrived > containers.TIMEOUT:
                    raise av.error.ExitError(0, "timed out") from None
                sleep(_POLL_PAUSE)
            except OSError as error:
                # A reply without a length ends when the server hangs up, which FFmpeg reports as an error.
                if error.errno != errno.EIO:
                    raise
                break
        yield None
