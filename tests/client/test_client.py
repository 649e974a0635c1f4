import asyncio
import inspect
import io
import json
import subprocess
import sys
import venv
from datetime import UTC, datetime
from pathlib import Path
from zipfile import ZipFile

import httpx
import numpy as np
import pytest

import crosslens_client
from crosslens_client import (
    ApiError,
    AsyncClient,
    BusyError,
    Client,
    Hit,
    NotFoundError,
    PreconditionError,
    TransportError,
)
from tests.support.api import cli
from tests.support.examples import blocks
from tests.support.photos import blotches, photo
from tests.support.processes import Command, Service
from tests.support.servers import free_port, wait_until

pytestmark = pytest.mark.tiny

ROOT = Path(__file__).parents[2]


@pytest.fixture
def service(library):
    with Service(data_dir=library, api_keys="key") as started:
        yield started


@pytest.fixture
def client(service):
    with Client(service.url, api_key="key") as opened:
        yield opened


def test_the_public_names():
    errors = "ApiError BusyError CrosslensError NotFoundError PreconditionError TransportError"
    results = "BatchResults Hit Image ImagePage Info Job Match Region SourceInfo Text TextPage"
    results += " Embeddings Hits Outcome BinItem BinPage Kept Restored Suggestion"
    results += " CollectionInfo CollectionPage FieldInfo FieldPage IssuedKey KeyInfo RerankResult"
    assert set(crosslens_client.__all__) == {
        "AsyncClient",
        "Client",
        "SearchOptions",
        *f"{errors} {results}".split(),
    }
    methods = """add add_text batch delete delete_text download get get_text images info job match
        regions search search_image submit texts update sources forget_source browse embed
        search_terms iter_images iter_texts update_text update_where delete_where preview failures
        duplicates export keep bin restore empty_bin iter_hits rerank fields collections
        put_collection get_collection delete_collection create_key keys revoke_key suggest"""
    for kind, closing in ((Client, "close"), (AsyncClient, "aclose")):
        assert {name for name in vars(kind) if name[0] != "_"} == {closing, *methods.split()}


def test_help_shows_the_servers_search_options_with_their_defaults():
    schemas = json.loads((ROOT / "openapi.json").read_text())["components"]["schemas"]
    parameters = inspect.signature(Client.search).parameters
    assert list(parameters)[:2] == ["self", "query"]
    of_terms = {"query", "image_id", "box", "terms"}  # `search_terms` takes these.
    for name in schemas["TextSearch"]["properties"].keys() - {*of_terms, "videos"}:
        assert parameters[name].default == schemas["TextSearch"]["properties"][name].get("default")


def test_sources(client, library, tmp_path):
    (folder := tmp_path / "summer #1?").mkdir()
    (folder / "a.png").write_bytes(blotches(40))
    cli("index", folder, "--data-dir", library)
    assert [(source.name, source.state, source.images) for source in client.sources()] == [
        (folder.name, "online", 1)
    ]
    assert client.failures(folder.name, skipped=True).items == []
    client.forget_source(folder.name)
    assert client.sources() == []


@pytest.mark.tiny(False)
def test_every_kind_of_search(service, client):
    hits = client.search("a cat " * 40, facets=["metadata.group"], k=1)
    assert (hits.total, hits.truncated, hits.facets["metadata.group"][0].count) == (6, True, 3)
    assert (hits[0].id, hits[0].metadata) == ("cat", {"price": 1, "group": 1})
    assert client.search("a cat", k=1, explain=True)[0].alignments[1].text == "cat"
    assert client.search_image(photo("cat"), target="texts", rerank=False)[0].image_id == "cat"
    assert client.search_image(image_id="cat", box=(0, 0, 0.8, 0.8), filter={"id": "cat"})[0].box
    wrong, right = client.match(["a dog", "a cat"], image_id="cat")
    assert right.score > wrong.score
    vector = np.array(client.embed(files=[photo("cat")]).results[0].vector, np.float32)
    assert client.search_terms([{"vector": vector}, "a cat"])[0].id == "cat"

    async def search_twice():
        async with AsyncClient(service.url, api_key="key") as other:
            await other.add(blotches(0), id="a")
            return await asyncio.gather(other.search("a cat"), other.search_image(blotches(0)))

    assert [hits[0].id for hits in asyncio.run(search_twice())] == ["cat", "a"]


