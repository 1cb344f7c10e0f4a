"""Each command that writes is stopped as it does, in a process of its own, and the old output must be whole."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest

from keepsight.cli.main import COMMANDS
from keepsight.formats.track_csv import COLUMNS, read_track
from tests.support import benchmarks as make
from tests.support.videos import square_frames, write_video

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs the signals and limits of POSIX")

LENGTH = 30
TINY_EXPORT = Path(__file__).parents[2] / "tests/released/0.1.0/run/weights"
TRACKING = "clip.mp4 --tracker opencv-kcf --box 8,10,12,12"
# Each command, and the earlier output that it is to replace.
WRITERS = {
    "track": (f"track {TRACKING} -o a.csv --video a.mp4 --overwrite", ["a.csv", "a.mp4"]),
    "track masks": (f"track {TRACKING} --masks masks --overwrite", ["masks/000000.png", "masks/000099.png"]),
    "batch": ("batch jobs.csv --tracker opencv-kcf -o tracks --overwrite", ["tracks/clip.csv"]),
    "render": ("render clip.mp4 track.csv --blur -o a.mp4 --overwrite", ["a.mp4"]),
    "convert": ("convert track.csv --to mot -o a.txt --overwrite", ["a.txt"]),
    "convert folder": (
        "convert track.csv --to yolo --source clip.mp4 --images -o set --overwrite",
        ["set/data.yaml", "set/labels/train/frame_000000.txt", "set/images/train/frame_000099.jpg"],
    ),
    "measure": ("measure track.csv -o a.csv --overwrite", ["a.csv"]),
    "demo": ("demo --frames 2 --tracker opencv-kcf", ["keepsight-demo.mp4", "keepsight-demo-clip.mp4"]),
    "score": ("score mine --truth truth --figures figures --overwrite", ["figures/success.png", "figures/success.pdf"]),
    "submit": ("submit mine --dataset test --partial --output a.zip --overwrite", ["a.zip"]),
    "export": (
        "export --weights tiny -o exported --overwrite",
        ["exported/weights.safetensors", "exported/search.onnx"],
    ),
    "explain": (
        "explain clip.mp4 --weights tiny --box 8,10,12,12 --end 1 -o sheets --overwrite",
        ["sheets/frame-000001.png"],
    ),
}
NEED_EXTRAS = {"score": "matplotlib", "export": "torch", "explain": "torch"}
# `eval` writes its report as `score` does, and `label` is interrupted in its own tests. The others replace nothing.
OTHERS = {"ui", "list", "trax", "bench", "eval", "label", "train", "finetune"}

# A write past this limit fails as on a full disk or, if the signal is left to the system, kills its process.
LIMIT = "import resource as r; r.setrlimit(r.RLIMIT_CORE, (0, 0)); r.setrlimit(r.RLIMIT_FSIZE, ({0}, {0}))\n"
KILLED = LIMIT + "import signal; signal.signal(signal.SIGXFSZ, signal.SIG_DFL)"
# The signal comes when a draft is opened for the second time, which is after it was created.
SIGNALLED = """
import os, signal, sys
signal.signal(signal.SIGHUP, signal.SIG_DFL)
opened = []
def hook(event, arguments):
    if event in ("open", "os.rename") and ".partial" in str(arguments[0]):
        opened.append(event)
        if len(opened) == 2:
            os.kill(os.getpid(), signal.{})
