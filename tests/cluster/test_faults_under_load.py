"""Kill, freeze and cut off each part of a cluster, under a load that goes through its proxy.

With `-rP`, pytest shows the worst times.
"""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import psycopg
import pytest

from tests.support.api import ok, search, search_image, upload
from tests.support.cluster import Cluster, client
from tests.support.load import Load
from tests.support.photos import blotches
from tests.support.servers import wait_until

pytestmark = pytest.mark.tiny

FAULTS = "killed", "frozen", "cut off"
LOCK_SECONDS, SEARCH_SECONDS, REFUSAL_SECONDS = 30, 10, 15
ALL_KINDS = "search", "upload", "batch", "download"
IS_WRITING = "locktype = 'transactionid' AND state = 'idle in transaction'"
BEGAN, ENDED = "can't be reached", "answers again"
EXPECTED_WARNING = rf"{BEGAN}|{ENDED}|has gone silent|its locks were freed|^Loading|^Crosslens is"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("nodes")) as cluster:
        ok(upload(cluster.http, blotches(10**6)))
        for http in cluster.direct:
            search(http, "a red cup")
        yield cluster


def has_ended(http, job):
    return ok(http.get(job))["state"] in ("done", "failed")


def wait_for_recovery(cluster, load):
    for http in cluster.direct:
        wait_until(lambda http=http: load.upload(http).status == 201, pause=1)


@contextmanager
def under_load(cluster):
    """Afterwards, check that each job ends, no answered write is lost and the replicas agree."""
    with Load(cluster.http) as load:
        assert (load.upload().status, load.queue().status) == (201, 202)
        yield load
    http, written = cluster.http, dict(load.uploads)
    for job, files in load.jobs.items():
        wait_until(lambda job=job: has_ended(http, job), 180, pause=0.5)
        result = ok(http.get(job))
        assert (result["state"], result["succeeded"]) == ("done", len(files)), result
        written |= files
    for name, data in written.items():
        assert cluster.direct[0].get(f"/v1/images/{name}/file").content == data, name

    def hits_at_one_revision():  # A write whose answer was lost may still be under way.
        revision, example = ok(http.get("/v1/info"))["revision"], written[max(written)]
        hits = [(search(each, "a red cup"), search_image(each, example)) for each in cluster.direct]
        return ok(http.get("/v1/info"))["revision"] == revision and hits

    one, other = wait_until(hits_at_one_revision, pause=1)
    assert one == other and one[1][0]["id"] == max(written)
    assert {request.status for request in load.requests} <= {200, 201, 202, 502, 503, None}
    for node in cluster.nodes:
        lines = [line for line in node.log.splitlines() if " INFO " not in line]
        assert not [line for line in lines if not re.search(EXPECTED_WARNING, line)]
    print(f"{len(load.requests)} requests, {len(written)} answered writes, {len(load.jobs)} jobs")


def check(label, seconds, limit):
    print(f"{label}: {seconds:.1f} s")
    assert seconds <= limit, label


def check_searches(label, load):
    searches = load.ended("search")
    assert {request.status for request in searches} == {200}
    check(f"{label}, the slowest search", max(each.seconds for each in searches), SEARCH_SECONDS)


def let_searches_pass(load, count):
    target = len(load.ended("search")) + count
    wait_until(lambda: len(load.ended("search")) >= target, pause=0.2)


@contextmanager
def writers_held(cluster):
    """Hold the writer's row, and give a function that lists the hosts with a lock of some kind."""
    with (
        psycopg.connect(cluster.database_url) as holder,
        psycopg.connect(cluster.database_url, autocommit=True) as observer,
    ):
        holder.execute("SELECT FROM state FOR UPDATE")
        query = "SELECT host(client_addr) FROM pg_stat_activity JOIN pg_locks USING (pid) WHERE "
        yield holder, lambda condition: {row[0] for row in observer.execute(query + condition)}


def upload_on_its_own_host(replica, name):
    """Return the status. This client isn't cut off from the replica."""
    with replica.host.entered(), client(replica.url) as http, suppress(httpx.TransportError):
        return upload(http, blotches(10**6 + 1), id=name).status_code


def test_the_bucket_waits_for_s3_in_two_lines(cluster):
    began, ended = cluster.bucket_log.splitlines()
    assert BEGAN in began and ENDED in ended


def test_a_replica_fails_in_the_middle_of_a_write(cluster):
    victim = cluster.replicas[0]
    with under_load(cluster) as load, ThreadPoolExecutor(1) as pool:
        for fault in FAULTS:
            with writers_held(cluster) as (holder, hosts):
                name = fault.replace(" ", "-")
                doomed = pool.submit(upload_on_its_own_host, victim, name)
                wait_until(lambda: victim.host.address in hosts("NOT granted"))
                with cluster.fault(victim, fault):
                    began = time.monotonic()
                    holder.rollback()
                    if fault != "killed":  # Another write may be before it in the queue.
                        wait_until(lambda: victim.host.address in hosts(IS_WRITING))
                    assert load.upload().status == 201
                    check(f"A replica {fault}, a write", time.monotonic() - began, LOCK_SECONDS)
                    let_searches_pass(load, 6)
            # If the load's write was the one that waited, this one may have come after the fault.
            is_stored = doomed.result() == 201
            assert cluster.http.get(f"/v1/images/{name}").is_success == is_stored
            wait_for_recovery(cluster, load)
            check_searches(f"A replica {fault}", load)


