"""What a server does between requests: it watches its folder and its model, and tends the index."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path

from service.folders import FolderScan, ScanReport
from service.live import Live
from service.problems import EXPECTED

log = logging.getLogger(__name__)
_CHORE_SECONDS = 1


class Background:
    def __init__(self, live: Live, folder: Path | None, captions: Path | None) -> None:
        self._live, self._stop = live, threading.Event()
        self.report = None if folder is None else ScanReport()
        self._threads = [
            threading.Thread(target=self._repeat, args=[chore], name=chore.__name__)
            for chore in (live.refresh, self._maintain)
        ]
        if folder is not None:
            self._threads.append(threading.Thread(target=self._watch, args=[folder, captions]))

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join()

    def _repeat(self, chore: Callable[[], None]) -> None:
        while not self._stop.wait(_CHORE_SECONDS):
            try:
                chore()
            except Exception as error:
                log.error("%s", error, exc_info=not isinstance(error, EXPECTED))
                self._stop.wait(30)

    def _maintain(self) -> None:
        for follower in self._live.collection.followers.values():
            follower.maintain()

    def _show(self, report: ScanReport) -> None:
        """A scan that finds nothing new leaves the last report up."""
        assert self.report is not None
        changed = report.added + report.updated + report.renamed + report.removed
        differs = (report.failures, report.not_seen) != (self.report.failures, self.report.not_seen)
        if changed or self.report.state != "done" or (report.state == "done" and differs):
            if report.state == "done":
                log.info("Indexed the folder: %d files, %d changes.", report.total, changed)
                for failure in report.failures:
                    log.warning("Skipped %r: %s", failure.path, failure.error)
            self.report = report

    def _watch(self, folder: Path, captions: Path | None) -> None:
        # Polling, because network shares and container mounts send no change events.
        interval = self._live.collection.settings.watch_seconds
        scan = FolderScan(
            self._live.collection, folder, captions, stop=self._stop, on_progress=self._show
        )
        while True:
            try:
                scan.collection = self._live.collection
                scan.run()
            except Exception as error:
                if self.report is None or self.report.error != str(error):
                    log.error(
                        "Indexing failed: %s", error, exc_info=not isinstance(error, EXPECTED)
                    )
                self.report = ScanReport(state="failed", error=str(error))
            if not interval or self._stop.wait(interval):
                return
