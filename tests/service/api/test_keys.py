import hashlib
import hmac
import json
import logging
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from crosslens.keys import issuing
from crosslens.keys.caller import ANYONE, Caller
from crosslens.keys.keyring import Keyring
from crosslens.keys.schemas import NewKey
from crosslens.maintenance.workers import of_a_server
from crosslens_errors import StorageError, UnauthorisedError
from crosslens_index.catalogue import jobs
from crosslens_index.file_stores import FolderStore
from tests.support.api import batch, cli, cli_json, ok, refused, serving, upload, within
from tests.support.photos import blotches
from tests.support.processes import Service
from tests.support.servers import wait_until

pytestmark = pytest.mark.tiny


def using(key):
    return {"Authorization": f"Bearer {key if isinstance(key, str) else key['secret']}"}


def ask(http, by="owner", **fields):
    return http.post("/v1/keys", json={"name": "test", **fields}, headers=using(by))


def issue(http, by="owner", **fields):
    return ok(ask(http, by, **fields))


def status(http, key, path="/v1/images"):
    return http.get(path, headers=using(key)).status_code


def token_of(http, key, collection=None):
    params = {"collection": collection} if collection else {}
    return ok(http.get("/v1/info", params=params, headers=using(key)))["picture_token"]


def picture(http, token, **params):
    return http.get("/v1/images/p/thumbnail", params={"token": token, **params})


def in_days(days):
    return (datetime.now(UTC) + timedelta(days)).isoformat()


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    """Serve the collections a and b, which each have an image p."""
    with serving(tmp_path_factory.mktemp("keyed") / "data", api_keys="owner") as http:
        for seed, name in enumerate("ab"):
            ok(http.put(f"/v1/collections/{name}", headers=using("owner")))
            ok(upload(within(http, name), blotches(seed), id="p", headers=using("owner")))
        yield http


def test_a_key_works_until_it_is_revoked_and_only_hashes_are_stored(keyed):
    answer = ask(keyed, name="Acme's shop", collections=["a"])
    key, token = answer.json(), token_of(keyed, answer.json())
    assert answer.status_code == 201 and "no-store" in answer.headers["cache-control"]
    assert (key["role"], key["collections"], key["expires"]) == ("read", ["a"], None)
    shown = {name: value for name, value in key.items() if name != "secret"}
    assert shown in ok(keyed.get("/v1/keys", headers=using("owner")))["items"]
    assert status(keyed, key) == picture(keyed, token).status_code == 200
    files = keyed.context.settings.data_dir.glob("catalogue.sqlite*")
    stored = b"".join(file.read_bytes() for file in files)
    assert key["id"].encode() in stored
    assert key["secret"][4:].encode() not in stored and token[:32].encode() not in stored

    for _ in range(2):
        assert keyed.delete(f"/v1/keys/{key['id']}", headers=using("owner")).status_code == 204
    assert "revoked" in refused(keyed.get("/v1/images", headers=using(key)), 401)
    refused(picture(keyed, token), 401)
    for query, is_listed in (("", False), ("?ended=true", True)):
        assert (
            key["id"] in keyed.get(f"/v1/keys{query}", headers=using("owner")).text
        ) == is_listed


@pytest.mark.parametrize(
    ("method", "path", "lowest"),
    [
        ("GET", "/v1/fields", "read"),
        ("POST", "/v1/rerank", "read"),
        ("POST", "/v2/rerank", "read"),
        ("GET", "/v1/collections", "read"),
        ("GET", "/metrics%0A", "read"),  # The router takes this for /metrics.
        ("POST", "/v1/texts", "write"),
        ("GET", "/v1/bin", "write"),
        ("GET", "/v1/keys", "admin"),
        ("DELETE", "/v1/keys/none", "admin"),
        ("PUT", "/v1/collections/a", "admin"),
        ("DELETE", "/v1/collections/none", "admin"),
    ],
)
def test_each_role_adds_to_the_one_before(keyed, method, path, lowest):
    roles = ["read", "write", "admin"]
    refused(keyed.request(method, path), 401)
    for role in roles:
        answer = keyed.request(method, path, headers=using(issue(keyed, role=role)))
        assert answer.status_code != 401
        assert (answer.status_code == 403) == (roles.index(role) < roles.index(lowest))