def test_collections_and_keys(service, client):
    assert client.put_collection("acme", keyword_fields=["captions"]).keyword_fields == ["captions"]
    assert client.put_collection("acme").keyword_fields == ["captions"]
    assert client.put_collection("acme", keyword_fields=None).keyword_fields is None
    assert {item.name for item in client.collections().items} == {"default", "acme"}
    until = datetime(2099, 1, 31, tzinfo=UTC)
    key = client.create_key("Acme", role="write", collections="acme", expires=until)
    assert (key.collections, key.expires) == (["acme"], until)
    (listed,) = client.keys()
    assert listed.id == key.id

    async def list_ids():
        async with AsyncClient(service.url, api_key="key", collection="acme") as named:
            return [image.id for image in (await named.images(limit=5)).items]

    with Client(service.url, api_key=key.secret) as customer:
        customer.add(blotches(0), id="a", metadata={"size": 2})
        assert asyncio.run(list_ids()) == ["a"]
        assert client.get_collection("acme").counts.images == 1
        assert "metadata.size" in [field.name for field in customer.fields().images]
        client.revoke_key(key.id)
        with pytest.raises(ApiError, match="401"):
            customer.info()
    assert (client.keys(), client.keys(ended=True)[0].id) == ([], key.id)
    client.delete_collection("acme")
    with pytest.raises(NotFoundError):
        asyncio.run(list_ids())
    # A name that came out empty must not open the default collection.
    with Client(service.url, api_key="key", collection="") as unnamed, pytest.raises(ApiError):
        unnamed.images()


def test_terms_options_and_pages(service, client, tmp_path):
    def ids(hits):
        return [hit.id for hit in hits]

    (path := tmp_path / "cat.jpg").write_bytes(photo("cat"))
    options = {
        "boost": [{"field": "metadata.price", "weight": 0.1}],
        "sort": ["-metadata.group", "metadata.price"],
        "min_relevance": 0,
        "fields": ["metadata.group"],
        "keyword_fields": ["captions"],
        "filter": {"metadata.nothing": {"$ne": 1}},
    }
    by_form = client.search_image(path, query="red", facets=["metadata.group"], **options)
    assert ids(by_form) == ["cat", "rocket", "coins", "astronaut", "coffee", "motorcycle"]
    assert (by_form[0].metadata, by_form.total, len(by_form.notes)) == ({"group": 1}, 6, 1)
    assert ids(client.search_terms([path, "red"], **options)) == ids(by_form)
    box = np.array([0, 0, 0.5, 0.5], np.float32)
    part = client.search_terms([{"image": photo("cat"), "box": box}])
    assert ids(part) == ids(client.search_image(path, box=box))
    with pytest.raises(ApiError, match="base64"):  # A user's string must never be read as a path.
        client.search_terms([{"image": str(path)}])

    whole = ids(client.search_terms([path, "red"]))
    with path.open("rb") as file:
        assert ids(client.iter_hits([file, "red"], k=2, offset=1)) == whole[1:]

    async def browse():
        async with AsyncClient(service.url, api_key="key") as other:
            return [
                hit.metadata["price"] async for hit in other.iter_hits(sort="-metadata.price", k=4)
            ]

    assert asyncio.run(browse()) == [5, 4, 3, 2, 1, 0]
    ranked = client.rerank(path, [{"image_id": "coins"}, photo("cat"), "A dog."])
    assert (len(ranked), ranked[0].index) == (3, 1)
    assert (
        len(client.rerank("a cat", [{"title": "A cat"}] * 2, rank_fields=["title"], top_n=1)) == 1
    )


def test_answers_are_python_objects_and_arguments_are_python_values(client):
    hits = client.search_image(image_id="cat", k=1)
    assert json.dumps(hits[0].metadata) == '{"price": 1, "group": 1}'
    assert type(hits[0].metadata) is dict
    assert Hit.from_dict(hits[0].to_dict()) == hits[0]

    with pytest.raises(TypeError, match="top_k"):
        client.search("a cat", top_k=1)
    with pytest.raises(ApiError, match="wieght"):
        client.search_terms([{"text": "a", "wieght": 2}])
    assert [hit.id for hit in client.browse(sort="-metadata.price", k=1)] == ["coins"]

    etag = client.get("cat").etag
    assert client.update_where({"id": "cat"}, metadata={"price": None}).changed == 1
    with pytest.raises(PreconditionError):
        client.delete("cat", if_match=etag)
    text = client.add_text("A dog.")
    assert client.update_text(text.id, metadata={"a": 1}, if_match=text.etag).metadata == {"a": 1}
    assert client.delete_where({"metadata.a": 1}, target="texts").ids == [text.id]


def test_a_long_batch_goes_on_past_a_missing_file(service, client, tmp_path):
    (tmp_path / "a.png").write_bytes(blotches(0))
    lines = [{"text": "A dog.", "id": f"t{number}"} for number in range(205)]
    lines[3], lines[-1] = {"file": tmp_path / "none.png"}, {"file": tmp_path / "a.png"}
    shown = []
    done = client.batch(iter(lines), progress=lambda *counts: shown.append(counts))
    assert (done.succeeded, shown) == (204, [(200, 205), (205, 205)])
    assert [result.line for result in done.results] == list(range(1, 206))
    assert "none.png" in done.results[3].error.detail
    assert len({text.id for text in client.iter_texts()}) == 12 + 203

    async def count():
        async with AsyncClient(service.url, api_key="key") as other:
            assert (await other.batch(lines[2:4])).failed == 1
            return len([image async for image in other.iter_images()])

    assert asyncio.run(count()) == 7


