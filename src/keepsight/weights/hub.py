"""Pretrained models, downloaded by name and cached by the Hugging Face client."""

from pathlib import Path

from huggingface_hub import constants, hf_hub_download
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError
from safetensors.torch import load_file
from torch import Tensor

from keepsight.errors import InputError


def download_tensors(name: str) -> dict[str, Tensor]:
    """The tensors of a hub model such as "facebook/dinov2-small", or of a local .safetensors file."""
    return load_file(name if Path(name).is_file() else download_file(name, "model.safetensors"))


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
