"""Tests folders as phones, cameras and a NAS leave them."""

import io
import os
import unicodedata
from dataclasses import replace

import pytest
from PIL import Image

from crosslens.maintenance.facts_backfill import FactsBackfill
from crosslens_index.catalogue.records import ImageItem
from tests.support.api import (
    by_name,
    cli,
    cli_json,
    counts,
    ids,
    metric,
    ok,
    refused,
    search,
    serving,
    upload,
)
from tests.support.library import LISBON, PORTO, dng, exif, faces, keywords, takeout, video, xmp
from tests.support.photos import blotches, collage, photo, picture, saved

pytestmark = pytest.mark.tiny


@pytest.fixture(params=["sqlite", "postgresql"])
def empty(request, tmp_path):
    is_remote = request.param == "postgresql"
    url = request.getfixturevalue("postgresql").new_database() if is_remote else None
    with serving(tmp_path / "data", database_url=url) as http:
        yield http


def write(root, files):
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)


def find(http, *texts, **options):
    return ok(http.post("/v1/search", json={"terms": [{"text": t} for t in texts], **options}))


def names(hits):
    return [hit["name"] for hit in hits]


def test_a_date_follows_the_most_trusted_source_with_no_new_encoding(empty, root, scan):
    def dated(name):
        scan()
        return tuple(by_name(empty)[name][field] for field in ("date", "date_source"))

    assert dated("a.png")[1] == "file"
    encoded = metric(empty, "crosslens_encoded_total", kind="image")
    (root / "a.png").rename(root / (name := "IMG_20140102_030405.png"))
    assert dated(name) == ("2014-01-02T03:04:05", "name")
    write(root, {f"{name}.json": takeout(1434283200, LISBON, description="Zuzu's boat")})
    assert dated(name) == ("2015-06-14T13:00:00", "takeout")
    (hit, *_) = search(empty, "zuzu")
    assert (hit["name"], hit["matches"][0]["field"]) == (name, "about.description")
    write(root, {f"{name}.xmp": xmp(keywords("Quux"), 'exif:DateTimeOriginal="2016-01-01T10:00"')})
    assert dated(name) == ("2016-01-01T10:00:00", "xmp_sidecar")
    assert names(find(empty, filter={"about.keywords": "Quux"})["results"]) == [name]
    assert scan().count_changes() == 0

    write(root, {f"{name}.xmp": b"<x:xmpm"})
    assert [failure.path for failure in scan().bad_sidecars] == [f"{name}.xmp"]
    assert dated(name) == ("2016-01-01T10:00:00", "xmp_sidecar")
    for suffix in ("xmp", "json"):
        (root / f"{name}.{suffix}").unlink()
    assert dated(name) == ("2014-01-02T03:04:05", "name")
    assert by_name(empty)[name]["about"] is None
    assert metric(empty, "crosslens_encoded_total", kind="image") == encoded > 0


@pytest.mark.tiny(False)
def test_a_place_in_a_query_leaves_out_other_places(empty):
    for name, subject, position, year in (
        ("lisbon-cat", "cat", LISBON, 2012),
        ("lisbon-coffee", "coffee", LISBON, 2013),
        ("porto-cat", "cat", PORTO, 2012),
        ("nowhere", "cat", (0, 0), 2012),
    ):
        data = saved(picture(subject), exif=exif(position, DateTime=f"{year}:05:05 10:00:00"))
        ok(upload(empty, data, id=name))
    answer = find(empty, "a cat in lisbon")
    assert ids(answer["results"]) == ["lisbon-cat", "nowhere", "lisbon-coffee"]
    part = answer["interpretation"][-1]
    assert (part["role"], part["text"], part["phrase"]) == ("place", "in lisbon", "Lisbon")
    in_lisbon = ["lisbon-coffee", "lisbon-cat", "nowhere"]
    assert ids(search(empty, "photos in Lisbon, Portugal")) == in_lisbon
    *cats, last = ids(search(empty, "a cat in Portugal in 2012"))
    assert (set(cats), last) == ({"lisbon-cat", "porto-cat"}, "nowhere")
    assert ids(search(empty, "a cat not in Lisbon")) == ["porto-cat", "nowhere"]
    for text in "a cat in Madrid", "a cat in Lisbon colours":
        assert len(search(empty, text)) == 4
    assert len(search(empty, "a cat in Lisbon", interpret=False)) == 4
    cities = find(empty, facets=["place.city"])["facets"]["place.city"]
    assert [(city["value"], city["count"]) for city in cities] == [("Lisbon", 2), ("Porto", 1)]


