#!/usr/bin/env python3
"""Build an image without Docker, and run it as Compose would: try_image.py cpu FOLDER.

FOLDER holds some photos and a cat.jpg. This needs root, and the programs buildah, debootstrap,
docker-compose and redis-server. The CUDA image needs micromamba too, and no GPU.
"""

import argparse
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import textwrap
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

Found = TypeVar("Found")

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "8c90664"
RELEASE_NEEDS = "beautifulsoup4", "soupsieve", "reverse-geocode", "scipy"  # The image lacks these.
PORT = 8123  # Only the log has it. Each server listens on a free port.
VARIABLES = {"CROSSLENS_PORT": str(PORT), "CROSSLENS_THREADS": "2", "TZ": "Asia/Tokyo"}
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
FILES = {"cpu": ["docker-compose.yml"], "cuda": ["docker-compose.yml", "docker-compose.gpu.yml"]}
# The base image trusts the host's certificates, so that it works behind a proxy.
TRUST = [
    f"--env={name}=/etc/host.crt" for name in ("PIP_CERT", "SSL_CERT_FILE", "MAMBA_SSL_VERIFY")
]


def output(*command: object, **options: Any) -> str:
    return str(subprocess.check_output(list(map(str, command)), text=True, **options)).strip()


def expect(claim: str, holds: object) -> None:
    print(f"{'ok' if holds else 'FAILED'}: {claim}", flush=True)
    if not holds:
        raise SystemExit(1)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def base_image() -> str:
    """Build a stand-in for the Dockerfiles' base images from Debian's archive, with no registry."""
    if "crosslens-base" not in output("buildah", "images", "--format={{.Name}}"):
        container = output("buildah", "from", "scratch")
        root = Path(output("buildah", "mount", container))
        output("debootstrap", "--variant=minbase", "bookworm", root)
        shutil.rmtree(root / "var/cache/apt/archives")
        shutil.copy(CERTIFICATES, root / "etc/host.crt")
        if micromamba := shutil.which("micromamba"):
            shutil.copy(micromamba, root / "usr/local/bin")
        output("buildah", "config", *TRUST, container)
        output("buildah", "commit", "--quiet", "--rm", container, "crosslens-base")
    return "localhost/crosslens-base"


def build(service: dict[str, Any], image: str, context: Path, more: Sequence[str]) -> str:
    options = "--layers", "--format=docker", f"--build-arg=BASE={base_image()}", f"--tag={image}"
    file = context / service["build"]["dockerfile"]
    return output("buildah", "build", *options, f"--file={file}", *more, context)


