"""Recognises the bundles that releases have shipped. An edition is one of them, byte for byte."""

from crosslens.inference.content import content_hash
from crosslens_models.bundle_files import built_in_names, find_bundle, read_files

# Each edition's name, by the hash of its files. The current editions are here too, so that a later
# release knows them. Never remove one that was released.
EDITIONS = {
    # Release 47fe1e5 shipped these.
    "09322856c17ed901": "default",
    "439f97a95b38f8b4": "scan",
    "cfed9c2d9ff468e6": "mmca",
    # Release 8c90664 shipped these.
    "c26c5aba5916e2bd": "default",
    "cd6d3597d93ca79f": "fine",
    "cb434e1251c096f0": "scan",
    "fc08c86a764658b1": "mmca",
    # These are the current editions of `default` and `fine`.
    "b51c0a7bd2b8149b": "default",
    "28af7ca2482007bc": "fine",
}


def bundle_hash(files: dict[str, bytes]) -> str:
    return content_hash(b"".join(files[name] for name in sorted(files)))[:16]


def edition_hash(files: dict[str, bytes]) -> str:
    """Hash the files as they are in the repository. Git on Windows changes their line endings."""
    return bundle_hash(files | {"config.json": files["config.json"].replace(b"\r\n", b"\n")})


def superseded_by(files: dict[str, bytes]) -> str | None:
    """Return the name of the shipped bundle of which these files are an earlier edition."""
    name = EDITIONS.get(edition := edition_hash(files))
    return name if name and edition != edition_hash(read_files(name)) else None


def was_shipped(files: dict[str, bytes]) -> bool:
    """Tell whether a release has these files, so that they can be had again."""
    current = (edition_hash(read_files(name)) for name in built_in_names())
    return (edition := edition_hash(files)) in EDITIONS or edition in current


def is_name_of(model: str, name: str) -> bool:
    """Tell whether `model` is this shipped bundle's name or an alias of it, and not its path."""
    return model in built_in_names() and find_bundle(model) == find_bundle(name)


def pins_an_edition(model: str, files: dict[str, bytes]) -> bool:
    """Tell whether `model` is a path or a hub id whose files are those of an edition."""
    return model not in built_in_names() and edition_hash(files) in EDITIONS
