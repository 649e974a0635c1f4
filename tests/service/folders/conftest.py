import pytest

from crosslens.folders.scan import FolderScan
from crosslens.folders.sources import open_source
from tests.support.photos import blotches


@pytest.fixture
def root(tmp_path):
    (tmp_path / "photos/trip").mkdir(parents=True)
    for seed, name in enumerate(["a.png", "trip/b.png"]):
        (tmp_path / "photos" / name).write_bytes(blotches(seed))
    return tmp_path / "photos"


@pytest.fixture
def scan(empty, root):
    context, collection = empty.context, empty.context.reloader.current()

    def scan(folder=root, **options):
        source = open_source(collection, folder)
        return FolderScan(context.engine, context.settings, **options).run(collection, source)

    return scan
