"""A catalogue stores its own copy of its bundle, so it opens whatever a later release ships."""

import logging
from typing import TYPE_CHECKING, NamedTuple

from crosslens.collection.editions import (
    EDITIONS,
    bundle_hash,
    is_name_of,
    pins_an_edition,
    superseded_by,
)
from crosslens_errors import DamagedError, ModelError
from crosslens_index.catalogue import Catalogue, Reader, Writer
from crosslens_index.catalogue.records import State
from crosslens_index.catalogue.schema import KINDS, Kind
from crosslens_models.bundle_files import FILES, built_in_names, read_files

if TYPE_CHECKING:  # These import torch, which a backup doesn't need.
    from crosslens.inference.engine import Engine
    from crosslens_models.bundle import Bundle

log = logging.getLogger(__name__)


def fingerprints(bundle: "Bundle") -> dict[Kind, str]:
    return {"images": bundle.fingerprints["image"], "texts": bundle.fingerprints["text"]}


def stored_fingerprints(state: State) -> dict[Kind, str | None]:
    return {kind: state.fingerprint(kind) for kind in KINDS}


def is_encoded_by_another_model(reader: Reader, kind: Kind, bundle: "Bundle") -> bool:
    return reader.state.fingerprint(kind) != fingerprints(bundle)[kind] and reader.count(kind) > 0


def is_bundle_damaged(state: State, files: dict[str, bytes]) -> bool:
    is_whole = set(files) == set(FILES) and all(isinstance(data, bytes) for data in files.values())
    return state.bundle is not None and not (is_whole and bundle_hash(files) == state.bundle)


def shipped_copy(state: State) -> dict[str, bytes]:
    """Return the files of the shipped bundle of which the catalogue has a damaged copy."""
    for files in map(read_files, built_in_names()):
        if bundle_hash(files) == state.bundle:
            log.warning("The catalogue's copy of its model is damaged. `crosslens check` mends it.")
            return files
    name = EDITIONS.get(state.bundle or "", "default")
    raise ModelError(
        "The catalogue's copy of its model is damaged, and this release doesn't ship those files. "
        f"Run `crosslens reindex --model {name}`, or serve it once with the path of that same "
        "bundle as --model. Both keep every item."
    )


class OpenBundle(NamedTuple):
    bundle: "Bundle"
    hash: str
    is_pinned: bool
    superseded_by: str | None  # The data is due to move up to the shipped bundle of this name.


def open_bundle(
    catalogue: Catalogue, engine: "Engine", model: str | None, only_reads: bool = False
) -> OpenBundle:
    """Load `model`, or else the catalogue's bundle. A name also stands for its earlier editions.

    The catalogue stores it from then on, unless `only_reads` is set.
    """
    with catalogue.read() as reader:
        state, files, was_pinned = reader.state, reader.bundle_files(), reader.has_flag("pinned")
    old_hash, is_damaged = state.bundle, is_bundle_damaged(state, files)
    newer = superseded_by(files) if old_hash and not is_damaged else None
    if is_damaged and not model:
        files = shipped_copy(state)
    elif not old_hash or (model and not (newer and is_name_of(model, newer))):
        files, newer = read_files(model or "default"), None
    is_pinned = pins_an_edition(model, files) if model else was_pinned
    bundle, new_hash = engine.load(files, model or "the catalogue"), bundle_hash(files)
    if new_hash == old_hash and fingerprints(bundle) != stored_fingerprints(state):
        raise DamagedError("The catalogue", "it names another model than the one it holds")
    if new_hash != old_hash or is_pinned != was_pinned or (is_damaged and model):
        with catalogue.read() if only_reads else catalogue.write() as transaction:
            for kind in KINDS:
                if is_encoded_by_another_model(transaction, kind, bundle):
                    raise ModelError(
                        f"The stored {kind} were encoded by another model, whose vectors differ "
                        f"from those of {bundle.name!r}. Leave out --model to keep the data's own, "
                        f"or change it with `crosslens reindex --model {model}`."
                    )
            if isinstance(transaction, Writer):
                transaction.set_bundle(new_hash, files, fingerprints(bundle))
                transaction.set_flag("pinned", is_pinned)
        if old_hash not in (None, new_hash) and not only_reads:
            log.warning("From now on, this data and its servers use the model %r.", bundle.name)
    return OpenBundle(bundle, new_hash, is_pinned, None if is_pinned else newer)
