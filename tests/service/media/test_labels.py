"""Labels, people and corrected dates, as other programs write them."""

import io
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageOps
from PIL.ExifTags import GPS, IFD

from benchmarks.exiftool import compare
from crosslens.media.images import decode
from crosslens.media.sidecars import read_sidecar
from tests.support.library import LISBON, SYDNEY, exif, keywords, takeout, xmp
from tests.support.photos import saved
from tests.support.servers import program

BLANK = Image.new("RGB", (64, 48))
NOON_IN_UTC = 1434283200  # This is on 2015-06-14.


def tagged(path, *tags):
    subprocess.run([program("exiftool"), "-q", "-overwrite_original", *tags, path], check=True)
    return decode(io.BytesIO(path.read_bytes()))


def fields_of(tmp_path, sidecars, **options):
    metadata = decode(io.BytesIO(saved(BLANK, **options))).metadata
    for name, data in reversed(sidecars.items()):
        (tmp_path / name).write_bytes(data)
        metadata = read_sidecar(tmp_path / name).with_fallback(metadata)
    return metadata.item_fields()


def test_files_agree_with_exiftool(tmp_path):
    program("exiftool")
    assert list(compare(tmp_path, 18, seed=2).values()) == 18 * [[]]


def test_each_programs_tags(tmp_path):
    BLANK.save(path := tmp_path / "a.jpg")
    long = "a very long keyword " * 4 + "end"
    picture = tagged(
        path,
        *("-m", "-XPTitle=Régate", "-XPComment=Über Bord", "-EXIF:Rating=2", "-XMP-xmp:Rating=4"),
        *("-IPTC:Keywords=café", f"-IPTC:Keywords={long[:64]}", f"-XMP-dc:Subject={long}"),
        "-XMP-mwg-kw:KeywordInfo={Hierarchy=[{Keyword=Boats,Children=[{Keyword=Café}]}]}",
        "-XMP-mwg-rs:RegionInfo={RegionList=[{Type=Pet,Name=Rex},{Type=Focus,Name=Spot}]}",
        f"-XMP-dc:Source={'x' * 70_000}",
        *("-IPTC:City=Sintra", "-XMP-iptcExt:LocationShownCity=Cascais"),
    )
    assert picture.metadata.item_fields()["about"] == {
        "title": "Régate",
        "description": "Über Bord",
        "keywords": [long, "Boats", "Café", "Rex"],
        "rating": 4,
    }
    assert picture.metadata.written_place == {"city": "Cascais"}


@pytest.mark.parametrize(
    ("suffix", "orientation"), [*(("jpg", n) for n in range(1, 9)), ("tif", 6), ("heic", 8)]
)
def test_a_face_turns_with_its_picture(tmp_path, suffix, orientation):
    (image := BLANK.copy()).paste("white", (8, 0, 24, 24))
    region = (
        '<MP:RegionInfo xmlns:MP="http://ns.microsoft.com/photo/1.2/" rdf:parseType="Resource">'
        '<Regions xmlns="http://ns.microsoft.com/photo/1.2/t/RegionInfo#"><rdf:Bag><rdf:li>'
        '<rdf:Description xmlns:r="http://ns.microsoft.com/photo/1.2/t/Region#" '
        'r:PersonDisplayName="Ana" r:Rectangle="0.125, 0, 0.25, 0.5"/>'
        "</rdf:li></rdf:Bag></Regions></MP:RegionInfo>"
    )
    tags = exif(Orientation=orientation)
    extra = {"tiffinfo": {274: orientation, 700: xmp(region)}} if suffix == "tif" else {}
    image.save(
        path := tmp_path / f"a.{suffix}", **extra or {"exif": tags.tobytes(), "xmp": xmp(region)}
    )
    picture = decode(io.BytesIO(path.read_bytes()))
    fields = picture.metadata.item_fields()
    assert fields["about"] == {"people": ["Ana"]}
    white = ImageOps.grayscale(picture.image).point(lambda level: level > 128).getbbox()
    assert fields["faces"][0]["box"] == pytest.approx(
        np.divide(white, 2 * picture.image.size), abs=0.03
    )