def test_no_key_issues_one_with_more_rights_or_a_longer_life(keyed):
    admin = issue(keyed, role="admin", collections=["a"], expires=in_days(2))
    child = issue(keyed, admin, role="admin")
    inherited = child["collections"], child["expires"], child["issued_by"]
    assert inherited == (["a"], admin["expires"], admin["id"])
    assert issue(keyed, child, collections=None, expires=None)["collections"] == ["a"]
    assert issue(keyed, child, expires=in_days(1))["expires"] < admin["expires"]
    assert "outlive" in refused(ask(keyed, child, expires=in_days(3)), 403)
    forbidden, absent = (refused(ask(keyed, child, collections=["a", c]), 404) for c in "bz")
    assert forbidden.replace("'b'", "'z'") == absent
    refused(keyed.put("/v1/collections/new", headers=using(admin)), 403)
    refused(keyed.get("/metrics", headers=using(admin)), 403)


def test_an_admin_of_one_collection_reaches_no_key_that_has_another(keyed):
    admin = issue(keyed, role="admin", collections=["a"])
    others = [issue(keyed, collections=names) for names in (["b"], ["a", "b"], None)]
    listed = ok(keyed.get("/v1/keys?ended=true", headers=using(admin)))["items"]
    assert {tuple(key["collections"]) for key in listed} == {("a",)}
    absent = refused(keyed.delete("/v1/keys/none", headers=using(admin)), 404)
    for key in others:
        assert refused(keyed.delete(f"/v1/keys/{key['id']}", headers=using(admin)), 404) == absent
        assert status(keyed, key, "/v1/collections") == 200


def test_the_keys_that_a_key_issued_end_with_it_only_if_that_is_asked_for(keyed):
    parent, bystander = issue(keyed, role="admin"), issue(keyed)
    child = issue(keyed, parent, role="admin")
    grandchild, path = issue(keyed, child), f"/v1/keys/{parent['id']}"
    refused(keyed.delete(f"{path}?cascde=true", headers=using(child)), 422)
    keyed.delete(path, headers=using(child))
    assert [status(keyed, key) for key in (parent, child, grandchild)] == [401, 200, 200]
    keyed.delete(f"{path}?cascade=true", headers=using("owner"))
    assert [status(keyed, key) for key in (child, grandchild, bystander)] == [401, 401, 200]
    # These two passed the gate, and their bodies arrived after their rights had ended.
    for late in (Caller("late", key_id=child["id"]), ANYONE):
        with pytest.raises(UnauthorisedError):
            issuing.issue(keyed.context.collections.root, late, NewKey(name="late", role="admin"))


def test_a_key_and_its_token_expire(keyed, monkeypatch):
    key = issue(keyed, collections=["a"], expires=in_days(0.01))
    token = token_of(keyed, key)

    class Later(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + timedelta(0.02)

    monkeypatch.setattr("crosslens.keys.caller.datetime", Later)
    assert "expired" in refused(keyed.get("/v1/images", headers=using(key)), 401)
    refused(picture(keyed, token), 401)
    assert key["id"] not in keyed.get("/v1/keys", headers=using("owner")).text


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"name": "two\nlines"}, "one line"),
        ({"role": "root"}, "'read', 'write' or 'admin'"),
        ({"collections": []}, "at least 1"),
        ({"collection": "a"}, "Extra inputs"),
        ({"expires": 3600}, "expired at 1970"),
        ({"expires": "9999-12-31T23:59:59-05:00"}, "years 1 to 9999"),
    ],
)
def test_a_bad_request_issues_no_key(keyed, fields, cause):
    assert cause in refused(ask(keyed, **fields), 422)


