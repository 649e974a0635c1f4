"""A customer who sends seeded requests, some with another's names, and records the answers."""

import hashlib
import io
import random
import re
import uuid
import zipfile
from collections import defaultdict
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest import mock

import sqlalchemy as sa

from tests.support.servers import wait_until

# The server draws these at random: secrets, tokens, the ids of items and of keys, and cursors.
_RANDOM = re.compile(
    r"\b(clk_[0-9a-f]{64}|[0-9a-f]{96}|[0-9a-f]{20}|[0-9a-f]{16})\b|^eJ[\w-]{16,}$", re.ASCII
)
_TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z?")
_CHANGING_HEADERS = {"x-request-id", "content-length", "last-modified"}
_QUEUED = sa.text("SELECT count(*) FROM procrastinate_jobs WHERE args->>'job_id' = :id")


class Answer(NamedTuple):
    request: str
    status: int
    headers: dict[str, str]
    body: Any
    encoded: int  # The model ran on so many inputs. Fewer would show in the time that it took.


def _content(response):
    """Return the body as JSON's values, with a hash in place of each picture."""
    kind = response.headers.get("content-type", "")
    if "json" in kind and response.content:
        return response.json()
    if "zip" in kind:
        with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
        table = files.pop("photos.csv").decode()
        return [table, *([name, hashlib.sha256(data).hexdigest()] for name, data in files.items())]
    return hashlib.sha256(response.content).hexdigest() if "image" in kind else response.text


class Customer:
    """Whatever it borrows from its `neighbour` is recorded, and can be replayed without one."""

    def __init__(self, name, seed, http, secret, paths, replayed=None):
        self.name, self.http, self.paths, self.secret = name, http, paths, secret
        self.random, self.neighbour = random.Random(f"{seed} {name}"), None
        self.word = f"{name}private"  # Only this customer's items and keys have it.
        self.known = defaultdict(list, collection=[name], secret=[secret])
        self.borrowed, self.answers, self.succeeded = [], [], set()
        self._replayed, self._aliases, self._jobs = replayed, {}, []
        self._borrowing = iter(replayed.borrowed) if replayed else None
        self._ids, self.copied_ids = random.Random(f"{seed} {name} ids"), set()

    def seeding_new_ids(self):
        """Hits that tie are in order of id, so the server must draw the same ids in a replay."""

        def uuid4():
            return uuid.UUID(int=self._ids.getrandbits(128))

        return mock.patch("crosslens.ingest.items.uuid", SimpleNamespace(uuid4=uuid4))

    def chance(self, probability):
        return self.random.random() < probability

    def learn(self, kind, value):
        if value is not None and value not in self.known[kind]:
            self.known[kind].append(value)

    def theirs(self, kind, otherwise="none"):
        position = self.random.random()
        if self._borrowing:
            return next(self._borrowing)
        values = self.neighbour.known[kind] or [otherwise]
        self.borrowed.append(values[int(position * len(values))])
        return self.borrowed[-1]

    def mine(self, kind, otherwise="none"):
        return self.random.choice(self.known[kind] or [otherwise])

    def either(self, kind, otherwise="none"):
        return (self.theirs if self.chance(0.25) else self.mine)(kind, otherwise)

    def send(self, operation, target=None, *, params=(), headers=(), honest=False, **request):
        """Unless it is `honest`, a request may name any collection, and have any of its keys."""
        method, path = self.paths[operation]
        path, params, secret = re.sub("{.*}", target or "", path), dict(params), self.secret
        if not honest:
            names = [None] * 3 + [self.name] * 2 + [self.theirs("collection"), "default"]
            params.setdefault("collection", self.random.choice(names))
            secret = self.mine("secret") if self.chance(0.2) else secret
        headers = {"Authorization": f"Bearer {secret}", **dict(headers)}
        params, headers = ({k: v for k, v in d.items() if v is not None} for d in (params, headers))
        self.wait_for_jobs()
        before = self._encoded()
        with self.seeding_new_ids():
            response = self.http.request(method, path, params=params, headers=headers, **request)
        body, sent = _content(response), f"{method} {path} {params} {request}"
        self._check_shows_nothing_else(f"{response.headers} {body}", sent)
        if response.status_code < 400:
            self.succeeded.add(operation)
        shown = {k: v for k, v in response.headers.items() if k not in _CHANGING_HEADERS}
        answer = Answer(operation, response.status_code, shown, body, self._encoded() - before)
        if response.status_code == 202:  # How far the worker has come is a matter of chance.
            self._jobs.append(body["id"])
            answer = answer._replace(body=body["id"])
        if "Authorization" not in headers and params.get("token") not in self.known["token"]:
            # A token says whether it is valid, which depends on whether its owner exists.
            assert response.status_code in (401, 404), f"{self.name} got a picture by {sent}"
            answer = Answer(operation, 0, {}, None, answer.encoded)
        self._record(answer, sent)
        return body if response.is_success else None

    def wait_for_jobs(self):
        """Only the neighbour's requests overlap a customer's job, so its own answers repeat."""

        def has_left_the_queue():
            with self.http.context.collections.root.read() as reader:
                return not reader.run(_QUEUED, {"id": self._jobs[-1]}).scalar()

        if self._jobs:
            wait_until(has_left_the_queue)
            self._jobs.clear()

    def _encoded(self):
        (family,) = self.http.context.metrics._encoded.collect()
        return sum(sample.value for sample in family.samples if sample.name.endswith("_total"))

    def _check_shows_nothing_else(self, shown, sent):
        """An answer may repeat what its request said, and no more of the neighbour or the disk."""
        private = [str(self.http.context.settings.data_dir.parent), "ownerprivate"]
        if other := self.neighbour:
            drawn = (value for values in other.known.values() for value in values)
            secrets = {value for value in drawn if _RANDOM.match(value)} - other.copied_ids
            private += [other.name, *secrets]
        seen = [v for v in set(private) - self.copied_ids if v in shown and v not in sent]
        assert not seen, f"{self.name} saw {seen} in the answer to {sent[:300]}"

    def _record(self, answer, sent):
        answer = Answer(*self._comparable(list(answer)))
        if self._replayed:
            shared = self._replayed.answers[len(self.answers)]
            assert shared == answer, (
                f"A neighbour changed {self.name}'s answer {len(self.answers)}, to {sent[:300]}\n"
                f"With one: {shared}\nAlone:    {answer}"
            )
        self.answers.append(answer)

    def _comparable(self, value):
        """Number the random values in order of appearance, and blank the times."""
        if isinstance(value, dict):
            return {
                self._comparable(key): self._comparable(list(of) if key == "timings_ms" else of)
                for key, of in value.items()
            }
        if isinstance(value, list):
            return list(map(self._comparable, value))
        if not isinstance(value, str):
            return value
        aliases, timeless = self._aliases, _TIME.sub("TIME", value)
        return _RANDOM.sub(lambda m: aliases.setdefault(m[0], f"<{len(aliases)}>"), timeless)
