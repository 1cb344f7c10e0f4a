import numpy as np
import pytest
import torch

from keepsight.runtime.slots import TemplateSlots
from tests.support.tiny_transformers import tiny_model


class AsExported:
    """The model with `absent` as its last input, and only at its full shapes."""

    description = "as exported"

    def __init__(self, model):
        self._model, self._graphs = model, model.graphs()

    def __call__(self, graph, *inputs):
        *tensors, absent = map(torch.from_numpy, inputs)
        assert [tensor.shape for tensor in tensors] == [each.shape for each in self._graphs[graph].inputs.values()]
        return tuple(output.numpy() for output in getattr(self._model, graph)(*tensors, absent=absent))


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("odtrack-b", {}),
        ("odtrack-b", {"dpe": True}),
        ("odtrack-b", {"attention": "separated"}),
        ("mixvit-b", {}),
        ("mixcvt-21", {"template_size": 48, "search_size": 80}),
    ],
)
def test_filled_slots_give_what_fewer_templates_give(name, settings, count):
    model = tiny_model(name, **settings).requires_grad_(False)
    config, random = model.config, np.random.default_rng(0)
    images = random.integers(256, size=(1, count, config.template_size, config.template_size, 3), dtype=np.uint8)
    image = random.integers(256, size=(1, config.search_size, config.search_size, 3), dtype=np.uint8)
    inputs = image, *(extra.numpy() for extra in model.search_extras().values())
    expected = model.search(*map(torch.from_numpy, inputs), *model.template(torch.from_numpy(images)))

    network = TemplateSlots(AsExported(model), config.template_count)
    outputs = network("search", *inputs, *network("template", images))
    torch.testing.assert_close(tuple(map(torch.from_numpy, outputs)), expected, rtol=1e-5, atol=1e-5)
