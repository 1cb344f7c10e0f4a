"""Methods whose targets share each frame's main call of the network as a batch."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from keepsight.arrays import Image
from keepsight.methods.base import Method, Result, State
from keepsight.runtime.network import Arrays, Network

MAX_BATCH = 16  # targets; it bounds the memory of their crops and of a device


class Call(NamedTuple):
    graph: str
    inputs: Arrays
    context: Any = None  # what `finish` needs of the work that `prepare` did, such as where the crop was cut


class NetworkMethod(Method[State]):
    network: Network

    @abstractmethod
    def prepare(self, state: State, frame: Image) -> Call | Result:
        """The frame's main call of the network, or the result where the frame needs none."""

    @abstractmethod
    def finish(self, state: State, frame: Image, call: Call, outputs: Arrays) -> Result:
        """The result, from the outputs of `call`. It updates `state`, and may run further graphs itself."""

    def step(self, state: State, frame: Image) -> Result:
        return self.step_all([state], frame)[0]

    def step_all(self, states: Sequence[State], frame: Image) -> list[Result]:
        groups = (states[start : start + MAX_BATCH] for start in range(0, len(states), MAX_BATCH))
        return [result for group in groups for result in self._step_together(group, frame)]

    def _step_together(self, states: Sequence[State], frame: Image) -> list[Result]:
        calls = [self.prepare(state, frame) for state in states]
        batches: dict[tuple[str, object], dict[int, Arrays]] = defaultdict(dict)
        for place, call in enumerate(calls):
            if isinstance(call, Call):  # shapes differ where targets hold different numbers of templates
                batches[call.graph, tuple(array.shape for array in call.inputs)][place] = call.inputs
        outputs: dict[int, Arrays] = {}
        for (graph, _), batch in batches.items():
            inputs = list(batch.values())
            answers = self.network.batch(graph, inputs) if len(inputs) > 1 else [self.network(graph, *inputs[0])]
            outputs.update(zip(batch, answers, strict=True))
        return [
            self.finish(state, frame, call, outputs[place]) if isinstance(call, Call) else call
            for place, (state, call) in enumerate(zip(states, calls, strict=True))
        ]
