"""The cluster of the Compose file as real processes, each on a host of its own."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress

import httpx
import psutil

from tests.support import servers
from tests.support.hosts import Network
from tests.support.processes import Command, Service, start_forkserver
from tests.support.proxy import PORT, Proxy, compose_file
from tests.support.servers import wait_until

_KEY = "key"


def client(url):
    # A connection that stayed open would outlive the faults, and the tests' threads would share it.
    headers = {"Authorization": f"Bearer {_KEY}", "Connection": "close"}
    return httpx.Client(base_url=url, headers=headers, timeout=45, trust_env=False, verify=False)


def _signal_all(pid, number):
    """Signal a process and its children, and return those. PostgreSQL's are in no group with it."""
    (parent := psutil.Process(pid)).suspend()  # It must start no more of them.
    children = parent.children()
    for process in (*children, parent):
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
    return children


def _has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


class Cluster:
    def __init__(self, folder):
        self._folder = folder

    def __enter__(self):
        start_forkserver()  # Later tests use it too, so it must not start on this network.
        with ExitStack() as running:
            self._start(running.enter_context)
            self._running = running.pop_all()
        return self

    def __exit__(self, *_):
        self._running.close()

    def _start(self, run):
        self.network = network = run(Network())
        self.postgresql = run(servers.PostgreSQL(network.add_host()))
        self.redis, self.s3 = run(servers.Redis(network.add_host())), servers.S3(network.add_host())
        self.bucket_log = self._make_bucket_while(lambda: run(self.s3))
        self.database_url = self.postgresql.new_database()

        def node(kind, *arguments, **settings):
            host = network.add_host()
            settings |= {
                "database_url": self.database_url,
                "files_url": "s3://crosslens",
                "redis_url": self.redis.url,
                "data_dir": self._folder / str(host.number),
            }
            process = kind(*arguments, on=host, **settings)
            process.environment |= self.s3.environment
            return run(process)

        self.replicas = [node(Service, host="0.0.0.0", port=PORT, api_keys=_KEY) for _ in range(2)]
        self.workers = [node(Command, "worker") for _ in range(2)]
        self.nodes = [*self.replicas, *self.workers]
        self.proxy = run(Proxy(network.add_host(), [replica.host for replica in self.replicas]))
        self.http = run(client(self.proxy.url))
        self.direct = [run(client(replica.url)) for replica in self.replicas]
        wait_until(lambda: all("Waiting for jobs" in worker.log for worker in self.workers))

    def _make_bucket_while(self, start_s3):
        """Run Compose's `bucket` before S3 is there, as on a first start, and return its log."""
        _, *arguments = compose_file()["services"]["bucket"]["entrypoint"]
        options = {"env": os.environ | self.s3.environment, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, *arguments], **options) as process:
            try:
                first_line = process.stderr.readline()
                start_s3()
                assert process.wait(120) == 0, process.stderr.read()
                return first_line + process.stderr.read()
            finally:
                process.kill()

    @contextmanager
    def fault(self, victim, kind):
        """Keep a server or a node killed, frozen or cut off until the block ends."""
        if kind == "cut off":
            self.network.cut_off(victim.host)
            try:
                yield
            finally:
                self.network.reconnect(victim.host)
        elif kind == "frozen":
            _signal_all(victim.process.pid, signal.SIGSTOP)
            try:
                yield
            finally:
                _signal_all(victim.process.pid, signal.SIGCONT)
        else:
            children = _signal_all(victim.process.pid, signal.SIGKILL)
            victim.stop()
            wait_until(lambda: all(map(_has_ended, children)))
            try:
                yield
            finally:
                victim.start()
