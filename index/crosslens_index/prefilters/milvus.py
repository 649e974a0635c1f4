"""Keep a Milvus collection, which all replicas share as their prefilter, in sync.

Whichever process first sees a new sequence number sends the changes, under a lock. A row of the
collection holds the last number sent, so a collection that is lost or rolled back is filled again.
"""

import hashlib
import logging
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from itertools import chain
from typing import Any

import grpc
import numpy as np
from more_itertools import chunked
from pymilvus import DataType, MilvusClient, MilvusException

from crosslens_errors import OutageError, StorageError
from crosslens_index.catalogue import Catalogue, Reader
from crosslens_index.fencing import confirm_locks
from crosslens_index.outages import Outage
from crosslens_index.prefilters.protocol import NO_NEIGHBOURS, Changes, Neighbours, top_k
from crosslens_index.prefilters.vector_sets import VECTOR_SETS, IndexName

log = logging.getLogger(__name__)
_PROGRESS_ROW = 0  # No item has this key.
_MAX_RESULTS, _KEYS_PER_FILTER, _ROWS_PER_CALL = 16_384, 50_000, 1000
_TIMEOUT_SECONDS, _PROBE_SECONDS, _SLOW_SECONDS = 10, 2, 300
_GLOBAL_INDEX: dict[str, Any] = {"index_type": "AUTOINDEX"}
_REGION_INDEX: dict[str, Any] = {"index_type": "IVF_SQ8", "params": {"nlist": 1024}}
_NPROBE = 128
_MIN_EF = 256  # HNSW's default is the limit, which misses much for a query of another modality.
# pymilvus pings every ten seconds, and a server with gRPC's defaults hangs up on that.
GRPC_OPTIONS = {"grpc.keepalive_time_ms": 360_000, "grpc.keepalive_permit_without_calls": False}
_ERRORS = (MilvusException, grpc.RpcError)
logging.getLogger("pymilvus").setLevel(logging.CRITICAL)  # It would log each error that it raises.


@cache
def _outage_at(_uri: str) -> Outage:
    """All the indexes on one server share this."""
    return Outage("Milvus")


def _connect(uri: str, token: str | None) -> MilvusClient:
    return MilvusClient(uri, token=token or "", timeout=_TIMEOUT_SECONDS, grpc_options=GRPC_OPTIONS)


@contextmanager
def _storage_errors() -> Iterator[None]:
    try:
        yield
    except _ERRORS as error:
        raise StorageError(f"Milvus can't be used: {error}. Check CROSSLENS_MILVUS_URI.") from error


def drop_indexes(place: str, uri: str, token: str | None) -> None:
    """Drop every index of a named collection."""
    with _storage_errors(), closing(_connect(uri, token)) as client:
        for name in client.list_collections(timeout=_TIMEOUT_SECONDS):
            if name.startswith(f"crosslens_{place}_"):
                client.drop_collection(name, _TIMEOUT_SECONDS)


