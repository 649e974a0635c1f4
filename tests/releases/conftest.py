"""Each folder here holds what one release wrote. Never regenerate its archives."""

from pathlib import Path

import pytest

from tests.support.archives import extract

RELEASES = ["47fe1e5"]


@pytest.fixture(params=RELEASES)
def unpack(request, tmp_path):
    def unpack(name):
        return extract(Path(__file__).parent / request.param / f"{name}.tar.xz", tmp_path / name)

    return unpack
