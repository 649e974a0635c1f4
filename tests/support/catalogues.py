"""Items with made-up vectors, for tests that need no model."""

import sqlite3
from contextlib import closing

import numpy as np

from crosslens.collection.storage import Storage
from crosslens.settings import Settings
from crosslens_index.catalogue.records import Representation, View


def open_storage(opened, **settings):
    storage = opened.enter_context(Storage(Settings(**settings)))
    with storage.write() as writer:
        writer.set_bundle("b", {"f": b"\0"}, {"images": "fi", "texts": "ft"})
    return storage


def whole(sha256, vector, **parts):
    """Return the representations of an item that has a single view."""
    return {View(sha256): Representation(np.asarray(vector), parts, "float32")}


def put(writer, item, vector, **parts):
    return writer.put(item, whole(item.sha256, vector, **parts))


def sql(data_dir, statement):
    with closing(sqlite3.connect(data_dir / "catalogue.sqlite")) as connection, connection:
        return connection.execute(statement).fetchall()
