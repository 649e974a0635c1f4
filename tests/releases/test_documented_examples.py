"""A program that follows the docs of release 8c90664 must keep working.

`examples.json` holds what that release made of each example: its status, the fields of its answer,
and the files that it wrote. A later release may add to those, and may take nothing away.
"""

import json
import re
from pathlib import Path

import pytest
from PIL import ImageOps

from tests.support.api import cli
from tests.support.archives import extract
from tests.support.examples import Reader, blocks, examples
from tests.support.library import LISBON, exif, video
from tests.support.photos import PHOTOS, photo, picture, receipt, saved, write_folder

RELEASE = Path(__file__).parent / "8c90664"
RECORDED = json.loads((RELEASE / "examples.json").read_text("utf-8"))
# These need Docker, root, an installation, or the papers' own data and weights.
NOT_RUN = re.compile(
    r"docker |sudo |micromamba |npx |python (scripts/install|-m benchmarks)|scripts/(?!serve)"
    r"|\.pkl|f30k|coco|flickr8k"
)
# What the answer must name before any other photo.
BEST = {
    'crosslens search "a cat and no people"': "cat",
    'crosslens search "a cat in April 2012"': "cat",
    'crosslens search "coffee in Lisbon"': "coffee",
    "crosslens search 48213": "receipt",
    "crosslens search ZK-7713": "417",
    "crosslens duplicates": "cat",
    "crosslens search --image photo.jpg --target texts": "cat",
    "curl localhost:8000/v1/search/image -F file=@photo.jpg -F target=texts": "cat",
}
SUBJECTS = re.compile("|".join(rf"\b{name}\b" for name in [*PHOTOS, "receipt", "417", "418"]))


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content.encode() if isinstance(content, str) else content)


def plain_block(page, start):
    return next(text for language, text in blocks(page) if not language and text.startswith(start))


def pictures(docs):
    write_folder(Path("Pictures"), ["cat", "coffee"])
    write("Pictures/cat.jpg", saved(picture("cat"), exif=exif(DateTime="2012:04:05 10:30:00")))
    write("Pictures/coffee.jpg", saved(picture("coffee"), exif=exif(LISBON)))
    write("Pictures/2024/a.jpg", saved(picture("cat").reduce(2)))
    write("photo.jpg", saved(ImageOps.mirror(picture("cat"))))
    write("dog.jpg", photo("rocket"))
    write("shirt.jpg", photo("astronaut"))
    write("queries.txt", "a cat\na cup\n")
    write("nightly.jsonl", plain_block(docs["docs/api.md"], '{"id": "sku-1"'))


def collection(docs):
    pictures(docs)
    lines = [
        {"id": "sku-1", "file": "shirt.jpg", "metadata": {"price": 15, "colour": "red"}},
        {"id": "sku-0", "file": "dog.jpg", "metadata": {"season": 2023}},
        {"id": "note-0", "text": "An old note"},
    ]
    write("start.jsonl", "\n".join(map(json.dumps, lines)))
    cli("index", "Pictures")
    cli("index", "--manifest", "start.jsonl")


def family(docs):
    pictures(docs)
    write("Pictures/receipt.png", receipt(48213))
    write("Pictures/clip.mp4", video([picture("rocket")], seconds=1))


def folders(docs):
    pictures(docs)
    write("Videos/clip.mp4", video([picture("rocket")], seconds=1))
    cli("index", "Pictures")
    cli("delete", "--filter", '{"file.folder": "2024"}', "--yes")


def shop(docs):
    sheet = plain_block(docs["docs/guides/shop.md"], "sku,")
    write("products.csv", sheet + "00418,images/418.jpg,Cup,Crockery,Blue,9.90\n")
    write("images/417.jpg", photo("astronaut"))
    write("images/418.jpg", photo("coffee"))


