"""A catalogue stores its own copy of its bundle, so an upgrade never forces a reindex."""

import logging
from typing import TYPE_CHECKING

from crosslens.inference.content import content_hash
from crosslens_errors import DamagedError, ModelError
from crosslens_index.catalogue import Catalogue, Reader, Writer
from crosslens_index.catalogue.records import State
from crosslens_index.catalogue.schema import KINDS, Kind
from crosslens_models.bundle_files import FILES, built_in_names, read_files

if TYPE_CHECKING:  # These import torch, which a backup doesn't need.
    from crosslens.inference.engine import Engine
    from crosslens_models.bundle import Bundle

log = logging.getLogger(__name__)
# These are the names that older bundles were shipped under, by the hash of their weights.
_EARLIER_EDITIONS = {
    "b7c60b39d7b65562": "default",
    "7f01cd923a4213cc": "scan",
    "bb9c731232baa26b": "mmca",
}


def bundle_hash(files: dict[str, bytes]) -> str:
    return content_hash(b"".join(files[name] for name in sorted(files)))[:16]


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
    raise ModelError(
        "The catalogue's copy of its model is damaged. Serve it once with that same bundle as "
        "--model, or run `crosslens reindex --model default`. Both keep every item."
    )


def _shipped_name(files: dict[str, bytes]) -> str | None:
    """Return the name that these files were once shipped under, if a newer bundle has it now."""
    return _EARLIER_EDITIONS.get(content_hash(files["model.safetensors"])[:16])


def open_bundle(
    catalogue: Catalogue, engine: "Engine", model: str | None, only_reads: bool = False
) -> tuple["Bundle", str]:
    """Load `model`, or else the catalogue's bundle, and return it with its hash.

    The catalogue stores it from then on, unless `only_reads` is set.
    """
    with catalogue.read() as reader:
        state, files = reader.state, reader.bundle_files()
    old_hash, is_damaged = state.bundle, is_bundle_damaged(state, files)
    if is_damaged:
        files = read_files(model) if model else shipped_copy(state)
    elif old_hash and (name := _shipped_name(files)) and model in (None, name):
        log.warning(
            "The data keeps an earlier edition of the model %r. To move it to the current one, "
            "run `crosslens reindex --model %s`, which can be done while a server runs.",
            *(name, name),
        )
    elif model or not old_hash:
        files = read_files(model or "default")
    bundle, new_hash = engine.load(files, model or "the catalogue"), bundle_hash(files)
    if new_hash == old_hash and fingerprints(bundle) != stored_fingerprints(state):
        raise DamagedError("The catalogue", "it names another model than the one it holds")
    if new_hash != old_hash or (is_damaged and model):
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
        if old_hash not in (None, new_hash) and not only_reads:
            log.warning("From now on, this data and its servers use the model %r.", bundle.name)
    return bundle, new_hash
