"""The transformers at a tiny size. tests/reference holds the full-size checks against the authors' code."""

import pkgutil
import re

import pytest
import torch
from torch.overrides import TorchFunctionMode

import keepsight
from keepsight.configs.validation import changed
from keepsight.errors import InputError
from keepsight.methods.decoding import decode_corners
from keepsight.methods.registry import TRACKERS
from keepsight.methods.templates.config import TemplateConfig
from keepsight.nn.heads.towers import expected_corners
from keepsight.nn.layers.dpe import PositionLayer
from keepsight.nn.layers.low_rank import LowRankLinear
from keepsight.nn.layers.tokens import as_map, weighted_by_match
from keepsight.weights.checkpoints import load_weights
from tests.support.taps import tapped
from tests.support.tiny_transformers import tiny_model

NAMES = [name for name, entry in TRACKERS.items() if isinstance(entry.config, TemplateConfig)]
SWITCHES = ("dpe", "sfe", "cff", "mdae", "decoder_sda", "decoder_cda")


def random_inputs(model, batch=2):
    """For the template graph, and for the search graph up to its memory."""
    generator = torch.Generator().manual_seed(1)

    def like(example):
        values = torch.randint(256, (batch, *example.shape[1:]), generator=generator)
        return (values if example.dtype == torch.uint8 else values > 200).to(example.dtype)

    return [
        [like(example) for name, example in graph.inputs.items() if not name.startswith("memory")]
        for graph in model.graphs().values()
    ]


def run(model, template, search, **options):
    return model.search(*search, *model.template(*template), **options)


@pytest.mark.parametrize("name", NAMES)
def test_graphs_describe_the_model_and_leave_it_as_it_was(name):
    model = tiny_model(name).train()
    before = {key: value.clone() for key, value in model.state_dict().items()}
    graphs = model.graphs()
    assert all(module.training for module in model.modules())
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    for method, graph in graphs.items():
        assert len(getattr(model.eval(), method)(*graph.inputs.values())) == len(graph.outputs)


@pytest.mark.parametrize("name", NAMES)
def test_a_batch_gives_what_its_samples_give_alone(name):
    model = tiny_model(name)
    inputs = [[x.double() if x.is_floating_point() else x for x in graph] for graph in random_inputs(model)]
    model.double()
    alone = run(model, *([x[1:] for x in graph] for graph in inputs))
    torch.testing.assert_close([output[1:] for output in run(model, *inputs)], list(alone))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *((name, {}) for name in NAMES if name != "ostrack-256-dpe"),
        ("odtrack-b", {"attention": "separated"}),
        ("transt-dpe", {"decoder_cda": True}),
    ],
)
def test_a_gradient_reaches_every_parameter(name, settings):
    model = tiny_model(name, **settings)
    inputs = random_inputs(model)
    for module in model.modules():
        module.training = isinstance(module, torch.nn.BatchNorm2d)  # centred features leave no ReLU dead
        if isinstance(module, LowRankLinear):
            torch.nn.init.normal_(module.up)  # its zeros would hide the other factor
        if isinstance(module, PositionLayer):
            torch.nn.init.ones_(module.norm.weight)  # and so would those of a neutral one
    options = {"corners": torch.tensor([[0.1, 0.2, 0.7, 0.8]] * 2)} if name.startswith("mix") else {}
    sum((output * torch.randn_like(output)).sum() for output in run(model, *inputs, **options)).backward()
    reached = {key: value.grad is not None and bool(value.grad.any()) for key, value in model.named_parameters()}
    # These cancel: a bias before a BatchNorm, a softmax or a key, and the zeros that STARK's decoder starts from.
    cancelled = r"conv\.bias|output\.bias|key\..*bias|^decoder\.0\.self_attention\.qkv\.weight"
    if name == "transt-dpe":
        cancelled = "^$"
    if model.config.template_count == 1:
        cancelled += r"|marks\.recent"
    assert [key for key, any_gradient in reached.items() if not any_gradient and not re.search(cancelled, key)] == []


