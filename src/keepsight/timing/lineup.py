"""Who runs in a race."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import product, zip_longest
from pathlib import Path

from keepsight.errors import InputError, MissingExtraError
from keepsight.extras import require_extra
from keepsight.loading import tracker_for, weights_path
from keepsight.methods.registry import BASELINE_TRACKER, find_entry
from keepsight.runtime.choice import PRECISIONS, choose_runtime
from keepsight.timing.race import Contestant


def line_up(
    names: Sequence[str], weights: Sequence[Path], device: str, runtimes: Sequence[str], precisions: Sequence[str]
) -> list[Contestant]:
    """Each tracker as it runs by default, in each variant asked for, and in eager PyTorch if that is there; then CSRT.

    The n-th weights belong to the n-th name.
    """
    variants = [(None, None), *_variants(device, runtimes, precisions)]
    with suppress(MissingExtraError):
        require_extra("torch", "the baseline")
        variants.append(("torch", "float32"))
    contestants = []
    for name, path in list(zip_longest(names, weights)) or [(None, None)]:
        entry = find_entry(name or tracker_for(path))
        if entry.pretrained:
            contestants += [Contestant(entry.name, path, device, None, each) for each in (None, *precisions)]
        elif entry.model is None:
            contestants.append(Contestant(entry.name, path))
        else:
            weights_path(entry, path)  # refuses before any other has been loaded
            contestants += [Contestant(entry.name, path, device, *variant) for variant in variants]
    return list(dict.fromkeys([*contestants, Contestant(BASELINE_TRACKER)]))


def _variants(device: str, runtimes: Sequence[str], precisions: Sequence[str]) -> list[tuple[str | None, str | None]]:
    """Each runtime in each of the precisions that it has."""
    for runtime in runtimes:
        choose_runtime(runtime, device, None)
    if not runtimes:
        return [(choose_runtime(None, device, precision), precision) for precision in precisions]
    wanted: Sequence[str | None] = precisions
    pairs = [pair for pair in product(runtimes, wanted or [None]) if pair[1] in (None, *PRECISIONS[pair[0]])]
    if unused := [name for name in (*runtimes, *precisions) if not any(name in pair for pair in pairs)]:
        raise InputError(f"{unused[0]} goes with none of the other runtimes and precisions that were given")
    return list(pairs)