@pytest.mark.tiny(False)
def test_a_long_picture_is_found_by_a_part(empty):
    ok(
        upload(
            empty, collage("coins", "rocket", "astronaut", "motorcycle", "coins", "cat"), id="wide"
        )
    )
    ok(upload(empty, photo("coffee"), id="coffee"))
    hit, _ = search(empty, "a cat", explain=True)
    assert (hit["id"], hit["tile"][2]) == ("wide", 1)
    assert hit["relevance"] > 0.5
    assert hit["things"][0]["box"][0] > 0.75
    whole = Image.open(io.BytesIO(empty.get("/v1/images/wide/preview").content))
    assert whole.size == (1800, 300)
    part = empty.get("/v1/images/wide/preview", params={"box": str(hit["tile"]), "size": 100})
    assert Image.open(io.BytesIO(part.content)).size == (100, 80)
    assert "no video" in refused(empty.get("/v1/images/wide/preview?at=1"), 422)


@pytest.mark.tiny(False)
def test_a_video_is_found_at_its_time_and_only_when_asked_for(empty, root, scan):
    data = video([picture(name) for name in ("coins", "rocket", "cat", "coffee")])
    write(root, {"trip/clip.mp4": data, "cut.mp4": data[:5000]})
    assert [(failure.path, "damaged" in failure.error) for failure in scan().failures] == [
        ("cut.mp4", True)
    ]
    hit, *others = find(empty, "a cat")["results"]
    assert (hit["name"], hit["duration"], len(others)) == ("trip/clip.mp4", 12, 2)
    assert 6 <= hit["at"] < 9
    assert "trip/clip.mp4" not in names(search(empty, "a cat")) + list(by_name(empty))
    assert ids(search(empty, "a cat", videos=True))[0] == hit["id"]
    assert len(ok(empty.get("/v1/images?videos=true"))["items"]) == 3
    assert (counts(empty)["images"], ok(empty.get("/v1/info"))["videos"]) == (2, 1)

    path = f"/v1/images/{hit['id']}"
    part = empty.get(f"{path}/file", headers={"Range": "bytes=100-199"})
    assert (part.status_code, part.content) == (206, data[100:200])
    assert part.headers["content-type"] == "video/mp4"
    frame = empty.get(f"{path}/preview", params={"at": hit["at"]}).content
    texts = {"text": ["a cat", "coins"]}
    cat, coins = ok(empty.post("/v1/match", files={"file": frame}, data=texts))["results"]
    assert cat["score"] > coins["score"]
    assert "indexed folder" in refused(upload(empty, data, "clip.mp4"), 422)


def test_a_video_keeps_its_frames_when_it_returns_and_in_a_reindex(tmp_path, root):
    write(root, {"clip.mp4": video([picture("coins"), picture("cat")])})
    data = "--data-dir", tmp_path / "indexed"
    cli("index", root, *data)
    (root / "clip.mp4").rename(tmp_path / "clip.mp4")
    cli("index", root, *data)
    (tmp_path / "clip.mp4").rename(root / "back.mp4")
    assert cli_json("index", root, *data)["returned"] == 1
    cli("reindex", "--model", "scan", *data)
    hits = cli_json("search", "a cat", "--videos", "--filter", '{"file.duration": 6}', *data)
    assert [(hit["name"], hit["at"] >= 3) for hit in hits["results"]] == [("back.mp4", True)]
    cli("check", *data)