@pytest.mark.parametrize("switch", SWITCHES)
def test_each_switch_of_transt_dpe_changes_the_output(switch):
    on = tiny_model("transt-dpe", **dict.fromkeys(SWITCHES, True))
    off = tiny_model("transt-dpe", **dict.fromkeys(SWITCHES, True) | {switch: False})
    off.load_state_dict(on.state_dict(), strict=False)
    inputs = random_inputs(on)
    assert not torch.allclose(run(on, *inputs)[1], run(off, *inputs)[1], atol=1e-4)


def test_with_dpe_only_the_first_fusion_layer_gets_the_sine_code():
    model = tiny_model("transt-dpe")
    layers = {"first": model.search_stream.across[0], "second": model.search_stream.across[1], "decoder": model.decoder}
    inputs = random_inputs(model)
    with tapped(**layers) as (seen, _):
        run(model, *inputs)
    coded = {name: [calls[0][place] is not None for place in (1, 3)] for name, calls in seen.items()}
    assert coded == {"first": [True, True], "second": [False, False], "decoder": [False, False]}


def test_the_dpe_plug_in_starts_as_ostrack_and_can_learn(tmp_path):
    plain, plugged = tiny_model("ostrack-256"), tiny_model("ostrack-256-dpe")
    key_map = TRACKERS["ostrack-256-dpe"].key_map
    authors = {pkgutil.resolve_name(key_map).stored_name(key): value for key, value in plain.state_dict().items()}
    torch.save({"net": authors}, tmp_path / "ostrack.pth.tar")
    load_weights(plugged, tmp_path / "ostrack.pth.tar", key_map)
    inputs = random_inputs(plain)
    torch.testing.assert_close(run(plugged, *inputs), run(plain, *inputs), rtol=0, atol=0)

    optimiser = torch.optim.Adam(plugged.dpe.parameters(), 0.1)
    for _ in range(2):  # the first step moves the last layer off zero
        sum(output.sum() for output in run(plugged, *inputs)).backward()
        optimiser.step()
    assert not torch.equal(run(plugged, *inputs)[0], run(plain, *inputs)[0])
    assert all(plug.search.squeeze.weight.grad.any() for plug in plugged.dpe)
    assert plugged.dpe[0].template.squeeze.weight.grad.any()


def test_the_dpe_plug_in_sees_eliminated_cells_as_zeros():
    model = tiny_model("ostrack-256-dpe")
    inputs = random_inputs(model, batch=1)
    with tapped(dpe=model.dpe[2].search, eliminate=model.eliminate) as (seen, made):
        run(model, *inputs)
    alive = made["eliminate"][-1][1][0]
    assert len(alive) == 9  # 16, then 12, then 9
    assert seen["dpe"][0][0][0].any(-1).nonzero().flatten().tolist() == sorted(alive.tolist())


@pytest.mark.parametrize("count", [1, 4])
def test_separated_attention_with_cached_templates_equals_the_uncached_computation(count):
    model = tiny_model("odtrack-b", attention="separated")
    (images,), (image, carried) = random_inputs(model)
    images, carried = images[:, :count], carried.double()
    model.double()

    token = model.token + model.token_position + carried[:, None]
    templates = model.backbone.embed_templates(model.normalise_templates(images))
    search = model.backbone.embed_search(model.normalise(image))
    sizes = [templates.shape[1], search.shape[1], 1]
    tokens = torch.cat([templates, search, token], 1)
    for block in model.backbone.blocks:
        queries, (keys, values) = block.attn.project(block.norm1(tokens))
        steps, end = [], 0
        for group in queries.split(sizes, 2):  # each group sees itself and the groups before it
            end += group.shape[2]
            steps.append((group @ keys[:, :, :end].mT / 8**0.5).softmax(-1) @ values[:, :, :end])
        tokens = block.feed_forward(tokens + block.attn.proj(torch.cat(steps, 2).transpose(1, 2).flatten(2)))
    _, search, token = model.norm(tokens).split(sizes, 1)
    expected = (*model.head(as_map(weighted_by_match(search, token))), token[:, 0])

    torch.testing.assert_close(run(model, [images], [image, carried]), expected, rtol=0, atol=1e-12)


