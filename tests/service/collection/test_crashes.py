"""Kills a server during concurrent writes. For a longer run, give `--kills 100`."""

import hashlib
import itertools
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.api import cli_json, ids, listed, search_image, upload
from tests.support.photos import blotches
from tests.support.processes import Service

pytestmark = pytest.mark.tiny

PICTURES = [blotches(seed) for seed in range(8)]  # They are few, so that writers share files.
HASHES = [hashlib.sha256(data).hexdigest() for data in PICTURES]


def write_until_killed(http, rng, possible, numbers):
    """`possible` has, for each id, the states that it may be found in."""
    for acknowledged in itertools.count():
        name, choice = rng.choice(sorted(possible)), rng.randrange(len(PICTURES))
        number = next(numbers)
        caption = f"caption {number % 3}"
        wanted = None if rng.random() < 0.3 else (HASHES[choice], number, caption)
        possible[name].add(wanted)
        try:
            if wanted is None:
                assert http.delete(f"/v1/images/{name}").status_code in (204, 404)
            else:
                fields = {"id": name, "caption": [caption], "metadata": {"n": number}}
                assert upload(http, PICTURES[choice], **fields).is_success
        except httpx.TransportError:
            return acknowledged
        possible[name] = {wanted}


def assert_nothing_is_lost(http, writers):
    items = listed(http)
    for possible in writers:
        for name in possible:
            item = items.get(name)
            state = item and (
                item["sha256"],
                item["metadata"]["n"],
                *(caption["text"] for caption in item["captions"]),
            )
            assert state in possible[name]
            possible[name] = {state}
            if item:
                assert (
                    http.get(f"/v1/images/{name}/file").content == PICTURES[HASHES.index(state[0])]
                )
    assert sorted(ids(search_image(http, PICTURES[0], k=100))) == sorted(items)


def test_no_acknowledged_write_is_lost(tmp_path, pytestconfig):
    rng, numbers, total = random.Random(0), itertools.count(), 0
    writers = [{f"w{writer}-{n}": {None} for n in range(4)} for writer in range(4)]
    kills = pytestconfig.getoption("kills")
    with Service(data_dir=tmp_path) as service:
        for kill in range(kills):
            with ThreadPoolExecutor() as pool:
                runs = [
                    pool.submit(
                        write_until_killed,
                        service.http,
                        random.Random(rng.random()),
                        states,
                        numbers,
                    )
                    for states in writers
                ]
                time.sleep(rng.uniform(0.3, 1.5))
                service.stop(signal.SIGKILL)
                total += sum(run.result() for run in runs)
            assert cli_json("check", "--dry-run", "--data-dir", tmp_path)["faults"] == [], kill
            service.start()
            assert_nothing_is_lost(service.http, writers)
    assert total > kills
    print(f"{kills} kills, {total} acknowledged writes")
