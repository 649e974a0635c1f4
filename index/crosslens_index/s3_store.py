"""A file store in an S3 bucket. The endpoint and the keys come from the usual AWS_* variables."""

import base64
import hashlib
import shutil
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import boto3
from botocore import exceptions
from botocore.config import Config
from more_itertools import chunked

from crosslens_errors import OutageError, StorageError
from crosslens_index.fencing import confirm_locks
from crosslens_index.outages import Outage

_IN_MEMORY_BYTES, _CHUNK_BYTES = 8 * 1024**2, 1024**2
_DELETING_THREADS, _KEYS_AT_ONCE = 16, 1000
# A store that freezes during any try is given up once that try and a probe have timed out.
_FIRST_TRY_SECONDS, _LATER_TRY_SECONDS, _PROBE_SECONDS = 5, 8, 2
_SLOWEST_BYTES_PER_SECOND = 2 * 1024**2  # A later try also gives the store time to write a file.
_START_SECONDS = 300
_NO_ANSWER = (exceptions.ConnectionError, exceptions.HTTPClientError)
# Without permission to list the bucket, Amazon answers 403 for a file that is missing.
_PERMISSIONS = " The keys need s3:GetObject, s3:PutObject, s3:DeleteObject and s3:ListBucket."


def connect(session: Any = None, seconds: int = _FIRST_TRY_SECONDS, attempts: int = 4) -> Any:
    config = Config(
        connect_timeout=min(3, seconds),
        read_timeout=seconds,
        retries={"mode": "standard", "total_max_attempts": attempts},
        max_pool_connections=50,
        # Some stores refuse boto3's own checksums. All of them know MD5, which `put` sends.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    return (session or boto3.Session()).client("s3", config=config)


class Bucket:
    """A call that gets no answer is tried again, with more time, only if the store is alive."""

    def __init__(self, name: str) -> None:
        session = boto3.Session()
        self.name, self.client = name, connect(session)
        self._prober = connect(session, _PROBE_SECONDS, attempts=1)
        self._outage = Outage(f"The bucket {name!r}", self._answers)
        self.client.meta.events.register("before-send.s3", self._before_each_try)
        self.client.meta.events.register_first("needs-retry.s3", self._after_each_try)

    def _answers(self) -> bool:
        try:
            self._prober.head_bucket(Bucket=self.name)
        except (exceptions.BotoCoreError, exceptions.ClientError) as error:
            return not isinstance(error, _NO_ANSWER)
        return True

    def _before_each_try(self, request: Any, **_: Any) -> None:
        if message := self._outage.message:
            raise OutageError(message)
        if request.method not in ("GET", "HEAD"):
            confirm_locks()
        if request.context["retries"]["attempt"] > 1:
            writing = int(request.headers.get("Content-Length", 0)) / _SLOWEST_BYTES_PER_SECOND
            request.context["read_timeout"] = _LATER_TRY_SECONDS + writing

    def _after_each_try(self, caught_exception: Exception | None, **_: Any) -> None:
        is_unanswered = isinstance(caught_exception, _NO_ANSWER)
        if is_unanswered and (self._outage.message or not self._answers()):
            raise self._outage.begin(caught_exception) from caught_exception

    @contextmanager
    def storage_errors(self, missing_ok: bool = False) -> Iterator[None]:
        try:
            yield
        except (exceptions.BotoCoreError, exceptions.ClientError) as error:
            is_answer = isinstance(error, exceptions.ClientError)
            code = error.response["Error"]["Code"] if is_answer else None
            if not (missing_ok and code in ("404", "NoSuchKey")):
                hint = _PERMISSIONS * (code in ("403", "AccessDenied"))
                raise StorageError(
                    f"The bucket {self.name!r} can't be used: {error}.{hint}"
                ) from error

    def create_if_absent(self) -> None:
        """Wait for a store that is starting."""
        deadline = time.monotonic() + _START_SECONDS
        while True:
            try:
                with self.storage_errors():
                    names = [bucket["Name"] for bucket in self.client.list_buckets()["Buckets"]]
                    if self.name not in names:
                        self.client.create_bucket(Bucket=self.name)
                return
            except OutageError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(1)


class S3Store:
    def __init__(self, bucket: Bucket, prefix: str) -> None:
        self._client, self._bucket, self._prefix = bucket.client, bucket.name, prefix
        self._storage_errors = bucket.storage_errors

    def _object(self, key: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + key}

    def __contains__(self, key: str) -> bool:
        with self._storage_errors(missing_ok=True):
            return bool(self._client.head_object(**self._object(key))["ContentLength"])
        return False

    def __iter__(self) -> Iterator[str]:
        with self._storage_errors():
            pages = self._client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self._bucket, Prefix=self._prefix):
                for entry in page.get("Contents", []):
                    yield entry["Key"].removeprefix(self._prefix)

    def get(self, key: str) -> bytes | None:
        with self._storage_errors(missing_ok=True):
            return bytes(self._client.get_object(**self._object(key))["Body"].read())
        return None

    def open(self, key: str) -> IO[bytes] | None:
        with self._storage_errors(missing_ok=True), ExitStack() as stack:
            body = self._client.get_object(**self._object(key))["Body"]
            copy = stack.enter_context(SpooledTemporaryFile(_IN_MEMORY_BYTES))
            shutil.copyfileobj(body, copy)
            copy.seek(0)
            stack.pop_all()
            return copy
        return None

    def put(self, key: str, stream: IO[bytes]) -> None:
        stream.seek(0)
        md5 = hashlib.md5(usedforsecurity=False)
        while chunk := stream.read(_CHUNK_BYTES):
            md5.update(chunk)
        stream.seek(0)
        checksum = base64.b64encode(md5.digest()).decode()
        with self._storage_errors():
            self._client.put_object(**self._object(key), Body=stream, ContentMD5=checksum)

    def delete(self, key: str) -> None:
        with self._storage_errors():
            self._client.delete_object(**self._object(key))

    def delete_all(self) -> None:
        # Not every store that speaks S3 has its call that deletes many objects.
        with ThreadPoolExecutor(_DELETING_THREADS) as pool:
            for keys in chunked(self, _KEYS_AT_ONCE):
                list(pool.map(self.delete, keys))


if __name__ == "__main__":  # The cluster's Compose file makes its bucket with this.
    try:
        Bucket(sys.argv[1]).create_if_absent()
    except StorageError as error:
        sys.exit(str(error))
