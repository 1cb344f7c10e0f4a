"""Install the wheel as a user would, outside the checkout, and track and render a video with it.

Usage: python .ci/check_wheel.py WHEEL_FOLDER PYTHON_VERSION highest|lowest-direct
It needs uv on the PATH, and nothing else that is not in the standard library.
"""

import csv
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
FRAMES = 30
SHOWN = "av", "numpy", "opencv", "openvino", "pillow"
COUNT_FRAMES = "import av, sys; print(sum(1 for _ in av.open(sys.argv[1]).decode(video=0)))"


def main(wheels: str, version: str, resolution: str) -> None:
    (wheel,) = Path(wheels).resolve().glob("keepsight-*.whl")
    if (size := wheel.stat().st_size) > 100e6:
        raise SystemExit(f"{wheel.name} has {size / 1e6:.1f} MB, and the limit is 100")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        python = install(wheel, find_python(version), resolution, folder / "venv")
        track_and_render(python, folder)
        test_media(python)
    print(f"The wheel works on Python {version} with the {resolution} dependencies.")


def find_python(version: str) -> str:
    """One that is installed, else conda-forge's if micromamba is at hand, else the version, for uv to download."""
    found = subprocess.run(["uv", "python", "find", "--system", version], capture_output=True, text=True)
    if found.returncode == 0:
        return found.stdout.strip()
    if sys.platform == "win32" or not shutil.which("micromamba"):
        return version
    prefix = CHECKOUT / f".venv-python{version}"
    if not (prefix / "bin/python").exists():
        run("micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", f"python={version}")
    return str(prefix / "bin/python")


def install(wheel: Path, base: str, resolution: str, venv: Path) -> Path:
    run("uv", "venv", "--quiet", "--python", base, venv)
    python = venv / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    # The lowest versions are chosen only for what is named directly, so the project's own list is given too.
    wanted = wheel, "--requirements", CHECKOUT / "pyproject.toml", "--resolution", resolution
    run("uv", "pip", "install", "--quiet", "--python", python, "--only-binary", ":all:", *wanted)
    installed = run("uv", "pip", "freeze", "--quiet", "--python", python).stdout.split()
    print(*(package for package in installed if package.startswith(SHOWN)))
    return python


def track_and_render(python: Path, folder: Path) -> None:
    def keepsight(*arguments: object) -> str:
        done = run(python.with_name("keepsight"), *arguments, cwd=folder, PYTHONWARNINGS="default")
        check("warning" not in done.stderr.lower(), f"keepsight {arguments[0]} printed a warning:\n{done.stderr}")
        return done.stdout

    demo = keepsight("demo", "--frames", FRAMES)
    overlap, box = re.findall(r"true boxes: ([\d.]+).*--box (\S+)", demo, re.DOTALL)[0]
    check(float(overlap) > 0.6, f"the demo's overlap with the true boxes is {overlap}")
    run(python, "-W", "error", "-c", "import keepsight.ui.server", cwd=folder)
    clip = "keepsight-demo-clip.mp4"
    keepsight("track", clip, "--box", box, "--label", "Käfer", "-o", "track.csv", "--video", "drawn.mp4", "--rotated")
    keepsight("render", clip, "track.csv", "--blur", "-o", "blurred.webm")
    rows = csv.DictReader((folder / "track.csv").read_text("utf-8").splitlines())
    check([row["visible"] for row in rows] == ["1"] * FRAMES, "the track lacks frames, or lost its target")
    for video in ("drawn.mp4", "blurred.webm"):
        check(int(run(python, "-c", COUNT_FRAMES, folder / video).stdout) == FRAMES, f"{video} lacks frames")


def test_media(python: Path) -> None:
    """Reading and writing video is what changes most with the dependencies' versions."""
    run("uv", "pip", "install", "--quiet", "--python", python, "pytest", "hypothesis")
    strict = "filterwarnings=error:::keepsight.*"
    done = run(python, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-o", strict, "tests/media", cwd=CHECKOUT)
    print("tests/media:", done.stdout.splitlines()[-1])


def run(*command: object, cwd: Path | None = None, **variables: str) -> subprocess.CompletedProcess[str]:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | variables
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=cwd, env=environment, capture_output=True, text=True, errors="replace")
    check(done.returncode == 0, f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}")
    return done


def check(condition: bool, problem: str) -> None:
    if not condition:
        sys.exit(problem)


if __name__ == "__main__":
    main(*sys.argv[1:])
