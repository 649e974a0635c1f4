"""A catalogue keeps its own copy of its bundle, so an upgrade never forces a reindex."""

from index.catalogue import Catalogue
from index.schema import KINDS, Kind
from models.bundle import Bundle, bundle_from_files, read_files
from models.errors import ModelError
from models.runtime import choose_runtime
from service.encoder import content_hash
from service.settings import Settings


def fingerprints(bundle: Bundle) -> dict[Kind, str]:
    return {"images": bundle.fingerprints["image"], "texts": bundle.fingerprints["text"]}


def open_bundle(files: dict[str, bytes], source: str, settings: Settings) -> tuple[Bundle, str]:
    """The bundle, and a name for exactly these files."""
    bundle = bundle_from_files(files, source, choose_runtime(settings.device, settings.precision))
    bundle.detector.use_weights(settings.detector_weights)
    return bundle, content_hash(b"".join(files[name] for name in sorted(files)))[:16]


def adopt_bundle(catalogue: Catalogue, settings: Settings) -> tuple[Bundle, str]:
    with catalogue.read() as reader:
        kept, files = reader.state.bundle, reader.bundle_files()
    if settings.model or not kept:
        files = read_files(settings.model or "default")
    bundle, name = open_bundle(files, settings.model or "the catalogue", settings)
    if name != kept:
        with catalogue.write() as writer:
            for kind in KINDS:
                if (
                    writer.count(kind)
                    and writer.state.fingerprint(kind) != fingerprints(bundle)[kind]
                ):
                    raise ModelError(
                        f"The stored {kind} were encoded by another model, whose vectors differ "
                        f"from those of {bundle.name!r}. Leave out --model to keep the data's own, "
                        f"or change it with `crosslens reindex --model {settings.model}`."
                    )
            writer.set_bundle(name, files, fingerprints(bundle))
    return bundle, name
