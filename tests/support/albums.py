"""A collection on a live server, as a test of the page fills and reads it."""

from dataclasses import dataclass

import httpx

from tests.support.api import ok, upload
from tests.support.photos import blotches


@dataclass
class Album:
    http: httpx.Client
    url: str

    def add(self, name, seed=0, **fields):
        """Upload a picture under this id. Those with one seed are duplicates."""
        return ok(upload(self.http, blotches(seed), f"{name}.png", id=name, **fields))

    def get(self, name):
        return ok(self.http.get(f"/v1/images/{name}"))

    def patch(self, name, **metadata):
        ok(self.http.patch(f"/v1/images/{name}", json={"metadata": metadata}))

    def ids(self, listing="images"):
        return sorted(item["id"] for item in ok(self.http.get(f"/v1/{listing}"))["items"])

    def captions(self, name):
        return [caption["text"] for caption in self.get(name)["captions"]]
