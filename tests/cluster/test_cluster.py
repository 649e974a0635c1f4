"""Test replicas and workers on PostgreSQL, S3 and Redis."""

import io
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import psycopg
import pytest
from PIL import Image, ImageDraw, ImageFont

from crosslens.collection.storage import Storage
from crosslens.settings import Settings
from tests.support import servers
from tests.support.api import (
    batch,
    cli,
    cli_json,
    counts,
    ids,
    listed,
    metric,
    ok,
    refused,
    search,
    search_image,
    serving,
    upload,
)
from tests.support.library import LISBON, exif, video
from tests.support.photos import blotches, collage, photo, picture, saved
from tests.support.processes import Command, Service
from tests.support.servers import wait_until

pytestmark = pytest.mark.tiny

ASYNC = {"Prefer": "respond-async"}


@pytest.fixture
def shared(postgresql, s3, redis_server):
    return {
        "database_url": postgresql.new_database(),
        "files_url": s3.new_bucket(),
        "redis_url": redis_server.url,
        "job_stall_seconds": 3,
    }


@pytest.fixture
def start(shared, tmp_path_factory):
    """Return a function that starts a replica or a worker in a new data folder."""
    with ExitStack() as running:

        def start(*command, **settings):
            settings = shared | settings | {"data_dir": tmp_path_factory.mktemp("node")}
            return running.enter_context((Command if command else Service)(*command, **settings))

        yield start


def flags(settings):
    return [
        f"--{name.replace('_', '-')}={settings[name]}"
        for name in ("database_url", "files_url", "milvus_uri")
        if name in settings
    ]


def submit(http, seeds):
    """Queue a job whose lines have no ids, so that a faulty replay would create duplicates."""
    lines = [{"file": f"{seed}.png", "captions": [f"Number {seed}."]} for seed in seeds]
    response = batch(http, lines, {f"{seed}.png": blotches(seed) for seed in seeds}, ASYNC)
    assert response.status_code == 202, response.text
    return response.headers["location"]


def finished(http, job):
    return wait_until(lambda: (body := ok(http.get(job)))["state"] in ("done", "failed") and body)


@pytest.mark.parametrize("prefilter", ["faiss", "milvus"])
def test_a_write_through_one_replica_is_in_the_others_next_search(start, request, prefilter):
    settings = (
        {"milvus_uri": request.getfixturevalue("milvus").uri} if prefilter == "milvus" else {}
    )
    one, other = start(**settings).http, start(**settings).http
    for name, query in {"cat": "a cat", "coffee": "a cup", "rocket": "a rocket"}.items():
        ok(upload(one, photo(name), id=name))
        assert search_image(other, photo(name))[0]["id"] == name
        assert name in ids(search(other, query))
        assert search(one, query) == search(other, query)
        assert other.get(f"/v1/images/{name}/file").content == photo(name)
        one, other = other, one
    assert metric(one, "crosslens_region_cache_total", result="candidate_hit") > 0
    one.delete("/v1/images/cat")
    assert sorted(ids(search(other, "a cat"))) == ["coffee", "rocket"]


@pytest.mark.tiny(False)  # The jobs must last long enough to be killed halfway.
def test_killing_a_worker_and_a_replica_loses_and_duplicates_nothing(start, shared, tmp_path):
    doomed, replica, workers = start(), start().http, [start("worker"), start("worker")]
    jobs = [submit(doomed.http, range(first, first + 8)) for first in (0, 100)]

    def upload_with_failover(seed):
        with suppress(httpx.TransportError):
            return ok(upload(doomed.http, blotches(seed)))
        return ok(upload(replica, blotches(seed)))

    with ThreadPoolExecutor(2) as pool:
        wait_until(lambda: all(ok(replica.get(job))["state"] == "running" for job in jobs))
        uploads = pool.map(upload_with_failover, range(200, 206))
        next(uploads)
        assert all(ok(replica.get(job))["state"] == "running" for job in jobs)
        for victim in (workers[0], doomed):
            victim.stop(signal.SIGKILL)
        list(uploads)
    for job in jobs:
        result = finished(replica, job)
        assert (result["state"], result["succeeded"], result["failed"]) == ("done", 8, 0)
    assert "gone silent" in workers[1].log
    assert counts(replica) == {"images": 22, "texts": 16}
    assert len({item["sha256"] for item in listed(replica).values()}) == 22
    assert workers[1].stop() == 0
    assert cli_json("check", *flags(shared), "--data-dir", tmp_path)["faults"] == []


