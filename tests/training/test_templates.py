"""Training the published template trackers."""

import dataclasses
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from torch.utils.data import default_collate

import keepsight
from keepsight.geometry.boxes import Box, iou
from keepsight.methods.ostrack.model import OstrackModel
from keepsight.methods.registry import find_entry
from keepsight.methods.templates.clips import PaperSampling, _frames
from keepsight.methods.templates.initialisation import start_at_priors
from keepsight.nn.backbones.dinov2 import Dinov2
from keepsight.nn.layers.low_rank import LowRankLinear
from keepsight.nn.losses import centre_label, corner_losses, token_losses
from keepsight.training.data.instances import Annotation, Subject
from keepsight.training.data.library import Library
from keepsight.training.recipe import load_recipe
from keepsight.training.task import find_task
from keepsight.weights import hub
from tests.support.tiny_transformers import TINY, tiny_model

FIRST_STAGES = ["ostrack-256", "ostrack-256-dpe", "odtrack-b", "stark-s50", "stark-st50-stage1", "transt-n4"]
FIRST_STAGES += ["transt-dpe", "mixvit-b-stage1", "mixcvt-21-stage1", "simtrack-b16"]


def square_at(left):
    picture = np.full((200, 260, 3), 50, np.uint8)
    picture[80:110, left : left + 24] = 240 if left else 50
    return picture


@pytest.fixture(scope="module")
def squares():
    shown = [Annotation(partial(square_at, left), Box(left, 80, 24, 30)) for left in range(100, 140, 8)]
    return Library([([Subject(shown, absences=[Annotation(partial(square_at, 0), None)])], 1.0)])


def tiny_task(name, library, model=None, **changes):
    recipe = load_recipe(name)
    sizes = TINY[recipe.settings.tracker] | (model or {})
    settings = dataclasses.replace(recipe.settings, **{"backbone": None, "model": sizes} | changes)
    return find_task(recipe.task)(settings, library)


def overfit(task, model, samples, steps, rate):
    """The terms after the last step, and the names of the parts that changed."""
    before = {key: value.clone() for key, value in model.state_dict().items()}
    objective, optimiser = task.objective(model), torch.optim.Adam(model.parameters(), rate)
    batch = default_collate([task.draw(np.random.default_rng(seed)) for seed in range(samples)])
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = rate * min(1, 2 * (1 - step / steps))
        optimiser.zero_grad()
        terms = objective(batch)
        terms["loss"].backward()
        optimiser.step()
    unused = [name for name, value in model.named_parameters() if value.requires_grad and value.grad is None]
    assert not unused, "training on several processes needs a gradient for every parameter"
    return terms, {key for key, value in model.state_dict().items() if not torch.equal(value, before[key])}


@pytest.mark.parametrize("name", FIRST_STAGES)
def test_a_few_samples_are_overfitted(name, squares):
    torch.manual_seed(0)
    resnet = "stark" in name or "transt" in name
    sizes = {"dropout": 0.0} if resnet else {"drop_path": 0.0}
    sampling = dataclasses.replace(load_recipe(name).settings.sampling, jitter=(1.0, 0.1))
    task = tiny_task(name, squares, sizes | ({} if "transt" in name else {"head_width": 64}), sampling=sampling)
    task.progress = 1.0
    model = task.build_model()
    if resnet:
        model.backbone.requires_grad_(False)  # which would take most of the time
    if isinstance(model, OstrackModel):
        start_at_priors(model.head)  # which saves hundreds of steps
    terms, changed = overfit(task, model, 2, 50, 3e-3)
    assert terms["overlap"] > 0.7
    assert not any(key.startswith("score_head.") for key in changed)


