"""Reading the tensors of a `torch.save` file without running anything that it names.

`torch.load` cannot do this. With `weights_only` it rejects the trainers' own classes and the format from before
PyTorch 1.6; without it, it imports and calls what the file asks for. Here a pickle yields only plain data, inert
stand-ins and notes of where tensors lie. The optimiser's state, most of a trainer's file, is never read.
"""

import pickle
import zipfile
from collections import OrderedDict
from collections.abc import Callable
from functools import cache
from typing import Any, BinaryIO, NamedTuple

import torch
from torch import Tensor

_ZIP_MAGIC = b"PK\x03\x04"
_OLD_FORMAT_MAGIC = 0x1950A86A20F9469CFC6C
_STORAGE_TYPES = {
    "DoubleStorage": torch.float64,
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ShortStorage": torch.int16,
    "CharStorage": torch.int8,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
}


class _Storage(NamedTuple):
    key: str
    dtype: torch.dtype
    length: int


class _View(NamedTuple):
    storage: _Storage
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _StandIn:
    """Takes the place of any class or function. It accepts all that a pickle can do to an object, and keeps nothing."""

    def _ignore(self, *_args: object, **_kwargs: object) -> None:
        pass

    def __call__(self, *_args: object) -> "_StandIn":
        return self

    __init__ = __setstate__ = __setitem__ = append = extend = add = _ignore


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: Any) -> None:
        super().__init__(file, encoding="latin1")  # any byte string of Python 2 decodes
        self.storages: dict[str, _Storage] = {}

    def find_class(self, module: str, name: str) -> Any:
        # A pickle can set attributes on what it is given, so all that is returned is immutable or made afresh.
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if module in ("torch", "torch.cuda") and name in _STORAGE_TYPES:
            return _STORAGE_TYPES[name]
        if module == "torch._utils" and name in ("_rebuild_tensor", "_rebuild_tensor_v2"):
            return lambda *arguments: _View(*arguments[:4])
        if module == "torch._utils" and name in ("_rebuild_parameter", "_rebuild_parameter_with_state"):
            return lambda view, *_: view
        return type("StandIn", (_StandIn,), {})

    def persistent_load(self, pid: Any) -> Any:
        if pid[0] == "module":  # the old format notes the source of each module's class
            return pid[1]
        _, dtype, key, _device, length, *_ = pid
        return self.storages.setdefault(key, _Storage(key, dtype, length))


def read_torch_file(file: BinaryIO) -> dict[str, Tensor]:
    """The tensors under `net` of a trainer's checkpoint, or those of a bare state dictionary, on the CPU."""
    zipped = file.read(len(_ZIP_MAGIC)) == _ZIP_MAGIC
    file.seek(0)
    content, read_bytes = _open_zip(file) if zipped else _open_old_format(file)
    if not isinstance(content, dict):
        return {}
    state = content["net"] if isinstance(content.get("net"), dict) else content

    @cache
    def values(storage: _Storage) -> Tensor:
        data = bytearray(read_bytes(storage))
        return torch.frombuffer(data, dtype=storage.dtype) if data else torch.empty(0, dtype=storage.dtype)

    return {
        key: values(view.storage).as_strided(view.shape, view.strides, view.offset)
        for key, view in dict(state).items()
        if isinstance(key, str) and isinstance(view, _View)
    }


def _open_zip(file: BinaryIO) -> tuple[Any, Callable[[_Storage], bytes]]:
    archive = zipfile.ZipFile(file)
    root = archive.namelist()[0].partition("/")[0]
    with archive.open(f"{root}/data.pkl") as pickled:
        return _Unpickler(pickled).load(), lambda storage: archive.read(f"{root}/data/{storage.key}")


def _open_old_format(file: BinaryIO) -> tuple[Any, Callable[[_Storage], bytes]]:
    """Five pickles (magic number, version, platform, content, storage keys), then each storage after its length."""
    if _Unpickler(file).load() != _OLD_FORMAT_MAGIC:
        raise pickle.UnpicklingError("not written by torch.save")
    for _ in range(2):
        _Unpickler(file).load()
    unpickler = _Unpickler(file)
    content, keys = unpickler.load(), _Unpickler(file).load()
    starts, position = {}, file.tell()
    for key in keys:
        storage = unpickler.storages[key]
        starts[key] = position + 8
        position = starts[key] + storage.length * storage.dtype.itemsize
    if position > file.seek(0, 2):
        raise EOFError("the file ends early")

    def read_bytes(storage: _Storage) -> bytes:
        file.seek(starts[storage.key])
        return file.read(storage.length * storage.dtype.itemsize)

    return content, read_bytes
