"""Test that a frozen process loses each kind of lock, and that a slow one keeps them all."""

import io
import json
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from crosslens_index.catalogue import Catalogue
from crosslens_index.catalogue.postgresql import SILENT_SECONDS
from crosslens_index.file_stores import FolderStore
from crosslens_index.s3_store import Bucket, S3Store
from tests.support.lock_holders import LOCKS, count_waiting, write
from tests.support.servers import wait_until


@contextmanager
def holder(bucket, folder, urls):
    pairs = [part for pair in urls.items() for part in pair]
    command = [sys.executable, "-m", "tests.support.lock_holders", bucket, folder, *pairs]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], **pipes) as process:
        try:
            assert process.stdout.readline() == "holding\n"
            yield process
        finally:
            process.kill()


def writes_made_by(process):
    return json.loads(process.communicate("\n", timeout=120)[0])


def take(kind, catalogue):
    """Take the lock as the next in line would, and return when that was."""

    def try_it():
        with LOCKS[kind](catalogue) as is_taken:
            return is_taken

    if kind == "reindex":
        wait_until(try_it, pause=0.5)
    elif kind in ("job", "milvus", "registry"):
        try_it()
    else:
        write(catalogue)
    return time.monotonic()


def test_a_frozen_process_loses_its_locks_and_a_slow_one_keeps_them(postgresql, s3, tmp_path):
    bucket = urlsplit(s3.new_bucket()).netloc
    stores = S3Store(Bucket(bucket), ""), FolderStore(tmp_path)
    urls = {kind: postgresql.new_database_of_a_plain_user() for kind in LOCKS}
    with ExitStack() as opened:
        catalogues = {
            kind: opened.enter_context(closing(Catalogue(url))) for kind, url in urls.items()
        }
        for store in stores:
            for kind in LOCKS:
                store.put(kind, io.BytesIO(b"x"))
        pool = opened.enter_context(ThreadPoolExecutor(len(LOCKS) + 4))
        slow = opened.enter_context(holder(bucket, tmp_path, {"all": urls.pop("all")}))
        frozen = opened.enter_context(holder(bucket, tmp_path, urls))
        kinds = "job", "milvus", "backup", "registry"
        behind_slow = [pool.submit(take, kind, catalogues["all"]) for kind in kinds]
        wait_until(lambda: count_waiting(catalogues["all"]) == len(kinds))

        frozen.send_signal(signal.SIGSTOP)
        began = time.monotonic()
        turns = {kind: pool.submit(take, kind, catalogues[kind]) for kind in urls}
        waits = {kind: round(turn.result(90) - began, 1) for kind, turn in turns.items()}
        print("The seconds for which a frozen process held each lock:", waits)
        assert max(waits.values()) <= 30 and waits["milvus"] <= 10

        time.sleep(max(0, began + SILENT_SECONDS + 5 - time.monotonic()))
        assert not any(turn.done() for turn in behind_slow)
        assert writes_made_by(slow) == {"all": ["s3", "folder", "commit"]}
        assert all(turn.result(90) for turn in behind_slow)

        frozen.send_signal(signal.SIGCONT)
        assert writes_made_by(frozen) == {kind: [] for kind in urls}
        assert [set(store) for store in stores] == [set(urls)] * 2
        for kind in urls:
            with catalogues[kind].read() as reader:
                has_written = kind not in ("job", "reindex", "milvus", "registry")
                assert reader.state.sequence == has_written, kind