@pytest.mark.parametrize("name", ["stark-st50", "mixvit-b", "mixcvt-21"])
def test_the_second_stage_trains_the_score_head_alone(name, squares):
    torch.manual_seed(0)
    task = tiny_task(name, squares)
    assert {bool(task.draw(np.random.default_rng(seed)).visible) for seed in range(3)} == {False, True}
    first, _ = overfit(task, model := task.build_model(), 3, 1, 0)
    terms, changed = overfit(task, model, 3, 30, 1e-2)
    assert terms["score"] < first["score"] - 0.02
    assert {key.partition(".")[0] for key in changed} == {"score_head"}


def test_stark_keeps_its_stem_and_its_statistics(squares):
    task = tiny_task("stark-s50", squares)
    _, changed = overfit(task, task.build_model(), 1, 1, 1e-3)
    backbone = {key for key in changed if key.startswith("backbone.")}
    assert {key.split(".")[1] for key in backbone} == {"layer2", "layer3"}
    assert not any("bn" in key or "running" in key for key in backbone)


def test_elimination_sets_in_along_a_half_cosine(squares):
    task, ratios = tiny_task("ostrack-256", squares), []
    for task.progress in np.array([0, 20, 40, 60, 100, 300]) / 300:
        ratios.append(task.keep_ratio())
    assert ratios == pytest.approx([1, 1, 0.956, 0.85, 0.7, 0.7], abs=1e-3)


@pytest.mark.parametrize("name", ["ostrack-256", "transt-n4", "stark-st50"])
def test_a_samples_box_is_around_the_target(name, squares):
    task = tiny_task(name, squares, {"search_size": 128})
    for seed in range(12):
        clip = task.draw(np.random.default_rng(seed))
        rows, columns = np.nonzero(clip.searches[0, ..., 0].numpy() > 140)
        box = Box.from_xyxy(*(128 * clip.boxes[0].clamp(0, 1)).tolist())
        if not clip.visible:
            assert not len(rows)
        elif box.area > 200:
            assert iou(Box.from_xyxy(columns.min(), rows.min(), columns.max() + 1, rows.max() + 1), box) > 0.8


@pytest.mark.parametrize(("area_crops", "side"), [(True, 4 * (72 * 10) ** 0.5), (False, (195 * 133) ** 0.5)])
def test_transt_is_trained_on_the_crops_that_it_tracks_with(area_crops, side):
    thin = Annotation(partial(square_at, 100), Box(100, 80, 72, 10))
    sampling = PaperSampling("pair", jitter=(0, 0))
    library = Library([([Subject([thin] * 2)], 1.0)])
    task = tiny_task("transt-n4", library, {"area_crops": area_crops}, sampling=sampling)
    left, _, right, _ = task.draw(np.random.default_rng(0)).boxes[0].tolist()
    assert 72 / (right - left) == pytest.approx(side, abs=1)


@given(st.integers(2, 900), st.integers(1, 50), st.integers(0, 999))
def test_samplers_keep_their_order_and_their_gap(count, gap, seed):
    def frames(order, templates, searches):
        return _frames(np.random.default_rng(seed), count, PaperSampling(order, templates, searches, gap))

    clip = frames("causal", 3, 2)
    assert clip == sorted(clip)
    assert 0 <= clip[0] >= clip[2] - gap
    assert clip[2] < clip[3] <= clip[4] <= min(count - 1, clip[2] + gap)
    first, second, search = frames("trident", 2, 1)
    assert abs(second - search) <= gap
    assert (second - search) * (first - search) >= 0
    assert abs(np.diff(frames("pair", 1, 1))) <= gap


def test_the_centre_label_by_hand():
    # Sides of 8 cells give the radius floor((sqrt(1.96 * 256 + 3.36 * 64) - 22.4) / 2) = 2, and so sigma 5/6.
    (label,) = centre_label(torch.tensor([[1.2, 4.0, 9.2, 12.0]]) / 16, 16)
    assert label[8, 3:9].tolist() == pytest.approx([*np.exp(-0.72 * np.array([4, 1, 0, 1, 4])), 0])
    assert (label > 0).sum() == 25


