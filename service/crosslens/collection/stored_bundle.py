"""A catalogue stores its own copy of its bundle, so it opens whatever a later release ships."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from crosslens.collection.editions import (
    EDITIONS,
    bundle_hash,
    is_name_of,
    pins_an_edition,
    superseded_by,
    was_shipped,
)
from crosslens.collection.storage import Storage
from crosslens_errors import DamagedError, ModelError
from crosslens_index.catalogue import Reader, Writer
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


@contextmanager
def reindex_lock(storage: Storage) -> Iterator[None]:
    with storage.lock(REINDEX_LOCK, wait=False) as is_free:
        if not is_free:
            log.info("Another process is changing the model. This command goes on after it.")
    with storage.lock(REINDEX_LOCK):
        yield


def store_bundle(
    storage: Storage, writer: Writer, files: dict[str, bytes], bundle: "Bundle", is_pinned: bool
) -> None:
    """Switch to this model. The caller holds `REINDEX_LOCK`."""
    had_a_model = writer.state.bundle is not None
    storage.set_bundle(writer, bundle_hash(files), files, fingerprints(bundle))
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
    reader: Reader, files: dict[str, bytes], bundle: "Bundle", new_hash: str, model: str | None
) -> None:
    """A flag may be a leftover from before a reindex, so it destroys no vector and no model."""
    state = reader.state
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


# This remembers what `superseded_by` said of each loaded bundle, since it hashes two bundles.
_successors: "WeakKeyDictionary[Bundle, str | None]" = WeakKeyDictionary()


def _first_bundle(storage: Storage) -> tuple[dict[str, bytes], bool]:
    """Return the files of a new collection's bundle and whether it is pinned, as `default`'s is."""
    with storage.root.read() as reader:
        state, files, is_pinned = reader.state, reader.bundle_files(), reader.has_flag("pinned")
    if state.bundle is None:
        return read_files("default"), False
    return shipped_copy(state) if is_bundle_damaged(state, files) else files, is_pinned


def _already_loaded(reader: Reader, engine: "Engine") -> OpenBundle | None:
    bundle = engine.loaded(stored_hash := reader.state.bundle or "")
    if bundle is None or bundle not in _successors:
        return None
    is_pinned = reader.has_flag("pinned")
    return OpenBundle(bundle, stored_hash, is_pinned, None if is_pinned else _successors[bundle])


def _require_its_fingerprints(state: State, bundle: "Bundle") -> None:
    if fingerprints(bundle) != stored_fingerprints(state):
        raise DamagedError("The catalogue", "it names another model than the one it holds")


def open_bundle(
    storage: Storage, engine: "Engine", model: str | None, only_reads: bool = False
) -> OpenBundle:
    """Load `model`, or else the catalogue's bundle. A name also stands for its earlier editions.

    Unless `only_reads` is set, the catalogue stores it from then on, as after a reindex. If that
    would need any encoding, or would overwrite a user's own model, this refuses.
    """
    with storage.read() as reader:
        state = reader.state
        if not model and (loaded := _already_loaded(reader, engine)):
            _require_its_fingerprints(state, loaded.bundle)
            return loaded
        files, was_pinned = storage.bundle_files(reader), reader.has_flag("pinned")
    old_hash, is_damaged = state.bundle, is_bundle_damaged(state, files)
    if is_damaged and not model:
        files = shipped_copy(state)
    elif not (old_hash or model):
        files, was_pinned = _first_bundle(storage)
    newer = None if is_damaged or (model and not old_hash) else superseded_by(files)
    if model and not (newer and is_name_of(model, newer)):
        files, newer = read_files(model), None
    is_pinned = pins_an_edition(model, files) if model else was_pinned
    new_hash = bundle_hash(files)
    bundle = engine.load_once(new_hash, files, model or "the catalogue")
    if not is_damaged and (new_hash == old_hash or not model):
        _successors[bundle] = newer
    if new_hash == old_hash:
        _require_its_fingerprints(state, bundle)
    if only_reads:
        with storage.read() as reader:
            _require_same_vectors(reader, bundle, model)
    elif new_hash != old_hash or (is_damaged and model):
        with reindex_lock(storage), storage.write() as writer:
            _require_same_vectors(writer, bundle, model)
            _require_nothing_is_lost(writer, storage.bundle_files(writer), bundle, new_hash, model)
            store_bundle(storage, writer, files, bundle, is_pinned)
        if old_hash not in (None, new_hash):
            log.warning("From now on, this data and its servers use the model %r.", bundle.name)
    elif is_pinned != was_pinned:
        with storage.write() as writer:
            if writer.state.bundle == new_hash:  # A reindex may just have replaced it.
                writer.set_flag("pinned", is_pinned)
    return OpenBundle(bundle, new_hash, is_pinned, None if is_pinned else newer)
