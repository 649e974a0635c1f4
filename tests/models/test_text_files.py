import subprocess
import sys

import pytest

from crosslens_models.text_files import decode_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["Ä", "€€ “x” ½¾", '<?xml version="1.0" encoding="koi8-r"?>é'])
def test_no_text_is_taken_for_another_encoding(text, encoding):
    assert decode_text(text.encode(encoding), "a file") == text


def test_an_empty_file_is_empty_and_logs_nothing(caplog):
    assert (decode_text(b"", "a file"), caplog.text) == ("", "")


@pytest.mark.parametrize("hidden", [[], ["cchardet", "chardet", "charset_normalizer"]], ids=len)
def test_other_bytes_are_refused_whether_or_not_a_guesser_is_installed(hidden):
    program = (
        f"import sys; sys.modules.update(dict.fromkeys({hidden}));"
        "from crosslens_models.text_files import decode_text; decode_text(b'a\\n\\x81', 'a file')"
    )
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "a file, line 2: unknown encoding" in result.stderr
