"""Two customers play random requests on every route, and then each plays its own again, alone.

Every answer must be the same both times, and none may show anything of the other or of the disk.
"""

import os
import random
from contextlib import ExitStack, contextmanager
from functools import cache

import pytest

from crosslens.api.app import create_routes
from crosslens.collection.collections import Collections
from crosslens.keys.caller import Caller
from tests.support.api import cli, listed, ok, serving, upload
from tests.support.customers import Customer
from tests.support.photos import blotches
from tests.support.processes import Command
from tests.support.random_requests import PLAYERS, begin, leave, take_stock

pytestmark = pytest.mark.tiny

NAMES = "acme", "globex"
OWNER = {"Authorization": "Bearer owner"}
# No customer may see the metrics, and no job fails. The others succeed once, at the very end.
NEVER_SUCCEED, SUCCEED_LAST = {"get_metrics", "retry_job"}, {"forget_source", "delete_collection"}
_TRIES = 12


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        first, last = map(int, metafunc.config.getoption("customers").split("-"))
        metafunc.parametrize("seed", range(first, last + 1))


@cache
def operations():
    """Return each operation's method and path. The schema leaves out the one for Cohere."""
    return {
        operation["operationId"]: (method.upper(), path)
        for path, methods in create_routes().openapi()["paths"].items()
        for method, operation in methods.items()
    } | {"rerank_for_cohere": ("POST", "/v2/rerank")}


def index_a_folder(settings, name):
    folder = settings.data_dir.parent / name / "photos"
    folder.mkdir(parents=True)
    (folder / "p.png").write_bytes(blotches(0))
    os.utime(folder / "p.png", (1e9, 1e9))
    database = ["--database-url", settings.database_url] if settings.database_url else []
    cli("index", folder, "--collection", name, "--data-dir", settings.data_dir, *database)


def sign_up(http, name, seed, played, replayed=None):
    """Give a customer a collection and an admin's key."""
    ok(http.put(f"/v1/collections/{name}", headers=OWNER))
    wanted = {"name": name, "role": "admin", "collections": [name]}
    key = ok(http.post("/v1/keys", json=wanted, headers=OWNER))
    customer = Customer(name, seed, http, key["secret"], operations(), replayed)
    customer.learn("first key", key["id"])
    if "list_sources" in played:
        with customer.seeding_new_ids():
            index_a_folder(http.context.settings, name)
    return customer


def turns(customer, rounds, played, hopeless):
    """Play each operation in every round, and again until it has succeeded once."""
    yield begin(customer)
    for _ in range(rounds):
        for operation in customer.random.sample(played, len(played)):
            for tries in range(1, _TRIES):
                yield PLAYERS[operation](customer)
                if operation in customer.succeeded | hopeless | SUCCEED_LAST:
                    break
                if tries % 2 == 0:
                    take_stock(customer)
    yield leave(customer)


def play(start, seed, rounds, played, hopeless):
    """Play together and then alone. Return the customers as they were together."""
    with start("together") as http:
        ok(upload(http, blotches(0), id="a", caption=["a cat ownerprivate"], headers=OWNER))
        one, other = customers = [sign_up(http, name, seed, played) for name in NAMES]
        one.neighbour, other.neighbour = other, one
        playing = [turns(customer, rounds, played, hopeless) for customer in customers]
        order = random.Random(seed)
        while playing:
            if next(chosen := order.choice(playing), "done"):
                playing.remove(chosen)
        http.headers.update(OWNER)
        assert [text["text"] for text in listed(http, "texts").values()] == ["a cat ownerprivate"]
    for customer in customers:
        with start(customer.name) as http:
            alone = sign_up(http, customer.name, seed, played, customer)
            for _ in turns(alone, rounds, played, hopeless):
                pass
            assert len(alone.answers) == len(customer.answers)
    return customers


def play_every_route(start, seed, rounds, hopeless):
    customers = play(start, seed, rounds, sorted(operations()), hopeless)
    for customer in customers:
        assert operations().keys() - customer.succeeded == hopeless
    print(f"{sum(len(customer.answers) for customer in customers)} answers were the same alone.")


@pytest.fixture
def start(tmp_path):
    return lambda name: serving(tmp_path / name / "data", api_keys="owner")


def test_every_route_has_a_player():
    assert PLAYERS.keys() == operations().keys()


def test_a_customers_answers_are_the_same_with_a_neighbour_and_without(start, seed, pytestconfig):
    play_every_route(start, seed, pytestconfig.getoption("rounds"), NEVER_SUCCEED | {"get_job"})


def test_they_are_the_same_with_queued_jobs(postgresql, redis_server, tmp_path, seed, pytestconfig):
    @contextmanager
    def start(name):
        shared = {"database_url": postgresql.new_database(), "redis_url": redis_server.url}
        data_dir = tmp_path / name / "data"
        with ExitStack() as running:
            http = running.enter_context(serving(data_dir, api_keys="owner", **shared))
            running.enter_context(Command("worker", data_dir=data_dir, **shared))
            yield http

    play_every_route(start, seed, pytestconfig.getoption("rounds"), NEVER_SUCCEED)


def any_key_opens_any_collection(patch):
    find = Collections.find
    patch.setattr(
        Collections, "find", lambda it, name, ids=None: find(it, name, None if name else ids)
    )


def admins_reach_all_keys(patch):
    patch.setattr(Caller, "sees", lambda *_: True)


@pytest.mark.parametrize(
    ("fault", "played", "sign"),
    [
        (any_key_opens_any_collection, ["get_collection"], "A neighbour changed"),
        (admins_reach_all_keys, ["list_keys"], "saw .* GET /v1/keys"),
    ],
)
def test_the_play_notices_broken_isolation(start, monkeypatch, fault, played, sign):
    fault(monkeypatch)
    with pytest.raises(AssertionError, match=sign):
        play(start, 1, 1, played, set())
