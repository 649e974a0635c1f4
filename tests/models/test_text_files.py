import io
import os

import pytest

from crosslens_errors import InputError
from crosslens_models.text_files import decode_text, read_lines


def as_stream(data, encoding="utf-8"):
    return "".join(read_lines(io.BytesIO(data), "a file", encoding))


def at_once(data, encoding="utf-8"):
    return decode_text(data, "a file", encoding, "--encoding")


@pytest.mark.parametrize("read", [at_once, as_stream])
@pytest.mark.parametrize(
    ("saved", "named"),
    [("utf-8", "utf-8"), ("utf-8-sig", "utf-8"), ("utf-16", "utf-16"), ("cp1252", "windows-1252")],
)
def test_a_file_is_read_in_the_named_encoding(read, saved, named):
    assert read("Ä\n€ “x” ½".encode(saved), named) == "Ä\n€ “x” ½"
    assert read(b"", named) == ""


@pytest.mark.parametrize("read", [at_once, as_stream])
@pytest.mark.parametrize(
    ("data", "encoding", "cause"),
    [
        ("café\n".encode() * 5000 + b"\xa0", "utf-8", "line 5001: the byte 0xA0 isn't UTF-8"),
        ("a\r\nb\rcafé\n".encode("cp1252"), "utf-8", "line 3: the byte 0xE9"),
        ("a\ncafé".encode()[:-1], "utf-8", "line 2: the byte 0xC3"),
        ("a\nb".encode("utf-16")[:-1], "utf-16", "line 2: .* isn't UTF-16"),
    ],
    ids=range(4),
)
def test_other_bytes_are_refused_with_their_line(read, data, encoding, cause):
    with pytest.raises(InputError, match=f"a file, {cause}.*--encoding"):
        read(data, encoding)


@pytest.mark.parametrize("named", ["utf-8", "windows-1252"])
@pytest.mark.parametrize("saved", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_names_the_encoding(saved, named):
    assert at_once("\ufeffcafé".encode(saved), named) == "café"
    with pytest.raises(InputError, match=f"line 2: .* isn't {saved.upper()}"):
        at_once("\ufeffa\ncafé".encode(saved)[:-1], named)


def test_utf_16_with_no_byte_order_mark_is_not_taken_for_utf_8():
    with pytest.raises(InputError, match=r"line 1: a NUL byte .* as UTF-8\.$"):
        decode_text("a".encode("utf-16-le"), "a file")


def test_a_line_is_read_while_its_pipe_is_open():
    reading, writing = os.pipe()
    with open(reading, "rb") as source, open(writing, "wb", buffering=0) as sink:
        sink.write(b"a cat\n")
        assert next(read_lines(source, "a pipe", "utf-8")) == "a cat\n"
