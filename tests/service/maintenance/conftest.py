import json
import shutil

import pytest
from safetensors.numpy import load_file, save_file

from crosslens_models.bundle_files import find_bundle


@pytest.fixture
def other_model(tmp_path):
    """Return the folder of a bundle like `default`, named "other", that gives other vectors."""
    folder = shutil.copytree(find_bundle("default"), tmp_path / "other")
    config = json.loads((folder / "config.json").read_text()) | {"name": "other"}
    (folder / "config.json").write_text(json.dumps(config))
    weights = load_file(folder / "model.safetensors")
    scaled = {
        name: 2 * array for name, array in weights.items() if array.dtype.kind == "f" and array.ndim
    }
    save_file(weights | scaled, folder / "model.safetensors")
    return folder
