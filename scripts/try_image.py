#!/usr/bin/env python3
"""Build an image without Docker, and run it as Compose would: try_image.py cpu FOLDER.

FOLDER holds some photos and a cat.jpg. This needs root, and the programs buildah, debootstrap,
docker-compose, pkill and redis-server. The CUDA image needs micromamba too, and no GPU.
"""

import argparse
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "47fe1e5"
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
        return ["buildah", "run", *who, *volumes, *settings, self.container, "--", *command]

    @contextmanager
    def serving(
        self, program: Sequence[str] = ("crosslens",), **mounts: Path
    ) -> Iterator[dict[str, str]]:
        """Run a server, and yield each photo's id by its name, ranked by a search for a cat."""
        port, more = free_port(), [f"/{name}" for name in mounts.keys() - {"photos", "release"}]
        serve = *program, *self.service["command"], *more, f"--port={port}"

        def call(path: str, body: bytes | None = None) -> Any:
            headers = {"Content-Type": "application/json"}
            request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", body, headers)
            with urllib.request.urlopen(request, timeout=300) as answer:
                return json.load(answer)

        def is_indexed() -> bool:
            with suppress(OSError):
                return bool(call("/v1/info")["indexing"]["state"] == "done")
            return False

        with subprocess.Popen(self.command(*serve, **mounts)) as server:
            try:
                while not is_indexed():
                    if server.poll() is not None:
                        expect("the server starts", False)
                    time.sleep(1)
                output(*self.command("env", f"CROSSLENS_PORT={port}", "crosslens-ready"))
                hits = call("/v1/search/text", b'{"query": "a cat", "k": 100}')["results"]
                yield {hit["name"]: hit["id"] for hit in hits}
            finally:
                # On a signal, buildah would kill the server. So signal the server, which is newer.
                subprocess.run(["pkill", "--newest", "--full", "--", f"--port={port}"])
        expect("the server stops cleanly", server.returncode == 0)


def new_volumes(stack: Stack, *names: str) -> None:
    """Create volumes as Docker does, with the owner and the mode of the image's folders."""
    root = Path(output("buildah", "mount", stack.container))
    for name in names:
        shutil.rmtree(stack.volumes / name, ignore_errors=True)
        output("cp", "-a", root / name, stack.volumes / name)


def run_as_users_do(stack: Stack, photos: Path, work: Path, briefly: bool) -> None:
    new_volumes(stack, "data", "models")
    with stack.serving(photos=photos) as first:
        expect(f"a search for a cat finds {next(iter(first))}", "cat" in next(iter(first)))
        expect("Redis has regions", int(output("redis-cli", "-p", stack.redis_port, "dbsize")))
    if briefly:
        return
    (other := work / "other").mkdir()
    (other / "another.jpg").write_bytes((photos / next(iter(first))).read_bytes() + b"\0")
    with stack.serving(photos=other) as ids:
        expect("another PHOTOS replaces the first", list(ids) == ["another.jpg"])
    (other / "another.jpg").rename(other / "more.jpg")
    with stack.serving(photos=photos, more=other) as ids:
        expect("the first comes back with its ids", first.items() <= ids.items())
        expect("a second folder is indexed beside it", "more.jpg" in ids)

    new_volumes(stack, "data")
    (release := work / "release").mkdir()
    subprocess.run(f"git archive {RELEASE} | tar -xC {release}", shell=True, cwd=ROOT, check=True)
    released = "env", "PYTHONPATH=/release", "python", "-P", "-m", "service"
    with stack.serving(released, photos=photos, release=release) as before:
        pass
    stack.service["user"], owner = "0", "1234:1234"
    output("chown", "-R", owner, photos)
    output("chmod", "-R", "go=", photos)
    output(*stack.command("chown", "-R", owner, "/data", "/models"))
    stack.service["user"] = owner
    with stack.serving(photos=photos) as after:
        claim = f"{RELEASE}'s volumes open, as the one user who may read the photos"
        expect(claim, before and after == before)
        output(*stack.command("crosslens", "check", photos=photos))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to the build.")
    parser.add_argument("kind", choices=FILES)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--briefly", action="store_true", help="Only index, and search once.")
    options, more = parser.parse_known_args()
    os.environ.setdefault("STORAGE_DRIVER", "vfs")
    os.environ.setdefault("BUILDAH_ISOLATION", "chroot")
    files = (f"--file={file}" for file in FILES[options.kind])
    config = output("docker-compose", *files, "config", "--format=json", cwd=ROOT)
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
                run_as_users_do(stack, photos, work, options.briefly)
            finally:
                cache.terminate()
                output("buildah", "rm", stack.container)


if __name__ == "__main__":
    main()
