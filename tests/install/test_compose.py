"""What Compose makes of the files. No container is started."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from crosslens.settings import Settings
from tests.support.servers import program


def services(*files, **variables):
    command = [
        program("docker-compose"),
        "--env-file",
        os.devnull,
        *(f"--file={file}" for file in files),
    ]
    output = subprocess.check_output(
        [*command, "config", "--format", "json"],
        cwd=Path(__file__).parents[2],
        env=os.environ | variables,
    )
    return json.loads(output)["services"]


def published(found):
    return {
        name: port["host_ip"]
        for name, service in found.items()
        for port in service.get("ports", [])
    }


def settings_of(service):
    given = {
        k.removeprefix("CROSSLENS_").lower(): v
        for k, v in service["environment"].items()
        if "CROSSLENS_" in k
    }
    assert given.keys() <= Settings.model_fields.keys()
    return Settings(**{name: value for name, value in given.items() if value})


@pytest.mark.parametrize(("key", "address"), [("", "127.0.0.1"), ("secret", "0.0.0.0")])
def test_only_the_service_is_published_and_on_loopback_without_a_key(key, address):
    found = services("docker-compose.yml", CROSSLENS_API_KEYS=key)
    assert published(found) == {"crosslens": address}
    settings = settings_of(found["crosslens"])
    assert (settings.needs_key, settings.allow_no_key) == (bool(key), not key)
    assert {v["target"]: v.get("read_only", False) for v in found["crosslens"]["volumes"]} == {
        "/data": False,
        "/models": False,
        "/photos": True,
    }
    assert all(
        "healthcheck" in service and not service["user"].startswith(("0", "root"))
        for service in found.values()
    )
    assert {"--maxmemory", "allkeys-lru"} <= set(found["redis"]["command"])


def test_the_gpu_override():
    service = services("docker-compose.yml", "docker-compose.gpu.yml")["crosslens"]
    assert service["build"]["dockerfile"] == "docker/cuda.Dockerfile"
    assert service["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]


def test_the_cluster():
    found = services(
        "docker-compose.cluster.yml", CROSSLENS_API_KEYS="key", STORAGE_PASSWORD="word"
    )
    assert published(found) == {"proxy": "0.0.0.0"}
    assert int(found["postgresql"]["shm_size"]) >= 2**28
    replica, worker = (settings_of(found[name]) for name in ("replica", "worker"))
    assert replica == worker and replica.database_url and replica.files_url and replica.needs_key


def test_the_manuals_override_adds_a_folder(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/docker.md").read_text("utf-8")
    (override := tmp_path / "override.yml").write_text(manual.split("```yaml")[1].split("```")[0])
    service = services("docker-compose.yml", override, CROSSLENS_USER="1026:100")["crosslens"]
    read_only = [volume["target"] for volume in service["volumes"] if volume.get("read_only")]
    assert read_only == service["command"][1:] == ["/photos", "/videos"]
    assert service["user"] == "1026:100"