def test_a_key_does_not_reach_a_later_collection_of_the_same_name(keyed):
    ok(keyed.put("/v1/collections/again", headers=using("owner")))
    key, token = (
        issue(keyed, role="admin", collections=["again"]),
        token_of(keyed, "owner", "again"),
    )
    assert keyed.delete("/v1/collections/again", headers=using(key)).status_code == 204
    ok(keyed.put("/v1/collections/again", headers=using("owner")))
    ok(upload(within(keyed, "again"), blotches(0), id="p", headers=using("owner")))
    assert status(keyed, key) == status(keyed, key, "/v1/images?collection=again") == 404
    refused(picture(keyed, token, collection="again"), 404)
    refused(ask(keyed, key), 409)


@pytest.mark.parametrize("collections", [["a", "b"], None, "owner"])
def test_a_token_opens_only_the_collection_that_it_was_made_for(keyed, collections):
    key = "owner" if collections == "owner" else issue(keyed, collections=collections)
    of_a, of_b = (token_of(keyed, key, name) for name in "ab")
    assert picture(keyed, of_a).content == picture(keyed, of_a, collection="a").content
    assert picture(keyed, of_a).content != picture(keyed, of_b, collection="b").content
    forbidden, absent = (refused(picture(keyed, of_a, collection=name), 404) for name in "bz")
    assert forbidden.replace("'b'", "'z'") == absent
    refused(picture(keyed, of_a[:64] + of_b[64:], collection="b"), 401)
    assert status(keyed, of_a) == 401
    (hit,) = ok(keyed.post("/v1/search?collection=b", json={}, headers=using(key)))["results"]
    assert keyed.get(hit["thumbnail"]).content == picture(keyed, of_b).content


def test_a_leaked_catalogue_gives_neither_a_key_nor_a_token(keyed):
    key = issue(keyed, collections=["a"])
    token = token_of(keyed, key)
    with closing(sqlite3.connect(keyed.context.settings.data_dir / "catalogue.sqlite")) as leaked:
        query = "SELECT secret_hash, picture_hash FROM api_keys WHERE id = ?"
        hashes = leaked.execute(query, [key["id"]]).fetchone()
    for stored in hashes:
        assert status(keyed, stored) == 401
        for known in (stored.encode(), bytes.fromhex(stored)):
            pairs = (known, b"pictures"), (b"pictures", known)
            derived = hashlib.sha256(known), *(hmac.new(*pair, "sha256") for pair in pairs)
            for start in (stored, *(digest.hexdigest() for digest in derived)):
                refused(picture(keyed, start[:32] + token[32:]), 401)


def test_no_cache_may_give_one_keys_answer_to_another(keyed):
    key = issue(keyed, collections=["a"])
    for path in ("/v1/images/p", "/v1/images/p/file", "/v1/images/none", "/v1/info"):
        headers = keyed.get(path, headers=using(key)).headers
        assert headers["vary"] == "Authorization" and "private" in headers["cache-control"]


def test_the_log_names_the_key_and_never_a_secret(keyed, caplog):
    caplog.set_level(logging.DEBUG, "crosslens")
    key = issue(keyed, name="Acme's shop", role="admin", collections=["a"])
    token = token_of(keyed, key)
    picture(keyed, token)
    keyed.delete(f"/v1/keys/{key['secret']}", headers=using(key))
    keyed.delete(f"/v1/keys/{key['id']}", headers=using(key))
    status(keyed, key)
    label = f'''key {key["id"]} "Acme's shop"'''
    lines = [record.message for record in caplog.records if record.name == "crosslens.requests"]
    actors = ["key 1 of CROSSLENS_API_KEYS", label, f"a token of {label}", label, label, label]
    assert [line.partition(" by ")[2] for line in lines] == actors
    ours = "\n".join(r.message for r in caplog.records if r.name.startswith("crosslens"))
    assert f"Revoked {label}" in ours
    assert not any(secret in ours for secret in (key["secret"], token[:32], "owner"))


