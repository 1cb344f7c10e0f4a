"""Work in a thread, while the page watches."""

import logging
import threading
from abc import ABC, abstractmethod

from keepsight.errors import KeepsightError


class _StoppedError(Exception):
    pass


class Background(ABC):
    """Starts at once, so a subclass calls this `__init__` last."""

    def __init__(self) -> None:
        self.problem: str | None = None
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._guarded, name=f"keepsight-{type(self).__name__}", daemon=True)
        self._thread.start()

    @property
    def active(self) -> bool:
        return self._thread.is_alive()

    def wait(self) -> None:
        self._thread.join()

    def stop(self) -> None:
        self._stopped.set()
        self.wait()

    @abstractmethod
    def _work(self) -> None:
        """It calls `_end_if_stopped` wherever it can leave off."""

    def _end_if_stopped(self) -> None:
        if self._stopped.is_set():
            raise _StoppedError

    def _guarded(self) -> None:
        try:
            self._work()
        except _StoppedError:
            pass
        except Exception as error:
            if not isinstance(error, KeepsightError | OSError):
                logging.getLogger(__name__).exception("work in the background failed")
            self.problem = str(error) or type(error).__name__
