"""Pretrained models, downloaded by name and cached by the Hugging Face client."""

from pathlib import Path

from huggingface_hub import constants, hf_hub_download
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

from keepsight.errors import InputError
from keepsight.weights.digests import weights_digest
from keepsight.weights.exports import SHIPPED, WEIGHTS_FILE

OWN_BACKBONE = "keepsight-s"  # it is shipped, so nothing is downloaded

# For the models that our trackers and recipes name: the commit to fetch, and the SHA-256 of each file that is read.
PINNED = {
    "facebook/dinov2-base": (
        "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
        {"model.safetensors": "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841"},
    ),
    "facebook/dinov2-small": (
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        {"model.safetensors": "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"},
    ),
    "facebook/sam2.1-hiera-tiny": (
        "de431c4043854a71d8101e17995dfe596bf101a5",
        {
            "config.json": "860aff9751b139d83a4ad7df1e5535416fded533e0ead02625edbefcb9953cce",
            "model.safetensors": "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
        },
    ),
    "facebook/vit-mae-base": (
        "25b184bea5538bf5c4c852c79d221195fdd2778d",
        {"model.safetensors": "479dcef4bd5df06259399027b789f21e9d9a1b79f37155a64176d55bc26fdae8"},
    ),
    "timm/mobilenetv3_large_100.ra_in1k": (
        "96f46a1c52932f27492dff66c72378eb99b443a7",
        {"model.safetensors": "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85"},
    ),
    "timm/resnet18.tv_in1k": (
        "bbd144b3e5565108aad885f145491d11bc6ce807",
        {"model.safetensors": "694f673df6520a3158624e8a89af086f59923ee4cd7436fe5bc3bc71d295ad81"},
    ),
    "timm/resnet50.tv_in1k": (
        "78f3ecfdb38e06d9b8397f662e7ab8fee96026fa",
        {"model.safetensors": "5d061a3c593d795bfe682d9b152bafbcf550579873492def3515b46db1189888"},
    ),
    "timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k": (
        "7d3afdd0cf93ad84d986eb2d6bcc5812ebd0b106",
        {"model.safetensors": "fecf81b492bd13ee7a5297cb74d1d417aac8bf7e1b7d96aed89c4691984587ed"},
    ),
}


def model_file(name: str) -> Path:
    """The weights of a hub model such as "facebook/dinov2-small", of "owner/model/file", of ours, or a local file."""
    if name == OWN_BACKBONE:
        return SHIPPED / name / WEIGHTS_FILE
    if Path(name).is_file():
        return Path(name)
    parts = name.split("/", 2)
    return download_file("/".join(parts[:2]), parts[2] if parts[2:] else "model.safetensors")


def download_file(model: str, file: str) -> Path:
    """One file of a hub model, checked if it is pinned. The network is used only if it is not in the cache."""
    revision, hashes = PINNED.get(model, (None, {}))
    path = _fetch(model, file, revision)
    if file in hashes and weights_digest(path) != hashes[file]:
        raise InputError(f"{path.resolve()} is not the expected {file} of {model}; delete it to download it again")
    return path


def _fetch(model: str, file: str, revision: str | None) -> Path:
    telemetry_was_off, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        try:
            return Path(hf_hub_download(model, file, revision=revision, local_files_only=True))
        except LocalEntryNotFoundError:
            return Path(hf_hub_download(model, file, revision=revision))
    except (HfHubHTTPError, LocalEntryNotFoundError, ValueError) as error:
        raise InputError(f"cannot get {file} of the model {model}: {str(error).splitlines()[0]}") from error
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = telemetry_was_off
