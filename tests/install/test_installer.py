"""scripts/install.py with the real pip, on indexes of empty packages that have the real names."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from scripts import install

PUBLIC = {
    "torch-2.14.1": ["nvidia-cublas"],
    "torch-2.10.0": ["nvidia-cublas-cu12"],
    "torchvision-0.29.1": ["torch==2.14.1"],
    "torchvision-0.25.0": ["torch==2.10.0"],
    "faiss_cpu-1": [],
    "faiss_gpu-1": ["nvidia-cublas-cu12"],
    "nvidia_cublas-13": [],
    "nvidia_cublas_cu12-12": [],
}
ON_CPU = {"torch-2.14.1+cpu": [], "torchvision-0.29.1+cpu": ["torch==2.14.1"]}


def index_of(folder, packages):
    for package, needs in packages.items():
        name, version = package.split("-")
        (project := folder / name.replace("_", "-")).mkdir(parents=True, exist_ok=True)
        lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        with zipfile.ZipFile(project / (file := f"{package}-py3-none-any.whl"), "w") as wheel:
            wheel.writestr("faiss/module" if "faiss" in name else f"{name}/module", package)
            info, lines = f"{package}.dist-info", lines + [f"Requires-Dist: {n}" for n in needs]
            wheel.writestr(f"{info}/METADATA", "\n".join(lines))
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
            wheel.writestr(f"{info}/RECORD", "")
        with (project / "index.html").open("a") as page:
            page.write(f'<a href="{file}">{file}</a>')
    return folder.as_uri()


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="faiss-gpu is only for x86.")
def test_an_environment_follows_the_machine_and_keeps_nothing_of_the_other_kind(tmp_path):
    (tmp_path / "scripts").mkdir()
    script = shutil.copy(install.__file__, tmp_path / "scripts")
    (tmp_path / "constraints.txt").write_text("torch==2.14.1\ntorchvision==0.29.1\n")
    (tmp_path / "pyproject.toml").write_text(
        '[project]\ndependencies = ["faiss-cpu>=1", "torch", "torchvision"]\n'
        "optional-dependencies.usual = []"
    )
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    packages = next(tmp_path.glob("venv/lib/*/site-packages"))
    (smi := tmp_path / "nvidia-smi").touch(0o755)
    environment = {"PATH": str(tmp_path), "PIP_CONFIG_FILE": os.devnull}
    environment["PIP_INDEX_URL"] = index_of(tmp_path / "public", PUBLIC)
    environment["PIP_DISABLE_PIP_VERSION_CHECK"] = "1"

    def installed(card, cpu_index):
        smi.write_text(f"#!/bin/sh\necho {card}")
        command = [tmp_path / "venv/bin/python", script, "--only-dependencies"]
        subprocess.run([*command, "--cpu-index", cpu_index], env=environment, check=True)
        names = {path.name.removesuffix(".dist-info") for path in packages.glob("*.dist-info")}
        return {name for name in names if not name.startswith(("pip", "setuptools", "torchvision"))}

    cpu_index, absent = index_of(tmp_path / "cpu", ON_CPU), (tmp_path / "absent").as_uri()
    on_gpu = {"torch-2.10.0", "faiss_gpu-1", "nvidia_cublas_cu12-12"}
    assert installed("No devices", absent) == {"torch-2.14.1", "faiss_cpu-1", "nvidia_cublas-13"}
    assert installed("GPU 0: A card", cpu_index) == on_gpu
    assert installed("No devices", cpu_index) == {"torch-2.14.1+cpu", "faiss_cpu-1"}
    assert [path.read_text() for path in packages.glob("faiss/*")] == ["faiss_cpu-1"]


def test_a_mac_is_left_with_one_openmp(tmp_path, monkeypatch):
    copies = [tmp_path / folder / "libomp.dylib" for folder in ("torch/lib", "faiss/.dylibs")]
    for copy in copies:
        copy.parent.mkdir(parents=True)
        copy.write_text(copy.parent.name)
    monkeypatch.setattr(install.sysconfig, "get_path", lambda _: tmp_path)
    for _ in range(2):
        install.share_openmp()
        assert Path.samefile(*copies) and copies[1].read_text() == "lib"