sys.addaudithook(hook)
"""


@pytest.fixture(autouse=True)
def _inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video("clip.mp4", square_frames(LENGTH))
    rows = [f"{n},{n / 25},1,{8 + n},10,12,12,1,1" for n in range(LENGTH)]
    Path("track.csv").write_text("\n".join([",".join(COLUMNS), *rows]))
    Path("jobs.csv").write_text("video,x,y,w,h\nclip.mp4,8,10,12,12\n")
    Path("tiny").symlink_to(TINY_EXPORT)
    make.make_own(Path("truth"), "a_0", count=2)
    make.make_trackingnet(Path("test"), count=2, withheld=True)
    make.write(Path("mine/a_0.txt"), "8,10,12,12\n10,10,12,12\n")


def run(command, prelude):
    # What is loaded before the limit cannot trip over it with a cache of its own.
    warm = "import matplotlib.font_manager\n" if "--figures" in command else ""
    code = f"{warm}{prelude}\nfrom keepsight.cli.main import main\nmain()"
    return subprocess.run(
        [sys.executable, "-B", "-c", code, *command.split()], capture_output=True, text=True, timeout=600
    )


def stopped(name, prelude):
    """The process, and the files that it left behind."""
    command, outputs = WRITERS[name]
    pytest.importorskip(NEED_EXTRAS.get(name, "av"))
    old = {output: 100 * f"old {output}\n" for output in outputs}
    for output, text in old.items():
        make.write(Path(output), text)
    if name == "export":
        shutil.copy(TINY_EXPORT / "export.json", "exported")
    before = set(Path().rglob("*"))
    process = run(command, prelude)
    assert {output: Path(output).read_text() for output in outputs} == old, process.stderr
    assert before <= set(Path().rglob("*"))
    return process, set(Path().rglob("*")) - before


def test_no_command_is_overlooked():
    assert {name.split()[0] for name in WRITERS} | OTHERS == set(COMMANDS)


@pytest.mark.parametrize("name", WRITERS)
def test_a_kill_in_the_midst_of_writing_leaves_the_old_output_whole(name):
    size = 4096 if name in ("export", "explain") else 120
    process, left = stopped(name, KILLED.format(size))
    assert process.returncode == -signal.SIGXFSZ, process.stderr
    assert any(".partial" in str(path) and path.is_file() and path.stat().st_size == size for path in left)


@pytest.mark.parametrize("name", ["track", "render", "convert folder", "measure", "submit"])
def test_a_full_disk_is_one_line_and_what_is_left_is_named(name):
    process, left = stopped(name, LIMIT.format(120))
    last = process.stderr.splitlines()[-1]
    assert (process.returncode, "File too large" in last, "Traceback" in process.stderr) == (1, True, False)
    assert [path for path in left if str(path) not in last] == []
    assert bool(left) == (name in ("track", "render"))


@pytest.mark.parametrize(
    ("name", "stop"),
    [("track", "SIGHUP"), ("convert", "SIGHUP"), ("convert folder", "SIGTERM"), ("measure", "SIGTERM")],
)
def test_a_signal_leaves_nothing_but_what_the_message_names(name, stop):
    process, left = stopped(name, SIGNALLED.format(stop))
    assert (process.returncode, process.stderr.startswith("keepsight: interrupted")) == (130, True), process.stderr
    assert [path for path in left if str(path) not in process.stderr] == []


def test_a_killed_run_has_kept_its_rows_and_a_video_that_plays():
    noise = np.random.default_rng(0).integers(0, 256, (300, 48, 64, 3), np.uint8)
    write_video("clip.mp4", noise, options={"preset": "ultrafast"})
    assert stopped("track", KILLED.format(100_000))[0].returncode == -signal.SIGXFSZ
    with av.open("a.partial.mp4") as container:
        frames = container.decode(video=0)
        assert [next(frames).time for _ in range(25)][-1] == 24 / 25
    assert 25 < len(list(read_track("a.partial.csv"))) < 300


def test_fine_tuning_on_a_full_disk_is_one_line():
    pytest.importorskip("torch")
    make.make_own(Path("footage"), count=12)
    process = run("finetune footage --weights tiny --steps 1 --output run", LIMIT.format(20_000))
    assert "Traceback" not in process.stderr
    assert process.stderr.endswith(f"keepsight: {Path('run/checkpoint.pt')}: File too large\n")
    assert [path.name for path in Path("run").iterdir()] == ["logs"]
