"""The manual's commands and Python examples, run from the top of each page on the start of the demo clip.

A block's opening fence says what becomes of it:

    ```sh, ```python          it is run, in the folder and the namespace of the page's earlier blocks
    ```sh not-run             it needs a dataset, a download, a GPU or a person, so it is only checked
    ```csv boxes.csv          it is saved under that name, for later blocks
"""

import ast
import re
import shlex
import shutil
from functools import cache
from itertools import pairwise
from pathlib import Path

import click
import numpy as np
import pytest
from markdown_it import MarkdownIt

from keepsight.cli.main import COMMANDS, keepsight
from keepsight.configs.validation import changed
from keepsight.formats.track_csv import read_track
from keepsight.geometry.boxes import iou
from keepsight.media.synthetic import SyntheticClip
from keepsight.methods.registry import find_entry

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
CLIP = SyntheticClip(20, 960, 540)
OUTPUTS = {"--output", "-o", "--video", "--plot", "--report", "--masks"}


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def blocks(page):
    """(language, the rest of the fence's line, text)."""
    return [(*token.info.partition(" ")[::2], token.content) for token in tokens(page) if token.type == "fence"]


def inline(page, *types):
    return [child for token in tokens(page) for child in token.children or () if child.type in types]


def commands(text):
    return [words for line in text.replace("\\\n", " ").splitlines() if (words := shlex.split(line, comments=True))]


def each_page(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


@pytest.fixture(scope="module")
def readers_files(tmp_path_factory):
    """What the pages take a reader to have: clip.mp4, and a folder of labelled footage."""
    folder = tmp_path_factory.mktemp("reader")
    CLIP.write(folder / "clip.mp4")
    (folder / "footage").mkdir()
    for name, seed in (("a", 1), ("b", 2)):
        (clip := SyntheticClip(6, seed=seed)).write(folder / "footage" / f"{name}.mp4")
        np.savetxt(folder / "footage" / f"{name}.txt", clip.boxes, delimiter=",")
    return folder


def run_command(cli, words):
    assert words[0] == "keepsight"
    if words[1] == "demo":
        words = [*words, "--frames", len(CLIP)]
    outcome = cli(*words[1:])
    assert outcome.status == 0, f"{words}: {outcome.err}"
    written = [Path(path) for option, path in pairwise(words) if option in OUTPUTS]
    for path in written:
        assert any(path.iterdir()) if path.is_dir() else path.stat().st_size, path
    if words[1] in ("track", "batch"):
        for table in (table for path in written for table in (path, *path.glob("*.csv")) if table.suffix == ".csv"):
            rows = list(read_track(table))
            last = [row for row in rows if row.target == rows[0].target][-1]
            assert last.frame == len(CLIP) - 1
            assert_on_the_ladybird(last.box)


def assert_on_the_ladybird(box):
    """In the last frame, which it is far from at the start."""
    assert iou(box, CLIP.box(len(CLIP) - 1)) > 0.6 > iou(CLIP.box(0), CLIP.box(len(CLIP) - 1))


@each_page([page for page in PAGES if any(block[:2] in (("sh", ""), ("python", "")) for block in blocks(page))])
def test_a_page_runs_from_top_to_bottom(page, readers_files, tmp_path, monkeypatch, cli):
    shutil.copytree(readers_files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, note, text in blocks(page):
        if note == "not-run":
            continue
        if note:
            Path(note).parent.mkdir(exist_ok=True)
            Path(note).write_text(text)
        elif language == "sh":
            for words in commands(text):
                if words[0] != "pip":
                    run_command(cli, words)
        elif language == "python":
            earlier = names.get("result")
            exec(compile(text, page.name, "exec"), names)
            if names.get("result") is not earlier:
                assert_on_the_ladybird(names["result"].box)


def check_command(words):
    """Its options, and the trackers, settings and recipes that it names, exist."""
    given = keepsight.get_command(None, words[1]).make_context(words[1], words[2:]).params
    for name in (name for option, name in pairwise(words) if option == "--tracker"):
        find_entry(name)
    if words[1] in ("track", "export", "explain") and given["settings"]:
        changed(find_entry(given["tracker"]).config, given["settings"])
    if words[1] == "train":
        from keepsight.training.recipe import load_recipe

        load_recipe(given["recipe"], given["overrides"] + given["settings"])


@each_page(PAGES)
def test_what_cannot_be_run_is_still_understood(page, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(click.Path, "convert", lambda _type, path, *_: Path(path))  # the files are not there
    for language, note, text in blocks(page):
        if language == "toml" and note.endswith("recipe.toml"):
            Path(note).write_text(text)
        elif language == "python":
            for node in ast.parse(text).body:
                if isinstance(node, ast.ImportFrom) and node.module.startswith("keepsight"):
                    exec(ast.unparse(node), {})
        elif language in ("sh", ""):
            for words in commands(text):
                if words[0] == "keepsight":
                    check_command(words)


@cache
def options_of(name):
    return {option for each in keepsight.get_command(None, name).params for option in each.opts + each.secondary_opts}


@each_page(PAGES)
def test_options_and_scripts_in_the_text_exist(page):
    for span in (token.content for token in inline(page, "code_inline")):
        for script in re.findall(r"\b(?:benchmarks|docs|tests|examples)/[\w/]+\.py", span):
            assert (ROOT / script).is_file(), span
        if named := re.match(r"(?:keepsight )?(\w+) .*--|--", span):
            for_commands = COMMANDS if named[1] is None else {named[1]} & set(COMMANDS)
            known = {"--help"}.union(*map(options_of, for_commands))
            assert not for_commands or set(re.findall(r"--[\w-]+", span)) <= known, span


def anchors(page):
    """As GitHub makes them."""
    pairs = pairwise(tokens(page))
    headings = (text.content for opening, text in pairs if opening.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page([*PAGES, *ROOT.glob("src/keepsight/weights/shipped/*/CARD.md")])
def test_links_lead_somewhere(page):
    for token in inline(page, "link_open", "image"):
        path, _, anchor = (token.attrGet("href") or token.attrGet("src")).partition("#")
        if "://" not in path:
            target = page.parent / path if path else page
            assert target.exists(), path
            assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_leads_to_every_page():
    linked = {ROOT / token.attrGet("href").partition("#")[0] for token in inline(ROOT / "README.md", "link_open")}
    assert set(PAGES) - linked == {ROOT / "README.md"}
