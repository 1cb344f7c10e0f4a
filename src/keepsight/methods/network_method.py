"""Methods whose targets share each frame's main call of the network as a batch."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Generator, Sequence
from typing import NamedTuple

from keepsight.arrays import Image
from keepsight.methods.base import Method, Result, State
from keepsight.runtime.network import Arrays, Network

MAX_BATCH = 16  # targets; it bounds the memory of their crops and of a device


class Call(NamedTuple):
    graph: str
    inputs: Arrays


Stepping = Generator[Call, Arrays, Result]


class NetworkMethod(Method[State]):
    network: Network

    @abstractmethod
    def stepping(self, state: State, frame: Image) -> Stepping:
        """`step`, as a generator. It yields the calls that are worth batching, and is sent their outputs."""

    def step(self, state: State, frame: Image) -> Result:
        return self.step_all([state], frame)[0]

    def step_all(self, states: Sequence[State], frame: Image) -> list[Result]:
        results = []
        for start in range(0, len(states), MAX_BATCH):
            steppings = [self.stepping(state, frame) for state in states[start : start + MAX_BATCH]]
            results += _in_lockstep(self.network, steppings)
        return results


def _in_lockstep(network: Network, steppings: list[Stepping]) -> list[Result]:
    results: dict[Stepping, Result] = {}
    answers: dict[Stepping, Arrays | None] = dict.fromkeys(steppings)
    while answers:
        batches: dict[tuple[str, object], dict[Stepping, Arrays]] = defaultdict(dict)
        for stepping, outputs in answers.items():
            try:
                graph, inputs = next(stepping) if outputs is None else stepping.send(outputs)
            except StopIteration as end:
                results[stepping] = end.value
            else:  # shapes differ where targets hold different numbers of templates
                batches[graph, tuple(array.shape for array in inputs)][stepping] = inputs
        answers = {}
        for (graph, _), batch in batches.items():
            calls = list(batch.values())
            answered = network.batch(graph, calls) if len(calls) > 1 else [network(graph, *calls[0])]
            answers.update(zip(batch, answered, strict=True))
    return [results[stepping] for stepping in steppings]
