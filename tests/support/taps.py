"""Looking at what passes through a model's modules."""

from collections import defaultdict
from contextlib import ExitStack, contextmanager


@contextmanager
def tapped(**modules):
    """Yields (inputs, outputs), which hold for each name a list with one item for each call of that module."""
    inputs, outputs = defaultdict(list), defaultdict(list)

    def recorder(name):
        def record(_module, arguments, result):
            inputs[name].append(arguments)
            outputs[name].append(result)

        return record

    with ExitStack() as hooks:
        for name, module in modules.items():
            hooks.enter_context(module.register_forward_hook(recorder(name)))
        yield inputs, outputs