@dataclass
class Server:
    process: subprocess.Popen[str]
    pid: int  # This is the server's own. On a signal, buildah would kill it.
    port: int
    log: Path

    def call(self, path: str, body: bytes | None = None) -> tuple[int, str]:
        """Return the answer's status and text. The status is 0 while the port is closed."""
        url, headers = f"http://127.0.0.1:{self.port}{path}", {"Content-Type": "application/json"}
        try:
            answer = urllib.request.urlopen(urllib.request.Request(url, body, headers), timeout=300)
        except urllib.error.HTTPError as refusal:
            answer = refusal
        except OSError:
            return 0, ""
        with answer:
            return answer.status, answer.read().decode()

    def wait_for(self, condition: Callable[[], Found | None], pause: float = 0.5) -> Found:
        deadline = time.monotonic() + 3600
        while not (found := condition()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                expect("the server keeps running, and takes its next step", False)
            time.sleep(pause)
        return found

    def logged(self, pattern: str) -> re.Match[str]:
        return self.wait_for(lambda: re.search(pattern, self.log.read_text()))

    def info(self) -> Any:
        status, text = self.call("/v1/info")
        return json.loads(text) if status == 200 else None

    def ids(self) -> dict[str, str]:
        """Wait for the scan, and return each photo's id by its name, with a cat first."""
        self.wait_for(lambda: (info := self.info()) and info["indexing"]["state"] == "done")
        _, text = self.call("/v1/search/text", b'{"query": "a cat", "k": 100}')
        return {hit["name"]: hit["id"] for hit in json.loads(text)["results"]}

    def kill(self) -> None:
        os.kill(self.pid, signal.SIGKILL)
        self.process.wait()


@dataclass
class Stack:
    """Runs the service as Compose would, but on the host's loopback."""

    service: dict[str, Any]
    container: str
    volumes: Path
    redis_port: int

    def command(self, *command: str, **mounts: Path) -> list[str]:
        """Wrap a command to run in the container, with `mounts` as read-only folders at /."""
        volumes = [f"--volume={folder}:/{name}:ro" for name, folder in mounts.items()] + [
            f"--volume={self.volumes / volume['source']}:{volume['target']}"
            for volume in self.service["volumes"]
            if volume["type"] == "volume"
        ]
        environment = self.service["environment"] | {
            "CROSSLENS_HOST": "127.0.0.1",
            "CROSSLENS_REDIS_URL": f"redis://127.0.0.1:{self.redis_port}",
            **{name: value for name, value in os.environ.items() if name.startswith("HF_HUB_")},
        }
        settings = [f"--env={name}={value}" for name, value in environment.items()]
        user = self.service["user"]
        who = [f"--user={user}"] if user == "0" else [f"--user={user}", "--cap-drop=ALL"]
        options = "--pid=host", *who, *volumes, *settings
        return ["buildah", "run", *options, self.container, "--", *command]

    @contextmanager
    def as_root(self) -> Iterator[None]:
        user, self.service["user"] = self.service["user"], "0"
        yield
        self.service["user"] = user

    @contextmanager
    def serving(self, program: Sequence[str] = ("crosslens",), **mounts: Path) -> Iterator[Server]:
        port, more = free_port(), [f"/{name}" for name in mounts.keys() - {"photos", "release"}]
        serve = *program, *self.service["command"], *more, f"--port={port}"
        command = self.command("sh", "-c", 'echo $$; exec "$@" >&2', "sh", *serve, **mounts)
        with (
            (log := self.volumes / "log").open("w") as file,
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=file, text=True) as process,
        ):
            try:
                server = Server(process, int(next(process.stdout or iter(()))), port, log)
                try:
                    yield server
                finally:
                    if is_running := process.poll() is None:
                        os.kill(server.pid, signal.SIGTERM)
                        process.wait()
            finally:
                print(textwrap.indent(log.read_text(), "    "), end="")
        if is_running:
            expect("the server stops cleanly", process.returncode == 0)

    def is_healthy(self, server: Server) -> bool:
        command = self.command("env", f"CROSSLENS_PORT={server.port}", "crosslens-ready")
        return not subprocess.call(command)

    def renew(self, *names: str) -> None:
        """Create volumes as Docker does, with the owner and the mode of the image's folders."""
        root = Path(output("buildah", "mount", self.container))
        for name in names:
            shutil.rmtree(self.volumes / name, ignore_errors=True)
            output("cp", "-a", root / name, self.volumes / name)

    def partly_downloaded(self) -> int:
        """Return the megabytes of the model's files that aren't whole."""
        size = 0
        for part in self.volumes.glob("models/hub/*/blobs/*.incomplete"):
            with suppress(FileNotFoundError):
                size += part.stat().st_size
        return round(size / 1e6)


def kill_the_download(stack: Stack, photos: Path) -> int:
    with stack.serving(photos=photos) as server:
        status = server.wait_for(lambda: server.call("/readyz")[0], 0.05)
        is_early = not stack.partly_downloaded()
        expect("a first start answers 503 before it downloads", status == 503 and is_early)
        expect("the health check fails meanwhile", not stack.is_healthy(server))
        server.wait_for(lambda: stack.partly_downloaded() > 50, 0.05)
        expect("the page shows the progress", re.search(r"\d of 1,501 MB", server.call("/")[1]))
        server.kill()
    return stack.partly_downloaded()


def start_for_the_first_time(stack: Stack, photos: Path, briefly: bool) -> dict[str, str]:
    stack.renew("data", "models")
    kept = 0 if briefly else kill_the_download(stack, photos)
    with stack.serving(photos=photos) as server:
        ids, log = server.ids(), server.log.read_text()
        goes_on = f": {kept:,} of 1,501 MB" in log and not stack.partly_downloaded()
        expect(f"the download starts at {kept} MB, and leaves no part behind", goes_on)
        expect("the log names the published address", f"is at http://127.0.0.1:{PORT}\n" in log)
        expect("the health check passes", stack.is_healthy(server))
        expect(f"a search for a cat finds {next(iter(ids))}", "cat" in next(iter(ids)))
        expect("Redis has regions", int(output("redis-cli", "-p", stack.redis_port, "dbsize")))
        expect("Tesseract's scripts are there", "cyrillic" in server.info()["ocr_scripts"])
    zone = output(*stack.command("python", "-c", "import time; print(time.timezone)"))
    expect("TZ sets the time zone", int(zone) == -9 * 3600)
    return ids


def change_folders(stack: Stack, photos: Path, first: dict[str, str], work: Path) -> None:
    (other := work / "other").mkdir()
    (other / "another.jpg").write_bytes((photos / next(iter(first))).read_bytes() + b"\0")
    with stack.serving(photos=other) as server:
        expect("another PHOTOS replaces the first", list(server.ids()) == ["another.jpg"])
    (other / "another.jpg").rename(other / "more.jpg")
    with stack.serving(photos=photos, more=other) as server:
        ids = server.ids()
        expect("the first comes back with its ids", first.items() <= ids.items())
        expect("a second folder is indexed beside it", "more.jpg" in ids)


