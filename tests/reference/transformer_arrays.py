"""For each transformer, the arrays of its forward.npz, computed by our model. Its `normalise` must be an identity."""

import numpy as np
import torch

from keepsight.geometry.boxes import Box, cell_coverage
from keepsight.methods.decoding import decode_centre, decode_corners, sigmoid
from keepsight.nn.layers.elimination import restore_cells
from keepsight.nn.layers.roi_pooling import precise_roi_pool
from keepsight.nn.layers.tokens import as_map
from tests.support.reference import network_input, sample_map, sample_tokens
from tests.support.taps import tapped


def dtype_of(model):
    return next(model.parameters()).dtype


def templates(model, *names):
    return torch.stack([network_input(name, model.config.template_size) for name in names], 1).to(dtype_of(model))


def search(model, name="search"):
    return network_input(name, model.config.search_size).to(dtype_of(model))


def prefixed(prefix, arrays, names):
    return {prefix + name: arrays[name] for name in names.split()}


def as_centre_and_size(box):
    return np.array([*box.centre, box.w, box.h])


def corner_arrays(logits):
    box = as_centre_and_size(decode_corners(logits[0].numpy()).box)
    return {"tl_logits": logits[0, 0], "br_logits": logits[0, 1], "box": box}


def one_stream_arrays(model, *inputs, **options):
    norms = {f"block{index}": model.backbone.blocks[index].norm1 for index in (0, 1, 3)}
    with tapped(norm=model.norm, eliminate=model.eliminate, **norms) as (seen, made):
        outputs = [output[0].numpy() for output in model.search(*inputs, **options)]
    total, (tokens,) = model.config.search_cells**2, made["norm"]
    alive = [cells for _, cells in made["eliminate"]]
    if alive:
        kept, survivors = tokens.tensor_split([-alive[-1].shape[1]], 1)
        tokens = torch.cat([kept, restore_cells(survivors, alive[-1], total)], 1)
    detection = decode_centre(*outputs[:3], window=1.0)
    return {
        "tokens_in": sample_tokens(seen["block0"][0][0]),
        "block0": sample_tokens(seen["block1"][0][0]),
        "block2": sample_tokens(seen["block3"][0][0]),
        "tokens_out": sample_tokens(tokens),
        "kept": [np.isin(np.arange(total), cells) for cells in alive],
        "score_map": detection.score_map,
        "size_map": sigmoid(outputs[1]).clip(1e-4, 1 - 1e-4),
        "offset_map": outputs[2],
        "box": as_centre_and_size(detection.box),
        "query": outputs[-1],
    }


def ostrack(model):
    inputs = search(model), *model.template(templates(model, "template"))
    names = "tokens_in block0 block2 tokens_out kept score_map size_map offset_map box"
    without = prefixed("noce_", one_stream_arrays(model, *inputs, keep_ratio=1), "tokens_out score_map")
    return prefixed("", one_stream_arrays(model, *inputs), names) | without


def odtrack(model):
    nothing = torch.zeros(1, 768, dtype=dtype_of(model))
    first = one_stream_arrays(model, search(model), nothing, *model.template(templates(model, "template")))
    memory = model.template(templates(model, "template", "template2", "template3"))
    second = one_stream_arrays(model, search(model, "search2"), torch.from_numpy(first["query"])[None], *memory)
    names = "tokens_in block2 tokens_out kept score_map size_map offset_map box query"
    return prefixed("a_", first, names) | prefixed("b_", second, names)


def stark(model):
    images = templates(model, *["template", "template2"][: model.config.template_count])
    template_padding, padding = images.new_zeros(1, images.shape[1], 128, 128), images.new_zeros(1, 320, 320)
    template_padding[0, 0, :, :20] = padding[0, :40] = padding[0, :, 270:] = 1
    memory = model.template(images, template_padding[..., ::16, ::16])
    taps = {"backbone": model.backbone, "first": model.encoder[0], "last": model.encoder[-1], "out": model.decoder_norm}
    with tapped(**taps) as (seen, made):
        logits, *score = model.search(search(model), padding[:, ::16, ::16], *memory)
    tokens, position, bias = seen["first"][0]
    return corner_arrays(logits) | {
        "backbone_search": sample_map(made["backbone"][0].layer3),
        "tokens_in": sample_tokens(tokens),
        "position": sample_tokens(position),
        "key_mask": bias.flatten() < 0,
        "encoder0": sample_tokens(made["first"][0]),
        "encoder_out": sample_tokens(made["last"][0]),
        "decoder_out": made["out"][0].flatten(),
        **({"score_logit": score[0][0]} if score else {}),
    }


