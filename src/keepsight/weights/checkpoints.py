"""Filling a model from a weights file: our own safetensors, or a checkpoint in its authors' layout."""

import dataclasses
import pkgutil
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from keepsight.errors import InputError
from keepsight.weights.key_map import KeyMap
from keepsight.weights.torch_files import read_torch_file

_KEYS_NAMED = 4  # of each kind, in a refusal
_STEP_COUNTER = "num_batches_tracked"


class Candidate(NamedTuple):
    """A tracker that a refused file may have been meant for."""

    name: str
    build_model: Callable[[], nn.Module]
    key_map: str | None


@dataclass(frozen=True)
class _Fit:
    """How a file's tensors suit a model. The lists hold keys as the file spells them."""

    tensors: dict[str, Tensor]  # those that suit, by our names
    missing: list[str]
    unexpected: list[str]
    misshapen: list[str]

    @property
    def faults(self) -> int:
        return len(self.missing) + len(self.unexpected) + len(self.misshapen)


def load_weights(
    model: nn.Module,
    path: Path,
    key_map: str | None = None,
    candidates: Iterable[Candidate] = (),
    filled: Collection[str] = (),
) -> None:
    """Fill all of `model` from the file, or leave it untouched and refuse.

    Args:
        key_map: the `KeyMap` for the authors' names, as "module:attribute". Our own names are always understood.
        candidates: the trackers among which a refusal looks for the one that the file suits.
        filled: keys that have their values already, and that the file may lack.
    """
    stored = read_tensors(path)
    fit = _best_fit(model, stored, key_map, filled)
    if fit.faults:
        kinds = {"missing": fit.missing, "unexpected": fit.unexpected, "of the wrong shape": fit.misshapen}
        faults = "; ".join(_listed(keys, kind) for kind, keys in kinds.items() if keys)
        raise InputError(f"{path} does not fit this tracker. {_likely_owner(stored, candidates)}Keys: {faults}")
    if broken := [key for key, tensor in fit.tensors.items() if not _is_finite(tensor)]:
        raise InputError(f"{path} is damaged. Keys: {_listed(broken, 'with values that are not finite')}")
    model.load_state_dict(fit.tensors, strict=False)


def read_tensors(path: Path) -> dict[str, Tensor]:
    """The named tensors of a safetensors or PyTorch file, whatever its suffix. Nothing in the file is run."""
    with path.open("rb") as file:
        is_safetensors = file.read(9)[8:] == b"{"
        file.seek(0)
        try:
            tensors = load_file(path) if is_safetensors else read_torch_file(file)
        except Exception as error:  # a damaged pickle can raise nearly anything
            raise InputError(
                f"{path} is not a PyTorch checkpoint or a safetensors file, or it is damaged or partly downloaded"
            ) from error
    if not tensors:
        raise InputError(f"{path} holds no weights: expected named tensors, at the top or under the key 'net'")
    return {key.removeprefix("module."): tensor for key, tensor in tensors.items()}


def _best_fit(model: nn.Module, stored: dict[str, Tensor], key_map: str | None, filled: Collection[str]) -> _Fit:
    authors = KeyMap() if key_map is None else pkgutil.resolve_name(key_map)
    ours = dataclasses.replace(authors, renames=(), unused=())
    return min((_fit(model, stored, names, filled) for names in (authors, ours)), key=lambda fit: len(fit.missing))


def _fit(model: nn.Module, stored: dict[str, Tensor], key_map: KeyMap, filled: Collection[str]) -> _Fit:
    shapes = {key: tensor.shape for key, tensor in model.state_dict().items() if not key.endswith(_STEP_COUNTER)}
    names = {key: key_map.stored_name(key) for key in shapes}
    for part in key_map.optional_parts(names):
        if not any(names[key] in stored for key in part):
            names = {key: name for key, name in names.items() if key not in part}
    found = {key: stored[name] for key, name in names.items() if name in stored}
    wanted = set(names.values())
    return _Fit(
        tensors={key: tensor for key, tensor in found.items() if tensor.shape == shapes[key]},
        missing=[name for key, name in names.items() if name not in stored and key not in filled],
        unexpected=[
            key for key in stored if not (key in wanted or key.endswith(_STEP_COUNTER) or key_map.is_unused(key))
        ],
        misshapen=[
            f"{names[key]} is {list(tensor.shape)}, not {list(shapes[key])}"
            for key, tensor in found.items()
            if tensor.shape != shapes[key]
        ],
    )


def _likely_owner(stored: dict[str, Tensor], candidates: Iterable[Candidate]) -> str:
    """A sentence on the candidate that the file suits best, if most of the file suits one."""
    with torch.device("meta"):  # shapes without memory
        models = {name: (build(), key_map) for name, build, key_map in candidates}
    fits = {
        name: _best_fit(model, stored, key_map, getattr(model, "downloaded_keys", list)())
        for name, (model, key_map) in models.items()
    }
    likely = {name: fit.faults for name, fit in fits.items() if 2 * len(fit.tensors) > len(stored)}
    if not likely:
        return ""
    name = min(likely, key=likely.__getitem__)
    return f"It seems to be for {name}{', but incomplete or altered' if likely[name] else ''}. "


def _is_finite(tensor: Tensor) -> bool:
    return not tensor.is_floating_point() or bool(tensor.sum(dtype=torch.float32).isfinite())


def _listed(keys: list[str], kind: str) -> str:
    return f"{len(keys)} {kind} ({', '.join(keys[:_KEYS_NAMED])}{', ...' if len(keys) > _KEYS_NAMED else ''})"
