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
        if "CROSSLENS_" in k and k != "CROSSLENS_THREADS"  # The models read that themselves.
    }
    assert given.keys() <= Settings.model_fields.keys()
    return Settings(**{name: value for name, value in given.items() if value})


@pytest.mark.parametrize(("key", "bind"), [("", ""), ("secret", ""), ("secret", "0.0.0.0")])
def test_only_the_service_is_published_and_on_loopback_unless_it_is_bound(key, bind):
    variables = {"CROSSLENS_API_KEYS": key, "CROSSLENS_BIND": bind, "CROSSLENS_PORT": "8080"}
    found, address = services("docker-compose.yml", **variables), bind or "127.0.0.1"
    assert published(found) == {"crosslens": address}
    settings = settings_of(found["crosslens"])
    assert (settings.needs_key, settings.allow_no_key) == (bool(key), not bind)
    assert (settings.port, settings.published_at) == (8000, f"{address}:8080")
    assert settings.compose_service == "crosslens"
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


@pytest.mark.parametrize("file", ["docker-compose.yml", "docker-compose.cluster.yml"])
def test_binding_needs_a_key(file, capfd):
    with pytest.raises(subprocess.CalledProcessError):
        services(file, CROSSLENS_BIND="0.0.0.0", STORAGE_PASSWORD="word")
    assert "Set CROSSLENS_API_KEYS" in capfd.readouterr().err


@pytest.mark.parametrize("propagation", ["", "rslave"])
def test_the_shells_variables_are_passed_on(propagation):
    passed = {"TZ": "Asia/Tokyo", "CROSSLENS_THREADS": "3"}
    service = services("docker-compose.yml", PHOTOS_PROPAGATION=propagation, **passed)["crosslens"]
    assert passed.items() <= service["environment"].items()
    photos = service["volumes"][-1]
    assert photos["read_only"] and photos["bind"].get("propagation", "") == propagation


def test_the_gpu_override():
    service = services("docker-compose.yml", "docker-compose.gpu.yml")["crosslens"]
    assert service["build"]["dockerfile"] == "docker/cuda.Dockerfile"
    assert service["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]


@pytest.mark.parametrize("bind", ["", "0.0.0.0"])
def test_the_cluster(bind):
    secrets = {"CROSSLENS_API_KEYS": "key", "STORAGE_PASSWORD": "word"}
    found = services("docker-compose.cluster.yml", CROSSLENS_BIND=bind, **secrets)
    assert published(found) == {"proxy": bind or "127.0.0.1"}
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
