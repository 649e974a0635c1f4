import io
import os
import time

import pytest
from PIL import Image

from crosslens.media import images
from crosslens.media.dates import date_from_name, parse_date
from crosslens.media.file_metadata import FileMetadata
from crosslens.media.places import place_at
from crosslens.media.sidecars import normalised, read_sidecar, sidecars_of
from crosslens_errors import InputError
from tests.support.library import LISBON, SYDNEY, exif, keywords, takeout, xmp
from tests.support.photos import saved

NOON_IN_UTC = 1434283200  # This is on 2015-06-14.


def fields_of(kind="JPEG", **options):
    data = saved(Image.new("RGB", (16, 16)), kind, **options)
    return images.decode(io.BytesIO(data)).metadata.item_fields()


@pytest.mark.parametrize(
    ("text", "date"),
    [
        ("2015:06:14 10:30:05\0", "2015-06-14 10:30:05"),
        (b"2015-06-14 10:30:05", "2015-06-14 10:30:05"),
        ("2015/06/14 10:30", "2015-06-14 10:30:00"),
        ("2015: 6:14 10: 3: 5", "2015-06-14 10:03:05"),
        ("2015:06:14:10:30:05", "2015-06-14 10:30:05"),
        ("2015.06.14 10.30.05 PM", "2015-06-14 22:30:05"),
        ("2015-06-14T10:30:05.25+09:00", "2015-06-14 10:30:05"),
        ("2015-06-14T10:30:05Z", "2015-06-14 10:30:05+00:00"),
        ("2015:06:14 24:10:00", "2015-06-14 00:10:00"),
        ("2015:06:14 23:59:60", "2015-06-14 23:59:59"),
        ("2015:06:14   :  :  ", "2015-06-14 00:00:00"),
        ("Sun Jun 14 10:30:05 2015", "2015-06-14 10:30:05"),
        ("14/06/2015 10:30", "2015-06-14 10:30:00"),
        ("20150614 103005", "2015-06-14 10:30:05"),
        ("2012-13", "2012-01-01 00:00:00"),
        ("1923-06", "1923-06-01 00:00:00"),
        *(
            (text, "None")
            for text in ("", "    :  :     :  :  ", "0000:00:00 00:00:00", "10:30", 5)
        ),
        *((text, "None") for text in ("2015:02:30 10:00:00", "01/02/2015", "1970:01:01 00:00:00")),
        ("2999:01:01 00:00:00", "None"),
    ],
)
def test_dates_in_tags(text, date):
    assert str(parse_date(text)) == date


@pytest.mark.parametrize(
    ("name", "date"),
    [
        ("IMG_20150614_103005.jpg", "2015-06-14 10:30:05"),
        ("20150614103005.jpg", "2015-06-14 10:30:05"),
        ("PXL_20210614_103005123.MP.jpg", "2021-06-14 10:30:05+00:00"),
        ("IMG-20150614-WA0012.jpg", "2015-06-14 00:00:00"),
        ("WhatsApp Image 2015-06-14 at 10.30.05 (1).jpeg", "2015-06-14 10:30:05"),
        ("Screenshot 2015-06-14 at 9.30.05\u202fPM.png", "2015-06-14 21:30:05"),
        ("Bildschirmfoto 2015-06-14 um 10.30.05.png", "2015-06-14 10:30:05"),
        ("Screenshot_2015-06-14-10-30-05-123_app.png", "2015-06-14 10:30:05"),
        ("signal-2015-06-14-103005.jpg", "2015-06-14 10:30:05"),
        ("photo_7@14-06-2015_10-30-05.jpg", "2015-06-14 10:30:05"),
        ("FB_IMG_1434277805123.jpg", "2015-06-14 10:30:05+00:00"),
        *((name, "None") for name in ("IMG_2015.jpg", "000020150614.jpg", "2015061412_4f2a.jpg")),
        *((name, "None") for name in ("20151341.jpg", "ab20150614cdef0123456789abcdef01.jpg")),
    ],
)
def test_dates_in_names(name, date):
    assert str(date_from_name(name)) == date


def test_the_best_date_wins():
    tags = {"DateTime": "2020:01:01 01:00:00", "DateTimeDigitized": "2016:01:01 01:00:00"}
    created = xmp(attributes='photoshop:DateCreated="2017-01-01T01:00:00"')
    results = [
        fields_of(exif=exif(**tags, DateTimeOriginal="2015:01:01 01:00:00"), xmp=created),
        fields_of(exif=exif(**tags, DateTimeOriginal="0000:00:00 00:00:00"), xmp=created),
        fields_of(exif=exif(**tags)),
        fields_of(exif=exif(DateTime=tags["DateTime"]), xmp=created[:-40]),
    ]
    assert [(fields["date"][:4], fields["date_source"]) for fields in results] == [
        ("2015", "exif_original"),
        ("2017", "xmp"),
        ("2016", "exif_digitized"),
        ("2020", "exif_modified"),
    ]


