"""Real servers on loopback or on a test's own host, each in a folder of its own."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import nullcontext, suppress
from pathlib import Path

import pytest

_used_ports = set()


def program(name):
    if path := shutil.which(name):
        return path
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} isn't installed.")


def free_port():
    """Return a port below the ephemeral range, so that it stays free while its server restarts."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    for port in range(20_000 + (worker * 3000 + os.getpid() % 20 * 100) % 12_000, 32_000):
        with socket.socket() as sock, suppress(OSError):
            if port not in _used_ports:
                sock.bind(("127.0.0.1", port))
                _used_ports.add(port)
                return port
    raise OSError("No port is free.")


def wait_until(condition, seconds=90, pause=0.05):
    """Return the condition's first true result. The limit only ends a test that would hang."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(pause)
    return result


def is_listening(port, address="127.0.0.1"):
    with socket.socket() as sock:
        return sock.connect_ex((address, port)) == 0


class Server:
    user = None
    stop_signal = signal.SIGKILL

    def __init__(self, host=None):
        self.host, self.address = host, host.address if host else "127.0.0.1"
        self.port, self.process = free_port(), None
        self.folder = Path(tempfile.mkdtemp(prefix="crosslens-test-"))

    def is_ready(self):
        return is_listening(self.port, self.address)

    def start(self):
        on_its_host = self.host.entered() if self.host else nullcontext()
        with (self.folder / "log").open("ab") as log, on_its_host:
            self.process = subprocess.Popen(
                list(map(str, self.command())),
                stdout=log,
                stderr=log,
                cwd=self.folder,
                user=self.user,
            )
        wait_until(lambda: self.process.poll() is not None or self.is_ready())
        assert self.process.poll() is None, (self.folder / "log").read_text()

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self.process:
            self.stop()
        shutil.rmtree(self.folder)


class Redis(Server):
    @property
    def url(self):
        return f"redis://{self.address}:{self.port}"

    def command(self):
        address = ["--bind", self.address, "--port", self.port, "--protected-mode", "no"]
        return [program("redis-server"), *address, "--save", ""]


class PostgreSQL(Server):
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    stop_signal = signal.SIGQUIT  # This acts like a crash, and also stops its children.
    databases = 0

    def url(self, name="postgres"):
        return f"postgresql://test@{self.address}:{self.port}/{name}"

    def command(self):
        if not (self.folder / "data").exists():
            if self.user:
                shutil.chown(self.folder, self.user)
            # Most servers use a language's sort order, in which "a" comes before "B".
            options = ["-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync", "--locale=C"]
            options += ["--locale-provider=icu", "--icu-locale=en"]
            command = [program("initdb"), "data", *options]
            subprocess.run(
                command, cwd=self.folder, user=self.user, check=True, capture_output=True
            )
            with (self.folder / "data/pg_hba.conf").open("a") as rules:
                rules.write("host all all samenet trust\n")
        address = ["-h", self.address, "-p", self.port, "-k", ""]
        # Only a crash of the machine, which no test causes, would need fsync.
        return [program("postgres"), "-D", "data", *address, "-c", "fsync=off"]

    def is_ready(self):
        import psycopg

        with suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True

    def _execute(self, statement):
        import psycopg

        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self):
        self.databases += 1
        self._execute(f"CREATE DATABASE test{self.databases}")
        return self.url(f"test{self.databases}")

    def new_database_of_a_plain_user(self):
        """A hosted server gives its customers no superuser."""
        url, name = self.new_database(), f"test{self.databases}"
        self._execute(f"CREATE ROLE {name} LOGIN; ALTER DATABASE {name} OWNER TO {name}")
        return url.replace("//test@", f"//{name}@")

    def drop_database(self, url):
        """Delete a database's hundreds of files, which is quickest before they reach the disk."""
        self._execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")


class S3(Server):
    buckets = 0

    @property
    def environment(self):
        return {
            "AWS_ENDPOINT_URL": f"http://{self.address}:{self.port}",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test-secret",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def command(self):
        keys = [{"accessKey": "test", "secretKey": "test-secret"}]
        identity = {
            "name": "test",
            "credentials": keys,
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        names = [
            f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")
        ]
        ports = {name: free_port() for name in (*names, "s3.port.grpc")}
        return [
            *(
                program("weed"),
                "server",
                "-dir=.",
                f"-ip={self.address}",
                f"-ip.bind={self.address}",
            ),
            *("-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=100"),
            *("-master.raftHashicorp", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"),
            *(f"-{name}={port}" for name, port in (ports | {"s3.port": self.port}).items()),
        ]

    def new_bucket(self):
        """Create a bucket and return its URL. The variables in `environment` must be set."""
        from crosslens_index.s3_store import connect

        self.buckets += 1
        connect().create_bucket(Bucket=f"test{self.buckets}")
        return f"s3://test{self.buckets}/photos"


class Milvus(Server):
    @property
    def uri(self):
        return f"http://{self.address}:{self.port}"

    def command(self):
        address = ["--host", self.address, "--port", self.port]
        return [program("milvus-lite"), "server", "--data-dir", "data", *address]

    def client(self):
        """Connect as Crosslens does, since pymilvus shares one connection among its clients."""
        from pymilvus import MilvusClient

        from crosslens_index.prefilters.milvus import GRPC_OPTIONS

        return MilvusClient(self.uri, grpc_options=GRPC_OPTIONS)
