"""Downloads large files into the Hugging Face cache so that they resume, unlike its client's."""

import hashlib
import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout
from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url
from huggingface_hub.file_download import REGEX_SHA256, http_get, repo_folder_name
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]
from tqdm import tqdm

log = logging.getLogger(__name__)

_LOG_SECONDS, _POLL_SECONDS = 5, 0.1
_running: list["Download"] = []
_is_abandoned = threading.Event()


def _blobs(repo: str) -> Path:
    return Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=repo, repo_type="model"), "blobs")


def _lock(blob: Path, blocking: bool = True) -> FileLock:
    """Return the lock that the hub's client holds while it downloads this file."""
    path = Path(constants.HF_HUB_CACHE, ".locks", blob.parents[1].name, f"{blob.name}.lock")
    return FileLock(path, mode=0o664, blocking=blocking)


@dataclass(frozen=True)
class Download:
    url: str
    blob: Path  # The cache names a large file by its SHA-256.
    size: int

    @property
    def part(self) -> Path:
        return self.blob.with_suffix(".incomplete")

    @property
    def done(self) -> int:
        """Count the bytes on disk, which also follows a download by another process."""
        with suppress(FileNotFoundError):
            return self.part.stat().st_size
        return self.size if self.blob.exists() else 0

    def __str__(self) -> str:
        return f"{self.done / 1e6:,.0f} of {self.size / 1e6:,.0f} MB"

    def run(self) -> None:
        self.blob.parent.mkdir(parents=True, exist_ok=True)
        with _lock(self.blob):
            if self.blob.exists():
                return
            # A power cut may have damaged the part that was kept, so that earns a second try.
            for _ in range(2 if self.done else 1):
                if self._fetch_rest() == self.blob.name:
                    self.part.replace(self.blob)
                    return
                self.part.unlink()
        raise OSError("what arrived has the wrong checksum")

    def _fetch_rest(self) -> str:
        """Complete the part, and return its hash."""
        with self.part.open("a+b") as file:
            if file.tell() < self.size:
                http_get(
                    self.url,
                    file,
                    resume_size=file.tell(),
                    headers=build_hf_headers(),
                    expected_size=self.size,
                    tqdm_class=partial(tqdm, disable=True),  # type: ignore[arg-type]
                )
            file.seek(0)
            return hashlib.file_digest(file, "sha256").hexdigest()


def running() -> Download | None:
    return next(iter(_running), None)


@contextmanager
def abandoned() -> Iterator[None]:
    """Make the threads that wait for a download give up, so that the process can end."""
    _is_abandoned.set()
    try:
        yield
    finally:
        _is_abandoned.clear()


def _run_and_log(download: Download, title: str) -> None:
    outcome = Future[None]()

    def run() -> None:
        try:
            download.run()
            outcome.set_result(None)
        except Exception as error:
            outcome.set_exception(error)

    def log_progress() -> float:
        log.info("Downloading %s: %s.", title, str(download))
        return time.monotonic() + _LOG_SECONDS

    next_line = log_progress()
    _running.append(download)
    try:
        # An executor's thread would keep the process alive until the download had ended.
        threading.Thread(target=run, name="download", daemon=True).start()
        while not wait([outcome], _POLL_SECONDS).done:
            if _is_abandoned.is_set():
                raise InterruptedError("Crosslens is stopping")
            if time.monotonic() >= next_line:
                next_line = log_progress()
    finally:
        _running.remove(download)
    outcome.result()
    log.info("Downloaded %s.", title)


def download(repo: str, revision: str, name: str) -> Path:
    """Download a file into the cache, and return its path there."""
    about = get_hf_file_metadata(hf_hub_url(repo, name, revision=revision), retry_on_errors=True)
    if not (about.size and about.etag and REGEX_SHA256.fullmatch(about.etag)):
        return Path(hf_hub_download(repo, name, revision=revision))  # It is a small file.
    blob = _blobs(repo) / about.etag
    url = hf_hub_url(repo, name, revision=about.commit_hash)
    _run_and_log(Download(url, blob, about.size), f"{name} of {repo}")
    path = Path(hf_hub_download(repo, name, revision=revision))  # This only links to the blob.
    if not path.is_symlink():  # Windows gets a copy instead.
        blob.unlink(missing_ok=True)
    return path


def delete_leftovers(repo: str) -> None:
    """Delete the parts that nothing will resume, such as those of the hub's killed client."""
    for part in _blobs(repo).glob("*.incomplete"):
        blob = part.with_name(part.name.partition(".")[0])
        if part.stem != blob.name or blob.exists():
            with suppress(OSError, Timeout), _lock(blob, blocking=False):
                part.unlink()