def test_a_job_that_always_fails_is_marked_failed_and_can_be_retried(start, shared, tmp_path):
    http = start().http
    job, healthy = submit(http, [0, 1]), submit(http, [2])
    with Storage(Settings(**shared, data_dir=tmp_path)) as storage:
        key = f"{job.rpartition('/')[2]}-1"
        storage.staged.delete(key)
        start("worker", job_attempts=2)
        failed = finished(http, job)
        assert (failed["state"], failed["succeeded"]) == ("failed", 1)
        assert "Line 2" in failed["error"] and "missing" in failed["error"]
        assert finished(http, healthy)["state"] == "done"
        refused(http.post(f"{healthy}/retry"), 409)

        storage.staged.put(key, io.BytesIO(blotches(1)))
        ok(http.post(f"{job}/retry"))
        assert finished(http, job)["succeeded"] == 2
        wait_until(lambda: not list(storage.staged))


def test_a_job_goes_on_if_the_queue_was_not_told_that_it_stopped(start, shared, tmp_path):
    http = start().http
    job = submit(http, [0])
    with psycopg.connect(shared["database_url"]) as connection:
        connection.execute("""
            CREATE SEQUENCE tries;
            CREATE FUNCTION fail_once() RETURNS trigger LANGUAGE plpgsql AS $$
                BEGIN IF nextval('tries') = 1 THEN RAISE 'Not now.'; END IF; RETURN NEW; END $$;
            CREATE TRIGGER fail_once BEFORE UPDATE ON procrastinate_jobs FOR EACH ROW
                WHEN (OLD.status = 'doing' AND NEW.status = 'todo') EXECUTE FUNCTION fail_once();
        """)
    with Storage(Settings(**shared, data_dir=tmp_path)) as storage:
        storage.staged.delete(f"{job.rpartition('/')[2]}-0")
    worker = start("worker", job_attempts=2)
    assert finished(http, job)["state"] == "failed"
    assert "gone silent" in worker.log and "Traceback" not in worker.log


def test_an_old_job_is_dropped_when_another_ends(start):
    http, _ = start().http, start("worker", job_days=2 / 86_400)
    old = submit(http, [0])
    assert finished(http, old)["state"] == "done"
    time.sleep(2)
    (first,) = listed(http)
    manifest = {"manifest": ("m", f'{{"op": "delete", "id": "{first}"}}')}
    job = http.post("/v1/batch?bin=true", files=manifest, headers=ASYNC).headers["location"]
    assert finished(http, job)["state"] == "done"
    wait_until(lambda: http.get(old).status_code == 404)
    assert (counts(http)["images"], ids(ok(http.get("/v1/bin"))["items"])) == (0, [first])


def test_the_service_and_a_worker_outlive_postgresql(start):
    with servers.PostgreSQL() as database:
        url = database.new_database().replace("test@", "test:secret@")
        replica, worker = start(database_url=url), start("worker", database_url=url)
        http = replica.http
        ok(upload(http, photo("cat"), id="cat"))
        wait_until(lambda: "Waiting for jobs" in worker.log)
        database.stop()
        for response in (
            http.get("/readyz"),
            http.post("/v1/search/text", json={"query": "a cat"}),
            upload(http, blotches(0)),
        ):
            assert "secret" not in refused(response, 503) and response.headers["retry-after"]
        assert http.get("/healthz").is_success
        database.start()
        assert http.get("/readyz").is_success and ids(search(http, "a cat")) == ["cat"]
        assert finished(http, submit(http, [1]))["succeeded"] == 1
        assert "secret" not in replica.log + worker.log


@pytest.mark.parametrize("prefilter", ["faiss", "milvus"])
def test_a_collection_moves_to_a_cluster_and_back_with_the_same_results(
    library, shared, tmp_path, request, prefilter
):
    def results(folder, **settings):
        with serving(folder, **settings) as http:
            hits = [
                *search(http, "a red cup", filter={"metadata.price": {"$gt": 0}}),
                *search_image(http, image_id="cat", target="texts"),
            ]
            assert http.get("/v1/images/cat/file").content == photo("cat")
            assert metric(http, "crosslens_encoded_total", kind="image") == 0
            ok(upload(http, photo("cat"), id="late"))
            http.delete("/v1/images/late")
            return ids(hits), [hit["score"] for hit in hits]

    if prefilter == "milvus":
        shared |= {"milvus_uri": request.getfixturevalue("milvus").uri}
    order, scores = results(library)
    cli("backup", tmp_path / "up", "--data-dir", library)
    cli("restore", tmp_path / "up", *flags(shared), "--data-dir", tmp_path / "node")
    assert results(tmp_path / "node", **shared) == (order, pytest.approx(scores, abs=1e-6))
    cli("backup", tmp_path / "down", *flags(shared), "--data-dir", tmp_path / "node")
    cli("restore", tmp_path / "down", "--data-dir", tmp_path / "embedded")
    assert results(tmp_path / "embedded") == (order, scores)