def fill_volumes_by_the_release(stack: Stack, photos: Path, work: Path) -> dict[str, str]:
    stack.renew("data", "models")
    (release := work / "release").mkdir()
    subprocess.run(f"git archive {RELEASE} | tar -xC {release}", shell=True, cwd=ROOT, check=True)
    install = "pip", "install", "--no-deps", "--no-compile", "--constraint=/release/constraints.txt"
    with stack.as_root():
        output(*stack.command(*install, "--target=/extra", *RELEASE_NEEDS, release=release))
    released = "env", "PYTHONPATH=/release:/extra", "python", "-P", "-m", "service"
    with stack.serving(released, photos=photos, release=release) as server:
        server.wait_for(lambda: stack.partly_downloaded() > 50, 0.05)
        server.kill()
    with stack.serving(released, photos=photos, release=release) as server:
        ids = server.ids()
    expect(f"{RELEASE} indexes, and leaves a killed download", ids and stack.partly_downloaded())
    return ids


def upgrade_as_another_user(stack: Stack, photos: Path, before: dict[str, str]) -> None:
    output("chown", "-R", owner := "1234:1234", photos)
    output("chmod", "-R", "go=", photos)
    with stack.serving(photos=photos) as server:
        stack.service["user"] = server.logged(r"CROSSLENS_USER=(\S+)")[1]
        waits = server.call("/readyz")[0] == 503 and stack.service["user"] == owner
        expect("with photos of another user, the server waits and names that user", waits)
    with stack.serving(photos=photos) as server:
        arguments = server.logged("--entrypoint chown crosslens (.*)\n")[1].split()
        expect("it isn't ready on volumes that it can't write", not stack.is_healthy(server))
        with stack.as_root():
            output(*stack.command("chown", *arguments))
        expect(f"after the log's command, {RELEASE}'s volumes open", server.ids() == before)
        expect("the release's killed download is gone", not stack.partly_downloaded())
        expect("a write succeeds", server.call("/v1/texts", b'{"text": "a cat"}')[0] == 201)
        output(*stack.command("crosslens", "check", photos=photos))
        archive = subprocess.check_output(stack.command("crosslens", "backup", "-"))
    listing = stack.command("crosslens", "list", "--json")
    items = output(*listing)
    stack.renew("data")
    subprocess.run(stack.command("crosslens", "restore", "-"), input=archive, check=True)
    expect("a backup on the host restores into a new volume", items and output(*listing) == items)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to the build.")
    parser.add_argument("kind", choices=FILES)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--briefly", action="store_true", help="Only index, and search once.")
    options, more = parser.parse_known_args()
    os.environ.setdefault("STORAGE_DRIVER", "vfs")
    os.environ.setdefault("BUILDAH_ISOLATION", "chroot")
    files = (f"--file={file}" for file in FILES[options.kind])
    compose = "docker-compose", *files, "config", "--format=json"
    config = output(*compose, cwd=ROOT, env=os.environ | VARIABLES)
    service, image = json.loads(config)["services"]["crosslens"], f"crosslens-{options.kind}"

    with tempfile.TemporaryDirectory() as folder:
        (work := Path(folder)).chmod(0o755)
        ignored = shutil.ignore_patterns(".git", ".venv", "tests", "__pycache__")
        context = shutil.copytree(ROOT, work / "context", ignore=ignored)
        build(service, image, context, more)
        with (context / "service/crosslens_errors.py").open("a") as file:
            file.write(f"# Changed at {time.time()}.\n")
        log = build(service, image, context, more)
        only_itself = log.count("Successfully installed") == 1 and "installed crosslens-" in log
        expect("a change of source installs only Crosslens again", only_itself)
        print("The image takes", output("buildah", "images", "--format={{.Size}}", image))

        (volumes := work / "volumes").mkdir()
        stack = Stack(service, output("buildah", "from", image), volumes, free_port())
        # Otherwise the image's anonymous volumes may replace the ones that we mount.
        output("buildah", "config", "--volume=/data-", "--volume=/models-", stack.container)
        redis = ["redis-server", "--bind", "127.0.0.1", "--port", str(stack.redis_port)]
        with subprocess.Popen([*redis, "--save", ""], stdout=subprocess.DEVNULL) as cache:
            try:
                photos = shutil.copytree(options.folder, work / "photos")
                first = start_for_the_first_time(stack, photos, options.briefly)
                if not options.briefly:
                    change_folders(stack, photos, first, work)
                    before = fill_volumes_by_the_release(stack, photos, work)
                    upgrade_as_another_user(stack, photos, before)
            finally:
                cache.terminate()
                output("buildah", "rm", stack.container)


if __name__ == "__main__":
    main()
