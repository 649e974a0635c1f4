"""The worker that runs any backfill in the background."""

import threading

import pytest

from crosslens.maintenance.backfill import BackfillReport, BackfillWorker
from crosslens.maintenance.repair_backfill import RepairBackfill
from tests.support.api import serving
from tests.support.catalogues import sql
from tests.support.servers import wait_until

pytestmark = pytest.mark.tiny


def test_a_worker_gives_way_to_indexing_and_then_goes_on(library):
    sql(library, "UPDATE representations SET precision = 'unknown'")
    stop, paused, indexed = threading.Event(), threading.Event(), threading.Event()

    def is_indexing():
        """Indexing starts after the first batch, which has some of the six images."""
        if worker.report.done and not indexed.is_set():
            paused.set()
            return True
        return False

    with serving(library) as http:
        backfill, reloader = RepairBackfill(http.context.engine), http.context.reloader
        waiting = BackfillWorker(backfill, reloader, must_wait=lambda: True)
        waiting.work(stop)
        assert waiting.report == BackfillReport()

        worker = BackfillWorker(backfill, reloader, is_indexing)
        (thread := threading.Thread(target=worker.work, args=[stop])).start()
        try:
            wait_until(paused.is_set)
            assert worker.report.done <= 6
            indexed.set()
            wait_until(lambda: not thread.is_alive())
        finally:
            stop.set()
        assert worker.report == BackfillReport(total=18, done=18)
