"""Scans every source when its files change, and now and then in case no change was announced."""

import logging
import os
import threading
import time
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from pathlib import Path

import watchfiles

from crosslens.collection.live import Live
from crosslens.folders.exclusion import IGNORE_FILE, is_skipped
from crosslens.folders.report import ScanReport, together
from crosslens.folders.scan import FolderScan
from crosslens.folders.sources import open_source
from crosslens.folders.survey import root_of
from crosslens.inference.engine import Engine
from crosslens.settings import Settings
from crosslens_errors import CrosslensError
from crosslens_index.catalogue import sources
from crosslens_index.catalogue.records import Source

log = logging.getLogger(__name__)
_TICK_SECONDS, _NEW_SOURCES_SECONDS = 0.5, 3
# Left to itself, a watch rests so long that looking takes a small share of one core.
_REST_PER_SECOND_OF_LOOKING, _LEAST_REST_SECONDS, _MOST_REST_SECONDS = 500, 30, 3600


class _SourceWatch:
    def __init__(self, live: Live, engine: Engine, settings: Settings, source: Source) -> None:
        self._live, self._settings, self._source = live, settings, source
        self.report, self.stop = ScanReport(), threading.Event()
        self._scan = FolderScan(engine, settings, stop=self.stop, on_progress=self._show)
        self.thread = threading.Thread(target=self._run, name="watch")

    def _show(self, report: ScanReport) -> None:
        """A scan that finds nothing new leaves the last report up."""
        old, new = (
            (own.failures, own.not_seen, own.warnings, own.bad_sidecars, own.skipped)
            for own in (self.report, report)
        )
        changes, is_done = report.count_changes(), report.state == "done"
        if changes or self.report.state != "done" or (is_done and old != new):
            if is_done and (changes or self.report.state != "done" or old[:-1] != new[:-1]):
                name, total = self._source.name, report.total
                log.info("Indexed the source %r: %d files, %d changes.", name, total, changes)
                if report.not_seen:
                    log.warning("%d of its photos are kept, but are offline.", report.not_seen)
                for failure in report.failures + report.bad_sidecars:
                    log.warning("Skipped %r: %s", failure.path, failure.error)
                for warning in report.warnings:
                    log.warning("No caption was deleted. %r", warning)
            self.report = report

    def _look(self) -> float:
        """Gives the moment at which to look again, if nothing is announced."""
        began, changes = time.monotonic(), 0
        try:
            with (collection := self._live.current()).read() as reader:
                found = sources.list_sources(reader, pk=self._source.pk)
            for source in found:
                changes = self._scan.run(collection, source).count_changes()
        except Exception as error:
            if self.report.error != str(error):
                log.error(
                    "Indexing failed: %s", error, exc_info=not isinstance(error, CrosslensError)
                )
            self.report = ScanReport(state="failed", error=str(error))
        rest = _REST_PER_SECOND_OF_LOOKING * (time.monotonic() - began)
        rest = min(rest, _MOST_REST_SECONDS) if not (changes or self.report.error) else 0
        return time.monotonic() + (self._settings.watch_seconds or max(rest, _LEAST_REST_SECONDS))

    def _announcements(self) -> Generator[bool, None, None]:
        """At each tick, whether anything has changed. Network disks announce nothing."""
        root, data = root_of(self._source), self._settings.data_dir.resolve()

        def matters(_change: watchfiles.Change, name: str) -> bool:
            if Path(name).is_relative_to(data) and data != root:
                return False
            parts = map(os.fsencode, Path(os.path.relpath(name, root)).parts)
            return not any(is_skipped(part) and part != IGNORE_FILE for part in parts)

        tick = int(1000 * _TICK_SECONDS)
        # It fails for a root that is absent, and past the system's limit on watched folders.
        with suppress(OSError, RuntimeError, ValueError):
            for changes in watchfiles.watch(
                root,
                watch_filter=matters,
                step=tick,
                rust_timeout=tick,
                yield_on_timeout=True,
                force_polling=False,
                ignore_permission_denied=True,
                stop_event=self.stop,
            ):
                yield bool(changes)
        while not self.stop.wait(_TICK_SECONDS):
            yield False

    def _identity(self) -> tuple[int, int] | None:
        with suppress(OSError):
            return (status := root_of(self._source).stat()).st_dev, status.st_ino
        return None

    def _run(self) -> None:
        if self._settings.watch_seconds == 0:
            self._look()
            return
        while not self.stop.is_set():
            due, identity = 0.0, self._identity()
            with closing(self._announcements()) as announcements:
                for has_changed in announcements:
                    if due and self._identity() != identity:  # Mounted or unmounted.
                        break
                    if has_changed or time.monotonic() >= due:
                        due = self._look()


class Watch:
    """All sources, each on a thread of its own, so that a slow disk holds up no other."""

    def __init__(
        self,
        live: Live,
        engine: Engine,
        settings: Settings,
        folders: Sequence[Path],
        captions: Path | None,
        excludes: Sequence[str] = (),
    ) -> None:
        self._live, self._engine, self._settings = live, engine, settings
        self._folders, self._captions, self._excludes = folders, captions, excludes
        self._served: list[int] = []
        self._opening = ScanReport() if folders else None
        self._watches: dict[tuple[int, bytes], _SourceWatch] = {}

    def report_of(self, source_pk: int | None) -> ScanReport | None:
        return next((own.report for key, own in self._watches.items() if key[0] == source_pk), None)

    @property
    def report(self) -> ScanReport | None:
        """That of the served folders together."""
        reports = list(filter(None, map(self.report_of, self._served)))
        return together(reports) if reports else self._opening

    def is_indexing(self) -> bool:
        reports = [self._opening, *(own.report for own in self._watches.values())]
        return any(own and own.state in ("listing", "indexing") for own in reports)

    def _follow_sources(self) -> None:
        collection = self._live.current()
        for folder in self._folders[len(self._served) :]:
            source = open_source(collection, folder, None, self._captions, self._excludes)
            self._served.append(source.pk)
        with collection.read() as reader:
            found = {(own.pk, own.root): own for own in sources.list_sources(reader)}
        old, watches = self._watches, {}
        for key, source in found.items():
            parts = self._live, self._engine, self._settings, source
            watches[key] = old.get(key) or _SourceWatch(*parts)
        self._watches, self._opening = watches, None
        _end([own for key, own in old.items() if key not in watches])
        for key in watches.keys() - old.keys():
            watches[key].thread.start()

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                self._follow_sources()
            except CrosslensError as error:
                if self._opening:
                    self._opening = ScanReport(state="failed", error=str(error))
            stop.wait(_NEW_SOURCES_SECONDS)
        _end(list(self._watches.values()))


def _end(watches: list[_SourceWatch]) -> None:
    for own in watches:
        own.stop.set()
    for own in watches:
        own.thread.join()