def test_transts_loss_by_hand():
    boxes = torch.tensor([[0.2, 0.2, 0.6, 0.4]])  # columns 1 and 2 of row 1
    classes = torch.tensor([0.0, 20]).repeat(1, 16, 1)
    classes[0, 5:7] = 0
    terms = token_losses(classes, torch.zeros(1, 16, 4), boxes, torch.tensor([True]))
    assert terms["classes"] == pytest.approx(2 * np.log(2) / (2 + 14 * 0.0625))
    assert terms["l1"] == pytest.approx(0.1 + 0.2 + 0.1 + 0.3)


def test_a_sample_without_the_target_adds_no_box_loss():
    logits, boxes = torch.randn(2, 2, 4, 4), torch.tensor([[0.2, 0.2, 0.6, 0.4], [2, 2, 3, 3]])
    both = corner_losses(logits, boxes, torch.tensor([True, False]), dense=True)
    torch.testing.assert_close(both, corner_losses(logits[:1], boxes[:1], torch.tensor([True]), dense=True))


def test_a_low_rank_update_recovers_a_change_of_its_rank():
    layer, tokens = LowRankLinear(6, 5, 2), torch.randn(3, 6)
    wanted = layer.weight + torch.randn(5, 2) @ torch.randn(2, 6)
    layer.approach(wanted)
    torch.testing.assert_close(layer(tokens), tokens @ wanted.T + layer.bias)


@pytest.mark.parametrize("name", ["ostrack-s", "odtrack-s", "stark-st-s", "transt-dpe-s"])
def test_compact_weights_leave_out_the_backbone_and_load_again(name, squares, tmp_path):
    torch.manual_seed(0)
    sizes = TINY[name] | {"frozen_backbone": str(tmp_path / "backbone.safetensors")}
    if name == "stark-st-s":  # as in release 0.1.0, on features that are all frozen
        sizes |= {"dinov2_depth": 1, "fusing_blocks": 0}
    if "dinov2_depth" in sizes:
        save_file(Dinov2(14, 384, 6, 2, 2, 4).state_dict(), sizes["frozen_backbone"])
    else:
        save_file(tiny_task(name, squares).build_model().backbone.state_dict(), sizes["frozen_backbone"])
    task = tiny_task(name, squares, sizes, scenes=2, borrow_from=None)
    model = task.build_model()
    _, changed = overfit(task, model, 2, 2, 1e-3)
    task.save(model, tmp_path)
    stored = load_file(tmp_path / "weights.safetensors")
    assert changed <= stored.keys()
    assert "backbone.blocks.0.attn.qkv.weight" not in stored
    loaded = keepsight.create(name, weights=tmp_path).method.network.model
    torch.testing.assert_close(dict(loaded.named_parameters()), dict(model.named_parameters()), atol=2e-3, rtol=2e-3)
    with pytest.raises(keepsight.InputError, match="missing"):
        keepsight.create(name, weights=tmp_path, **TINY[name])


@pytest.mark.parametrize("name", ["ostrack-s", "transt-s"])
def test_weights_trained_on_our_backbone_outlast_a_change_of_it(name, squares, tmp_path, monkeypatch):
    task = find_task("template_compact")(load_recipe(name, ["settings.model.search_size=56"]).settings, squares)
    model = task.build_model()
    task.save(model, tmp_path)
    retrained = {key: value / 2 for key, value in load_file(hub.model_file(hub.OWN_BACKBONE)).items()}
    (tmp_path / hub.OWN_BACKBONE).mkdir()
    save_file(retrained, tmp_path / hub.OWN_BACKBONE / "weights.safetensors")
    monkeypatch.setattr(hub, "SHIPPED", tmp_path)
    loaded = keepsight.create(name, weights=tmp_path, runtime="torch").method.network.model
    torch.testing.assert_close(dict(loaded.named_parameters()), dict(model.named_parameters()), atol=2e-3, rtol=2e-3)