def test_the_files_of_one_shot_are_one_hit(empty, root, scan):
    cat, taken = picture("cat").resize((240, 160)), exif(DateTime="2015:06:14 10:30:00")
    files = {"IMG_1.JPG": saved(cat, exif=taken), "IMG_1.DNG": dng(cat, cat)}
    files |= {"IMG_1.MOV": video([cat], 2, "mov"), "IMG_1.MP4": video([cat], 8)}
    write(root, files | {"IMG_1.NEF": dng(cat, cat, date="2019:01:01 10:00:00")})
    assert scan().added == 7

    def shots(**options):
        answer = find(empty, "a cat", facets=[], **options)
        assert answer["total"] == len(answer["results"])
        return {hit["name"]: hit for hit in answer["results"] if hit["name"].startswith("IMG")}

    assert shots().keys() == {"IMG_1.JPG", "IMG_1.MP4", "IMG_1.NEF"}
    assert len(shots()["IMG_1.JPG"]["companions"]) == 2
    assert shots(filter={"file.type": "image/x-raw"}).keys() == {"IMG_1.DNG", "IMG_1.NEF"}
    (root / "IMG_1.JPG").unlink()
    scan()
    assert shots().keys() == {"IMG_1.DNG", "IMG_1.MP4", "IMG_1.NEF"}


def test_copies_are_grouped_and_other_colours_are_not(empty, library):
    cat = picture("cat")
    red, green, blue = cat.split()
    for name, data in {
        "small": saved(cat.resize((150, 100)), quality=50),
        "cat": photo("cat"),
        "webp": saved(cat.resize((300, 200)), "WEBP", quality=40),
        "blue": saved(Image.merge("RGB", (blue, green, red))),
        "mirrored": saved(cat.transpose(Image.Transpose.FLIP_LEFT_RIGHT)),
        "coffee": photo("coffee"),
        "twin": photo("coffee"),
    }.items():
        ok(upload(empty, data, id=name))
    first = ok(empty.get("/v1/duplicates?limit=1"))
    second = ok(empty.get("/v1/duplicates", params={"cursor": first["next_cursor"]}))
    groups = {group["best"]: group for group in first["items"] + second["items"]}
    assert second["next_cursor"] is None
    assert {best: (ids(group["images"]), group["identical"]) for best, group in groups.items()} == {
        "cat": (["cat", "webp", "small"], False),
        "coffee": (["coffee", "twin"], True),
    }
    answer = find(empty, "a cat", collapse_duplicates=True, facets=["file.name"])
    assert (
        len(answer["results"]) == answer["total"] == answer["facets"]["file.name"][0]["count"] == 4
    )
    assert len(search(empty, "a cat")) == 7
    assert empty.delete("/v1/images/cat").is_success
    settings = empty.context.settings
    data = ["--data-dir", settings.data_dir]
    data += ["--database-url", settings.database_url] if settings.database_url else []
    assert {group["best"] for group in cli_json("duplicates", *data)["items"]} == {"webp", "coffee"}
    assert "no duplicates" in cli("duplicates", "--data-dir", library).output


def test_a_scans_counts_add_up_to_the_files(root, scan):
    others = ["@Recycle/x.png", "#snapshot/1/x.png", "$Recycle.Bin/x.png", "trip/@eaDir/b/x.jpg"]
    others += ["notes.TXT", "trip/README", ".hidden.png", "bad.jpg", "a.xmp"]
    write(root, dict.fromkeys(others, b"x"))
    report = scan()
    assert (report.added, report.failed) == (2, 1)
    assert report.skipped == {".png": 4, ".jpg": 1, ".txt": 1, "": 1, ".xmp": 1}
    files = sum(len(files) for *_, files in os.walk(root))
    assert report.total + sum(report.skipped.values()) == files


def test_exclusions_are_remembered_and_can_be_undone(tmp_path, root):
    decomposed = unicodedata.normalize("NFD", "Été")
    paths = [f"{decomposed}/c.png", "trip/drafts/d.png", "trip/e.tmp.png", "trip/keep.tmp.png"]
    write(root, {path: blotches(10 + seed) for seed, path in enumerate(paths)})
    write(other := tmp_path / "other", {"f.png": blotches(20)})
    data = "--data-dir", tmp_path / "indexed"

    def index(*arguments):
        cli("index", *arguments, *data)
        rows = cli("list", "--tsv", *data).stdout.splitlines()[1:]
        return {row.rpartition("\t")[2].rpartition("/")[2][0]: row.split("\t")[0] for row in rows}

    every = index(root, other)
    assert sorted(every) == list("abcdefk")
    assert "c.png" in cli("list", "--filter", '{"file.folder": "Été"}', *data).stdout
    write(root, {"trip/.crosslensignore": b"# Unfinished\n/drafts/\n*.tmp.png\n!keep*\n"})
    assert sorted(index(root, "--exclude", "Été")) == sorted(index(root)) == list("abfk")
    assert sorted(index(root, "--exclude", "*.png")) == ["f"]
    assert cli_json("sources", *data)["items"][0]["excludes"] == ["Été", "*.png"]
    (root / "trip/.crosslensignore").unlink()
    assert index(root, "--reset-excludes") == every
    assert "one folder" in cli("index", root, other, "--source", "x", *data, status=2).output
    assert "gitignore" in cli("index", root, "--exclude", "a\\", *data, status=1).output