def test_the_servers_faults_name_its_paths_only_to_its_owner(keyed, monkeypatch, caplog):
    def fail(*_):
        raise StorageError("Can't use /srv/disk.")

    key, http = issue(keyed, role="write", collections=["a"]), within(keyed, "a")
    for method in ("put", "open"):
        monkeypatch.setattr(FolderStore, method, fail)
    for by, is_told in (("owner", True), (key, False)):
        caplog.clear()
        answers = [
            upload(http, blotches(7), headers=using(by)),
            batch(http, [{"file": "p"}], {"p": blotches(7)}, using(by)),
            http.post("/v1/export", json={"filter": {}}, headers=using(by)),
        ]
        assert [b"/srv/disk" in answer.content for answer in answers] == [is_told] * 3
    assert f"""[{answers[0].headers["x-request-id"]}] "Can't use /srv/disk.""" in caplog.text


def test_a_customer_learns_no_path_of_its_indexed_folder(tmp_path):
    def workers(settings):
        return of_a_server(settings, [tmp_path / "unmounted"])

    with serving(tmp_path / "data", workers, api_keys="owner") as http:
        key = issue(http, collections=["default"])
        wait_until(lambda: str(tmp_path) in http.get("/v1/info", headers=using("owner")).text)
        for path in ("/v1/info", "/v1/sources", "/v1/sources/unmounted/failures"):
            assert str(tmp_path) in http.get(path, headers=using("owner")).text
            assert str(tmp_path) not in http.get(path, headers=using(key)).text


def test_a_slow_lookup_holds_up_no_other_request(keyed, monkeypatch):
    key, look_up = issue(keyed), Keyring.look_up
    has_begun, may_end = threading.Event(), threading.Event()

    def slowly(*arguments):
        has_begun.set()
        assert may_end.wait(30)
        return look_up(*arguments)

    monkeypatch.setattr(Keyring, "look_up", slowly)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(status, keyed, key)
        assert has_begun.wait(30) and status(keyed, "owner") == 200
        may_end.set()
        assert waiting.result() == 200


def test_a_server_is_closed_from_its_first_key_until_its_keys_are_reset(empty):
    data = "--data-dir", empty.context.settings.data_dir
    assert ok(empty.get("/v1/info", headers=using("anything")))["picture_token"] is None
    for fields in ({}, {"role": "admin", "collections": ["default"]}):
        assert "lock you out" in refused(ask(empty, **fields), 409)
    foreign = {"Origin": "https://other.example"}
    refused(empty.post("/v1/keys", json={"name": "x", "role": "admin"}, headers=foreign), 403)
    first = issue(empty, role="admin")
    refused(empty.get("/v1/images"), 401)
    assert all(empty.get(path).is_success for path in ("/", "/docs", "/openapi.json", "/readyz"))

    assert empty.delete(f"/v1/keys/{first['id']}", headers=using(first)).status_code == 204
    assert status(empty, first) == status(empty, "") == 401
    created = cli("keys", "create", "me", "--role", "admin", "--expires", "90d", *data)
    assert status(empty, created.stdout.strip(), "/v1/keys") == 200
    rows = [line.split() for line in cli("keys", "list", "--ended", *data).stdout.splitlines()]
    assert [row[1:5] for row in rows[1:]] == [
        ["revoked", "admin", "(all)", "never"],
        ["valid", "admin", "(all)", in_days(90)[:10]],
    ]

    cli("keys", "reset", *data, status=1)  # Nobody confirms it.
    assert status(empty, "") == 401
    cli("keys", "reset", "--yes", *data)
    assert status(empty, "") == 200