def test_an_upload_that_s3_refuses_is_not_acknowledged(s3, tmp_path, monkeypatch):
    bucket = s3.new_bucket()
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
    with serving(tmp_path, files_url=bucket) as http:
        assert "bucket" in refused(upload(http, blotches(0)), 503)
        assert counts(http)["images"] == 0


TEXTS = [
    "a cup and no cat",
    "a spoon left of a cup",
    "a rocket",
    "a motorcycle",
    "ZK-772",
    "48213",
    "a cat in Lisbon in April 2012",
]
QUERIES = [
    *({"terms": [{"text": text}]} for text in TEXTS),
    {"terms": [{"image_id": "cat"}], "collapse_duplicates": True},
    {"terms": [{"image_id": "cat"}, {"text": "coins"}], "exclude_examples": True},
    {"terms": [{"image_id": "coffee"}], "target": "texts"},
    {"sort": "metadata.sku", "facets": ["date", "place.city", "file.type"]},
]


def answers(http):
    """Return the hits, the facets and the scores of all the queries, once OCR has run."""
    wait_until(lambda: search(http, "48213")[0]["matches"])
    bodies = [ok(http.post("/v1/search", json=query)) for query in QUERIES]
    hits = [hit for body in bodies for hit in body["results"]]
    seen = [(h["name"] or h["text"], h["at"], h["tile"], len(h["matches"])) for h in hits]
    return seen, [body["facets"] for body in bodies], [hit["score"] for hit in hits]


@pytest.fixture(scope="module")
def mixed_collection(tmp_path_factory):
    """Return a folder with a video, and the lines and files of a batch of varied pictures."""
    folder = tmp_path_factory.mktemp("mixed") / "videos"
    folder.mkdir()
    (folder / "clip.mp4").write_bytes(video([picture("astronaut"), picture("motorcycle")]))
    receipt = Image.new("RGB", (600, 300), "white")
    ImageDraw.Draw(receipt).text((40, 90), "Order 48213", "black", ImageFont.load_default(60))
    taken = exif(LISBON, DateTimeOriginal="2012:04:01 10:30:00").tobytes()
    files = {
        "cat": saved(picture("cat"), exif=taken),
        "copy": saved(picture("cat").resize((225, 150))),
        "coffee": photo("coffee"),
        "long": collage("coins", "coins", "rocket", across=False),
        "receipt": saved(receipt, "PNG"),
    }
    lines = [
        {"id": name, "file": name, "captions": [f"Our {name}."], "metadata": {"sku": f"ZK-77{n}"}}
        for n, name in enumerate(files)
    ]
    return folder, lines, files


@pytest.fixture(scope="module")
def embedded_answers(mixed_collection, tmp_path_factory):
    (folder, lines, files), data_dir = mixed_collection, tmp_path_factory.mktemp("embedded")
    cli("index", folder, "--data-dir", data_dir)
    with Service(data_dir=data_dir, ocr=True) as embedded:
        assert ok(batch(embedded.http, lines, files))["failed"] == 0
        return answers(embedded.http)


@pytest.mark.tiny(False)
@pytest.mark.parametrize("prefilter", ["faiss", "milvus"])
def test_replicas_and_a_worker_give_an_embedded_servers_hits(
    mixed_collection, embedded_answers, start, shared, tmp_path, request, prefilter
):
    if prefilter == "milvus":
        shared |= {"milvus_uri": request.getfixturevalue("milvus").uri}
    (folder, lines, files), (seen, facets, scores) = mixed_collection, embedded_answers
    assert {"clip.mp4", "receipt", "Our coffee."} <= {name for name, *_ in seen}

    cli("index", folder, *flags(shared), "--data-dir", tmp_path / "node")
    replicas = start(ocr=False).http, start(ocr=False).http
    start("worker", ocr=True)
    finished(replicas[0], batch(replicas[0], lines, files, ASYNC).headers["location"])
    for http in replicas:
        assert answers(http) == (seen, facets, pytest.approx(scores, abs=1e-4))
