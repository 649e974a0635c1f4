"""A catalogue keeps its own copy of its bundle, so an upgrade never forces a reindex."""

import logging

from crosslens.collection.stored_bundle import is_bundle_damaged, name_of, spare_copy
from crosslens.inference.content import content_hash
from crosslens.inference.engine import Engine
from crosslens_errors import DamagedError, ModelError
from crosslens_index.catalogue import Catalogue, Reader, Writer
from crosslens_index.catalogue.schema import KINDS, Kind
from crosslens_models.bundle import Bundle
from crosslens_models.bundle_files import read_files

log = logging.getLogger(__name__)
# By the hash of their weights.
_EARLIER_EDITIONS = {
    "b7c60b39d7b65562": "default",
    "7f01cd923a4213cc": "scan",
    "bb9c731232baa26b": "mmca",
}


def fingerprints(bundle: Bundle) -> dict[Kind, str]:
    return {"images": bundle.fingerprints["image"], "texts": bundle.fingerprints["text"]}


def _newer_edition(files: dict[str, bytes]) -> str | None:
    """The built-in name that these files were once shipped under."""
    return _EARLIER_EDITIONS.get(content_hash(files["model.safetensors"])[:16])


def is_encoded_otherwise(reader: Reader, kind: Kind, bundle: Bundle) -> bool:
    return reader.state.fingerprint(kind) != fingerprints(bundle)[kind] and reader.count(kind) > 0


def adopt_bundle(
    catalogue: Catalogue, engine: Engine, model: str | None, only_reads: bool = False
) -> tuple[Bundle, str]:
    """With `only_reads`, the catalogue keeps the bundle that it has, whichever is given."""
    with catalogue.read() as reader:
        state, files = reader.state, reader.bundle_files()
    kept, is_damaged = state.bundle, is_bundle_damaged(state, files)
    if is_damaged:
        files = read_files(model) if model else spare_copy(state)
    elif kept and (newer := _newer_edition(files)) and model in (None, newer):
        log.warning(
            "The data keeps an earlier edition of the model %r. To move it to the current one, "
            "run `crosslens reindex --model %s`, which can be done while a server runs.",
            *(newer, newer),
        )
    elif model or not kept:
        files = read_files(model or "default")
    bundle, name = engine.load(files, model or "the catalogue"), name_of(files)
    if name == kept and fingerprints(bundle) != {own: state.fingerprint(own) for own in KINDS}:
        raise DamagedError("The catalogue", "it names another model than the one it holds")
    if name != kept or (is_damaged and model):
        with catalogue.read() if only_reads else catalogue.write() as opened:
            for kind in KINDS:
                if is_encoded_otherwise(opened, kind, bundle):
                    raise ModelError(
                        f"The stored {kind} were encoded by another model, whose vectors differ "
                        f"from those of {bundle.name!r}. Leave out --model to keep the data's own, "
                        f"or change it with `crosslens reindex --model {model}`."
                    )
            if isinstance(opened, Writer):
                opened.set_bundle(name, files, fingerprints(bundle))
        if kept not in (None, name) and not only_reads:
            log.warning("From now on, this data and its servers use the model %r.", bundle.name)
    return bundle, name
