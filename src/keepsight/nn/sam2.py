"""SAM 2.1's video model, from the `transformers` package, for a batch of objects at once.

That package's own loop takes objects one by one and keeps every frame's output. Here the memory is a few tensors of
bounded size that the caller holds.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import AttentionInterface, Sam2VideoConfig, Sam2VideoMaskDecoderConfig, Sam2VideoModel
from transformers.models.sam2_video.modeling_sam2_video import NO_OBJ_SCORE, get_1d_sine_pe

from keepsight.nn.layers.attention import Attend
from keepsight.nn.layers.pixels import NormalisePixels

# cuDNN's attention is left out: it builds a plan for each new shape, and the shapes change as the memory fills.
_CUDA_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
_CPU_QUERIES = 256  # at a time, so that their weights stay in the processor's cache


def _attention(
    _layer: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    scaling: float,
    **_: Any,
) -> tuple[Tensor, None]:
    """In bfloat16 on a CPU, ours takes half the time of the package's."""
    parts = query.split(_CPU_QUERIES, 2) if query.is_cpu else [query]
    mixed = torch.cat([Attend(scaling)(part, key, value, attention_mask) for part in parts], 1)
    return mixed.unflatten(2, (query.shape[1], -1)), None


AttentionInterface.register("keepsight", _attention)


class Features(NamedTuple):
    """Maps (batch, channels, side, side) of frames, at strides 4, 8 and 16. One frame serves many objects."""

    fine: Tensor
    middle: Tensor
    coarse: Tensor


class Prediction(NamedTuple):
    logits: Tensor  # (objects, size / 4, size / 4), positive on the object
    quality: Tensor  # (objects,), the model's estimate of the mask's IoU
    presence: Tensor  # (objects,), a logit that is positive where the object is in view


class Memory(NamedTuple):
    """What is remembered of each object: the prompted frame first, then the latest frames, newest first."""

    maps: Tensor  # (objects, frames, cells, 64)
    pointers: Tensor  # (objects, frames, 256), which reach further back than the maps
    age: Tensor  # (objects,), the frames from the prompted one to the next to be tracked


