import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crosslens.folders.caption_matching import match_captions
from crosslens.ingest.caption_files import Caption, read_captions
from crosslens_errors import InputError

ROWS = [
    ("a.jpg", "A café, by the sea; at dusk."),
    ("a.jpg", 'A "red" hat | 1'),
    ("B 2.PNG", "A dog"),
]


def table(delimiter="\t", header=("image", "caption"), rows=ROWS, ending="\n", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=ending, **options).writerows(
        [header, *rows] if header else rows
    )
    return text.getvalue()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("captions") / "captions.txt"

    def read(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return [caption[:2] for caption in read_captions(path)]

    return read


FORMS = {
    **{f"delimiter {d!r}": table(d) for d in "\t,;|"},
    **{f"no header {d!r}": table(d, None) for d in "\t,;|"},
    "byte order mark": table(";").encode("utf-8-sig"),
    "header case": table(",", ("File Name", " CAPTION ")),
    "columns swapped": table(",", ("text", "n", "image"), [(t, 1, i) for i, t in ROWS]),
    "title": "My photos, 2024\n\n" + table(","),
    "title, no header": "My photos\n" + table(";", None),
    "comma in a column's name": table("\t", ("image", "caption", "size, cm")),
    "more commas than delimiters": table(";", ("image", "caption", "size, in, cm, mm")),
    "bar in a column's name": table(",", ("image", "caption", "a|b"), [(*row, 1) for row in ROWS]),
    "stray semicolon in the header": table("\t", ("image", ";caption")),
    "CRLF": table(ending="\r\n"),
    "CR": table(ending="\r"),
    "empty rows": table(",").replace("\n", "\n,\n\n"),
    "all quoted": table(",", quoting=csv.QUOTE_ALL),
    "Flickr tokens": "".join(f"{image}#{n}\t{text}\n" for n, (image, text) in enumerate(ROWS)),
    "JSON Lines": "\n".join(json.dumps({"image": i, "caption": t}) for i, t in ROWS),
    "JSON Lines below a comment": "# Export\n"
    + "\n".join(json.dumps({"image": i, "caption": t}) for i, t in ROWS),
    "COCO": json.dumps(
        {
            "images": [{"id": n, "file_name": i} for n, (i, _) in enumerate(ROWS)],
            "annotations": [{"image_id": n, "caption": t} for n, (_, t) in enumerate(ROWS)],
        }
    ),
    "Karpathy": json.dumps(
        {"images": [{"filename": i, "sentences": [{"raw": t}]} for i, t in ROWS]}
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_file(read, form):
    assert read(FORMS[form]) == ROWS


@pytest.mark.parametrize("delimiter", "\t;|")
def test_commas_in_every_name_and_caption_are_no_delimiters(read, delimiter):
    rows = [("Smith, Ann.jpg", "A dog, running"), ("Smith, Bo.jpg", "A cat, asleep")]
    assert read(table(delimiter, None, rows)) == rows


def test_an_open_quote_swallows_no_row(read):
    assert read('a.jpg\t"A dog\nb.jpg\tA 6" nail"\n') == [
        ("a.jpg", '"A dog'),
        ("b.jpg", 'A 6" nail"'),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("image,caption\na.jpg,A dog\nb.jpg,A cat, asleep\n", "line 3: 3 columns"),
        ("image\tcaption\na.jpg\tA dog\nb.jpg A cat\n", "line 3: expected an image and a caption"),
        ('Export\n{"image": "a.jpg", "caption": "A dog"}\n', "line 1: not valid JSON"),
        pytest.param('{"a":' + "[" * 100_000, "nested too deeply", id="deep"),
        ("a.jpg|0|A dog\n", "line 1: which column"),
        ('{"image": "a.jpg", "caption": "A dog"}\n{"image"', "line 2: not valid JSON"),
        (b"a.jpg\tA dog\nb.jpg\t\x81\n", "line 2: the byte 0x81 isn't UTF-8"),
        (
            '{"image": "a.jpg", "caption": "A", "caption": "B"}',
            "line 1: .*'caption' is given twice",
        ),
    ],
)
def test_an_ambiguous_file_names_the_line(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


pieces = st.sampled_from(
    [
        *'\t,;|"\n\r{}[]:# \0',
        "a.jpg",
        "image",
        "caption",
        '"images"',
        '"annotations"',
        "1",
        "é",
        "[" * 3000,
    ]
)


@given(st.binary() | st.lists(pieces | st.text(max_size=3)).map("".join))
def test_any_file_is_read_or_refused(read, content):
    try:
        captions = read(content)
    except InputError as error:
        assert "captions.txt" in str(error)
    else:
        assert all(text.strip() for _, text in captions)


texts = st.text(
    st.characters(exclude_categories=["Cs", "Cc"], include_characters='\t\n,;|"'), min_size=1
)


@given(st.lists(texts.map(str.strip).filter(bool), min_size=1), st.sampled_from("\t,;|"))
def test_what_a_spreadsheet_writes_is_read_back(read, captions, delimiter):
    rows = [(f"{n}.jpg", text) for n, text in enumerate(captions)]
    assert read(table(delimiter, rows=rows)) == rows


def test_names_match_loosely_only_where_one_photo_fits():
    captions = [Caption(name, name) for name in ("CAFE\u0301.JPG", "1.jpg", "c/2.jpg", "2.jpg")]
    grouped, missing = match_captions(captions, ["caf\u00e9.jpg", "a/1.jpg", "b/1.jpg", "a/2.jpg"])
    assert grouped == {"caf\u00e9.jpg": ["CAFE\u0301.JPG"], "a/2.jpg": ["2.jpg"]}
    assert [caption.image for caption in missing] == ["1.jpg", "c/2.jpg"]
