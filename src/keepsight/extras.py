"""Optional dependencies."""

from importlib.util import find_spec

from keepsight.errors import MissingExtraError

# Each extra of pyproject.toml, with the modules that show it is installed.
EXTRAS = {
    "torch": ("torch", "torchvision", "timm"),
    "onnx": ("onnxruntime", "nncf"),
    "report": ("matplotlib", "jinja2"),
    "ray": ("ray",),
    "trax": ("trax",),
    "sam": ("torch", "transformers"),
}


def require_extra(extra: str, purpose: str) -> None:
    """Raise with the install command unless `extra` is installed. Call it before importing what the extra brings."""
    if not all(find_spec(module) for module in EXTRAS[extra]):
        raise MissingExtraError(
            f'{purpose} needs the "{extra}" extra; in a clone of keepsight, run: pip install ".[{extra}]"'
        )