def test_every_method_for_items(client, tmp_path):
    (path := tmp_path / "a.png").write_bytes(blotches(0))
    added = client.add(path, id="a", captions="Blotches.", metadata={"n": 1, "m": 2})
    assert (added.name, added.captions[0].text) == ("a.png", "Blotches.")
    assert client.update("a", metadata={"m": None}).metadata == {"n": 1}
    assert client.get("a").metadata["n"] == 1
    edits = [{"id": added.captions[0].id, "text": None}, {"text": "Spots."}]
    assert client.update("a", caption_edits=edits, bin=True).captions[0].text == "Spots."
    assert client.empty_bin() == 1
    assert (client.download("a"), client.download("a", thumbnail=True)[:2]) == (
        blotches(0),
        b"\xff\xd8",
    )
    assert client.preview("a", size=64, box=(0, 0, 0.5, 0.5))[:2] == b"\xff\xd8"
    assert len(client.regions("a")) == 36
    assert ZipFile(io.BytesIO(client.export({"id": "a"}))).read("photos/a.png") == blotches(0)
    assert [hit.id for hit in client.search("a cat", filter={"metadata.n": 1})] == ["a"]
    assert client.get_text(client.add_text("A note.", id="t").id).text == "A note."
    client.delete_text("t")
    assert len(client.texts().items) == 13
    assert len(client.images(cursor=client.images(limit=5).next_cursor).items) == 2
    lines = [{"id": "b", "file": path}, {"op": "delete", "id": "a"}]
    assert [result.status for result in client.batch(lines).results] == [201, 204]
    assert client.submit([{"id": "c", "file": path}]).succeeded == 1
    assert [group.count for group in client.duplicates().items] == [2]
    client.update("b", metadata={"tags": ["Spotted"]})
    assert [(each.text, each.span) for each in client.suggest("a spo")] == [("Spotted", [2, 5])]
    client.delete("b")
    client.delete("c")
    assert client.info().counts.images == 6


def test_jobs(postgresql, tmp_path):
    settings = {"database_url": postgresql.new_database(), "data_dir": tmp_path}
    with (
        Service(**settings) as service,
        Command("worker", **settings),
        Client(service.url) as client,
    ):
        job = client.submit([{"id": "t", "text": "A note."}])
        wait_until(lambda: client.job(job.id).state == "done")
        assert client.get_text("t").text == "A note."


def test_errors(client, service):
    with pytest.raises(NotFoundError, match="nobody"):
        client.get("nobody")
    with pytest.raises(ApiError, match=r"422: .*not an image"):
        client.add(b"text")
    with Client(service.url) as keyless, pytest.raises(ApiError, match="401"):
        keyless.info()
    with Client(f"http://127.0.0.1:{free_port()}") as lost, pytest.raises(TransportError):
        lost.info()


class BusyAtFirst(httpx.HTTPTransport):
    def __init__(self, statuses):
        super().__init__()
        self.statuses = statuses

    def handle_request(self, request):
        if not self.statuses:
            return super().handle_request(request)
        request.read()
        return httpx.Response(self.statuses.pop())


def test_a_retry_sends_the_whole_file_again(service):
    with Client(service.url, api_key="key", transport=BusyAtFirst([429, 503])) as client:
        assert client.add(photo("cat")).id == "cat"
    with (
        Client(service.url, retries=1, transport=BusyAtFirst([429, 503])) as client,
        pytest.raises(BusyError),
    ):
        client.info()


def test_the_readmes_example_runs_in_a_clean_environment(library, tmp_path):
    venv.create(tmp_path / "env", with_pip=False, symlinks=True)
    python = tmp_path / "env/bin/python"
    install = sys.executable, "-m", "uv", "pip", "install", "--system-certs", "--link-mode=copy"
    subprocess.run([*install, "--reinstall", "--python", python, ROOT / "client"], check=True)
    assert not list((tmp_path / "env").rglob("torch"))
    (tmp_path / "dog.jpg").write_bytes(blotches(0))
    readme = (ROOT / "README.md").read_text("utf-8")
    example = next(text for language, text in blocks(readme) if language == "python")
    with Service(data_dir=library) as service:
        script = example.replace("http://127.0.0.1:8000", service.url)
        assert "dog.jpg" in subprocess.check_output(
            [python, "-I", "-c", script], cwd=tmp_path, text=True
        )
