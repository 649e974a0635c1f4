"""The `crosslens` command in processes of its own, which tests can stop and kill."""

import itertools
import multiprocessing
import os
import resource
import signal
import sys
import tempfile
from contextlib import chdir, suppress
from multiprocessing import forkserver
from pathlib import Path

import httpx
import sqlalchemy as sa

from crosslens_models import bundle_files
from tests.support.servers import free_port, wait_until

_PRELOADED = "tests.support.preloaded"
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload([_PRELOADED])


def start_forkserver():
    with chdir(Path(__file__).parents[2]):  # It looks for `tests` in the current folder.
        forkserver.ensure_running()


def _die_after(statements, seconds):
    """Kill this process after some SQL statements, so that it dies in its work."""
    counter = itertools.count(1)

    @sa.event.listens_for(sa.Engine, "after_cursor_execute")
    def count(*_):
        if next(counter) == statements:
            signal.setitimer(signal.ITIMER_REAL, seconds)  # Unhandled, its signal kills at once.


def _run(arguments, environment, log, limits, dies, host, built_in_bundles):
    assert _PRELOADED in sys.modules, "It failed to import, so every command would start slowly."
    from crosslens.cli import main

    bundle_files.BUILT_IN = built_in_bundles
    if host:
        host.enter()
    if dies:
        _die_after(*dies)
    os.environ.update(environment)
    with open(log, "ab") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    for name, value in limits.items():
        resource.setrlimit(name, (value, resource.RLIM_INFINITY))
    main(arguments)


class Command:
    """Settings are keywords, and reach the process as environment variables."""

    def __init__(self, *arguments, limits=None, dies=None, on=None, **settings):
        self.dies, self.host = dies, on
        self.arguments, self.limits = list(map(str, arguments)), limits or {}
        self.environment = {name: value for name, value in os.environ.items() if "AWS_" in name}
        self.environment |= {f"CROSSLENS_{k.upper()}": str(v) for k, v in settings.items()}
        descriptor, name = tempfile.mkstemp(prefix="crosslens-test-")
        os.close(descriptor)
        self._log, self.process = Path(name), None

    @property
    def log(self):
        return self._log.read_text()

    def start(self):
        start_forkserver()
        arguments = self.arguments, self.environment, self._log, self.limits, self.dies, self.host
        self.process = _context.Process(target=_run, args=(*arguments, bundle_files.BUILT_IN))
        self.process.start()

    def wait(self):
        self.process.join(180)
        assert self.process.exitcode is not None, self.log
        return self.process.exitcode

    def stop(self, how=signal.SIGTERM):
        if self.process.is_alive():
            os.kill(self.process.pid, how)
        return self.wait()

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            if self.process:
                self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)
        print(self.log)  # pytest shows it if the test has failed.
        self._log.unlink()


class Service(Command):
    def __init__(self, *arguments, port=None, **settings):
        self.port = port or free_port()
        super().__init__("serve", *arguments, port=self.port, **settings)
        self.url = f"http://{self.host.address if self.host else '127.0.0.1'}:{self.port}"
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False)

    def _answers(self):
        assert self.process.is_alive(), self.log
        with suppress(httpx.TransportError):
            return self.http.get("/readyz").is_success

    def start(self):
        super().start()
        wait_until(self._answers)

    def wait_for_folder(self):
        def is_done():
            return self.http.get("/v1/info").json()["indexing"]["state"] == "done"

        wait_until(is_done, pause=0.4)  # Asking more often would slow the scan.

    def __exit__(self, *_):
        self.http.close()
        super().__exit__()
