"""Makes the manual's pictures, by running keepsight's own commands on generated clips.

    python docs/pictures.py [NAME ...] [--output FOLDER]

`attention` needs the torch extra, `path` and `report` the report extra, and `report` and `ui` Playwright and Chromium.
"""

import shlex
import shutil
import subprocess
import sys
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
from PIL import Image

from keepsight.cli.main import run
from keepsight.media.footage import Footage
from keepsight.media.synthetic import SyntheticClip

CLIP = SyntheticClip(240, 960, 540)  # that of `keepsight demo`; the ladybird ends where it began
BOX = ",".join(str(round(number)) for number in CLIP.box(0))
TRACK = f"track clip.mp4 --box {BOX} --label ladybird"


def keepsight(command):
    if status := run([*shlex.split(command), "--overwrite"]):
        sys.exit(status)


def frames(video, numbers, height):
    with Footage(video) as footage:
        pictures = (Image.fromarray(frame.image) for frame in footage.read(numbers))
        return [each.resize((each.width * height // each.height, height), Image.LANCZOS) for each in pictures]


def side_by_side(pictures, gap=6):
    strip = Image.new("RGB", (sum(each.width + gap for each in pictures) - gap, pictures[0].height), "white")
    left = 0
    for picture in pictures:
        strip.paste(picture, (left, 0))
        left += picture.width + gap
    return strip


@contextmanager
def browser_page(address, width, height):
    from playwright.sync_api import sync_playwright

    offline = ["--disable-background-networking", "--disable-component-update"]
    with (
        sync_playwright() as driver,
        driver.chromium.launch(executable_path=shutil.which("chromium"), args=offline) as browser,
    ):
        page = browser.new_page(viewport={"width": width, "height": height})
        page.goto(address)
        yield page


def tracking(path):
    keepsight(f"{TRACK} --output track.csv --video tracked.mp4")
    first, *rest = frames("tracked.mp4", range(0, len(CLIP), 3), 324)
    first.save(path, save_all=True, append_images=rest, duration=66, loop=0, quality=35)


def masks(path):
    keepsight(f"{TRACK} --end 140 --output masks.csv --masks masks --rotated --video masks.mp4")
    numbers = range(20, 141, 40)
    centres = (np.round(CLIP.box(number).centre) for number in numbers)
    pictures = frames("masks.mp4", numbers, CLIP.height)
    crops = [each.crop((x - 120, y - 125, x + 120, y + 105)) for each, (x, y) in zip(pictures, centres, strict=True)]
    side_by_side(crops).save(path, quality=80)


def rendering(path):
    keepsight(f"{TRACK} --end 60 --output short.csv")
    styles = "--draw", "--blur", "--crop --aspect 9:16"
    for number, style in enumerate(styles):
        keepsight(f"render clip.mp4 short.csv --end 60 {style} --output {number}.mp4")
    side_by_side([frames(f"{number}.mp4", range(50, 51), 234)[0] for number in range(len(styles))]).save(
        path, quality=75
    )


def measured_path(path):
    keepsight(f"{TRACK} --output track.csv")
    keepsight("measure track.csv --scale 113px=7mm --output motion.csv --plot motion.png --source clip.mp4")
    shrunk("motion.png", path)


def attention(path):
    keepsight(f"explain clip.mp4 --box {BOX} --end 20 --every 19 --output pictures")
    shrunk(max(Path("pictures").glob("frame-*.png")), path)


def report(path):
    Path("clips").mkdir()
    for seed in range(1, 5):
        clip = SyntheticClip(60, seed=seed)
        clip.write(f"clips/ladybird-{seed}.mp4")
        np.savetxt(f"clips/ladybird-{seed}.txt", clip.boxes, delimiter=",")
    keepsight("eval clips --tracker keepsight-s --tracker opencv-csrt --tracker opencv-kcf --report report.html")
    with browser_page(Path("report.html").resolve().as_uri(), 1200, 412) as page:  # the times lie below
        page.get_by_role("heading", name="Plots").evaluate("heading => heading.scrollIntoView()")
        page.screenshot(path="report.png")
    shrunk("report.png", path)


def ui(path):
    command = [sys.executable, "-m", "keepsight", "ui", "clip.mp4", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            with browser_page(server.stdout.readline().strip(), 1366, 700) as page:
                track_on(page)
                page.screenshot(path="ui.png")
        finally:
            server.terminate()
    Image.open("ui.png").save(path, quality=80)


def track_on(page):
    page.set_default_timeout(400_000)
    page.locator("#stage[data-frame]").wait_for()
    stage = page.locator("#stage").bounding_box()
    scale = min((stage["width"] - 24) / CLIP.width, (stage["height"] - 24) / CLIP.height)  # it has a margin of 12 px
    middle = np.array([stage["x"] + stage["width"] / 2, stage["y"] + stage["height"] / 2])
    start, end = middle + scale * (np.reshape(CLIP.box(0).xyxy, (2, 2)) - (CLIP.width / 2, CLIP.height / 2))
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end)
    page.mouse.up()
    page.locator("#targets .choose").first.click()
    page.locator("#name").fill("ladybird")
    page.keyboard.press("Enter")
    page.get_by_label("Masks and rotated boxes").check()
    page.locator("#status", has_text="Saved").wait_for()
    page.get_by_role("button", name="Track forwards").click()
    page.locator(f"#stage[data-frame='{len(CLIP) - 1}']").wait_for()
    page.locator("#status", has_text="Saved").wait_for()
    page.locator("#frame").fill("48")
    page.keyboard.press("Enter")
    page.locator("#stage[data-frame='48']").wait_for()


def shrunk(source, path):
    picture = Image.open(source).convert("RGB")
    picture.thumbnail((1100, 1100), Image.LANCZOS)
    picture.save(path, quality=80)


PICTURES = {
    "tracking": tracking,
    "masks": masks,
    "rendering": rendering,
    "path": measured_path,
    "attention": attention,
    "report": report,
    "ui": ui,
}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(PICTURES))
@click.option("--output", type=click.Path(path_type=Path, resolve_path=True), default=Path(__file__).parent / "images")
def main(names, output):
    output.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as folder, chdir(folder):
        CLIP.write("clip.mp4")
        for name in names or PICTURES:
            PICTURES[name](output / f"{name}.webp")


if __name__ == "__main__":
    main()
