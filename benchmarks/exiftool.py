"""Tag files with ExifTool in mixed ways, and compare what Crosslens reads with its `-use MWG`.

ExifTool picks one list of keywords, where Crosslens adds them up. So Crosslens must have all of
ExifTool's, and exactly those that were written. Its MWG tags leave out a PNG's IPTC, so where they
are empty, Crosslens must have what ExifTool reads there. A difference makes the command fail.
"""

import json
import random
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import av
import click
from more_itertools import always_iterable
from PIL import Image

from crosslens.media.images import decode
from crosslens.media.limits import Limits
from crosslens.media.videos import decode_frame

_SUFFIXES = "jpg", "png", "tif", "heic", "webp", "mp4"
_WORDS = "beach Müller São·Paulo 東京 Ёлка 2012 rock&roll <b> Zoë's naïve a,b Ω".split()
_NAMES = "Ana Lúcia", "Tom O'Neil", "李华", "Ирина", "Jörg"
_REGION = "{Area={X=0.5,Y=0.5,W=0.1,H=0.1,Unit=normalized},Type=Face,Name=%s}"


def _make(path: Path) -> None:
    if path.suffix != ".mp4":
        return Image.new("RGB", (64, 48), "teal").save(path)
    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg4", 5, width=64, height=48)
        container.mux(stream.encode(av.VideoFrame(64, 48, "yuv420p")) + stream.encode())
    return None


def _tags(suffix: str, chance: random.Random, keywords: set[str]) -> Iterator[str]:
    """Yield a random choice of tags, whose values contradict each other."""

    def words() -> list[str]:
        keywords.update(chosen := chance.sample(_WORDS, 2))
        return chosen

    def day() -> str:
        return f"{chance.randint(1900, 2020)}:{chance.randint(1, 12):02}:{chance.randint(1, 28):02}"

    def time() -> str:
        return f"{chance.randrange(24):02}:{chance.randrange(60):02}:07"

    def text() -> str:
        return "At " + " ".join(chance.sample(_WORDS, 3))

    def name() -> str:
        return chance.choice(_NAMES)

    ways: list[Callable[[], list[str]]] = [
        lambda: [f"-XMP-dc:Subject={word}" for word in words()],
        lambda: [f"-XMP-lr:HierarchicalSubject={'|'.join(words())}"],
        lambda: [f"-XMP-digiKam:TagsList={'/'.join(words())}"],
        lambda: [f"-XMP-dc:Description={text()}", f"-XMP-dc:Description-de={text()}"],
        lambda: [f"-XMP-photoshop:DateCreated={day()} {time()}{chance.choice(['', '+09:00'])}"],
        lambda: [f"-XMP-xmp:CreateDate={day()} {time()}"],
        lambda: [f"-XMP-iptcExt:PersonInImage={name()}"],
        lambda: [f"-XMP-mwg-rs:RegionInfo={{RegionList=[{_REGION % name()},{_REGION % name()}]}}"],
        lambda: [f"-XMP-MP:RegionPersonDisplayName={name()}"],
    ]
    if suffix != "mp4":
        ways += [
            lambda: [f"-EXIF:ImageDescription={text()}"],
            lambda: [f"-EXIF:XPKeywords={';'.join(words())}"],
            lambda: [f"-EXIF:DateTimeOriginal={day()} {time()}"],
            lambda: [f"-EXIF:CreateDate={day()} {time()}"],
        ]
    if suffix in ("jpg", "png", "tif"):
        ways += [
            lambda: [f"-IPTC:Keywords={word}" for word in words()],
            lambda: [f"-IPTC:Caption-Abstract={text()}"],
            lambda: [f"-IPTC:DateCreated={day()}", f"-IPTC:TimeCreated={time()}+01:00"],
            lambda: [f"-Photoshop:IPTCDigest={chance.choice(['new', '0' * 32])}"],
        ]
    tags = [tag for way in ways if chance.random() < 0.45 for tag in way()]
    yield from tags
    if any(tag.startswith("-IPTC") for tag in tags):
        yield "-IPTC:CodedCharacterSet=UTF8"


def _exiftool(*arguments: str) -> str:
    """The arguments go through standard input, so that one process tags every file."""
    command = ["exiftool", "-@", "-", "-common_args", "-q", "-q", "-m", "-use", "MWG"]
    lines = "\n".join(arguments).encode()
    return subprocess.run(command, input=lines, stdout=subprocess.PIPE, check=True).stdout.decode()


def _differences(path: Path, theirs: dict[str, Any], written: set[str]) -> Iterator[str]:
    def listed(*names: str) -> set[str]:
        return {str(value) for name in names for value in always_iterable(theirs.get(name))}

    with path.open("rb") as file:
        picture = decode_frame(file, 0, 32, Limits()) if path.suffix == ".mp4" else decode(file)
    if path.suffix == ".png":
        theirs.setdefault("Description", theirs.get("Caption-Abstract"))
        theirs.setdefault("CreateDate", theirs.get("DateTimeCreated"))
    fields = picture.metadata.item_fields()
    about, date = fields.get("about", {}), theirs.get("DateTimeOriginal", theirs.get("CreateDate"))
    people = listed("RegionName", "PersonInImage", "RegionPersonDisplayName")
    for name, ours, right in (
        ("date", fields.get("date"), date and date[:19].replace(":", "-", 2).replace(" ", "T")),
        ("description", about.get("description"), theirs.get("Description")),
        ("keywords", set(about.get("keywords", ())), written | listed("Keywords")),
        ("people", set(about.get("people", ())), people),
    ):
        if ours != right:
            yield f"{path.name} has the {name} {ours!r}, and not {right!r}."


def compare(folder: Path, count: int, seed: int) -> dict[Path, list[str]]:
    """Return each file's differences."""
    chance, arguments = random.Random(seed), list[str]()
    written = {folder / f"{n}.{_SUFFIXES[n % len(_SUFFIXES)]}": set[str]() for n in range(count)}
    for path, keywords in written.items():
        _make(path)
        tags = _tags(path.suffix[1:], chance, keywords)
        arguments += [*tags, "-XMP-xmp:Label=a", "-overwrite_original", str(path), "-execute"]
    _exiftool(*arguments[:-1])
    names = "DateTimeOriginal", "CreateDate", "Description", "Keywords"
    others = ["-RegionName", "-PersonInImage", "-RegionPersonDisplayName"]
    others += ["-Caption-Abstract", "-DateTimeCreated"]
    records = _exiftool("-json", *(f"-MWG:{name}" for name in names), *others, *map(str, written))
    pairs = zip(written.items(), json.loads(records), strict=True)
    return {path: list(_differences(path, record, words)) for (path, words), record in pairs}


@click.command(help=__doc__)
@click.option("--files", default=100, show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(files: int, seed: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        differing = list(filter(None, compare(Path(folder), files, seed).values()))
    for differences in differing:
        click.echo("\n".join(differences))
    click.echo(f"{files - len(differing)} of {files} files agree.")
    raise SystemExit(bool(differing))


if __name__ == "__main__":
    main()
