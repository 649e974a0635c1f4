"""The tests that every kind of catalogue, prefilter and file store must pass."""

import io
import threading
from dataclasses import astuple, replace

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from crosslens_index.catalogue import locations, representations, views
from crosslens_index.catalogue.filters import compile_filter, matching_views, passing_views
from crosslens_index.catalogue.records import ImageItem, Location, Representation, TextItem, View
from crosslens_index.catalogue.schema import VERSION, tables
from crosslens_index.catalogue.sources import put_source
from crosslens_index.prefilters.by_region import ByRegion
from crosslens_index.prefilters.filtered import FilteredSearch
from tests.support.catalogues import open_storage, put, whole

WIDTH = 16
# A new S3 server takes no file for ten seconds, and the cluster's tests start one anyway.
S3_IN_LONG_FORM = pytest.param("s3", marks=pytest.mark.cluster)


def vector(seed):
    values = np.random.default_rng(seed).normal(size=WIDTH)
    return (values / np.linalg.norm(values)).astype(np.float16)


def image(seed, **metadata):
    return ImageItem(id=f"i{seed}", sha256=f"h{seed}", name="", metadata=metadata)


def add(storage, seeds, metadata=lambda seed: {}):
    with storage.write() as writer:
        return [put(writer, image(s, **metadata(s)), vector(s)) for s in seeds]


@pytest.fixture(params=["exact", "compressed", "milvus"])
def indexed(request, database, opened):
    """Return the storage, a function that opens its index as a new process would, and its type."""
    settings = {"exact_limit": 50} if request.param == "compressed" else {}
    if request.param == "milvus":
        settings = {"milvus_uri": request.getfixturevalue("milvus").uri}
    storage = open_storage(opened, **database, **settings)

    def open_index(name="images"):
        index = storage.open_index(name)
        opened.callback(index.close)
        return index

    return storage, open_index, request.param


def nearest(index, seed, count=1, allowed=None):
    return index.current().search(vector(seed), count, allowed)[0].tolist()


def test_the_migrations_make_the_schema(storage):
    with storage.read() as reader:
        options = {"include_name": lambda name, *_: not str(name).startswith("keywords_index")}
        context = MigrationContext.configure(reader.connection, opts=options)
        assert (compare_metadata(context, tables), context.get_current_revision()) == ([], VERSION)


def test_an_item_comes_back_whole(storage):
    item = image(1, big=2**70, text="é中", nested={"a": [1.5, None]})
    regions = np.arange(6, dtype=np.int8).reshape(2, 3)
    with storage.write() as writer:
        stored = put(writer, item, vector(1), regions=regions)
        source = put_source(writer, "s", b"/")
        locations.put(writer, Location(stored.pk))
        for path in (b"replaced", b"\xff/a"):
            locations.put(writer, location := Location(stored.pk, source.pk, path, "1:2"))
    with storage.read() as reader:
        assert reader.get(ImageItem, id="i1") == stored
        assert locations.in_folder(reader, stored.pk) == location
        assert locations.stamps_in(reader, source.pk) == {location.path: "1:2"}
        assert locations.uploaded_hashes(reader) == {"h1"}
        (read,) = representations.read(reader, "fi", ["h1"]).values()
        np.testing.assert_equal(astuple(read), (vector(1), {"regions": regions}, "float32", None))


def test_each_view_of_an_item_is_indexed_filtered_and_deleted_with_it(indexed):
    storage, open_index, _ = indexed
    add(storage, range(100))
    part = View("part", box=(0, 0.25, 1, 0.5), at=1.5)
    both = whole("h500", vector(500)) | {part: Representation(vector(501), {}, "float32")}
    with storage.write() as writer:
        item = writer.put(image(500, long=True), both)
    (later,), index = add(storage, [600]), open_index()
    keys = [nearest(index, seed)[0] for seed in (500, 501, 600)]
    with storage.read() as reader:
        assert views.of_item(reader, item) == dict(zip(keys, both, strict=False))
        owners = views.resolve(reader, "images", keys)
        assert [owners[key].id for key in keys] == [item.id, item.id, later.id]
        where = compile_filter({"metadata.long": True}, "images")
        for matches in (matching_views(reader, where), passing_views(reader, where, keys)):
            assert sorted(matches) == keys[:2]
    with storage.write() as writer:
        writer.delete(item)
        assert representations.read(writer, "fi", ["h500", "part"]) == {}
    assert set(nearest(index, 501, 200)) & set(keys) == {keys[2]}
    assert index.differences() == 0


