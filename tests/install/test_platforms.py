"""What pyproject.toml and the constraints resolve to, by the real package index."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from scripts.install import TORCH, name_of, pins, requirements

ROOT = Path(__file__).parents[2]
EXTRAS = "usual", "cluster", "parquet", "training"
LINUX = "x86_64-manylinux_2_28"


def resolved(platform, tmp_path, with_faiss_gpu=False):
    wanted = "\n".join(requirements(EXTRAS))
    (constraints := tmp_path / "pins.txt").write_text("\n".join(pins(with_faiss_gpu).values()))
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "-c", constraints]
    options = ["--only-binary=:all:", f"--python-platform={platform}", "--python-version=3.11"]
    result = subprocess.run(
        [*command, *options, "--system-certs", "--no-header", "--no-annotate"],
        input=wanted.replace("faiss-cpu", "faiss-gpu") if with_faiss_gpu else wanted,
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    return dict(line.split("==") for line in result.stdout.splitlines())


@pytest.mark.parametrize(
    "platform", [LINUX, "aarch64-manylinux_2_28", "aarch64-apple-darwin", "x86_64-pc-windows-msvc"]
)
def test_every_dependency_has_a_wheel_and_none_is_for_cuda_12(platform, tmp_path):
    found = resolved(platform, tmp_path)
    assert "faiss-cpu" in found and not [name for name in found if "cu12" in name]


def test_a_gpu_gets_one_cuda_stack(tmp_path):
    found = resolved(LINUX, tmp_path, with_faiss_gpu=True)
    assert "faiss-gpu" in found and "faiss-cpu" not in found
    assert {name.rpartition("-")[2] for name in found if name.startswith("nvidia-")} == {"cu12"}


def test_each_lower_bound_is_a_version_that_is_tested():
    for requirement in requirements(EXTRAS):
        name, bound = name_of(requirement), re.search(r">=([\d.]+)", requirement)[1]
        assert f"{pins(name in TORCH)[name]}.".partition("==")[2].startswith(f"{bound}."), name
