"""What a server does between requests: it watches its folder, and saves snapshots."""

import logging
import threading
from pathlib import Path

from service.collection import Collection
from service.folders import FolderScan, ScanReport
from service.problems import EXPECTED

log = logging.getLogger(__name__)
_SNAPSHOT_AFTER_CHANGES, _SNAPSHOT_CHECK_SECONDS = 5000, 60


class Background:
    def __init__(self, collection: Collection, folder: Path | None, captions: Path | None) -> None:
        self._collection, self._stop = collection, threading.Event()
        self.report: ScanReport | None = None
        self._threads = [threading.Thread(target=self._save_snapshots, name="snapshots")]
        if folder is not None:
            self.report = ScanReport()
            scan = FolderScan(collection, folder, captions, stop=self._stop, on_progress=self._show)
            self._threads.append(threading.Thread(target=self._watch, args=[scan], name="folder"))

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join()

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

    def _watch(self, scan: FolderScan) -> None:
        # Polling, because network shares and container mounts send no change events.
        interval = self._collection.settings.watch_seconds
        while True:
            try:
                scan.run()
            except Exception as error:
                if self.report is None or self.report.error != str(error):
                    log.error(
                        "Indexing failed: %s", error, exc_info=not isinstance(error, EXPECTED)
                    )
                self.report = ScanReport(state="failed", error=str(error))
            if not interval or self._stop.wait(interval):
                return

    def _save_snapshots(self) -> None:
        while not self._stop.wait(_SNAPSHOT_CHECK_SECONDS):
            self._collection.save_snapshots(min_changes=_SNAPSHOT_AFTER_CHANGES)