def data_set(docs):
    names = ["cat", "coffee", "motorcycle"]
    write_folder(Path("images"), names, captions=False)
    write("images/small.jpg", saved(picture("coins").reduce(4)))
    rows = [f"{name}.jpg,{PHOTOS[name][1][0]},train\n" for name in names]
    write("images/captions.csv", "image,caption,split\n" + "".join(rows))


def training_data(docs):
    lines = []
    for folder, count in {"photos": 48, "dev-photos": 24, "test-photos": 6}.items():
        rows = []
        for number, name in zip(range(count), [*PHOTOS] * count, strict=False):
            file, captions = f"{number}.jpg", PHOTOS[name][1]
            write(f"{folder}/{file}", saved(ImageOps.crop(picture(name), len(lines))))
            rows += [f"{file}\t{caption}\n" for caption in captions]
            title = {"title": f"{name} number {len(lines)}"}
            lines.append({"file": f"{folder}/{file}", "captions": captions, "metadata": title})
        write(f"{folder}/captions.tsv", "image\tcaption\n" + "".join(rows))
    write("products.jsonl", "\n".join(map(json.dumps, lines[:48])))
    cli("index", "--manifest", "products.jsonl")


# Each page with the function that makes the files which its examples name.
PAGES = {
    "README.md": pictures,
    "docs/api.md": collection,
    "docs/client.md": collection,
    "docs/cluster.md": collection,
    "docs/commands.md": collection,
    "docs/folders.md": folders,
    "docs/guides/data-set.md": data_set,
    "docs/guides/family.md": family,
    "docs/guides/shop.md": shop,
    "docs/install.md": pictures,
    "docs/library.md": collection,
    "docs/models.md": training_data,
    "docs/operations.md": collection,
}
MARKS = {
    "docs/cluster.md": [pytest.mark.cluster, pytest.mark.tiny],
    "docs/models.md": pytest.mark.training,
    **dict.fromkeys(
        ["docs/client.md", "docs/folders.md", "docs/install.md", "docs/library.md"],
        pytest.mark.tiny,
    ),
}


@pytest.fixture(scope="module")
def docs(tmp_path_factory):
    folder = extract(RELEASE / "docs.tar.xz", tmp_path_factory.mktemp("docs"))
    pages = folder.rglob("*.md")
    return {page.relative_to(folder).as_posix(): page.read_text("utf-8") for page in pages}


def runnable(page):
    return [(language, text) for language, text in examples(page) if not NOT_RUN.search(text)]


def test_no_page_with_examples_is_left_out(docs):
    assert {name for name, page in docs.items() if runnable(page)} == set(PAGES) == set(RECORDED)


@pytest.mark.parametrize("page", [pytest.param(page, marks=MARKS.get(page, ())) for page in PAGES])
def test_each_example_does_what_it_did(page, docs, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CROSSLENS_CACHE_DIR", str(tmp_path / "features"))
    replacements = {"scripts/serve": "crosslens serve", "/backups/": "", "~/": ""}
    if page == "docs/cluster.md":
        postgresql, s3 = map(request.getfixturevalue, ["postgresql", "s3"])
        replacements["postgresql://crosslens@db/crosslens"] = postgresql.new_database()
        replacements["s3://crosslens"] = s3.new_bucket()
    if page == "docs/guides/family.md":
        monkeypatch.delenv("CROSSLENS_OCR")
    PAGES[page](docs)
    with Reader(replacements) as reader:
        for (language, text), recorded in zip(runnable(docs[page]), RECORDED[page], strict=True):
            assert text == recorded["example"]
            if "--out mine" in text and Path("mine").exists():  # These are alternatives.
                Path("mine").rename(f"earlier-{len(list(tmp_path.iterdir()))}")
            output, facts = reader.run(language, text)
            assert not set(recorded["facts"]) - facts, f"{text}\n{output}"
            if text in BEST:
                assert SUBJECTS.search(output)[0] == BEST[text], f"{text}\n{output}"
