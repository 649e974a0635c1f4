"""Reads multipart forms. Starlette's own parser takes whatever isn't UTF-8 for Latin-1."""

import starlette.requests
import webencodings
from python_multipart.multipart import parse_options_header
from starlette.formparsers import MultiPartParser

from crosslens_errors import InputError


class _StrictParser(MultiPartParser):
    # A larger file waits on disk. With Starlette's 1 MB, a batch could hold a gigabyte in memory.
    spool_max_size = 64 * 1024

    def on_part_end(self) -> None:
        if (part := self._current_part).file is None:
            _, options = parse_options_header(dict(part.item_headers).get(b"content-type"))
            charset = options.get(b"charset", b"UTF-8").decode("latin-1")
            try:
                part.data[:] = webencodings.decode(bytes(part.data), charset, "strict")[0].encode()
            except (LookupError, ValueError):
                raise InputError(
                    f"The field {part.field_name[:80]!r} isn't text in {charset[:40]}. Send it in "
                    "UTF-8, or name its charset in its Content-Type."
                ) from None
        super().on_part_end()


def read_forms_strictly() -> None:
    starlette.requests.MultiPartParser = _StrictParser  # type: ignore[attr-defined]
