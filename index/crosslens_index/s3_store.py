"""A file store in an S3 bucket. The endpoint and the keys come from the usual AWS_* variables."""

import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from more_itertools import chunked

from crosslens_errors import StorageError

_IN_MEMORY_BYTES = 8 * 1024**2
_DELETING_THREADS, _KEYS_AT_ONCE = 16, 1000
# Without permission to list the bucket, Amazon answers 403 for a file that is missing.
_PERMISSIONS = " The keys need s3:GetObject, s3:PutObject, s3:DeleteObject and s3:ListBucket."


def connect() -> Any:
    config = Config(
        connect_timeout=3,
        read_timeout=30,
        retries={"mode": "standard", "total_max_attempts": 3},
        max_pool_connections=50,
    )
    return boto3.Session().client("s3", config=config)


class S3Store:
    def __init__(self, client: Any, bucket: str, prefix: str) -> None:
        self._client, self._bucket, self._prefix = client, bucket, prefix

    @contextmanager
    def _storage_errors(self, missing_ok: bool = False) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError) as error:
            code = error.response["Error"]["Code"] if isinstance(error, ClientError) else None
            if not (missing_ok and code in ("404", "NoSuchKey")):
                hint = _PERMISSIONS * (code in ("403", "AccessDenied"))
                raise StorageError(
                    f"The bucket {self._bucket!r} can't be used: {error}.{hint}"
                ) from error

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
        with self._storage_errors():
            self._client.put_object(**self._object(key), Body=stream)

    def delete(self, key: str) -> None:
        with self._storage_errors():
            self._client.delete_object(**self._object(key))

    def delete_all(self) -> None:
        # Not every store that speaks S3 has its call that deletes many objects.
        with ThreadPoolExecutor(_DELETING_THREADS) as pool:
            for keys in chunked(self, _KEYS_AT_ONCE):
                list(pool.map(self.delete, keys))