def test_a_failed_write_leaves_nothing(storage):
    with pytest.raises(KeyError), storage.write() as writer:
        put(writer, image(1), vector(1))
        raise KeyError
    with storage.read() as reader:
        assert (reader.count("images"), views.count_changes(reader, "images", 0)) == (0, 0)


def test_a_reader_sees_one_snapshot(storage):
    with storage.read() as reader:
        assert reader.count("images") == 0
        add(storage, [1])
        assert reader.count("images") == 0


def test_keys_are_never_reused_and_shared_bytes_outlive_one_item(storage):
    (first,) = add(storage, [1])
    with storage.write() as writer:
        twin = put(writer, replace(image(1), id="twin"), vector(1))
        put(writer, TextItem(id="t", sha256="t", text="t", image_pk=twin.pk), vector(2))
        writer.delete(twin)
    (third,) = add(storage, [3])
    assert third.pk > twin.pk
    with storage.read() as reader:
        assert reader.count("texts") == 0
        np.testing.assert_equal(
            representations.read(reader, "fi", [first.sha256])["h1"].vector, vector(1)
        )


ROWS = [
    {"n": 1, "s": "a", "tags": ["x", "y"], "id": 2**62 + 1, "deep": {"k": True}},
    {"n": 2.5, "s": "B", "tags": [], "id": 2**62 + 2, "long": "é" * 9000 + "1"},
    {"n": "3", "s": "a%_/b", "none": None, "long": "é" * 9000 + "2", "k" * 5000: 1},
]


@pytest.fixture(scope="module")
def with_rows(module_storage):
    return module_storage, [item.pk for item in add(module_storage, range(3), ROWS.__getitem__)]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({}, [0, 1, 2]),
        ({"metadata.n": 1.0}, [0]),
        ({"metadata.n": 3}, []),
        ({"metadata.n": {"$gt": 1, "$lte": 3}}, [1]),
        ({"metadata.s": {"$lt": "a"}}, [1]),
        ({"metadata.s": {"$prefix": "a%_"}}, [2]),
        ({"metadata.s": {"$prefix": "b"}}, []),
        ({"metadata.s": {"$prefix": ""}}, [0, 1, 2]),
        ({"metadata.s": "' OR 1=1 --"}, []),
        ({"metadata.tags": "y"}, [0]),
        ({"metadata.tags": {"$exists": True}}, [0, 1]),
        ({"metadata.id": 2**62 + 2}, [1]),
        ({"metadata.deep.k": True}, [0]),
        ({"metadata.deep.k": 1}, []),
        ({"metadata.none": None}, [2]),
        ({"metadata.long": "é" * 9000 + "2"}, [2]),
        ({"metadata.long": {"$prefix": "éé"}}, [1, 2]),
        ({"metadata." + "k" * 5000: 1}, [2]),
        ({"metadata.n": {"$in": [1, "3"]}}, [0, 2]),
        ({"metadata.n": {"$not": {"$lt": 2}}}, [1, 2]),
        ({"$or": [{"id": "i0"}, {"$not": {"metadata.tags": {"$exists": True}}}]}, [0, 2]),
    ],
    ids=lambda value: str(value)[:40],
)
def test_filters(with_rows, query, expected):
    storage, pks = with_rows
    where = compile_filter(query, "images")
    with storage.read() as reader:
        for matches in (matching_views(reader, where), passing_views(reader, where, pks)):
            assert sorted(matches) == [pks[row] for row in expected]


def test_the_prefilter_follows_adds_replaces_and_deletes(indexed):
    storage, open_index, method = indexed
    index = open_index()
    assert nearest(index, 1) == []
    items = add(storage, range(200))
    index.maintain()
    assert index.method == method
    assert nearest(index, 7) == [items[7].pk]
    with storage.write() as writer:
        writer.delete(items[7])
        put(writer, replace(items[8], sha256="other"), vector(1000))
    for replica in (index, open_index()):
        assert nearest(replica, 1000) == [items[8].pk]
        assert nearest(replica, 8) != [items[8].pk]
        assert sorted(nearest(replica, 7, 500)) == [item.pk for item in items if item != items[7]]
        assert replica.differences() == 0


def test_scores_are_the_cosines_and_ties_all_come(indexed):
    storage, open_index, _ = indexed
    items = add(storage, range(100))
    with storage.write() as writer:
        twins = [put(writer, replace(image(3), id=f"twin{n}"), vector(3)).pk for n in range(2)]
    index = open_index()
    assert sorted(nearest(index, 3, 2)) == [items[3].pk, *twins]
    _, scores = index.current().search(vector(500), 102)
    cosines = [vector(seed).astype(float) @ vector(500) for seed in [*range(100), 3, 3]]
    np.testing.assert_allclose(scores, sorted(cosines, reverse=True), atol=1e-5)