@torch.no_grad()
def test_a_one_stream_tracker_starts_with_the_tokens_that_keepsight_s_makes(squares):
    settings = load_recipe("odtrack-s", ["settings.model.search_size=140"]).settings
    model, ours = find_task("template_compact")(settings, squares).build_model(), keepsight.create(runtime="torch")
    ours, pixels = ours.method.network.model, torch.randint(256, (1, 140, 140, 3), dtype=torch.uint8)
    wanted = ours._alone(pixels, ours.backbone.search_position) + ours.search_mark
    torch.testing.assert_close(model.embed_search(pixels), wanted[:, 1:])

    template, coverage = pixels[:, :98, :98], torch.rand(1, 49)
    first, recent = (ours.template(template, coverage, torch.tensor([[each]]))[1] for each in (0.0, 1.0))
    keys = model.template(template.expand(1, 2, -1, -1, -1), coverage.view(7, 7).expand(1, 2, -1, -1))[0]
    torch.testing.assert_close(keys, torch.cat([first[:, :, 1:], recent[:, :, 1:]], 2), atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_wide_fusion_without_attention_across_is_the_pretrained_block_even_with_dpe():
    model = tiny_model("transt-dpe-s")
    (block,), streams = model.fusing_blocks, (torch.randn(2, 4, 384), torch.randn(2, 16, 384))
    apart = torch.tensor([1.0, 0.0]).repeat_interleave(12)
    torch.testing.assert_close(model.wide([block], apart, *streams), [block(each)[0] for each in streams])

    def fused(template, search):
        return model.wide([block], model.gains, template, search)

    template, search = streams
    torch.testing.assert_close(fused(template, -search)[0], fused(template, search)[0])
    assert not torch.allclose(fused(-template, search)[1], fused(template, search)[1], atol=1e-3)


def test_stark_borrows_the_updates_of_an_ostrack_of_its_own_rank(squares, tmp_path):
    ostrack = tiny_model("ostrack-s", width=384, heads=6, depth=2, adapted_blocks=1, eliminate_in=())
    update = torch.nn.init.normal_(ostrack.backbone.blocks[1].mlp.fc1.up)
    save_file(ostrack.state_dict(), tmp_path / "weights.safetensors")
    stark = tiny_task("stark-st-s", squares, borrow_from=str(tmp_path)).build_model()
    assert stark.fusing_blocks[0].mlp.fc1.up.equal(update)
    with pytest.raises(keepsight.InputError, match="same rank"):
        tiny_task("stark-st-s", squares, {"rank": 5}, borrow_from=str(tmp_path)).build_model()


def test_odtrack_is_trained_with_the_templates_and_the_old_token_that_it_tracks_with(squares):
    task = tiny_task("odtrack-s", squares, token_passes=32)
    model, clip = task.build_model(), default_collate([task.draw(np.random.default_rng(0))])
    assert clip.templates.shape[1] == find_entry("odtrack-s").config.template_count
    search, calls, depths = model.search, [], []
    model.search = lambda *inputs, **options: calls.append(inputs[1]) or search(*inputs, **options)
    for seed in range(10):
        torch.manual_seed(seed)
        calls.clear()
        model.zero_grad()
        with torch.autocast("cpu", torch.bfloat16):
            loss = task.objective(model)(clip)["loss"]
        loss.backward()
        depths.append(len(calls) - 2)
        assert [bool(token.any()) for token in calls] == [False] + [True] * (len(calls) - 1)
        assert model.head.score.output.weight.grad is not None
    assert min(depths) == 0
    assert 16 < max(depths) <= 32


def test_the_compact_transformers_see_the_same_clips(squares):
    sizes = {"template_size": 28, "search_size": 56}
    tasks = [tiny_task(name, squares, sizes) for name in ("ostrack-s", "odtrack-s", "stark-st-s", "transt-dpe-s")]
    first, *others = (task.draw_pictures(np.random.default_rng(3)) for task in tasks)
    for clip in others:
        torch.testing.assert_close(clip, first)


def test_an_anchored_cell_starts_at_its_own_centre(squares):
    model = tiny_task("transt-n2", squares, {"cell_anchors": True}).build_model().eval()
    torch.nn.init.zeros_(model.box_head.layers[-1].weight)
    torch.nn.init.zeros_(model.box_head.layers[-1].bias)
    image, *memory = model.graphs()["search"].inputs.values()
    cells = model.config.search_cells
    box = model.search(image, *memory)[1][0, 2 * cells + 1].sigmoid()
    assert box.tolist() == pytest.approx([1.5 / cells, 2.5 / cells, 0.5, 0.5])


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("stark-st50", {"encoder_layers": 0}),
        ("stark-st50", {"decoder_layers": 0}),
        ("stark-st50", {"position_code": False}),
        ("stark-st50", {"box_head": "perceptron"}),
        ("stark-st50", {"score_head": False}),
        ("mixvit-b", {"symmetric": True}),
        ("mixcvt-21", {"symmetric": True}),
    ],
    ids=str,
)
def test_a_papers_variant_trains_and_tracks_differently(name, change, squares, tmp_path):
    torch.manual_seed(0)
    task = tiny_task(f"{name}-stage1", squares, change)
    model = task.build_model()
    first, _ = overfit(task, model, 2, 1, 0)
    assert overfit(task, model, 2, 6, 1e-3)[0]["loss"] < first["loss"]
    whole = tiny_task(f"{name}-stage1", squares).build_model()
    whole.load_state_dict({k: v for k, v in model.state_dict().items() if k in whole.state_dict()}, strict=False)
    tracks = []
    for each, settings in ((model, change), (whole, {})):
        save_file({key: value.contiguous() for key, value in each.state_dict().items()}, tmp_path / "file")
        tracker = keepsight.create(name, weights=tmp_path / "file", runtime="torch", **TINY[name] | settings)
        tracker.init(square_at(100), (100, 80, 24, 30))
        tracks.append([tracker.update(square_at(left)) for left in (104, 108, 112)])
    assert tracks[0] != tracks[1]