class Sam2Video(nn.Module):
    frame_positions: Tensor
    memory_positions: Tensor

    def __init__(self, published: dict[str, Any], size: int, memories: int) -> None:
        """`published` is a hub model's config.json. `size` replaces its side of 1024, and `memories` its 7 maps."""
        super().__init__()
        cells = size // 16
        resized = {
            "attn_implementation": "keepsight",
            "image_size": size,
            "memory_attention_rope_feat_sizes": [cells, cells],
            "vision_config": published["vision_config"]
            | {"backbone_feature_sizes": [[cells * n] * 2 for n in (4, 2, 1)]},
            "prompt_encoder_config": published["prompt_encoder_config"] | {"image_size": size},
            "mask_decoder_config": Sam2VideoMaskDecoderConfig(**published["mask_decoder_config"]),
        }
        settings = published | resized
        if theta := settings.pop("memory_attention_rope_theta", None):  # the hub's file has the name that is retired
            settings["rope_parameters"] = {"rope_type": "axial", "rope_theta": theta}
        self.size, self.memories = size, memories
        self.precision = torch.float32  # of the arithmetic; the weights stay float32
        self.normalise = NormalisePixels()
        sam: Any = Sam2VideoModel(Sam2VideoConfig(**settings))
        self.sam = sam
        for layer in sam.memory_encoder.mask_downsampler.layers[:2]:
            layer.layer_norm = _FewChannelNorm(layer.layer_norm)
        # Made once in float32: under autocast the package would work them out in half precision.
        for name, encoding in (
            ("frame_positions", self.sam.vision_encoder.neck.position_encoding),
            ("memory_positions", self.sam.memory_encoder.position_encoding),
        ):
            positions = encoding(torch.Size((1, 1, cells, cells)), "cpu", torch.float32)
            self.register_buffer(name, positions[0].flatten(1).T.contiguous(), persistent=False)

    @property
    def device(self) -> torch.device:
        return self.frame_positions.device

    @contextmanager
    def inference(self) -> Iterator[None]:
        """The context to call the other methods in."""
        reduced = self.precision != torch.float32
        kernels = sdpa_kernel(_CUDA_KERNELS) if self.device.type == "cuda" else nullcontext()
        with torch.no_grad(), torch.autocast(self.device.type, self.precision if reduced else None, reduced), kernels:
            yield

    def encode(self, pixels: Tensor) -> Features:
        """From RGB bytes (batch, size, size, 3)."""
        fine, middle, coarse = self.sam.vision_encoder(self.normalise(pixels)).fpn_hidden_states
        return Features(self.sam.mask_decoder.conv_s0(fine), self.sam.mask_decoder.conv_s1(middle), coarse)

    def masks_at_points(self, frame: Features, points: Tensor) -> Prediction:
        """Three masks, such as a whole, a part and a smaller part, for each of the points (n, 2) in input pixels."""
        labels = torch.ones_like(points[:, :1], dtype=torch.long)
        logits, quality, _, presence = self._prompted(frame, points[:, None], labels, several=True)
        return Prediction(logits.flatten(0, 1), quality.flatten(), presence.repeat_interleave(logits.shape[1]))

    def masks_in_boxes(self, frame: Features, corners: Tensor) -> tuple[Prediction, Tensor]:
        """`corners` (objects, 4) are left, top, right and bottom in input pixels. Returns the object pointers too."""
        labels = torch.arange(2, 4, device=corners.device).expand(len(corners), 2)
        logits, quality, tokens, presence = self._prompted(frame, corners.view(-1, 2, 2), labels, several=False)
        return Prediction(logits[:, 0], quality[:, 0], presence), self.sam.object_pointer_proj(tokens[:, 0])

    def start_from_boxes(self, frame: Features, corners: Tensor) -> tuple[Prediction, Memory]:
        found, pointers = self.masks_in_boxes(frame, corners)
        return found, self._first_memory(frame, self.enlarged(found.logits) > 0, pointers)

    def start_from_masks(self, frame: Features, masks: Tensor) -> Memory:
        """`masks` (objects, size, size) are boolean."""
        dense = self.sam.prompt_encoder.mask_embed(self.sam.mask_downsample(masks[:, None].float()))
        _, pointers = self._best_mask(frame, frame.coarse.expand(len(masks), -1, -1, -1), dense)
        return self._first_memory(frame, masks, pointers)

    def step(self, frame: Features, memory: Memory) -> tuple[Prediction, Memory]:
        """Find each object in the next frame, and remember it."""
        prediction, pointers = self._best_mask(frame, self._attend(frame.coarse, memory), self._no_mask())
        maps = self._memory_maps(frame, self.enlarged(prediction.logits).sigmoid(), prediction.presence > 0)
        return prediction, Memory(
            _with_newest(memory.maps, maps, self.memories),
            _with_newest(memory.pointers, pointers, self.sam.config.max_object_pointers_in_encoder),
            memory.age + 1,
        )

    def enlarged(self, logits: Tensor) -> Tensor:
        """Logits (objects, n, n) at the size of the input."""
        return functional.interpolate(logits[:, None].float(), (self.size, self.size), mode="bilinear")[:, 0]

    def _attend(self, coarse: Tensor, memory: Memory) -> Tensor:
        sam, (objects, frames, _, width) = self.sam, memory.maps.shape
        # The last of the temporal encodings is the prompted frame's.
        times = sam.memory_temporal_positional_encoding[:, 0].roll(1, 0)[:frames]
        map_positions = (self.memory_positions + times).flatten(0, 1).expand(objects, -1, -1)
        recent = torch.arange(1, memory.pointers.shape[1], device=coarse.device).expand(objects, -1)
        ages = torch.cat([memory.age[:, None], recent], 1) / (sam.config.max_object_pointers_in_encoder - 1)
        pointer_times = sam.temporal_positional_encoding_projection_layer(get_1d_sine_pe(ages, sam.hidden_dim))
        pointers = memory.pointers.reshape(objects, -1, width)  # each is split into tokens as wide as a map's
        pointer_positions = pointer_times.float().repeat_interleave(sam.hidden_dim // width, 1)
        attended: Tensor = sam.memory_attention(
            coarse.flatten(2).permute(2, 0, 1).expand(-1, objects, -1),
            torch.cat([memory.maps.flatten(1, 2).float(), pointers.float()], 1).transpose(0, 1),
            self.frame_positions[:, None],
            torch.cat([map_positions, pointer_positions], 1).transpose(0, 1),
            pointers.shape[1],
        )
        return attended[0].transpose(1, 2).unflatten(2, coarse.shape[2:])

    def _prompted(self, frame: Features, points: Tensor, labels: Tensor, *, several: bool) -> tuple[Tensor, ...]:
        with torch.autocast(points.device.type, enabled=False):  # half precision would move the points by pixels
            sparse, _ = self.sam.prompt_encoder(points[:, None].float(), labels[:, None], None, None)
        unremembered = frame.coarse + self.sam.no_memory_embedding.view(1, -1, 1, 1)
        return self._decode(frame, unremembered.expand(len(points), -1, -1, -1), sparse, self._no_mask(), several)

    def _best_mask(self, frame: Features, embedding: Tensor, dense: Tensor) -> tuple[Prediction, Tensor]:
        """Decode without points. Returns the object pointers too."""
        sparse = self.sam.prompt_encoder.not_a_point_embed.weight.expand(len(embedding), 1, 2, -1)
        logits, quality, tokens, presence = self._decode(frame, embedding, sparse, dense, True)
        best = torch.arange(len(quality), device=quality.device), quality.argmax(1)
        present = presence[:, None] > 0
        pointers = torch.where(present, self.sam.object_pointer_proj(tokens[best]).float(), self.sam.no_object_pointer)
        return Prediction(
            logits[best].masked_fill(~present[..., None], NO_OBJ_SCORE), quality[best], presence
        ), pointers

    def _decode(
        self, frame: Features, embedding: Tensor, sparse: Tensor, dense: Tensor, several: bool
    ) -> tuple[Tensor, ...]:
        """Logits (objects, masks, n, n), qualities (objects, masks), tokens (objects, masks, 256) and presences."""
        with torch.autocast(embedding.device.type, enabled=False):
            positions = self.sam.get_image_wide_positional_embeddings()
        logits, quality, tokens, presence = self.sam.mask_decoder(
            embedding, positions, sparse, dense, several, [frame.fine, frame.middle]
        )
        return logits[:, 0].float(), quality[:, 0].float(), tokens[:, 0], presence[:, 0, 0].float()

    def _no_mask(self) -> Tensor:
        return self.sam.prompt_encoder.no_mask_embed.weight.view(1, -1, 1, 1)

    def _first_memory(self, frame: Features, masks: Tensor, pointers: Tensor) -> Memory:
        maps = self._memory_maps(frame, masks.float(), masks.flatten(1).any(1))
        return Memory(maps[:, None], pointers[:, None].float(), torch.ones(len(masks), device=masks.device))

    def _memory_maps(self, frame: Features, probabilities: Tensor, present: Tensor) -> Tensor:
        config = self.sam.config
        masks = probabilities[:, None] * config.sigmoid_scale_for_mem_enc + config.sigmoid_bias_for_mem_enc
        maps: Tensor = self.sam.memory_encoder(frame.coarse, masks)[0].flatten(2).transpose(1, 2)
        maps = maps + ~present[:, None, None] * self.sam.occlusion_spatial_embedding_parameter
        return maps.bfloat16()  # as the authors store them


def _with_newest(kept: Tensor, newest: Tensor, limit: int) -> Tensor:
    return torch.cat([kept[:, :1], newest[:, None], kept[:, 1:]], 1)[:, :limit]


class _FewChannelNorm(nn.Module):
    """A layer norm over the channels of a map. PyTorch's kernels go pixel by pixel, which is slow for 4 or 16."""

    def __init__(self, norm: nn.LayerNorm) -> None:
        super().__init__()
        self.weight, self.bias, self.eps = norm.weight, norm.bias, norm.eps

    def forward(self, maps: Tensor) -> Tensor:
        centred = maps.float() - maps.mean(1, keepdim=True, dtype=torch.float32)
        normalised = centred * (centred.square().mean(1, keepdim=True) + self.eps).rsqrt()
        return torch.addcmul(self.bias[:, None, None], normalised, self.weight[:, None, None])