@pytest.mark.parametrize(
    ("text", "make", "is_kept"),
    [
        ("OLYMPUS DIGITAL CAMERA         ", "OLYMPUS", False),
        ("SONY DSC", "", False),
        ("KODAK Digital Still Camera", "", False),
        ("DCIM\\100MEDIA\\DJI_0007.JPG", "DJI", False),
        ("<KENOX S760  / Samsung S760>", "", False),
        ("oznor", "HUAWEI", False),
        ("Rollei", "ROLLEI", False),
        ("beach", "Canon", True),
        ("Our new Sony digital camera", "SONY", True),
    ],
)
def test_a_cameras_boilerplate_is_no_description(tmp_path, text, make, is_kept):
    typed = xmp("<dc:description>Typed</dc:description>")
    fields = fields_of(tmp_path, {}, exif=exif(ImageDescription=text, Make=make), xmp=typed)
    assert fields["about"]["description"] == (text if is_kept else "Typed")


def test_keywords_and_people_add_up(tmp_path):
    sidecars = {
        "a.xmp": xmp(keywords("Sun", "BEACH")),
        "a.json": takeout(1, people=[{"name": "Ana"}]),
    }
    about = fields_of(tmp_path, sidecars, xmp=xmp(keywords("beach", "holiday")))["about"]
    assert about == {"keywords": ["Sun", "BEACH", "holiday"], "people": ["Ana"]}


def dated(**dates):
    names = {"created": "photoshop:DateCreated", "original": "exif:DateTimeOriginal"}
    names["digitized"] = "exif:DateTimeDigitized"
    return {"a.xmp": xmp("", " ".join(f'{names[key]}="{date}"' for key, date in dates.items()))}


CAMERA = "2015-06-14T17:45:00"


@pytest.mark.parametrize(
    ("sidecars", "date", "source"),
    [
        (dated(created="1962-07-14"), "1962-07-14T00:00:00", "xmp_sidecar"),
        (dated(created="2015-06-14T18:45:00+02:00"), "2015-06-14T18:45:00", "xmp_sidecar"),
        (dated(created=CAMERA, original="2014-01-01T10:00"), "2014-01-01T10:00:00", "xmp_sidecar"),
        (dated(created=f"{CAMERA}.25"), CAMERA, "exif_original"),
        (dated(created="2015-06-14"), CAMERA, "exif_original"),
        (dated(digitized="2021-02-02T09:00"), CAMERA, "exif_original"),
        ({"a.json": takeout(NOON_IN_UTC, SYDNEY)}, CAMERA, "exif_original"),
        ({"a.json": takeout(NOON_IN_UTC - 600, SYDNEY)}, "2015-06-14T21:50:00", "takeout"),
        ({"a.json": takeout(-235569600, LISBON)}, "1962-07-15T13:00:00", "takeout"),
        (
            dated(created=CAMERA) | {"a.json": takeout(86400, SYDNEY)},
            "1970-01-02T10:00:00",
            "takeout",
        ),
    ],
)
def test_a_correction_wins_and_an_echo_does_not(tmp_path, sidecars, date, source):
    fields = fields_of(tmp_path, sidecars, exif=exif(DateTimeOriginal="2015:06:14 17:45:00"))
    assert (fields["date"], fields["date_source"]) == (date, source)


@pytest.mark.parametrize(
    ("written", "place"),
    [
        ({"City": "Lisboa"}, ("Lisbon", "Portugal")),
        ({"City": "München", "Country": "Deutschland"}, ("Munich", "Germany")),
        ({"City": "Paris", "State": "Texas"}, ("Paris", "United States")),
        ({"City": "Quillmere", "Country": "Irland"}, ("Quillmere", "Ireland")),
        ({"City": "Newtown"}, ("Newtown", None)),
    ],
)
def test_a_written_place_gets_the_usual_names(tmp_path, written, place):
    attributes = " ".join(f'photoshop:{level}="{name}"' for level, name in written.items())
    found = fields_of(tmp_path, {}, xmp=xmp("", attributes))["place"]
    assert (found["city"], found.get("country")) == place
    assert found["written"] == ", ".join(written.values())


def test_a_void_position_is_none(tmp_path):
    (tags := exif(LISBON)).get_ifd(IFD.GPSInfo)[GPS.GPSStatus] = "V"
    assert fields_of(tmp_path, {}, exif=tags) == {}