def test_a_worker_fails_in_the_middle_of_a_job(cluster):
    def in_a_job(hosts):
        busy = hosts("locktype = 'advisory' AND granted") & hosts("NOT granted")
        return next((worker for worker in cluster.workers if worker.host.address in busy), None)

    def fail_a_worker(load, fault):
        """Return False if the job had ended before the writers were held."""
        assert load.queue().status == 202
        with writers_held(cluster) as (holder, hosts):
            jobs = list(load.jobs)
            wait_until(lambda: in_a_job(hosts) or has_ended(cluster.http, jobs[-1]))
            if not (victim := in_a_job(hosts)):
                return False
            (other,) = set(cluster.workers) - {victim}
            rescues = other.log.count("has gone silent")
            with cluster.fault(victim, fault):
                began = time.monotonic()
                holder.rollback()
                assert load.upload().status == 201
                wait_until(lambda: other.log.count("has gone silent") > rescues, pause=0.2)
                wait_until(
                    lambda: victim.host.address not in hosts("locktype = 'advisory'"), pause=0.2
                )
                check(f"A worker {fault}, its job", time.monotonic() - began, LOCK_SECONDS)
                for job in jobs:
                    wait_until(lambda job=job: has_ended(cluster.http, job), pause=0.5)
        return True

    with under_load(cluster) as load:
        for fault in FAULTS:
            wait_until(lambda fault=fault: fail_a_worker(load, fault))
        check_searches("A worker failed", load)


def outage_lines(node, server):
    return re.findall(rf"WARNING {server} ({BEGAN}|{ENDED})", node.log)


@contextmanager
def outage_logged(nodes, server):
    """Each of the nodes must log the outage once while the block lasts, however long that is."""
    before = [outage_lines(node, server).count(BEGAN) for node in nodes]
    yield
    wait_until(lambda: all(outage_lines(node, server)[-1:] == [BEGAN] for node in nodes))
    for node, count in zip(nodes, before, strict=True):
        assert outage_lines(node, server).count(BEGAN) <= count + 1


def check_outage_has_ended(nodes, server):
    for node in nodes:
        wait_until(lambda node=node: outage_lines(node, server)[-1:] != [BEGAN])
        lines = outage_lines(node, server)
        assert set(lines[::2]) <= {BEGAN} and set(lines[1::2]) <= {ENDED}


def check_refusals(label, cluster, load, sends):
    """Send each request through the proxy and to each replica, twice, and expect only 503."""
    began, clients = time.monotonic(), [cluster.http, *cluster.direct]
    with ThreadPoolExecutor(len(clients) * len(sends)) as pool:
        for _ in range(2):
            requests = [pool.submit(send, http) for http in clients for send in sends]
            assert {request.result().status for request in requests} == {503}
    waits = [each.seconds - max(0, began - each.began) for each in load.ended(*ALL_KINDS)]
    check(f"{label}, the slowest answer", max(waits), REFUSAL_SECONDS)


def test_postgresql_fails(cluster):
    with under_load(cluster) as load:
        for fault in FAULTS:
            with (
                cluster.fault(cluster.postgresql, fault),
                outage_logged(cluster.nodes, "PostgreSQL"),
            ):
                check_refusals(
                    f"PostgreSQL {fault}", cluster, load, [load.search, load.upload, load.queue]
                )
                assert {http.get("/readyz").status_code for http in cluster.direct} == {503}
            check_outage_has_ended(cluster.nodes, "PostgreSQL")
            wait_for_recovery(cluster, load)


def test_s3_fails(cluster):
    bucket = "The bucket 'crosslens'"
    with under_load(cluster) as load:
        name = next(iter(load.uploads))

        def download(http):
            return load.timed("download", lambda: http.get(f"/v1/images/{name}/file"))[0]

        for fault in FAULTS:
            with cluster.fault(cluster.s3, fault), outage_logged(cluster.replicas, bucket):
                check_refusals(f"S3 {fault}", cluster, load, [download, load.upload, load.queue])
            check_outage_has_ended(cluster.nodes, bucket)
            wait_for_recovery(cluster, load)
        check_searches("S3 failed", load)


def test_redis_fails(cluster):
    with under_load(cluster) as load:
        for fault in FAULTS:
            with cluster.fault(cluster.redis, fault), outage_logged(cluster.replicas, "Redis"):
                for http in cluster.direct:
                    assert (load.upload(http).status, load.search(http).status) == (201, 200)
                let_searches_pass(load, 4)
            check_outage_has_ended(cluster.nodes, "Redis")
        check_searches("Redis failed", load)
        assert {request.status for request in load.ended(*ALL_KINDS)} == {200, 201, 202}