@pytest.mark.parametrize("kind", ["JPEG", "WEBP", "HEIF", "AVIF", "PNG", "TIFF"])
def test_a_position_is_read_from_each_format(kind):
    place = fields_of(kind, exif=exif(SYDNEY).tobytes())["place"]
    assert [place[level] for level in ("city", "region", "country")] == [
        "Sydney",
        "New South Wales",
        "Australia",
    ]


@pytest.mark.parametrize("position", [(0, 0), (95, 10), (10, 200)])
def test_an_impossible_position_is_none(position):
    assert fields_of(exif=exif(position)) == {}


@pytest.mark.parametrize(
    ("position", "city", "country"),
    [
        (LISBON, "Lisbon", "Portugal"),
        ((48.8584, 2.2945), "Paris", "France"),  # A suburb's middle is nearer.
        ((38.797, -9.39), "Sintra", "Portugal"),
        ((-25, 128.9), None, "Australia"),
        ((0, -30), None, None),
    ],
)
def test_places(position, city, country):
    place = place_at(*position)
    assert (place.get("city"), place.get("country")) == (city, country)


def sidecar(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    return read_sidecar(tmp_path / name)


def test_utc_becomes_the_time_of_the_place_or_else_of_the_machine(tmp_path, monkeypatch):
    metadata = sidecar(tmp_path, "a.json", takeout(NOON_IN_UTC, SYDNEY, people=[{"name": "Mia"}]))
    assert metadata.item_fields()["date"] == "2015-06-14T22:00:00"
    assert metadata.item_fields()["about"] == {"people": ["Mia"]}
    try:
        with monkeypatch.context() as patch:
            patch.setitem(os.environ, "TZ", "EST5")
            time.tzset()
            fields = sidecar(tmp_path, "a.json", takeout(NOON_IN_UTC)).item_fields()
    finally:
        time.tzset()
    assert fields == {"date": "2015-06-14T07:00:00", "date_source": "takeout"}


def test_xmp_gives_a_title_keywords_and_a_position(tmp_path):
    title = "<dc:title><rdf:Alt><rdf:li>Tram &amp; hill</rdf:li></rdf:Alt></dc:title>"
    position = 'exif:GPSLatitude="38,43.338N" exif:GPSLongitude="9,8.358W"'
    metadata = sidecar(tmp_path, "a.xmp", xmp(title + keywords("São", "28"), position))
    assert metadata == FileMetadata(position=LISBON, title="Tram & hill", keywords=["São", "28"])


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.xmp", b"", "damaged"),
        ("a.xmp", b'<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "damaged"),
        ("a.json", takeout(1)[:-5], "isn't JSON"),
        ("a.json", b"[" * 100_000, "isn't JSON"),
    ],
)
def test_a_damaged_sidecar_is_named(tmp_path, name, data, cause):
    with pytest.raises(InputError, match=cause):
        sidecar(tmp_path, name, data)


@pytest.mark.parametrize(
    "data",
    [b"[1]", b'{"description": "x"}', b'{"photoTakenTime": 1, "geoData": {"latitude": NaN}}'],
)
def test_other_json_gives_no_metadata(tmp_path, data):
    assert sidecar(tmp_path, "a.json", data) == FileMetadata()


@pytest.mark.parametrize(
    ("photo", "name"),
    [
        ("a.CR2", "a.XMP"),
        ("a.jpg", "a.jpg.xmp"),
        ("cafe\u0301.jpg", "caf\xe9.jpg.json"),
        ("a.jpg", "a.jpg.supplemental-metadata.json"),
        ("PXL_20210614_103005123.jpg", "PXL_20210614_103005123.jpg.supplemental-metada.json"),
        ("a(1).jpg", "a.jpg.supplemental-metadata(1).json"),
        ("a-edited.jpg", "a.jpg.json"),
        ("a-ha editado.jpg", "a.jpg.json"),
        ("a-SMILE(1).jpg", "a.jpg(1).json"),
        ("a.jpg", "a.supplemental-metadata.json"),
        ("a.MP4", "a.HEIC.supplemental-metadata.json"),
        ("a(2).MOV", "a.JPG(2).json"),
        ("x" * 47 + ".jpg", "x" * 46 + ".json"),
    ],
)
def test_a_sidecar_is_found_by_its_name(photo, name):
    assert sidecars_of(photo, {normalised(name): name, "b.jpg.json": "other"}) == [name]