def test_beyond_loopback_an_issued_key_is_enough_and_the_server_never_opens(tmp_path):
    data = "--data-dir", tmp_path / "data"
    host = "127.1"  # Crosslens takes this for a host's name, yet it stays on this machine.
    assert "keys create" in cli("serve", "--host", host, *data, status=1).output
    admin = cli_json("keys", "create", "me", "--role", "admin", *data)
    with Service(data_dir=tmp_path / "data", host=host) as service:
        http, remote = service.http, ("--url", service.url, "--api-key", admin["secret"])
        command_key = json.loads((tmp_path / "data" / "server.json").read_text())["key"]
        assert [status(http, key) for key in ("wrong", admin, command_key)] == [401, 200, 200]
        assert status(http, command_key, "/v1/keys") == 403
        child = cli_json("keys", "create", "shop", "--collection", "default", *remote)
        assert cli_json("keys", "list", *remote) == cli_json("keys", "list", *data)
        assert child["id"] in cli("keys", "revoke", admin["id"], *remote).stderr
        assert [status(http, key) for key in (admin, child)] == [401, 200]
        cli("keys", "revoke", admin["id"], "--cascade", *data)
        assert status(http, child) == 401
        cli("keys", "reset", "--yes", *data)
        refused(http.get("/v1/images"), 401)


def test_a_restored_server_is_closed_and_its_keys_wait_for_the_owner(tmp_path):
    old, new = ("--data-dir", tmp_path / "old"), ("--data-dir", tmp_path / "new")
    with serving(tmp_path / "old") as http:
        ok(http.put("/v1/collections/a"))
    before, after, kept = (cli_json("keys", "create", n, "--collection=a", *old) for n in "xyz")
    cli("keys", "revoke", before["id"], *old)
    cli("backup", tmp_path / "backup", *old)
    cli("keys", "revoke", after["id"], *old)
    assert "keys resume" in cli("restore", tmp_path / "backup", *new).stderr
    with serving(tmp_path / "new") as http:
        assert [status(http, key) for key in ("", before, after, kept)] == [401] * 4
        assert "suspended" in refused(http.get("/v1/images", headers=using(kept)), 401)
        cli("keys", "revoke", after["id"], *new)
        assert cli("keys", "resume", "--all", *new).stdout == "Resumed 1 keys.\n"
        assert [status(http, key) for key in ("", before, after, kept)] == [401, 401, 401, 200]


def test_replicas_follow_a_key_at_once_and_stay_closed_without_their_database(postgresql, tmp_path):
    shared = {"database_url": postgresql.new_database(), "files_url": str(tmp_path)}
    with serving(tmp_path / "1", **shared) as one, serving(tmp_path / "2", **shared) as other:
        ok(upload(one, blotches(0), id="p"))
        assert status(other, "") == 200
        with ThreadPoolExecutor() as pool:
            firsts = list(pool.map(lambda http: ask(http, role="admin"), [one, other] * 3))
        (admin,) = (answer.json() for answer in firsts if answer.status_code != 401)
        key = issue(one, admin, collections=["default"])
        token = token_of(one, key)
        assert (status(other, ""), status(other, key)) == (401, 200)
        assert picture(other, token).status_code == 200
        job = ok(batch(one, [{"text": "a"}], headers=using(admin) | {"Prefer": "respond-async"}))
        with one.context.collections.root.write() as writer:
            jobs.update_job(writer, job["id"], error="Can't use /srv/disk.")
        told = [other.get(f"/v1/jobs/{job['id']}", headers=using(by)).text for by in (admin, key)]
        assert ["/srv/disk" in text for text in told] == [True, False]
        one.delete(f"/v1/keys/{key['id']}", headers=using(admin))
        assert status(other, key) == picture(other, token).status_code == 401

        postgresql.stop()
        try:
            for anyone in ("", key, admin):
                cause = refused(other.get("/v1/keys", headers=using(anyone)), 503)
                assert str(postgresql.port) not in cause + other.get("/readyz").text
        finally:
            postgresql.start()
        wait_until(lambda: status(other, admin) == 200)
        assert status(other, key) == 401
