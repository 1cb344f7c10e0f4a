"""SAM 2.1's image model, from the `transformers` package, prompted with a box."""

from typing import Any

from torch import Tensor
from transformers import Sam2Config, Sam2Model

from keepsight.nn.layers.pixels import NormalisePixels
from keepsight.nn.model import Model


class PromptedSam2(Model):
    def __init__(self, published: dict[str, Any], size: int) -> None:
        """`published` is a hub model's config.json. `size`, a multiple of 32, replaces its input side of 1024."""
        super().__init__()
        feature_sizes = [[size // stride] * 2 for stride in (4, 8, 16)]
        config = Sam2Config(
            vision_config=published["vision_config"] | {"backbone_feature_sizes": feature_sizes},
            prompt_encoder_config=published["prompt_encoder_config"] | {"image_size": size},
            mask_decoder_config=published["mask_decoder_config"],
        )
        self.normalise, self.sam = NormalisePixels(), Sam2Model(config)

    def load_pretrained(self, weights: dict[str, Tensor]) -> None:
        """The published weights also hold the video model's memory, which is left out."""
        self.sam.load_state_dict({key: weights[key] for key in self.sam.state_dict()})

    def segment(self, image: Tensor, corners: Tensor) -> tuple[Tensor]:
        """Mask logits (batch, n, n) from bytes (batch, 4n, 4n, 3) and boxes (batch, 4) as corners in those pixels."""
        outputs = self.sam(self.normalise(image), input_boxes=corners[:, None], multimask_output=False)
        return (outputs.pred_masks[:, 0, 0],)
