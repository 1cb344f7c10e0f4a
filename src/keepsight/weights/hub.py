"""Pretrained models, downloaded by name and cached by the Hugging Face client."""

from pathlib import Path

from huggingface_hub import constants, hf_hub_download
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError
from torch import Tensor

from keepsight.errors import InputError
from keepsight.weights.checkpoints import read_tensors


def download_tensors(name: str) -> dict[str, Tensor]:
    """The tensors of a hub model such as "facebook/dinov2-small", of "owner/model/file", or of a local file."""
    if Path(name).is_file():
        return read_tensors(Path(name))
    parts = name.split("/", 2)
    return read_tensors(download_file("/".join(parts[:2]), parts[2] if parts[2:] else "model.safetensors"))


def download_file(model: str, file: str) -> Path:
    """One file of a hub model. The network is used only if the file is not in the cache."""
    telemetry_was_off, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        try:
            return Path(hf_hub_download(model, file, local_files_only=True))
        except LocalEntryNotFoundError:
            return Path(hf_hub_download(model, file))
    except (HfHubHTTPError, LocalEntryNotFoundError, ValueError) as error:
        raise InputError(f"cannot get {file} of the model {model}: {str(error).splitlines()[0]}") from error
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = telemetry_was_off