def test_a_filter_is_applied_before_the_cut(indexed):
    storage, open_index, _ = indexed
    steps = 2, 10, 150  # The filters go from broad to narrow.
    items = add(storage, range(600), lambda seed: {f"every{n}": seed % n == 0 for n in steps})
    prefilter, query = open_index().current(), vector(999)
    for step in steps:
        seeds = sorted(range(0, 600, step), key=lambda seed: -vector(seed).astype(float) @ query)
        with storage.read() as reader:
            where = compile_filter({f"metadata.every{step}": True}, "images")
            pks, _ = FilteredSearch(reader, where).search(prefilter, query, 5)
        assert pks.tolist() == [items[seed].pk for seed in seeds[:5]], step


def test_no_write_is_missed_when_writers_overlap(indexed):
    """With a database's own sequences, the slow writer's number would commit after a higher one."""
    storage, open_index, _ = indexed
    index, quick = open_index(), threading.Thread(target=add, args=(storage, [2]))
    with storage.write() as slow:
        put(slow, image(1), vector(1))
        quick.start()
        quick.join(0.3)
        nearest(index, 1, 10)
    quick.join()
    assert len(nearest(index, 1, 10)) == 2


def test_a_lost_milvus_collection_is_rebuilt(database, milvus, opened):
    storage = open_storage(opened, **database, milvus_uri=milvus.uri)
    first, *_ = add(storage, range(5))
    index, client = storage.open_index("images"), milvus.client()
    opened.callback(index.close)
    assert nearest(index, 0) == [first.pk]
    for name in client.list_collections():
        client.drop_collection(name)
    client.close()
    assert nearest(index, 0) == [first.pk]


@pytest.mark.parametrize("place", ["data folder", "shared folder", S3_IN_LONG_FORM])
def test_file_stores(request, place, tmp_path, opened):
    url = request.getfixturevalue("s3").new_bucket() if place == "s3" else None
    url = tmp_path.as_uri() if place == "shared folder" else url
    storage = open_storage(opened, data_dir=tmp_path / "data", files_url=url)
    store = storage.originals
    assert ("abc" in store, store.get("abc"), list(store)) == (False, None, [])
    store.put("abc", io.BytesIO(b"old"))
    store.put("abc", io.BytesIO(b"new"))
    with store.open("abc") as stream:
        assert (stream.read(), stream.seek(1), stream.read()) == (b"new", 1, b"ew")
    assert store.open("abd") is None
    assert ("abc" in store, store.get("abc"), list(store)) == (True, b"new", ["abc"])
    assert list(storage.thumbnails) == []
    store.delete("abc")
    store.delete("abc")
    assert "abc" not in store


def put_regions(writer, item, seeds):
    region_vectors = (127 * np.array([vector(seed) for seed in seeds])).astype(np.int8)
    return writer.put(
        item, {View(item.sha256): Representation(vector(0), {}, "float32", region_vectors)}
    )


def test_the_region_index_finds_a_view_by_any_region_and_follows_every_write(indexed):
    storage, open_index, method = indexed
    with storage.write() as writer:
        items = [
            put_regions(writer, image(n, kept=n % 2), range(10 * n, 10 * n + 1 + n % 5))
            for n in range(100)
        ]
    index = open_index("regions")
    index.maintain()
    assert index.method == method

    def top(index, seed, count=3):
        return ByRegion(index.current()).search(vector(seed), count)[0].tolist()

    assert items[4].pk in top(index, 44) and items[9].pk in top(index, 92)
    assert sorted(top(index, 44, 500)) == [item.pk for item in items]  # No view comes twice.
    with storage.write() as writer:  # Five regions become one, and another five go.
        put_regions(writer, replace(items[4], sha256="new"), [5000])
        writer.delete(items[9])
    for replica in (index, open_index("regions")):
        assert top(replica, 5000, 1) == [items[4].pk]
        pks, scores = ByRegion(replica.current()).search(vector(44), 500)
        assert scores[pks == items[4].pk] == pytest.approx(127 * vector(5000) @ vector(44), abs=3)
        assert items[9].pk not in pks
        assert replica.differences() == 0
    with storage.read() as reader:
        odd = FilteredSearch(reader, compile_filter({"metadata.kept": 1}, "images"))
        pks = odd.search(ByRegion(index.current()), vector(142), 500)[0].tolist()
    assert sorted(pks) == [item.pk for item in items[1::2] if item != items[9]]
