import json

import cv2
import numpy as np
import pytest
from safetensors.torch import save_file

import keepsight
from keepsight.explain.explainer import Explainer
from keepsight.explain.sheets import SIDE, frame_sheet
from keepsight.explain.views import TARGET, TEMPLATE_CENTRE, TOKEN
from keepsight.media.synthetic import SyntheticClip
from keepsight.methods.registry import DEFAULT_TRACKER
from tests.support.tiny_transformers import TINY, tiny_model

CLIP = SyntheticClip(8, 160, 120)
FRAMES = list(CLIP)
BOX = ",".join(map(str, CLIP.box(0)))


def tiny_options(tmp_path, name, **settings):
    save_file(tiny_model(name, **settings).state_dict(), tmp_path / "tiny.safetensors")
    return {"weights": tmp_path / "tiny.safetensors", **TINY[name], **settings}


def explained(name, options, frame=1):
    explainer = Explainer(name, **options)
    explainer.init(FRAMES[0], CLIP.box(0))
    return [explainer.explain(image) for image in FRAMES[1 : frame + 1]][-1]


@pytest.fixture
def command(tmp_path):
    """The command on the clip, with a tiny ODTrack."""
    (tmp_path / "clip").mkdir()
    for index, frame in enumerate(FRAMES):
        cv2.imwrite(str(tmp_path / f"clip/{index}.png"), frame[..., ::-1])
    weights = tiny_options(tmp_path, "odtrack-b")["weights"]
    settings = [f"--set={name}={json.dumps(value)}" for name, value in TINY["odtrack-b"].items()]
    tracker = ["--tracker", "odtrack-b", "--weights", weights, *settings]
    return ["explain", tmp_path / "clip", "--box", BOX, "-o", tmp_path / "out", *tracker]


@pytest.mark.parametrize(
    ("name", "settings", "templates", "layers"),
    [
        ("ostrack-256-dpe", {}, 1, [3]),
        ("odtrack-b", {}, 4, [3, 3]),
        ("odtrack-b", {"attention": "separated"}, 4, [3, 3]),
        ("stark-st50", {}, 2, [2, 1]),
        ("transt-dpe", {}, 1, [2, 2, 3]),
        ("mixvit-b", {}, 3, [3]),
        ("mixcvt-21", {"template_size": 48}, 3, [4]),
        ("simtrack-b16", {}, 1, [3]),
    ],
)
def test_every_layer_is_explained_and_the_track_is_unchanged(tmp_path, name, settings, templates, layers):
    options = tiny_options(tmp_path, name, **settings)
    explanation = explained(name, options, frame=7)
    tracker = keepsight.create(name, **options)
    tracker.init(FRAMES[0], CLIP.box(0))
    assert explanation.result == [tracker.update(frame) for frame in FRAMES[1:]][-1]
    assert len(explanation.templates) == templates
    assert [len(panels) for panels in explanation.views.values()] == layers
    unshown = name in ("odtrack-b", "simtrack-b16")  # their keys include tokens that stand for no cell
    for panels in explanation.views.values():
        for panel in panels:
            total = sum(np.nansum(part) for part in panel if part is not None)
            assert (0.5 if unshown else 0.9999) < total < 1.0001
    assert frame_sheet(FRAMES[7], 7, explanation).shape[0] > (1 + len(layers)) * SIDE


def test_the_eliminated_cells_are_those_that_drew_least_attention(tmp_path):
    panels = explained("ostrack-256", tiny_options(tmp_path, "ostrack-256")).views[TEMPLATE_CENTRE]
    maps = [panel.on_search.ravel() for panel in panels]
    for before, after, count in zip(maps[:-1], maps[1:], (12, 9), strict=True):
        assert set(np.flatnonzero(~np.isnan(after))) == set(np.argsort(-before)[:count])


def test_the_default_tracker_finds_the_target_in_its_templates():
    explanation = explained(DEFAULT_TRACKER, {}, frame=2)
    assert list(explanation.views) == [TARGET, TOKEN]
    on_first = np.mean([panel.on_templates[0] for panel in explanation.views[TARGET]], 0)
    assert on_first[2:-2, 2:-2].mean() > 2 * on_first.mean()


@pytest.mark.parametrize("name", ["opencv-csrt", "atom"])
def test_a_tracker_without_attention_is_refused(name):
    with pytest.raises(keepsight.InputError, match="no attention to draw"):
        Explainer(name)


def test_the_command_writes_a_sheet_for_each_chosen_frame_and_replaces_none(cli, command, tmp_path):
    command += ["--start", 1, "--every", 4]
    assert cli(*command).status == 0
    files = sorted((tmp_path / "out").iterdir())
    assert [file.name for file in files] == ["frame-000002.png", "frame-000006.png", "temporal-token.png"]
    assert all(cv2.imread(str(file)).std() > 10 for file in files)
    assert "already exists" in cli(*command).err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--end", 0], "0 pictures"),
        (["--end", 10**9], "1 to 500"),
        (["--start", 7], "no frame after frame 7"),
        (["--set", 'runtime="torch"'], "runtime is not a setting"),
    ],
)
def test_the_command_refuses_what_it_cannot_draw(cli, command, tmp_path, options, message):
    outcome = cli(*command, *options)
    assert outcome.status == 2
    assert message in outcome.err
    assert not (tmp_path / "out").exists()


def test_dpe_mdae_and_sda_are_drawn_where_a_tracker_has_them(tmp_path):
    explanation = explained("transt-dpe", tiny_options(tmp_path, "transt-dpe"))
    counts = {(title.partition(":")[0], title.split()[-1]): len(row) for title, row in explanation.effects.items()}
    assert counts == {
        ("DPE", "image"): 4,
        ("DPE", "template"): 3,  # its first runs before any search
        ("MDAE", "image"): 1,
        ("MDAE", "template"): 1,
        ("The decoder's SDA", "image"): 1,
    }
    plain = frame_sheet(FRAMES[1], 1, explanation._replace(effects={}))
    assert len(frame_sheet(FRAMES[1], 1, explanation)) > len(plain) + 5 * SIDE
    assert explained("transt-n2", tiny_options(tmp_path, "transt-n2")).effects == {}
    neutral = explained("ostrack-256-dpe", tiny_options(tmp_path, "ostrack-256-dpe")).effects
    assert [np.nanmax(panel.on_search) for panel in next(iter(neutral.values()))] == [0, 0, 0]
