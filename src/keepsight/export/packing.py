"""`python -m keepsight.export.packing NAME ...` renews the graphs that are shipped beside compact trackers' weights.

It also drops from those weights what the backbone fills.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from safetensors.numpy import load_file, save

from keepsight.formats.drafts import replacing
from keepsight.loading import configured, exported_settings, load_model, weights_path
from keepsight.methods.registry import find_entry
from keepsight.runtime.conversion import convert
from keepsight.weights.exports import WEIGHTS_FILE
from keepsight.weights.headers import Header, header_text
from keepsight.weights.packs import PACK_FILE, write_pack


def pack_graphs(name: str) -> None:
    entry = find_entry(name)
    shipped = weights_path(entry, None)
    config = configured(entry, exported_settings(entry, shipped))
    model = load_model(entry, config, shipped)
    with TemporaryDirectory() as export, replacing(shipped / PACK_FILE) as draft:
        convert(model, Path(export), name=name, config=config)
        write_pack(Path(export), model.downloaded_keys(), draft)
    _drop(shipped / WEIGHTS_FILE, model.downloaded_keys())


def _drop(weights: Path, keys: list[str]) -> None:
    kept = {key: array for key, array in load_file(weights).items() if key not in keys}
    content = save(kept, Header.parse(header_text(weights)).metadata)
    with replacing(weights) as draft:
        draft.write_bytes(content)


if __name__ == "__main__":
    for each in sys.argv[1:]:
        pack_graphs(each)