def transt(model):
    streams = {"template": model.template_stream, "search": model.search_stream}
    fusion = {f"fusion{index}_{name}": stream.across[index] for name, stream in streams.items() for index in (0, 3)}
    with tapped(backbone=model.backbone, decoder_out=model.decoder_norm, **fusion) as (_, made):
        logits, boxes = model.search(search(model), *model.template(templates(model, "template")))
    return {name: sample_tokens(made[name][0]) for name in (*fusion, "decoder_out")} | {
        "backbone_template": sample_map(made["backbone"][0].layer3),
        "backbone_search": sample_map(made["backbone"][1].layer3),
        "position_search": sample_tokens(model.search_stream.sine),
        "logits": logits[0],
        "boxes": boxes[0].sigmoid(),
    }


def mixformer(model, **blocks):
    """The arrays that both backbones have, and what the given blocks saw and made: templates, then the search."""
    with tapped(head=model.head, **blocks) as (seen, made):
        memory = model.template(templates(model, "template", "template2"))
        logits, score = model.search(search(model), *memory)
    with tapped(head=model.head) as (multi_seen, _):
        multi_memory = model.template(templates(model, "template", "template2", "template3"))
        multi_logits, multi_score = model.search(search(model), *multi_memory)
    (features,) = seen["head"][0]
    fixed = features.new_tensor([[0.3125, 0.25, 0.71875, 0.96875]])
    arrays = corner_arrays(logits) | {
        "template_out": sample_map(as_map(memory[0])),
        "search_out": sample_map(features),
        "score_logit": score[0],
        "score_logit_fixed": model.score_head(features, fixed, memory[0])[0],
        "pooled_fixed": precise_roi_pool(features, fixed[None], 4, features.shape[-1])[0, 0, ::19],
        "multi_search_out": sample_map(multi_seen["head"][0][0]),
        "multi_box": corner_arrays(multi_logits)["box"],
        "multi_score_logit": multi_score[0],
    }
    return arrays, seen, made


def mixvit(model):
    arrays, seen, made = mixformer(model, block0=model.backbone.blocks[0], block5=model.backbone.blocks[5])
    calls = {"tokens_in": seen["block0"], "block0": made["block0"], "block5": made["block5"]}
    return arrays | {
        name: sample_tokens(torch.cat([first[0], second[0]], 1)) for name, (first, second) in calls.items()
    }


def mixcvt(model):
    blocks = {f"stage{index}_search": model.backbone[index].blocks[-1] for index in (0, 1)}
    arrays, _, made = mixformer(model, **blocks)
    return arrays | {name: sample_tokens(made[name][1][0].flatten(1, 3)) for name in blocks}


def simtrack(model):
    coverage = torch.from_numpy(cell_coverage(Box(0.1875, 0.28125, 0.625, 0.40625), 7)).to(dtype_of(model))
    with tapped(backbone=model.backbone, block0=model.backbone.blocks[0], reduce=model.reduce) as (seen, made):
        (logits,) = model.search(search(model), *model.template(templates(model, "template"), coverage[None, None]))
    return corner_arrays(logits) | {
        "template_position": sample_tokens(model.template_position(coverage[None]).flatten(1, 2)),
        "tokens_in": sample_tokens(seen["backbone"][0][0]),
        "block0": sample_tokens(made["block0"][0][0]),
        "tokens_out": sample_tokens(made["backbone"][0]),
        "search_reduced": sample_tokens(made["reduce"][0]),
    }


FORWARD = {
    "ostrack-256": ostrack,
    "odtrack-b": odtrack,
    "stark-s50": stark,
    "stark-st50": stark,
    "transt-n4": transt,
    "mixvit-b": mixvit,
    "mixcvt-21": mixcvt,
    "simtrack-b16": simtrack,
}
