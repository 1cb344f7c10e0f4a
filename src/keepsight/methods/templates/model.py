"""What the networks of the published template trackers share."""

import torch
from torch import Tensor, nn

from keepsight.methods.templates.config import TemplateConfig
from keepsight.nn.layers.pixels import NormalisePixels
from keepsight.nn.model import Graph, Model


class TemplateModel(Model):
    """A network of two graphs.

    `template(images, *extras)` takes any number of templates, (batch, templates, size, size, 3) bytes, and does all the
    work that does not depend on the search image. Its results are the memory, which lasts until a template changes.
    `search(image, *extras, *memory)` takes (batch, size, size, 3) bytes and gives the outputs named in `outputs`.

    With `varying_templates` both also take `absent` (batch, templates), which is 1 for a template to be ignored. That
    lets graphs of a fixed shape run fewer templates than they have slots for.
    """

    outputs: tuple[str, ...]
    varying_templates = False

    def __init__(self, config: TemplateConfig) -> None:
        super().__init__()
        self.config, self.frozen_backbone = config, config.frozen_backbone
        self.normalise = NormalisePixels()

    def template_extras(self) -> dict[str, Tensor]:
        """Examples of the inputs of `template` that follow the images."""
        config = self.config
        return (
            {"coverage": torch.zeros(1, config.template_count, *[config.template_cells] * 2)} if config.marked else {}
        )

    def search_extras(self) -> dict[str, Tensor]:
        """Examples of the inputs of `search` between the image and the memory."""
        return {}

    def normalise_templates(self, images: Tensor) -> Tensor:
        """Bytes (batch, templates, size, size, 3) to floats (batch, templates, 3, size, size)."""
        return self.normalise(images.flatten(0, 1)).unflatten(0, images.shape[:2])

    def graphs(self) -> dict[str, Graph]:
        config = self.config
        images = torch.zeros(1, config.template_count, config.template_size, config.template_size, 3, dtype=torch.uint8)
        image = torch.zeros(1, config.search_size, config.search_size, 3, dtype=torch.uint8)
        template_inputs = {"images": images, **self.template_extras()}
        memory = {f"memory_{index}": part for index, part in enumerate(self._example_memory(template_inputs))}
        keywords = {"absent": torch.zeros(1, config.template_count)} if self.varying_templates else {}
        return {
            "template": Graph(template_inputs, tuple(memory), keywords),
            "search": Graph({"image": image, **self.search_extras(), **memory}, self.outputs, keywords),
        }

    @torch.no_grad()
    def _example_memory(self, inputs: dict[str, Tensor]) -> list[Tensor]:
        modes = {module: module.training for module in self.modules()}
        self.eval()  # or the example would enter BatchNorm's statistics
        memory = self.template(*inputs.values())  # type: ignore[operator]
        for module, training in modes.items():
            module.training = training
        return [part.contiguous() for part in memory]


def start_xavier(*modules: nn.Module) -> None:
    """Give every matrix and kernel the Xavier-uniform start that the authors train from."""
    for module in modules:
        for parameter in module.parameters():
            if parameter.dim() > 1:
                nn.init.xavier_uniform_(parameter)