def test_the_network_and_the_tracker_read_the_same_corners():
    logits = 3 * torch.randn(1, 2, 5, 5, generator=torch.Generator().manual_seed(0))
    assert expected_corners(logits)[0].tolist() == pytest.approx(decode_corners(logits[0].numpy()).box.xyxy, abs=1e-6)
    assert expected_corners(logits.bfloat16()).dtype == torch.float32


@pytest.mark.parametrize("name", [name for name in NAMES if not TRACKERS[name].shipped])
def test_without_weights_a_tracker_refuses_and_says_where_to_get_them(name):
    with pytest.raises(InputError, match=r"--weights\. .*(github\.com|None are published)"):
        keepsight.create(name)


@pytest.mark.parametrize(
    ("name", "setting", "value"),
    [
        ("ostrack-256", "keep_ratio", 0),
        ("ostrack-256", "search_size", 250),
        ("ostrack-256", "search_factor", "4"),
        ("odtrack-b", "attention", "separate"),
        ("stark-st50", "update_interval", 0),
        ("mixvit-b", "online_templates", 0),
        ("simtrack-b16", "foveal_cells", 3),
    ],
)
def test_an_unusable_setting_is_refused_by_name(name, setting, value):
    with pytest.raises(InputError, match=setting):
        changed(TRACKERS[name].config, {setting: value})


@pytest.mark.parametrize("name", NAMES)
def test_no_tensor_is_made_on_another_device_than_the_models(name):
    """A copy from the CPU in every frame is slow, and cannot be captured in a CUDA graph."""

    class Devices(TorchFunctionMode):
        def __torch_function__(self, function, _types, arguments=(), keywords=None):
            result = function(*arguments, **keywords or {})
            assert not torch.is_tensor(result) or result.is_meta, function
            return result

    model = tiny_model(name)
    graphs = {graph: [each.to("meta") for each in call.inputs.values()] for graph, call in model.graphs().items()}
    model.to("meta")
    with Devices():
        for graph, inputs in graphs.items():
            getattr(model, graph)(*inputs)


@pytest.mark.parametrize("name", ["mixvit-b", "mixcvt-21"])
def test_symmetric_attention_lets_the_templates_see_the_search_and_ignores_empty_slots(name):
    plain, symmetric = tiny_model(name), tiny_model(name, symmetric=True)
    symmetric.load_state_dict(plain.state_dict())
    (images,), (image,) = random_inputs(plain)
    seen = [
        symmetric.encode_both(*symmetric.template(images), symmetric.normalise(x), None)[0] for x in (image, ~image)
    ]
    assert not torch.allclose(*seen, atol=1e-4)
    assert not torch.allclose(run(plain, [images], [image])[0], run(symmetric, [images], [image])[0], atol=1e-7)
    hidden = run(symmetric, [images], [image], absent=torch.tensor([[0.0, 0, 1]] * 2))
    torch.testing.assert_close(hidden, run(symmetric, [images[:, :2]], [image]))


def test_symmetric_attention_in_a_vit_is_plain_attention_over_all_tokens():
    model = tiny_model("mixvit-b", symmetric=True)
    (images,), (image,) = random_inputs(model)
    images, image = model.normalise_templates(images), model.normalise(image)
    tokens = torch.cat([model.backbone.embed_templates(images), model.backbone.embed_search(image)], 1)
    for block in model.backbone.blocks:
        tokens, _ = block(tokens)
    torch.testing.assert_close(torch.cat(model.encode_both(images, image, None), 1), tokens)
