"""Running each published template tracker over a batch of clips, and adding up its losses."""

from collections.abc import Callable, Iterator
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import complete_box_iou_loss, generalized_box_iou_loss

from keepsight.methods.mixformer.model import MixformerModel
from keepsight.methods.odtrack.model import OdtrackModel
from keepsight.methods.ostrack.model import OstrackModel
from keepsight.methods.stark.model import StarkModel
from keepsight.methods.templates.clips import TemplateClip
from keepsight.methods.templates.model import TemplateModel
from keepsight.nn.losses import centre_losses, corner_losses, single_box_losses, token_losses

Stage = Literal["boxes", "score", "both"]


class TemplateObjective(nn.Module):
    """The loss follows from the names of the model's outputs, so a new model with a known head trains as it is."""

    def __init__(
        self, model: TemplateModel, stage: Stage, dense: bool, keep_ratio: Callable[[], float], token_passes: int
    ) -> None:
        super().__init__()
        self.model: Any = model
        self._stage, self._dense, self._keep_ratio = stage, dense, keep_ratio
        self._token_passes = token_passes

    def forward(self, clip: TemplateClip) -> dict[str, Tensor]:
        outputs = [torch.stack(parts, 1).flatten(0, 1).float() for parts in zip(*self._run(clip), strict=True)]
        named = dict(zip(self.model.outputs, outputs, strict=True))
        boxes, visible = clip.boxes.flatten(0, 1), clip.visible.flatten()
        with torch.autocast(boxes.device.type, enabled=False):
            terms = {"loss": boxes.new_zeros(())} if self._stage == "score" else self._box_losses(named, boxes, visible)
            if self._stage != "boxes":
                terms["score"] = functional.binary_cross_entropy_with_logits(
                    named["score_logit"][:, 0], visible.float()
                )
                terms["loss"] = terms["loss"] + terms["score"]
        return terms

    def _run(self, clip: TemplateClip) -> Iterator[tuple[Tensor, ...]]:
        """The outputs for each search frame in turn."""
        model, count = self.model, self.model.config.template_count
        extras = [clip.template_padding] if isinstance(model, StarkModel) else []
        extras += [clip.coverage] if model.config.marked else []
        memory = model.template(*(part[:, :count] for part in (clip.templates, *extras)))
        carried = [self._arriving_token(clip, memory)] if isinstance(model, OdtrackModel) else []
        for frame, image in enumerate(clip.searches.unbind(1)):
            padding = [clip.search_padding[:, frame]] if isinstance(model, StarkModel) else []
            options: dict[str, Any] = {"keep_ratio": self._keep_ratio()} if isinstance(model, OstrackModel) else {}
            if isinstance(model, MixformerModel) and self._stage != "boxes":
                options["corners"] = clip.boxes[:, frame].clamp(0, 1)
            outputs = model.search(image, *padding, *carried, *memory, **options)
            if carried and model.config.carry_token:
                carried = [outputs[-1].detach()]
            yield outputs

    @torch.no_grad()
    def _arriving_token(self, clip: TemplateClip, memory: tuple[Tensor, ...]) -> Tensor:
        """ODTrack's token before the clip: after some passes that go round its frames, and end on the last."""
        model, frames = self.model, clip.searches.shape[1]
        token = clip.boxes.new_zeros(len(clip.boxes), model.config.width)
        if self._token_passes and model.config.carry_token:
            passes = int((self._token_passes + 2) ** float(torch.rand(()))) - 1  # mostly few, as it changes most then
            for frame in range(-passes, 0):
                *_, token = model.search(
                    clip.searches[:, frame % frames], token, *memory, keep_ratio=self._keep_ratio()
                )
            # Autocast keeps its casts of the weights, and those made here would pass no gradient on.
            torch.clear_autocast_cache()
        return token

    def _box_losses(self, outputs: dict[str, Tensor], boxes: Tensor, visible: Tensor) -> dict[str, Tensor]:
        if "class_logits" in outputs:
            return token_losses(outputs["class_logits"], outputs["box_logits"], boxes, visible)
        if "box_logits" in outputs:
            return single_box_losses(outputs["box_logits"], boxes, visible)
        if "corner_logits" in outputs:
            loss = complete_box_iou_loss if isinstance(self.model, MixformerModel) else generalized_box_iou_loss
            return corner_losses(outputs["corner_logits"], boxes, visible, dense=self._dense, overlap_loss=loss)
        maps = outputs["score_logits"], outputs["size_logits"], outputs["offsets"]
        return centre_losses(*maps, boxes, visible, dense=self._dense)