def test_each_row_of_the_ablation_turns_one_switch_on(squares):
    rows = ("base", "sfe", "cff", "dpe", "mdae", "decoder-sda", "decoder-cda")
    recipes = [load_recipe(f"transt-ablation-{row}") for row in rows]
    configs = [find_task(recipe.task)(recipe.settings, squares).config for recipe in recipes]
    assert (configs[0], configs[5]) == (find_entry("transt-n4").config, find_entry("transt-dpe").config)
    for row, before, after in zip(rows[1:], configs, configs[1:], strict=False):
        assert before != after == dataclasses.replace(before, **{row.replace("-", "_"): True})
    assert all(recipe.schedule == load_recipe("transt-dpe").schedule for recipe in recipes)


def test_trained_weights_carry_their_settings_and_a_user_may_still_change_them(squares, tmp_path):
    task = tiny_task("ostrack-256", squares, {"keep_ratio": 1.0, "search_factor": 3.0})
    task.save(task.build_model(), tmp_path)
    for name in ("ostrack-256", "ostrack-384"):
        assert keepsight.create(name, weights=tmp_path, runtime="torch").method.config.keep_ratio == 1
    assert keepsight.create("ostrack-256", weights=tmp_path, runtime="torch").method.config == task.config
    assert (
        keepsight.create("ostrack-256", weights=tmp_path, runtime="torch", keep_ratio=0.5).method.config.keep_ratio < 1
    )
    with pytest.raises(keepsight.InputError, match="does not fit"):
        keepsight.create("stark-s50", weights=tmp_path, runtime="torch")
    file = tmp_path / "weights.safetensors"
    file.write_bytes(file.read_bytes().replace(rb'"version\": 1', rb'"version\": 2'))
    with pytest.raises(keepsight.InputError, match="settings of version 2"):
        keepsight.create("ostrack-256", weights=tmp_path, runtime="torch")
