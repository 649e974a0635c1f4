"""A program that takes the catalogue's locks, and tries to write once it reads a line.

Its arguments are a bucket, a folder, and pairs of a lock's kind and a database's URL. It prints
"holding", and at its end what became of each write.
"""

import json
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from crosslens_errors import StorageError
from crosslens_index.catalogue import Catalogue
from crosslens_index.file_stores import FolderStore
from crosslens_index.s3_store import Bucket, S3Store
from tests.support.servers import wait_until


def count_waiting(catalogue):
    with catalogue.read() as reader:
        return reader.connection.exec_driver_sql(
            "SELECT count(*) FROM pg_stat_activity "
            "WHERE datname = current_database() AND wait_event_type = 'Lock'"
        ).scalar()


def write(catalogue):
    with catalogue.write():
        pass


@contextmanager
def _write_with_more_queued(catalogue):
    with ThreadPoolExecutor() as pool, catalogue.write():
        for _ in range(3):
            pool.submit(write, catalogue)
        wait_until(lambda: count_waiting(catalogue) == 3)
        yield


@contextmanager
def _migration(catalogue):
    with catalogue.lock("migration"), catalogue.transaction(write=True) as connection:
        connection.exec_driver_sql("ALTER TABLE state ADD COLUMN added integer")
        yield


@contextmanager
def _sending(catalogue):
    """Send a statement's first message whole, which stops the idle timer, and half of the next."""
    with catalogue.write() as writer:
        parse, half_of_bind = b"P\0\0\0\x10\0SELECT 1\0\0\0", b"B\0\0\1\0\0\0"
        os.write(writer.driver_connection().fileno(), parse + half_of_bind)
        yield


@contextmanager
def _receiving(catalogue):
    """Ask for more than the sockets' buffers take, and read none of it."""
    with catalogue.write() as writer:
        session = writer.driver_connection().pgconn
        session.send_query(b"SELECT repeat('x', 30000000)")
        yield
        while session.get_result() is not None:
            pass


@contextmanager
def _all(catalogue):
    with ExitStack() as held:
        for kind in ("job", "milvus", "backup", "registry"):
            held.enter_context(LOCKS[kind](catalogue))
        yield


LOCKS = {
    "writer": _write_with_more_queued,
    "backup": Catalogue.pause_writes,
    "registry": Catalogue.write_registry,
    "job": lambda catalogue: catalogue.lock("job"),
    "reindex": lambda catalogue: catalogue.lock("reindex", wait=False),
    "milvus": lambda catalogue: catalogue.lock("milvus", is_urgent=True),
    "migration": _migration,
    "sending": _sending,
    "receiving": _receiving,
    "all": _all,
}


def _hold_then_write(kind, url, stores, holding, go_on):
    made = []

    def attempt(name, action, *arguments):
        try:
            action(*arguments)
            made.append(name)
        except StorageError:
            pass

    def under_the_lock(catalogue):
        with LOCKS[kind](catalogue):
            holding.wait()
            go_on.wait()
            for name, store in stores.items():
                attempt(name, store.delete, kind)
            if kind in ("job", "reindex", "milvus"):
                attempt("catalogue", write, catalogue)
        if kind in ("job", "reindex", "milvus"):
            raise StorageError  # Such a lock has nothing of its own to commit.

    with closing(Catalogue(url)) as catalogue:
        attempt("commit", under_the_lock, catalogue)
    return made


def main(bucket, folder, *pairs):
    urls = dict(zip(pairs[::2], pairs[1::2], strict=True))
    stores = {"s3": S3Store(Bucket(bucket), ""), "folder": FolderStore(Path(folder))}
    holding, go_on = threading.Barrier(len(urls) + 1, timeout=300), threading.Event()
    with ThreadPoolExecutor(len(urls)) as pool:
        made = {
            kind: pool.submit(_hold_then_write, kind, url, stores, holding, go_on)
            for kind, url in urls.items()
        }
        holding.wait()
        print("holding", flush=True)
        sys.stdin.readline()
        go_on.set()
    print(json.dumps({kind: each.result() for kind, each in made.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