def test_a_faulty_ignore_file_changes_nothing(empty, root, scan):
    scan()
    write(root, {"trip/.crosslensignore": b"a\\\n", "trip/private.png": blotches(9)})
    assert [failure.path for failure in scan().failures] == ["trip"]
    assert by_name(empty).keys() == {"a.png", "trip/b.png"}


@pytest.mark.tiny(False)
def test_a_named_face_is_a_thing_with_a_box(tmp_path):
    people = {
        "ana-tom": faces(Ana=0.1, Tom=0.3),
        "tom-ana": faces(Ana=0.9, Tom=0.7, Rose=0.1),
        "no-boxes": keywords("Ana", "Tom"),
    }
    with serving(tmp_path / "data") as http:
        for name, labels in people.items():
            ok(upload(http, saved(picture("coffee"), xmp=xmp(labels)), id=name))
        for text, right in {
            "Ana left of Tom": "ana-tom",
            "Ana to the right of Tom": "tom-ana",
            "Tom on the left": "ana-tom",
            "Ana right of a cup": "tom-ana",
            "Rose left of Tom": "tom-ana",
        }.items():
            assert ids(search(http, text, min_relevance=0.5)) == [right], text
        hit, *others = search(http, "Ana left of Tom", explain=True)
        assert ids(others) == ["no-boxes", "tom-ana"]
        boxes = [[0.05, 0.2, 0.15, 0.4], [0.25, 0.2, 0.35, 0.4]]
        assert [thing["box"] for thing in hit["things"]] == boxes
        assert [face["box"] for face in ok(http.get("/v1/images/ana-tom"))["faces"]] == boxes
        counted = find(http, facets=["about.people"])["facets"]["about.people"]
        assert {each["value"]: each["count"] for each in counted} == {"Ana": 2, "Tom": 2, "Rose": 1}


def test_an_older_image_gains_its_labels_and_keeps_its_vectors(empty, root, scan):
    written = xmp(faces(Ana=0.5), 'photoshop:City="Lisboa"')
    mirrored = video([picture("coffee")], 1, mirrored=True)
    write(root, {"IMG_1.JPG": saved(picture("cat"), xmp=written), "IMG_1_HEVC.MOV": mirrored})
    write(root, {"a.png.xmp": xmp(keywords("Quux"))})
    scan()
    before, collection = by_name(empty), empty.context.reloader.current()
    assert len(before["IMG_1.JPG"]["companions"]) == 1
    upside_down = saved(picture("coffee").rotate(180).resize((320, 240)))
    with collection.write() as writer:
        for image in writer.find(ImageItem):
            kept = {"about": {"keywords": ["Quux"]}} if image.name == "a.png" else {}
            writer.amend(replace(image, facts={"inside": {}, **kept}))
            if image.is_video:
                collection.keep_thumbnail(image.sha256, upside_down)
    write(root, {"a.png.xmp": b"<x:xmpm"})
    encoded = metric(empty, "crosslens_encoded_total", kind="image")
    *_, report = FactsBackfill(empty.context.engine).run(collection)
    after = by_name(empty)
    assert (report.waiting, after.pop("a.png")["about"]["keywords"]) == (1, ["Quux"])
    assert after.items() <= before.items()
    assert after["IMG_1.JPG"]["about"]["people"] == ["Ana"]
    assert names(search(empty, "in Portugal", min_relevance=0.9)) == ["IMG_1.JPG"]
    assert metric(empty, "crosslens_encoded_total", kind="image") == encoded + 1  # The video's.
