import io
import sys
import threading

from keepsight import progress as module
from keepsight.progress import progress


class Log(io.StringIO):
    def __init__(self):
        super().__init__()
        self.has_line = threading.Event()

    def write(self, text):
        count = super().write(text)
        if "\n" in text:
            self.has_line.set()
        return count


def test_a_log_gets_whole_lines_even_while_one_item_takes_long(monkeypatch):
    monkeypatch.setattr(module, "LINE_SECONDS", 0.01)
    monkeypatch.setattr(sys, "stderr", log := Log())
    for item in progress("abc", 8, "tracked", done=5, note=lambda: "loss=1"):
        for _ in range(2 * (item == "b")):  # the first line may have been under way already
            log.has_line.clear()
            assert log.has_line.wait(60)
    assert "\r" not in log.getvalue()
    assert any(line.startswith("tracked: 6/8 (75%)") and line.endswith("loss=1") for line in log.getvalue().split("\n"))


def test_a_short_run_prints_nothing_and_leaves_no_thread(capsys):
    before = set(threading.enumerate())
    items = progress("abc", None, "tracked")
    assert next(items) == "a"
    (thread,) = set(threading.enumerate()) - before
    items.close()
    thread.join(5)
    assert (thread.is_alive(), capsys.readouterr().err) == (False, "")
