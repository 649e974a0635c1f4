"""A catalogue stores its own copy of its bundle, so it opens whatever a later release ships."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, NamedTuple, Protocol

from crosslens.collection.editions import (
    EDITIONS,
    bundle_hash,
    is_name_of,
    pins_an_edition,
    superseded_by,
    was_shipped,
)
from crosslens_errors import DamagedError, ModelError
from crosslens_index.catalogue import Catalogue, Reader, Writer
from crosslens_index.catalogue.records import State
from crosslens_index.catalogue.schema import KINDS, Kind, representations
from crosslens_models.bundle_files import FILES, built_in_names, read_files

if TYPE_CHECKING:  # These import torch, which a backup doesn't need.
    from crosslens.inference.engine import Engine
    from crosslens_models.bundle import Bundle

log = logging.getLogger(__name__)
REINDEX_LOCK = "reindex"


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


class _Lockable(Protocol):
    def lock(self, name: str, wait: bool = True) -> AbstractContextManager[bool]: ...


@contextmanager
def reindex_lock(storage: _Lockable) -> Iterator[None]:
    with storage.lock(REINDEX_LOCK, wait=False) as is_free:
        if not is_free:
            log.info("Another process is changing the model. This command goes on after it.")
    with storage.lock(REINDEX_LOCK):
        yield


def store_bundle(
    writer: Writer, files: dict[str, bytes], bundle: "Bundle", is_pinned: bool
) -> None:
    """Switch to this model. The caller holds `REINDEX_LOCK`."""
    had_a_model = writer.state.bundle is not None
    writer.set_bundle(bundle_hash(files), files, fingerprints(bundle))
    writer.set_flag("pinned", is_pinned)
    writer.set_flag("old_encodings", had_a_model)


def _refusal(cause: str, model: str | None) -> ModelError:
    return ModelError(
        f"{cause} Leave out --model to keep the data's own, or change it with "
        f"`crosslens reindex --model {model}`."
    )


def _require_same_vectors(reader: Reader, bundle: "Bundle", model: str | None) -> None:
    for kind in KINDS:
        if is_encoded_by_another_model(reader, kind, bundle):
            cause = f"The stored {kind} were encoded by another model, whose vectors differ"
            raise _refusal(f"{cause} from those of {bundle.name!r}.", model)


def _require_nothing_is_lost(
    reader: Reader, bundle: "Bundle", new_hash: str, model: str | None
) -> None:
    """A flag may be a leftover from before a reindex, so it destroys no vector and no model."""
    state, files = reader.state, reader.bundle_files()
    outdated = set(stored_fingerprints(state).values()) - set(fingerprints(bundle).values())
    if outdated and reader.count_rows(representations, representations.c.fingerprint.in_(outdated)):
        raise _refusal("Missing or deleted items were encoded by another model.", model)
    is_replaced = state.bundle not in (None, new_hash) and not is_bundle_damaged(state, files)
    if is_replaced and any(map(reader.count, KINDS)) and not was_shipped(files):
        raise _refusal("The data holds a model of your own, which --model would overwrite.", model)


class OpenBundle(NamedTuple):
    bundle: "Bundle"
    hash: str
    is_pinned: bool
    superseded_by: str | None  # The data is due to move up to the shipped bundle of this name.


def open_bundle(
    catalogue: Catalogue, engine: "Engine", model: str | None, only_reads: bool = False
) -> OpenBundle:
    """Load `model`, or else the catalogue's bundle. A name also stands for its earlier editions.

    Unless `only_reads` is set, the catalogue stores it from then on, as after a reindex. If that
    would need any encoding, or would overwrite a user's own model, this refuses.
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
    if only_reads:
        with catalogue.read() as reader:
            _require_same_vectors(reader, bundle, model)
    elif new_hash != old_hash or (is_damaged and model):
        with reindex_lock(catalogue), catalogue.write() as writer:
            _require_same_vectors(writer, bundle, model)
            _require_nothing_is_lost(writer, bundle, new_hash, model)
            store_bundle(writer, files, bundle, is_pinned)
        if old_hash not in (None, new_hash):
            log.warning("From now on, this data and its servers use the model %r.", bundle.name)
    elif is_pinned != was_pinned:
        with catalogue.write() as writer:
            if writer.state.bundle == new_hash:  # A reindex may just have replaced it.
                writer.set_flag("pinned", is_pinned)
    return OpenBundle(bundle, new_hash, is_pinned, None if is_pinned else newer)
