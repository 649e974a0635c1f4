"""Tests that a watch goes on, or says why it can't. Its full scans are an hour apart."""

import errno
import os
import shutil
import sys
import threading
from pathlib import Path

import pytest
import watchfiles

from crosslens.folders import events, watch
from tests.support.api import by_name
from tests.support.photos import blotches
from tests.support.servers import wait_until

pytestmark = [
    pytest.mark.tiny,
    pytest.mark.skipif(sys.platform != "linux", reason="Other systems watch a whole tree."),
]


@pytest.fixture
def start(empty, root, monkeypatch):
    """Give a function that starts a watch, and returns a function that waits for these names."""
    context, stop, ticks = empty.context, threading.Event(), []
    context.settings.watch_seconds = 3600
    monkeypatch.setattr(events, "TICK_SECONDS", 0.02)
    wait = events.FolderEvents.wait

    def count_quiet_ticks(self):
        ticks.append(has_changed := wait(self))
        return has_changed

    monkeypatch.setattr(events.FolderEvents, "wait", count_quiet_ticks)
    watcher = watch.Watch(context.reloader, context.engine, context.settings, [root], None)
    object.__setattr__(context, "watch", watcher)
    thread = threading.Thread(target=watcher.run, args=[stop])

    def settles_on(*names):
        wait_until(lambda: by_name(empty).keys() == {"a.png", *names})
        ticks.clear()
        wait_until(lambda: ticks[-3:] == [False] * 3)

    yield lambda: thread.start() or settles_on
    stop.set()
    thread.join()


def warning(http):
    return http.get("/v1/sources").json()["items"][0]["watch_warning"]


def watched_inodes():
    inodes = set()
    for info in Path("/proc/self/fdinfo").iterdir():
        lines = info.read_text().splitlines() if info.exists() else []
        inodes |= {int(line.split()[2][4:], 16) for line in lines if line.startswith("inotify")}
    return inodes


def test_only_the_folders_that_a_scan_reads_are_watched(empty, root, start):
    for name in "lost+found", "@eaDir/deep", "drafts":
        (root / name).mkdir(parents=True)
    (root / "lost+found").chmod(0)
    (root / ".crosslensignore").write_text("drafts/\n")
    (linked := root.with_name("linked")).mkdir()
    (root / "link").symlink_to(linked)
    (settles_on := start())("trip/b.png")
    assert watched_inodes() == {path.stat().st_ino for path in (root, root / "trip", linked)}
    (root / "lost+found").chmod(0o700)
    shutil.rmtree(root / "trip")
    (root / "trip").mkdir()
    settles_on()
    (root / "trip/c.png").write_bytes(blotches(2))
    settles_on("trip/c.png")
    (linked / "d.png").write_bytes(blotches(3))
    settles_on("trip/c.png", "link/d.png")
    assert warning(empty) is None


def test_names_that_are_not_utf8_stop_no_watch(empty, root, start):
    (settles_on := start())("trip/b.png")
    (odd := root / "trip" / os.fsdecode(b"caf\xe9")).mkdir()
    (odd / "c.png").write_bytes(blotches(2))
    settles_on(*(names := ["trip/b.png", "trip/caf\ufffd/c.png"]))
    for seed, path in enumerate([odd / "d.png", root / "trip/e.png", root / "f.png"], 3):
        path.write_bytes(blotches(seed))
        names.append(os.fsencode(path.relative_to(root)).decode(errors="replace"))
        settles_on(*names)
    assert "2 of its folders" in warning(empty)


def test_past_the_systems_limit_folders_are_polled_and_it_is_said(
    empty, root, start, monkeypatch, caplog
):
    def refuse(*_paths, **_options):
        raise OSError(errno.ENOSPC, "OS file watch limit reached")

    monkeypatch.setattr(watchfiles, "watch", refuse)
    (settles_on := start())("trip/b.png")
    (root / "trip/c.png").write_bytes(blotches(2))
    settles_on("trip/b.png", "trip/c.png")
    assert "watch limit" in warning(empty)
    assert caplog.text.count("watch limit") == 1


def test_a_source_is_watched_again_when_its_disk_is_back(root, start):
    (settles_on := start())("trip/b.png")
    away = root.rename(root.with_name("away"))
    settles_on("trip/b.png")
    (away / "c.png").write_bytes(blotches(2))
    away.rename(root)
    settles_on("trip/b.png", "c.png")
    (root / "trip/b.png").unlink()
    settles_on("c.png")
