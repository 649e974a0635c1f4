"""The files of the bundle in a catalogue, whose name is their hash. It loads no model."""

import logging

from crosslens.inference.content import content_hash
from crosslens_errors import ModelError
from crosslens_index.catalogue.records import State
from crosslens_models.bundle_files import FILES, built_in_names, read_files

log = logging.getLogger(__name__)


def name_of(files: dict[str, bytes]) -> str:
    """A name for exactly these files."""
    return content_hash(b"".join(files[name] for name in sorted(files)))[:16]


def is_bundle_damaged(state: State, files: dict[str, bytes]) -> bool:
    is_whole = set(files) == set(FILES) and all(isinstance(own, bytes) for own in files.values())
    return state.bundle is not None and not (is_whole and name_of(files) == state.bundle)


def spare_copy(state: State) -> dict[str, bytes]:
    """Of a stored model that is damaged, if it is one that ships."""
    for files in map(read_files, built_in_names()):
        if name_of(files) == state.bundle:
            log.warning("The catalogue's copy of its model is damaged. `crosslens check` mends it.")
            return files
    raise ModelError(
        "The catalogue's copy of its model is damaged. Serve it once with that same bundle as "
        "--model, or run `crosslens reindex --model default`. Both keep every item."
    )