class MilvusIndex:
    device, method = "milvus", "milvus"

    def __init__(
        self, catalogue: Catalogue, name: IndexName, uri: str, token: str | None, place: str = ""
    ) -> None:
        """A named collection gives its `place`, by which its indexes are found and dropped."""
        self._catalogue, self._vector_set = catalogue, VECTOR_SETS[name]
        self._kind = kind = self._vector_set.kind
        self._lock, self._sequence, self._exists = threading.Lock(), -1, False
        with catalogue.read() as reader:
            self._space = reader.state.vector_space(kind)
            self._properties = {"crosslens.of": f"{reader.state.collection}:{name}"}
        self._prefix = f"crosslens_{place}_{name}_" if place else f"crosslens_{name}_"
        self._name = self._prefix + hashlib.sha256(self._space.encode()).hexdigest()[:16]
        with _storage_errors():
            self._client = _connect(uri, token)
        self._outage = _outage_at(uri)

    def _answers(self) -> bool:
        with suppress(*_ERRORS):
            self._client.list_collections(timeout=_PROBE_SECONDS)
            self._outage.end()
            return True
        return False

    def _check_outage(self) -> None:
        if (message := self._outage.message) and not self._answers():
            raise OutageError(message)

    @contextmanager
    def _storage_errors(self) -> Iterator[None]:
        try:
            self._check_outage()
            with _storage_errors():
                yield
        except StorageError as error:
            self._sequence = -1  # It may come back with less than it had.
            if isinstance(error.__cause__, _ERRORS) and not self._answers():
                raise self._outage.begin(error.__cause__) from error
            raise

    @property
    def _writer(self) -> MilvusClient:
        """The client, for a call that only the holder of the lock may make."""
        confirm_locks()
        return self._client

    @contextmanager
    def _locked(self) -> Iterator[Reader]:
        with self._catalogue.lock(self._name, is_urgent=True), self._catalogue.read() as reader:
            yield reader

    def current(self, known: int | None = None) -> "MilvusIndex":
        if known is not None and known <= self._sequence:
            return self
        self._check_outage()  # Requests would otherwise each wait for those before them.
        with self._lock, self._storage_errors():
            with self._catalogue.read() as reader:
                if reader.state.sequence == self._sequence:
                    return self
            with self._locked() as reader:
                if reader.state.vector_space(self._kind) == self._space:
                    self._catch_up(reader)
                self._sequence = reader.state.sequence
        return self

    def _progress(self) -> int:
        self._exists = self._client.has_collection(self._name, timeout=_TIMEOUT_SECONDS)
        if not self._exists:
            return 0
        # Its creation may have been interrupted.
        if not self._client.list_indexes(self._name, timeout=_TIMEOUT_SECONDS):
            self._writer.create_index(self._name, self._indexes(), _TIMEOUT_SECONDS)
        self._client.load_collection(self._name, timeout=_TIMEOUT_SECONDS)
        rows = self._client.get(self._name, [_PROGRESS_ROW], ["sequence"], _TIMEOUT_SECONDS)
        return int(rows[0]["sequence"]) if rows else 0

    def _catch_up(self, reader: Reader) -> None:
        sequence, done = reader.state.sequence, self._progress()
        if done > sequence:
            log.warning("Milvus is ahead of the catalogue, so %s is rebuilt.", self._name)
            self._drop()
            done = 0
        for chunk in self._vector_set.changes(reader, after=done):
            for batch in chunked(chunk, _ROWS_PER_CALL):
                self._apply(batch)
        if self._exists:
            # Always write this row: a search waits for this client's last write, and so for all.
            row = {"pk": _PROGRESS_ROW, "vector": [0.0] * self._width(), "sequence": sequence}
            self._writer.upsert(self._name, [row], _TIMEOUT_SECONDS)

    def _width(self) -> int:
        fields = self._client.describe_collection(self._name, _TIMEOUT_SECONDS)["fields"]
        return next(int(field["params"]["dim"]) for field in fields if field["name"] == "vector")

    def _apply(self, changes: Changes) -> None:
        rows = [
            {"pk": pk, "vector": v.astype(float).tolist(), "sequence": 0}
            for pk, v in changes
            if v is not None
        ]
        if rows and not self._exists:
            self._create(len(rows[0]["vector"]))
        if rows:
            self._writer.upsert(self._name, rows, _TIMEOUT_SECONDS)
        if self._exists and (gone := [pk for pk, vector in changes if vector is None]):
            self._writer.delete(self._name, gone, _TIMEOUT_SECONDS)

    def _indexes(self) -> Any:
        indexes = self._client.prepare_index_params()
        index = _GLOBAL_INDEX if self._vector_set.slots == 1 else _REGION_INDEX
        indexes.add_index("vector", metric_type="IP", **index)
        return indexes

    def _drop_collections_of_earlier_models(self) -> None:
        for name in self._client.list_collections(timeout=_TIMEOUT_SECONDS):
            if name.startswith(self._prefix) and name != self._name:
                description = self._client.describe_collection(name, _TIMEOUT_SECONDS)
                if self._properties.items() <= description["properties"].items():
                    self._writer.drop_collection(name, _TIMEOUT_SECONDS)

    def _create(self, width: int) -> None:
        self._drop_collections_of_earlier_models()
        schema = self._client.create_schema()
        schema.add_field("pk", DataType.INT64, is_primary=True)
        schema.add_field("vector", DataType.FLOAT_VECTOR, dim=width)
        schema.add_field("sequence", DataType.INT64)
        self._writer.create_collection(
            self._name,
            schema=schema,
            index_params=self._indexes(),
            consistency_level="Strong",
            properties=self._properties,
            timeout=_SLOW_SECONDS,
        )
        self._exists = True

    def _drop(self) -> None:
        self._writer.drop_collection(self._name, _TIMEOUT_SECONDS)
        self._exists = False

    def _nearest(self, vector: np.ndarray, count: int, condition: str) -> Neighbours:
        depth = count + 8
        while True:
            limit = min(depth, _MAX_RESULTS)
            is_global = self._vector_set.slots == 1
            params = {"ef": max(limit, _MIN_EF)} if is_global else {"nprobe": _NPROBE}
            (hits,) = self._client.search(
                self._name,
                [vector.tolist()],
                condition,
                limit,
                search_params={"params": params},
                consistency_level="Session",  # "Strong" waits for a tick of the server's clock.
                timeout=_TIMEOUT_SECONDS,
            )
            # Equal vectors in different segments may differ in the last bit, so round.
            scores = np.array([hit["distance"] for hit in hits]).round(6)
            if len(hits) < depth or scores[-1] < scores[count - 1]:
                return np.array([hit["pk"] for hit in hits], np.int64), scores
            depth *= 4

    def _nearest_among(self, vector: np.ndarray, count: int, keys: list[int]) -> Neighbours:
        """Search among these keys. Score them here if the index gives up on so narrow a filter."""
        pks, scores = self._nearest(vector, count, f"pk in {keys}")
        if len(pks) >= min(count, len(keys), _MAX_RESULTS):
            return pks, scores
        rows = [
            row
            for batch in chunked(keys, _ROWS_PER_CALL)
            for row in self._client.get(
                self._name, batch, ["vector"], _TIMEOUT_SECONDS, consistency_level="Session"
            )
        ]
        scores = np.array([np.dot(row["vector"], vector.astype(float)) for row in rows]).round(6)
        return np.array([row["pk"] for row in rows], np.int64), scores

    def search(
        self, vector: np.ndarray, count: int, allowed: np.ndarray | None = None
    ) -> Neighbours:
        try:
            return self._search(vector, count, allowed)
        except OutageError:
            raise
        except StorageError:  # It may have lost the collection.
            return self.current()._search(vector, count, allowed)

    def _search(self, vector: np.ndarray, count: int, allowed: np.ndarray | None) -> Neighbours:
        if not self._exists or (allowed is not None and not len(allowed)):
            return NO_NEIGHBOURS
        with self._storage_errors():
            if allowed is None:
                return top_k(*self._nearest(vector, count, f"pk != {_PROGRESS_ROW}"), count)
            parts = chunked(allowed.tolist(), _KEYS_PER_FILTER)
            results = [self._nearest_among(vector, count, keys) for keys in parts]
        pks, scores = map(np.concatenate, zip(*results, strict=True))
        return top_k(pks, scores, count)

    def maintain(self) -> None:
        with suppress(StorageError):  # The next search reports it.
            self.current()

    def differences(self) -> int:
        """Return the difference between Milvus's count of vectors and the catalogue's."""
        with self._storage_errors(), self._locked() as reader:
            self._catch_up(reader)
            if not self._exists:
                return 0
            (stored,) = self._client.query(
                self._name, f"pk != {_PROGRESS_ROW}", ["count(*)"], _SLOW_SECONDS
            )
            rows = chain.from_iterable(self._vector_set.changes(reader, after=0))
            return abs(int(stored["count(*)"]) - sum(vector is not None for _, vector in rows))

    def rebuild(self) -> None:
        with self._storage_errors(), self._locked() as reader:
            self._drop()
            self._catch_up(reader)

    def close(self) -> None:
        self.maintain()
        self._client.close()
