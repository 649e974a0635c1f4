"""Short forms of the API's calls, for a test client or for a live server's."""

import copy
import json
from contextlib import contextmanager

from click.testing import CliRunner
from prometheus_client.parser import text_string_to_metric_families
from starlette.testclient import TestClient

from crosslens.api.app import create_app
from crosslens.api.context import Context
from crosslens.cli import main
from crosslens.collection.collections import Collections
from crosslens.inference.engine import Engine
from crosslens.metrics import Metrics
from crosslens.settings import Settings


@contextmanager
def serving(data_dir, make_workers=None, **settings):
    """Give a client of a server in this process. Its `context` has the server's parts."""
    settings, metrics = Settings(data_dir=data_dir, **settings), Metrics()
    with Engine(settings, metrics) as engine, Collections(settings, engine) as collections:
        collections.default.current()
        workers = make_workers and make_workers(settings)
        context = Context.of(settings, metrics, collections, workers)
        with TestClient(create_app(context), "http://127.0.0.1") as http:
            http.context = context
            yield http


def within(http, collection):
    """Return a client whose requests go to this collection."""
    client = copy.copy(http)
    client.params = {"collection": collection}
    return client


def form(**fields):
    return {k: json.dumps(v) if isinstance(v, dict) else v for k, v in fields.items()}


def upload(http, data, name="photo.jpg", headers=None, **fields):
    return http.post(
        "/v1/images", files={"file": (name, data)}, data=form(**fields), headers=headers
    )


def ok(response):
    assert response.is_success, response.text
    return response.json()


def refused(response, status):
    """Check that the request was refused with this status, and return the cause."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    return response.json()["detail"]


def search(http, query, **options):
    return ok(http.post("/v1/search/text", json={"query": query, **options}))["results"]


def search_image(http, data=None, **options):
    files = {"file": ("query", data)} if data else None
    return ok(http.post("/v1/search/image", files=files, data=form(**options)))["results"]


def batch(http, lines, files=None, headers=None):
    manifest = "\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines)
    parts = [("files", part) for part in (files or {}).items()]
    return http.post("/v1/batch", files=[("manifest", ("m", manifest)), *parts], headers=headers)


def ids(hits):
    return [hit["id"] for hit in hits]


def listed(http, kind="images"):
    """Return the items by id, without the etags, which change when a missing photo returns."""
    items = ok(http.get(f"/v1/{kind}?limit=1000"))["items"]
    for item in items:
        for record in (item, *item.get("captions", ())):
            del record["etag"]
    return {item["id"]: item for item in items}


def listed_as_released(http, kind, released):
    """Return the items with only the fields that the items had in a release's listing."""
    fields = {name for item in released.values() for name in item}
    items = listed(http, kind)
    for item in items.values():
        if "file" in item and item["file"]["duration"] is None:  # Releases left this null out.
            del item["file"]["duration"]
    return {key: {name: item[name] for name in fields} for key, item in items.items()}


def by_name(http):
    return {item["name"]: item for item in listed(http).values()}


def counts(http):
    return ok(http.get("/v1/info"))["counts"]


def metric(http, name, **labels):
    families = text_string_to_metric_families(http.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples]
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def cli(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert status in (None, result.exit_code), result.output
    return result


def cli_json(*arguments, status=0):
    return json.loads(cli(*arguments, "--json", status=status).stdout)
