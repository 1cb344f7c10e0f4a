"""A default run needs neither the network nor PyTorch."""

import os
import subprocess
import sys

from keepsight.media.synthetic import SyntheticClip

# Installed as sitecustomize, so that it also watches any Python process that a dependency starts. The attempt is
# logged and stopped, so nothing leaves the machine even when this test fails.
WATCHER = """
import os, sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname", "urllib.Request"):
        with open(os.environ["ATTEMPTS"], "a") as log:
            print(event, arguments, file=log)
        raise OSError("no network in this test")

sys.addaudithook(watch)
sys.modules.update(dict.fromkeys(("torch", "torchvision", "timm", "safetensors", "onnx", "matplotlib")))
"""


def run_watched(folder, *arguments):
    """Run Python as on a new user's machine: no CI variable, an empty home, and only the base install."""
    (folder / "sitecustomize.py").write_text(WATCHER)
    (folder / "home").mkdir()
    environment = {name: os.environ[name] for name in ("PATH", "OMP_NUM_THREADS", "SYSTEMROOT") if name in os.environ}
    environment |= {"PYTHONPATH": str(folder), "ATTEMPTS": str(folder / "attempts"), "HOME": str(folder / "home")}
    return subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True)


def test_tracking_makes_no_connection_and_leaves_only_compiled_graphs_in_the_home_folder(tmp_path):
    clip = SyntheticClip(5)
    clip.write(tmp_path / "clip.mp4")
    box = ",".join(map(str, clip.box(0)))
    done = run_watched(
        tmp_path, "-m", "keepsight", "track", "clip.mp4", "--box", box, "--video", "out.mp4", "--rotated"
    )
    assert done.returncode == 0, done.stderr
    assert len(done.stdout.splitlines()) == 1 + len(clip)
    assert not (tmp_path / "attempts").exists()
    left = {path.relative_to(tmp_path / "home") for path in (tmp_path / "home").rglob("*") if path.suffix != ".blob"}
    assert {path.as_posix() for path in left} == {".cache", ".cache/keepsight", ".cache/keepsight/keepsight-compiled"}


def test_the_watcher_notices_a_connection(tmp_path):
    run_watched(tmp_path, "-c", "import socket; socket.create_connection(('127.0.0.1', 9))")
    assert "127.0.0.1" in (tmp_path / "attempts").read_text()


def test_what_needs_pytorch_gives_the_install_command(tmp_path):
    done = run_watched(tmp_path, "-m", "keepsight", "train", "keepsight-s", "--data", ".")
    assert done.returncode == 2
    assert 'pip install ".[torch]"' in done.stderr
